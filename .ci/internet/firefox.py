"""Drives one tab of Firefox on a virtual display, by its Marionette protocol."""

import base64
import contextlib
import json
import socket

from harness import SCRATCH, Process, virtual_display, wait

PREFERENCES = {
    "webgl.force-enabled": True,
    "network.proxy.type": 0,
    "network.dns.disabled": True,
    # It would take a network with no way out for no network.
    "network.manage-offline-status": False,
}
KEYS = {"KeyW": "w", "Enter": "\ue006", "Escape": "\ue00c"}


class Tab:
    def __init__(self, width, height):
        profile = SCRATCH / "firefox"
        profile.mkdir(exist_ok=True)
        lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in PREFERENCES.items())
        (profile / "user.js").write_text("\n".join(lines))
        self.browser = Process("firefox", "env", virtual_display(), "firefox-esr", "--marionette", "--profile", profile)
        self.stream, self.count = wait("Firefox starts", self._connect).makefile("rwb"), 0
        self._next_message()
        self.call("NewSession", acceptInsecureCerts=True)
        self.handle = self.call("GetWindowHandle")["value"]
        frame = self.evaluate("[outerWidth - innerWidth, outerHeight - innerHeight]")
        self.call("SetWindowRect", width=width + frame[0], height=height + frame[1])

    @staticmethod
    def _connect():
        with contextlib.suppress(ConnectionRefusedError):
            return socket.create_connection(("127.0.0.1", 2828), timeout=120)

    def call(self, command, **parameters):
        self.count += 1
        message = json.dumps([0, self.count, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message)), self.stream.flush()
        _, _, error, result = self._next_message()
        assert not error, error
        return result

    def _next_message(self):
        length = b""
        while (digit := self.stream.read(1)) != b":":
            assert digit, "Firefox has ended"
            length += digit
        return json.loads(self.stream.read(int(length)))

    def navigate(self, url):
        self.call("Navigate", url=url)

    def evaluate(self, script):
        return self.call("ExecuteScript", script=f"return {script}", args=[])["value"]

    def frames(self, count):
        """Lets the page draw, however slowly it does."""
        for _ in range(count):
            self.evaluate("new Promise((done) => requestAnimationFrame(done))")

    def _act(self, kind, action):
        self.call("PerformActions", actions=[{"type": kind, "id": kind, "actions": [action]}])
        self.frames(2)

    def key(self, code, down):
        self.evaluate("document.querySelector('canvas').focus()")
        self._act("key", {"type": "keyDown" if down else "keyUp", "value": KEYS[code]})

    def click(self, x, y):
        self._act("pointer", {"type": "pointerMove", "x": x, "y": y})
        for kind in "pointerDown", "pointerUp":
            self._act("pointer", {"type": kind, "button": 0})

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("TakeScreenshot", full=False)["value"]))

    @contextlib.contextmanager
    def hidden(self):
        """Puts another tab in front of this one."""
        self.call("NewWindow", type="tab", focus=True)
        wait("the tab is hidden", lambda: self.evaluate("document.hidden"))
        yield
        assert self.evaluate("document.hidden")
        self.call("SwitchToWindow", handle=self.handle, focus=True)
