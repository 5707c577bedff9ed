"""Space Combat's Linux and Windows builds play each other. The Windows one runs under Wine.

    linux 10.7.0.1  --  windows 10.7.0.2

The namespace that this runs in is the Windows machine.
"""

import subprocess
import time
from pathlib import Path

from harness import Process, passed, player, run, shell, virtual_display, wait

ROOT = Path(__file__).resolve().parents[2]
WINE, PROGRAMS = ROOT / ".ci/wine/run", ROOT / "target/windows"
GAME = [WINE, PROGRAMS / "space-combat.exe"]
MATCH = ["--start", "--score-limit", 0, "--time-limit", 0]


def on_linux(name, *arguments):
    return player(name, *arguments, namespace="linux")


def on_windows(name, *arguments):
    return player(name, *arguments, program=GAME)


def meet(host, guest):
    """The guest has found the host by discovery alone, and has the copy that an heir needs."""
    guest.expect("joined", name=host.label)
    for each in host, guest:
        each.expect("spawned", name=guest.label)
    time.sleep(2)


def matches():
    ada = on_linux("Ada", "host", *MATCH)
    ada.expect("listening")
    bill = on_windows("Bill", "quick")
    meet(ada, bill)
    ada.kill()
    bill.expect("host_changed", name="Bill")
    passed("Windows finds a game on Linux, joins it, and takes over when its host is killed")

    cy = on_linux("Cy", "quick")
    meet(bill, cy)
    bill.kill()
    cy.expect("host_changed", name="Cy")
    passed("Linux finds that game on Windows, joins it, and takes over in turn")
    return cy


def on_screen(*command):
    return subprocess.run(["env", virtual_display(), *map(str, command)], capture_output=True, text=True).stdout.split()


def window(host):
    command = [*GAME, "--plain", "--fps", 10, "quick", "--bot", "--log-json", "--name", "Di"]
    di = Process("Di", "env", virtual_display(), *command)
    meet(host, di)
    picture = PROGRAMS / "space-combat.png"

    def colours():
        on_screen("import", "-window", "root", picture)
        return int(on_screen("identify", "-format", "%k", picture)[0])

    wait("the window shows a scene", lambda: colours() > 2000)
    di.kill()
    passed("its window opens, and shows the match")


def scenario():
    shell("ip netns add linux; ip link add eth0 up type veth peer name eth0 netns linux; ip addr add 10.7.0.2/24 dev eth0")
    shell("ip link set lo up; ip link set eth0 up; ip addr add 10.7.0.1/24 dev eth0", "linux")
    for program in "rift.exe", "muster.exe":
        Process(program, WINE, PROGRAMS / program, "sim", "--seeds", "0..2").finish()
    passed("rift.exe and muster.exe pass two seeds of their simulators")
    window(matches())


run(scenario)
