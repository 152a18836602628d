"""Step through both pages in Chromium, and compare what they show with the engine."""

import os
import shutil

import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys

import tinygrad_tr as tg
from tinygrad_tr import Value, losses, nn, optim, viz
from tinygrad_tr.cli import main
from tinygrad_tr.engine import ancestors

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --disable-dev-shm-usage"""


@pytest.fixture
def browser(lacks, renderer):
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        lacks("chromium and chromedriver on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in FLAGS.split() + ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome
        assert chrome.get_log("browser") == []
        assert chrome.execute_script("return performance.getEntriesByType('resource').length") == 0


def shown(browser, selector):
    script = """return [...document.querySelectorAll(arguments[0])]
        .filter(e => e.checkVisibility({visibilityProperty: true})).map(e => e.textContent)"""
    return browser.execute_script(script, selector)


def numbers(browser, selector):
    return [float(text.replace("−", "-").strip("()")) for text in shown(browser, selector)]


def step_through(browser, root, advance):
    root.backward()
    nodes = ancestors(root)
    expected = [(i, node.data) for i, node in enumerate(nodes)]
    expected += [(i, node.grad) for i, node in enumerate(nodes) if node.requires_grad][::-1]
    for step, (i, array) in enumerate(expected):
        result = numbers(browser, "#walkthrough .line:last-child .signed:last-child td")
        assert result == pytest.approx(np.ravel(array), rel=6e-4)
        assert (
            browser.find_element("css selector", "#walkthrough .node.now").get_attribute("id")
            == f"n{i}"
        )
        gradients = shown(browser, f'#walkthrough text[fill="{viz.graphs.GRADIENT}"]')
        assert bool(gradients) == (step >= len(nodes))
        advance()


def test_the_walkthrough(browser, tmp_path):
    x, y = Value(2, "</script>"), Value(-3, "ağırlık")
    viz.walkthrough(f := x * y + x.tanh()).save(page := tmp_path / "w.html")
    browser.get(page.as_uri())
    assert shown(browser, ".subject") == ["</script>"]
    step_through(browser, f, lambda: ActionChains(browser).send_keys(Keys.RIGHT).perform())
    slope = 1 - np.tanh(2) ** 2
    arithmetic = [1, slope, slope, 1, -3, -3, slope, -3, slope - 3]
    assert numbers(browser, "#walkthrough .line td") == pytest.approx(arithmetic, rel=6e-4)


def test_the_report(browser, tmp_path):
    assert main(["survey", "--out", str(tmp_path), "--lang", "tr"]) == 0
    page = tmp_path / "report.html"
    assert page.stat().st_size < 3_000_000
    browser.execute_cdp_cmd(
        "Emulation.setDeviceMetricsOverride",
        {"width": 375, "height": 800, "deviceScaleFactor": 1, "mobile": False},
    )
    browser.get(page.as_uri())
    net, loss, (x, y) = nn.SurveyNet(), losses.HalfSquaredError(), nn.survey_data()
    descent, balls = optim.GD(net.parameters(), 1), []
    slider = browser.find_element("css selector", "#training input")
    for keys in Keys.HOME, Keys.RIGHT * 22, Keys.END:
        slider.send_keys(keys)
        step = int(shown(browser, "#training h3")[0].split()[1].rstrip(":"))
        tg.fit(net, loss, descent, x, y, steps=step - descent.steps)
        assert numbers(browser, "#training td:last-child") == pytest.approx(
            net(x).data.ravel(), abs=1e-6
        )
        balls.append(
            browser.find_element("css selector", "#training g.frame:not([hidden]) circle").rect["y"]
        )
    assert step == 60_000 and len(set(balls)) == 3
    step_through(
        browser,
        loss(net(x), y),
        browser.find_elements("css selector", "#walkthrough button")[1].click,
    )
    assert len(shown(browser, "#prospects .range")) == 8 and "geçti" in shown(browser, "#check")[0]
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 375
