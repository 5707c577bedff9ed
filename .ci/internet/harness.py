"""Starts the project's programs, reads their events, and waits for things to happen."""

import contextlib
import functools
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from pathlib import Path

TARGET = Path(sys.argv[1])
PROGRAMS = TARGET / "suite"
_folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
SCRATCH = Path(_folder.name)
_started = []


class Process:
    """A program in a process group of its own, whose lines of output are collected."""

    def __init__(self, label, *command, namespace=None, **options):
        inside = ["ip", "netns", "exec", namespace] if namespace else []
        home = {"PATH": os.environ["PATH"], "HOME": str(SCRATCH), "RUST_BACKTRACE": "1"}
        self.label, self.lines = label, []
        self.child = subprocess.Popen(
            [*inside, *map(str, command)], env=home, cwd=SCRATCH, text=True, start_new_session=True,
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
        self.reader = threading.Thread(target=self._read, daemon=True)
        self.reader.start()
        _started.append(self)

    def _read(self):
        for line in self.child.stdout:
            self.lines.append(line.rstrip())

    def objects(self):
        return [json.loads(line) for line in list(self.lines) if line.startswith("{")]

    def events(self, event, **fields):
        wanted = {"event": event, **fields}.items()
        return [line for line in self.objects() if wanted <= line.items()]

    def expect(self, event, count=1, **fields):
        """Waits for the `count`th such event, and returns it."""
        what = f"{self.label} logs {event} {fields}"
        return wait(what, lambda: self.events(event, **fields)[count - 1:])[0]

    def signal(self, number):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.child.pid, number)

    def kill(self):
        if self.child.poll() is None:
            self.signal(signal.SIGKILL)
            self.child.wait()

    def finish(self):
        """Waits for it to end well."""
        status = self.child.wait(60)
        self.reader.join()
        assert status == 0, f"{self.label} ended with status {status}"
        return self

    def stop(self):
        self.signal(signal.SIGTERM)
        return self.finish()


def shell(script, namespace=None, text=None):
    inside = ["ip", "netns", "exec", namespace] if namespace else []
    command = [*inside, "sh", "-ec", script]
    done = subprocess.run(command, input=text, cwd=SCRATCH, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wait(what, probe, within=60):
    """Returns the probe's first true answer."""
    deadline = time.monotonic() + within
    while not (answer := probe()):
        assert time.monotonic() < deadline, f"not within {within} s: {what}"
        time.sleep(0.1)
    return answer


def holds_within(seconds, what, probe):
    began = time.monotonic()
    answer = wait(what, probe, seconds)
    passed(f"{what} ({time.monotonic() - began:.1f} s)")
    return answer


def passed(what):
    print(f"ok: {what}", flush=True)


@functools.cache
def virtual_display():
    """Starts an X server, and returns the variable that names it."""
    server = Process("Xvfb", "Xvfb", "-displayfd", 1, "-nolisten", "unix", "-screen", 0, "1280x800x24")
    return "DISPLAY=:" + wait("Xvfb starts", lambda: [it for it in server.lines if it.isdigit()])[0]


def directory(*flags, listen="127.0.0.1:0"):
    process = Process("directory", PROGRAMS / "muster", "directory", "--listen", listen, *flags)
    urls = wait("the directory starts", lambda: [it for it in process.lines if it.startswith("http")])
    process.url = urls[0]
    return process


def listings(directory):
    """What the directory itself lists, or None while it answers 503."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        return json.load(opener.open(f"{directory.url}/v1/search", b"{}", 10))["listings"]
    except urllib.error.HTTPError as refusal:
        assert refusal.code == 503, refusal


def player(name, *arguments, namespace=None, program=[PROGRAMS / "space-combat"]):
    """A headless Space Combat, flown by the computer."""
    flags = ["--headless", "--bot", "--log-json", "--name", name, "--seconds", 600]
    return Process(name, *program, *arguments, *flags, namespace=namespace)


def listed_games(*flags, namespace=None):
    command = [PROGRAMS / "space-combat", "list", "--json", *flags]
    return Process("list", *command, namespace=namespace).finish().objects()


def run(scenario):
    """Runs a scenario, shows what its programs said if it fails, and leaves none running."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        scenario()
    except Exception:
        for process in _started:
            print(f"--- {process.label}", *[it for it in process.lines if ":ERROR:dbus/" not in it][-25:], sep="\n", file=sys.stderr)
        raise
    finally:
        for process in _started:
            process.kill()
