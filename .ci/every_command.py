"""Run each command of the tinygrad-tr on the PATH, and each tab of its playground."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

ROOT = Path(__file__).resolve().parents[1]
fetch = build_opener(ProxyHandler({})).open

with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    shutil.copytree(ROOT / "examples", "examples")
    for readme in "README.md", "README.tr.md":
        lines = (ROOT / readme).read_text(encoding="utf-8").splitlines()
        commands = [shlex.split(x, comments=True) for x in lines if x.startswith("tinygrad-tr ")]
        assert len(commands) == 6
        for command in commands:
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            assert done.returncode == 0 and not done.stderr, (command, done.stderr)

    command = ["tinygrad-tr", "play", "--no-browser", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            address = json.loads(server.stdout.readline())["address"]
            for tab, number in ("survey", "0.997017"), ("formula", "1.2157"), ("plane", "100.0%"):
                assert b"<form" in fetch(f"{address}{tab}").read()
                assert number in json.load(fetch(f"{address}{tab}/saved?lang=en"))["html"]
        finally:
            server.terminate()
print("every command ran")
