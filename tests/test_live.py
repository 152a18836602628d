"""Use each tab of the playground in Chromium and in Firefox."""

import base64
import io
import re
import runpy
import threading

import pytest
from browsing import PHONE, chromium, click, firefox, numbers, press, shown, visit
from pypdf import PdfReader
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

from tinygrad_tr.playground.server import Playground


@pytest.fixture(scope="module")
def address():
    playground = Playground()
    (thread := threading.Thread(target=playground.serve)).start()
    yield playground.address
    playground.server.shutdown()
    thread.join()


@pytest.fixture(scope="module", params=[chromium, firefox], ids=lambda start: start.__name__)
def browser(request, lacks, renderer, tmp_path_factory):
    with request.param(lacks, downloads := tmp_path_factory.mktemp("downloads")) as started:
        started.downloads = downloads
        yield started
        assert started.name == "firefox" or started.get_log("browser") == []


def until(browser, condition):
    return WebDriverWait(browser, 60, 0.03).until(lambda _: condition())


def settle(browser):
    until(browser, lambda: not browser.find_elements("css selector", "[aria-busy]"))


def open_tab(browser, *where):
    visit(browser, *where)
    settle(browser)


def write(browser, name, text):
    (field := browser.find_element("name", name)).send_keys(Keys.CONTROL, "a")
    field.send_keys(text)
    settle(browser)


def run_shown_python(browser, capsys, folder):
    (folder / "shown.py").write_text(shown(browser, ".code")[0], encoding="utf-8")
    runpy.run_path(str(folder / "shown.py"))
    return [float(x) for x in re.findall(r"-?\d+\.?\d*(?:e[+-]?\d+)?", capsys.readouterr().out)]


def test_the_survey(browser, address, capsys, tmp_path):
    open_tab(browser, address)
    assert numbers(browser, "#predictions .result")[0] == 0.997017
    assert len(shown(browser, "#descents path")) == 3 and "pass" in shown(browser, "#check")[0]

    write(browser, "steps", "900")
    browser.find_element("css selector", "[data-name=customers] [type=range]").send_keys(Keys.RIGHT)
    settle(browser)
    browser.find_elements("css selector", "[data-name=answers] [type=checkbox]")[-1].click()
    click(browser, "[data-name=ask] [type=checkbox]")
    browser.find_element("name", "descent").send_keys(Keys.DOWN)
    write(browser, "A", "<i>Çay?")
    predictions = numbers(browser, "#predictions .result")
    assert run_shown_python(browser, capsys, tmp_path) == pytest.approx(predictions, abs=6e-7)
    assert "y = [1, 1, 0, 0, 1]" in (code := shown(browser, ".code")[0]) and "SGD" in code
    assert "[0, 0, 0]]" in code

    write(browser, "lr", "-")
    assert until(browser, lambda: shown(browser, "[data-name=lr] .alarm"))
    assert numbers(browser, "#predictions .result") == predictions
    open_tab(browser, browser.current_url)
    assert numbers(browser, "#predictions .result") == predictions
    assert shown(browser, "#predictions th")[0] == "A <i>Çay?"

    click(browser, ".play")
    until(browser, lambda: re.match(r"Step [1-9]\d?:", shown(browser, "#training h3")[0]))
    click(browser, ".play")
    settle(browser)
    step = shown(browser, "#training h3")[0].split()[1].rstrip(":")
    assert f"of step {step}." in shown(browser, "#opened")[0]
    predictions = numbers(browser, "#predictions .result")

    click(browser, "#save")
    saved = browser.downloads / "survey.html"
    until(browser, lambda: saved.exists() and saved.read_bytes().endswith(b"</html>"))
    visit(browser, saved)
    assert numbers(browser, "#predictions .result") == predictions
    assert not browser.execute_script("return performance.getEntriesByType('resource').length")
    pages = PdfReader(io.BytesIO(base64.b64decode(browser.print_page()))).pages
    handout = "".join("".join(page.extract_text().split()) for page in pages)
    assert all(f"({i}/15)" in handout for i in range(1, 16)) and "Trask" in handout


def test_nothing_that_was_entered_is_lost_on_the_way(browser, address):
    open_tab(browser, address + "survey?steps=9&questions=4&D=Mine")
    write(browser, "customers", "6")
    before = shown(browser, "#predictions td:not(.result)")
    write(browser, "C", " ")
    write(browser, "questions", "2")
    write(browser, "customers", "2")
    for _ in range(2):
        click(browser, "[data-name=answers] [type=checkbox]")
        settle(browser)
    for tab in "formula", "survey":
        click(browser, f"nav a[href*='/{tab}?']")
        until(browser, lambda tab=tab: f"/{tab}" in browser.current_url)
        settle(browser)
    for name, count in ("questions", "5"), ("questions", "4"), ("customers", "6"):
        write(browser, name, count)
    assert shown(browser, "#predictions td:not(.result)") == before
    assert shown(browser, ".question")[3] == "D Mine"


