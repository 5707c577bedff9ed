"""Serves Space Combat's page with a recorder in it, and plays it in a tab of either browser."""

import contextlib
import functools
import http.server
import math
import threading

from harness import TARGET, wait

SCREENSHOTS = TARGET / "web-screenshots"
PORT = 8000
PAGE = f"http://127.0.0.1:{PORT}"
# Notes the game's events, uncaught errors, what is copied, and the largest datagram each way.
RECORDER = b"""<script>
window.recorded = { news: [], errors: [], sent: 0, received: 0, limit: null, copied: null };
addEventListener('space-combat', (event) => recorded.news.push({ ...event.detail, at: performance.now() / 1000 }));
addEventListener('error', (event) => recorded.errors.push(event.message));
addEventListener('unhandledrejection', (event) => recorded.errors.push(String(event.reason)));
if (navigator.clipboard) navigator.clipboard.writeText = async (text) => { recorded.copied = text; };
const note = (way, bytes) => { recorded[way] = Math.max(recorded[way], bytes?.byteLength ?? 0); };
const { write } = WritableStreamDefaultWriter.prototype, { read } = ReadableStreamDefaultReader.prototype;
WritableStreamDefaultWriter.prototype.write = function (bytes) { note('sent', bytes); return write.call(this, bytes); };
ReadableStreamDefaultReader.prototype.read = async function () {
  const result = await read.call(this);
  note('received', result.value);
  return result;
};
window.WebTransport = class extends WebTransport {
  constructor(...options) {
    super(...options);
    recorded.dialled ??= performance.now() / 1000;
    this.ready.then(() => { recorded.limit = this.datagrams.maxDatagramSize; }, () => {});
  }
};
</script>"""


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path.split("?")[0] != "/":
            return super().do_GET()
        self.send_response(200), self.send_header("Content-Type", "text/html"), self.end_headers()
        self.wfile.write((TARGET / "web/index.html").read_bytes().replace(b"<body>", b"<body>" + RECORDER))

    def log_message(self, *_):
        pass


def serve():
    """On every address of the scenario's own network."""
    SCREENSHOTS.mkdir(exist_ok=True)
    server = http.server.ThreadingHTTPServer(("", PORT), functools.partial(Handler, directory=TARGET / "web"))
    threading.Thread(target=server.serve_forever, daemon=True).start()


def recorded(tab):
    notice = tab.evaluate("document.querySelector('#notice:not([hidden])')?.textContent") or ""
    record = tab.evaluate("window.recorded") or {"news": [], "errors": []}
    assert "stopped" not in notice and not record["errors"], (notice, record["errors"])
    return record


def news(tab, event, **fields):
    wanted = {"event": event, **fields}.items()
    return [line for line in recorded(tab)["news"] if wanted <= line.items()]


def expect(tab, event, **fields):
    return wait(f"the page reports {event} {fields}", lambda: news(tab, event, **fields))[0]


def load(tab, url):
    tab.evaluate("window.isOld = true")
    tab.navigate(url)
    has_started = "!window.isOld && document.querySelector('#notice')?.hidden"
    wait("the page starts", lambda: recorded(tab) and tab.evaluate(has_started))
    tab.frames(3)


def press(tab, code):
    tab.key(code, down=True), tab.key(code, down=False)


def next_ship(tab):
    """The host's next word on the browser's ship."""
    known = len(news(tab, "ship"))
    return wait("the page has a ship", lambda: news(tab, "ship")[known:])[-1]


def fly(tab):
    """From rest, holds the throttle open until the host has moved the ship. Returns its seat."""
    start = wait("the ship is at rest", lambda: (ship := next_ship(tab))["speed"] < 5 and ship)

    def has_moved():
        ship = next_ship(tab)
        return ship["speed"] > 40 and math.dist(ship["position"], start["position"]) > 30

    tab.key("KeyW", down=True)
    wait("the ship moves", has_moved)
    tab.key("KeyW", down=False)
    return start["player"]


def photograph(tab, name):
    tab.screenshot(SCREENSHOTS / f"{name}.png")


@contextlib.contextmanager
def opened(tab):
    """Closes the browser in the end, and leaves a picture if something failed."""
    try:
        yield tab
    except AssertionError:
        photograph(tab, f"failure-{tab.browser.label}")
        raise
    finally:
        tab.browser.kill()
