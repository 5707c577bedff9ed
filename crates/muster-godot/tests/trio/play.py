"""A C program, a Godot game and a Rust program play one session, and each is killed as its host.

Each player holds "right", so its runner moves on. Each program prints lines of a name and a value: its
role, its invite, who it has heard, and where each runner is.

usage: play.py C-PROGRAM RUST-PROGRAM GODOT-COMMAND...
"""

import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

COMMANDS = {"C": [sys.argv[1]], "Rust": [sys.argv[2]], "Godot": [*sys.argv[3:], "--"]}


class Program:
    def __init__(self, name, *arguments):
        self.name, self.said, self.heard = name, {}, set()
        self.process = subprocess.Popen([*COMMANDS[name], *arguments], stdout=subprocess.PIPE, text=True)
        threading.Thread(target=self.listen, daemon=True).start()

    def listen(self):
        for line in self.process.stdout:
            key, _, value = line.strip().partition(" ")
            self.said[key] = value
            if key == "heard":
                self.heard.add(value)

    def sees(self, name):
        return float(self.said.get(name, 0))


def until(what, programs, holds):
    deadline = time.monotonic() + 90
    while not holds():
        states = {it.name: it.said for it in programs}
        assert all(it.process.poll() is None for it in programs), f"a program ended before {what}: {states}"
        assert time.monotonic() < deadline, f"it never came about that {what}: {states}"
        time.sleep(0.05)


def play_on(programs):
    """Waits until there is one host, and each has heard all and seen every runner go further."""
    roles = ["heir"] * (len(programs) - 1) + ["host"]
    until("one hosts and the rest could", programs, lambda: sorted(it.said.get("role", "") for it in programs) == roles)
    pairs = [(it, other.name, it.sees(other.name)) for it in programs for other in programs]
    for it in programs:
        it.heard.clear()
    until("all play on", programs, lambda: all(it.sees(name) > was + 120 and name in it.heard for it, name, was in pairs))
    return next(it for it in programs if it.said["role"] == "host")


def session(first):
    programs, hosts = [Program(first)], []
    try:
        until("it hosts", programs, lambda: "invite" in programs[0].said)
        programs += [Program(name, programs[0].said["invite"]) for name in COMMANDS if name != first]
        host = play_on(programs)
        while len(programs) > 1:
            hosts.append(host.name)
            before = {name: min(it.sees(name) for it in programs) for name in COMMANDS}
            host.process.kill()
            programs.remove(host)
            host = play_on(programs)
            # A crash loses the last round trip, which is well under a second of running.
            lost = {name: was - host.sees(name) for name, was in before.items()}
            assert max(lost.values()) < 60, f"{host.name} took over from {hosts[-1]} and lost {lost}"
        print(" then ".join([*hosts, host.name]))
    finally:
        for it in programs:
            it.process.kill()


with ThreadPoolExecutor(len(COMMANDS)) as pool:
    list(pool.map(session, COMMANDS))
