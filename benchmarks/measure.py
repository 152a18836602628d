"""Timing, and printing what was timed."""

import gc
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from tinygrad_tr.text import table


def seconds(run):
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def medians(runs, rounds=7):
    """The rivals take turns, so that a busy moment on the machine hits them alike."""
    times = {name: [] for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            gc.collect()  # nobody pays for a rival's garbage
            time.sleep(0.15)  # lets the last rival's worker threads stop spinning
            times[name].append(seconds(run))
    return {name: statistics.median(found) for name, found in times.items()}


def python(*arguments):
    """Run a fresh interpreter beside the benchmarks, and give what it printed."""
    command = [sys.executable, *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
    return subprocess.run(
        command, env=environment, check=True, capture_output=True, text=True
    ).stdout


def peak_megabytes():
    """Of this process, on Linux."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def show(title, header, rows):
    cells = [
        [
            f"{c:.3g}"
            if isinstance(c, float) and c < 1000
            else f"{c:.0f}"
            if isinstance(c, float)
            else c
            for c in row
        ]
        for row in rows
    ]
    print(f"\n{title}\n{table(header, cells)}", flush=True)


def target(ratio, wanted):
    return f"{ratio:.2f}x, wanted {wanted:.3g}x: {'met' if ratio >= wanted else 'MISSED'}"
