"""From a change of a setting to the painted run, measured inside Chromium."""

import json
import random
import shutil
import statistics
import subprocess
import sys
import time

from measure import show
from selenium import webdriver

FLAGS = """--headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-sync
--disable-background-networking --disable-component-update --window-size=1366,900"""

# A task queued from an animation frame runs once that frame has been painted.
CHANGE = """
const [name, value, done] = arguments, field = document.querySelector(`[name=${name}]`);
const start = performance.now();
new MutationObserver((_, observer) => {
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
}).observe(document.querySelector("main > section"), { childList: true });
field.value = value;
field.dispatchEvent(new Event("input", { bubbles: true }));
"""


def redrawing():
    """No value repeats, and each change comes at a random moment of the page's other work."""
    rates = [("lr", f"{random.uniform(0.1, 9):.4f}") for _ in range(15)]
    seeds = [("seed", seed) for seed in random.sample(range(100, 10**6), 15)]
    shapes = [("hidden", size) for size in random.sample([2, 3, *range(5, 17)], 8)]
    shapes += [("loss", "cross-entropy"), ("customers", 6), ("questions", 4), ("descent", "sgd")]
    command = [sys.executable, "-m", "tinygrad_tr", "play", "--no-browser", "--json"]
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.arguments.extend(FLAGS.split())
    service, rows = webdriver.ChromeService(shutil.which("chromedriver")), []
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE) as server,
        webdriver.Chrome(options, service) as browser,
    ):
        try:
            browser.get(json.loads(server.stdout.readline())["address"])
            time.sleep(5)
            for name, changes, wanted in (
                ("rate or seed", rates + seeds, 150),
                ("shape", shapes, 600),
            ):
                times = []
                for change in changes:
                    times.append(browser.execute_async_script(CHANGE, *change))
                    time.sleep(random.uniform(0, 2))
                rows.append([name, f"{statistics.median(times):.0f}", f"{max(times):.0f}", wanted])
        finally:
            server.terminate()
    title = "The playground's 60,000-step survey on screen, milliseconds"
    show(title, ["a change of", "median", "worst", "wanted"], rows)
