"""Runs the project in this folder with each library in turn, three times, and prints the medians as JSON.

usage: compare.py GODOT    (after `cargo xtask godot`, on Linux)
"""

import json
import math
import os
import pathlib
import shutil
import statistics
import subprocess
import sys
import tempfile

HERE = pathlib.Path(__file__).resolve().parent
PORT = "47613"


def run(project, library):
    def start(part):
        command = [sys.argv[1], "--headless", "--no-header", "--path", project, "--", library, part, PORT]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env={**os.environ, "MUSTER_INTERFACES": "lo"})
        started.append(process)
        assert process.stdout.readline() == "open\n"
        return process

    started = []
    try:
        host = start("host")
        guests = library != "none" and start("guests")
        figures, places = json.loads(host.stdout.readline()), json.loads(host.stdout.readline())
        if guests:
            figures["guest_moves"], held = int(guests.stdout.readline()), json.loads(guests.stdout.readline())
            worst = max(math.dist(it, places[index % len(places)]) for index, it in enumerate(held))
            assert len(held) == 8 * len(places) and worst < 0.01, f"{library}'s guests are off by {worst}"
        return figures
    finally:
        for process in started:
            process.kill()
            process.wait()


with tempfile.TemporaryDirectory() as project:
    shutil.copytree(HERE, project, dirs_exist_ok=True)
    shutil.copytree(HERE / "../../../target/godot", project, dirs_exist_ok=True)
    os.mkdir(f"{project}/.godot")
    pathlib.Path(project, ".godot/extension_list.cfg").write_text("res://addons/muster/muster.gdextension\n")
    rounds = [{it: run(project, it) for it in ["none", "muster", "godot"]} for _ in range(3)]

medians = {it: {key: round(statistics.median(each[it][key] for each in rounds), 1) for key in keys} for it, keys in rounds[0].items()}
print(json.dumps(medians))
