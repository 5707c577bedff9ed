"""Drives one tab of a headless Chromium, by the DevTools protocol over a pipe."""

import base64
import json
import os
import select
import time

from harness import SCRATCH, Process

FLAGS = [
    "--headless", "--no-first-run", "--remote-debugging-pipe", "--mute-audio",
    "--disable-background-networking", "--disable-component-update", "--disable-sync",
    "--no-proxy-server", "--use-angle=swiftshader", "--enable-unsafe-swiftshader",
    # The relay's certificate is the scenario's own.
    "--ignore-certificate-errors",
]


class Tab:
    def __init__(self, width, height, *flags):
        commands, self.commands = os.pipe()
        self.replies, replies = os.pipe()
        flags = [*FLAGS, *flags, f"--user-data-dir={SCRATCH}/chromium", *["--no-sandbox"] * (os.geteuid() == 0)]
        # Chromium reads descriptor 3 and writes descriptor 4.
        launch = f'exec chromium "$@" 3<&{commands} 4>&{replies}'
        self.browser = Process("chromium", "bash", "-c", launch, "-", *flags, pass_fds=(commands, replies))
        os.close(commands), os.close(replies)
        self.unread, self.count, self.session = b"", 0, {}
        self.target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=self.target, flatten=True)
        self.call("Page.enable")
        self.resize(width, height)

    def call(self, method, **params):
        self.count += 1
        command = {"id": self.count, "method": method, "params": params, **self.session}
        os.write(self.commands, json.dumps(command).encode() + b"\0")
        while (message := self._next_message()).get("id") != self.count:
            pass
        assert "error" not in message, message
        return message["result"]

    def _next_message(self):
        while b"\0" not in self.unread:
            assert select.select([self.replies], [], [], 120)[0], "Chromium does not answer"
            chunk = os.read(self.replies, 1 << 20)
            assert chunk, "Chromium has ended"
            self.unread += chunk
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def navigate(self, url):
        self.call("Page.navigate", url=url)

    def evaluate(self, script):
        return self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)["result"].get("value")

    def frames(self, count):
        """Lets the page draw, however slowly it does."""
        for _ in range(count):
            self.evaluate("new Promise(requestAnimationFrame)")

    def key(self, code, down):
        self.call("Input.dispatchKeyEvent", type="rawKeyDown" if down else "keyUp", code=code)
        self.frames(2)

    def click(self, x, y):
        for kind in "mouseMoved", "mousePressed", "mouseReleased":
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)
            self.frames(2)

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def freeze(self, seconds):
        """Hides and freezes the page, as Chromium does to a tab in the background."""
        self.call("Page.setWebLifecycleState", state="frozen")
        time.sleep(seconds)
        self.call("Page.setWebLifecycleState", state="active")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def set_local_access(self, origin, setting):
        """Answers, as the player would, whether a site may reach this machine and its network."""
        for name in "local-network", "loopback-network":
            self.call("Browser.setPermission", permission={"name": name}, setting=setting, origin=origin)