def test_the_formula(browser, address, capsys, tmp_path):
    open_tab(browser, address + "formula")
    write(browser, "formula", "u^3 - u")
    assert not browser.find_elements("name", "at-x")
    write(browser, "at-u", "2")
    assert numbers(browser, "#slope .result") == [6, 11]
    browser.find_element("css selector", "#secant input").send_keys(Keys.RIGHT * 3)
    assert "h = 0.5: secant 14.25, central difference 11.25" in shown(browser, "#secant h3")[0]
    browser.find_element("css selector", "[data-name=at-u] [type=range]").send_keys(Keys.LEFT * 20)
    settle(browser)
    assert "h = 0.5: secant 3.75," in shown(browser, "#secant h3")[0]
    end = float(re.search(r"u = (\S+);", shown(browser, "#descending h3")[0])[1])
    assert end == pytest.approx(3**-0.5, abs=1e-5)
    found = run_shown_python(browser, capsys, tmp_path)
    assert found == pytest.approx([0, 2, 2.003001, end], abs=1e-6)

    write(browser, "lr", "5")
    assert "diverged" in until(browser, lambda: shown(browser, "[data-name=lr] .alarm"))[0]
    assert "rate: 0.1" in shown(browser, "#descent.stale p")[0]
    browser.find_element("css selector", "#level0 input").send_keys(Keys.RIGHT * 2)
    assert numbers(browser, "#level0 .result") == [0]


def test_the_plane(browser, address, capsys, tmp_path):
    open_tab(browser, address + "plane?shape=xor&noise=0", (1366, 900))
    assert shown(browser, "#scores td:last-child") == ["100.0%"] * 2
    losses = numbers(browser, "#scores .result")
    assert run_shown_python(browser, capsys, tmp_path) == pytest.approx(losses, rel=6e-4)
    # The region that is drawn for class 1 holds the points of class 1, and no others.
    assert browser.execute_script("""
        const region = document.querySelector(".side-1");
        const place = p => new DOMPoint(...["x", "y"].map(a => 10 * parseFloat(p.getAttribute(a))));
        return [...document.querySelectorAll(".point")]
          .every(p => p.matches(".class-1") === region.isPointInFill(place(p)))
    """)

    browser.find_element("name", "shape").send_keys(Keys.END)
    settle(browser)
    click(browser, "[data-keep='0']")
    settle(browser)
    browser.find_element("name", "pen").send_keys(Keys.END)
    settle(browser)
    plane = browser.find_element("css selector", ".placing .border")
    ActionChains(browser).move_to_element_with_offset(
        plane, plane.size["width"] / 4.2, 0
    ).click().perform()
    settle(browser)
    point = browser.find_element("name", "points").get_property("value")
    assert list(map(float, point.split())) == pytest.approx([0.5, 0, 1], abs=0.02)
    assert len(shown(browser, ".point.class-1")) == 1


def test_the_keyboard_alone(browser, address):
    open_tab(browser, address + "survey?steps=600")
    for _ in range(12):
        if not browser.switch_to.active_element.get_attribute("data-stops"):
            press(browser, Keys.TAB)
    press(browser, Keys.RIGHT * 2)
    settle(browser)
    assert "learning rate: 2," in shown(browser, ".recipe")[0]
    assert browser.switch_to.active_element.get_attribute("aria-label") == "Learning rate"
    open_tab(browser, address + "survey?steps=600")
    press(browser, Keys.TAB, Keys.ENTER, Keys.TAB, Keys.ENTER)
    settle(browser)
    assert "Step 600" not in shown(browser, "#training h3")[0]


SMALLEST_TYPE = """
const texts = [...document.querySelectorAll("body *")]
  .filter(e => e.checkVisibility({visibilityProperty: true}) && e.getClientRects().length
  && [...e.childNodes].some(n => n.nodeType === 3 && n.data.trim()));
return [Math.min(...texts.map(e => parseFloat(getComputedStyle(e).fontSize))),
  document.documentElement.scrollWidth - innerWidth];
"""


@pytest.mark.parametrize("tab", ["survey?steps=99&questions=6&", "formula?", "plane?"])
def test_a_phone_in_turkish_and_in_the_dark(browser, address, tab):
    open_tab(browser, f"{address}{tab}lang=tr", PHONE)
    smallest, overflow = browser.execute_script(SMALLEST_TYPE)
    assert smallest >= 11 and overflow <= 0
    body = browser.find_element("tag name", "body")
    before = body.value_of_css_property("background-color")
    click(browser, "#theme")
    assert body.value_of_css_property("background-color") != before
    click(browser, "#language")
    settle(browser)
    assert "Settings" in shown(browser, "summary")
