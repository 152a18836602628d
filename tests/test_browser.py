"""Step through the pages in Chromium, and compare what they show with the engine."""

import numpy as np
import pytest
from browsing import LAPTOP, PHONE, chromium, click, numbers, press, shown, visit
from cases import scalar_network
from selenium.webdriver import ActionChains, Keys

import tinygrad_tr as tg
from tinygrad_tr import Value, losses, nn, optim, viz
from tinygrad_tr.cli import main


@pytest.fixture
def browser(lacks, renderer):
    with chromium(lacks) as chrome:
        yield chrome
        assert chrome.get_log("browser") == []
        assert chrome.execute_script("return performance.getEntriesByType('resource').length") == 0


# Takes every step of every level. Gives the smallest type, and the steps whose node is off screen.
EVERY_STEP = """
let smallest = 99, lost = 0;
for (const stepper of steppers()) {
  const was = stepper.hidden, frames = +stepper.querySelector("input").max + 1;
  stepper.hidden = false;
  for (let i = 0; i < frames; i += Math.ceil(frames / 40)) {
    show(stepper, i);
    const scope = i ? stepper.querySelector(".frame:not([hidden])") ?? stepper : document.body;
    for (const e of scope.querySelectorAll("*")) {
      const own = [...e.childNodes].some(n => n.nodeType === 3 && n.data.trim());
      if (own && e.checkVisibility({visibilityProperty: true})) {
        const size = parseFloat(getComputedStyle(e).fontSize) * (e.getScreenCTM?.().a ?? 1);
        smallest = Math.min(smallest, size);
      }
    }
    const node = stepper.querySelector(".node.now")?.getBoundingClientRect();
    const box = stepper.querySelector(".drawing")?.getBoundingClientRect();
    if (box) lost += node.left < box.left - 1 || node.right > box.right + 1
      || node.top < box.top - 1 || node.bottom > box.bottom + 1;
  }
  stepper.hidden = was;
}
return [smallest, lost, document.documentElement.scrollWidth - innerWidth];
"""


def formula():
    x, y = Value(2, "</script>"), Value(-3, "ağırlık")
    return x * y + x.tanh()


def mlp():
    x = np.random.default_rng(0).normal(size=(16, 4))
    return losses.CrossEntropy()(nn.MLP([4, 8, 8, 3], seed=0)(x), np.arange(16) % 3)


@pytest.mark.parametrize("language", ["en", "tr"])
def test_pages_are_readable_on_a_laptop_and_a_phone(browser, tmp_path, language):
    pages = [tmp_path / "report.html"]
    assert main(["survey", "--steps", "999", "--out", str(tmp_path), "--lang", language]) == 0
    for i, value in enumerate([formula(), mlp(), scalar_network()[0]]):
        with tg.language(language):
            viz.walkthrough(value).save(tmp_path / f"{i}.html")
        pages.append(tmp_path / f"{i}.html")
    for page in pages:
        for size in LAPTOP, PHONE:
            visit(browser, page, size)
            smallest, lost, overflow = browser.execute_script(EVERY_STEP)
            assert smallest >= 11 and not lost and overflow <= 0, (page.name, size)


def test_numbers_appear_with_their_step_and_focus_stays(browser, tmp_path):
    viz.walkthrough(formula()).save(page := tmp_path / "w.html")
    visit(browser, page, LAPTOP)
    values, slopes = (f'.drawing text[fill="{c}"]' for c in (viz.graphs.VALUE, viz.graphs.GRADIENT))
    assert shown(browser, ".caption") == ["</script>", "ağırlık"]
    assert sorted(numbers(browser, values)) == [-3, 2]
    press(browser, Keys.RIGHT * 3)
    assert len(numbers(browser, values)) == 5 and not numbers(browser, slopes)
    press(browser, Keys.RIGHT * 4)
    assert sorted(numbers(browser, slopes)) == pytest.approx([-2.929, 1, 1, 1, 2])
    forward = browser.find_elements("css selector", ".controls button")[1]
    for _ in range(6):
        forward.click()
    assert shown(browser, ".subject") == ["one step of descent"]
    assert browser.switch_to.active_element == forward


def test_a_box_opens_and_so_do_a_heat_maps_numbers(browser, tmp_path):
    viz.walkthrough(cost := mlp()).save(page := tmp_path / "w.html")
    visit(browser, page, PHONE)
    click(browser, ".heat")
    rows = shown(browser, "dialog pre")[0].replace("−", "-").splitlines()[2:]
    sheet = [number for row in rows for number in row.split()[1:]]
    x = np.random.default_rng(0).normal(size=64)
    assert list(map(float, sheet)) == pytest.approx(x, rel=6e-4)
    press(browser, Keys.ESCAPE)
    press(browser, Keys.RIGHT * 6)
    assert "CrossEntropy" in shown(browser, ".subject")[0]
    click(browser, ".frame [data-level]")
    press(browser, Keys.RIGHT)
    assert "log_softmax" in shown(browser, ".subject")[0]
    click(browser, "nav button")
    assert numbers(browser, ".result") == pytest.approx([cost.item()], rel=6e-4)


def test_every_weight_of_a_scalar_network_can_be_found(browser, tmp_path):
    cost, weights = scalar_network()
    cost.backward()
    viz.walkthrough(cost).save(page := tmp_path / "w.html")
    visit(browser, page, LAPTOP)
    assert shown(browser, "[data-parameter] b") == [w.label for w in weights]
    browser.find_element("css selector", "[type=search]").send_keys("W1.2.")
    assert len(shown(browser, "[data-parameter]")) == 5
    click(browser, "[data-parameter]")
    assert numbers(browser, ".result")[0] == pytest.approx(weights[26].grad, rel=6e-4)
    drawing, node = (browser.find_element("css selector", s) for s in (".drawing", ".node.now"))
    left = drawing.get_property("scrollLeft")
    ActionChains(browser).drag_and_drop_by_offset(node, -40, 0).perform()
    assert drawing.get_property("scrollLeft") == left + 40
    click(browser, '[data-zoom="0"]')
    assert drawing.get_property("scrollHeight") == drawing.get_property("clientHeight")
    browser.find_elements("css selector", ".node[id='l0n100'] polygon")[0].click()
    assert browser.find_element("css selector", ".node.now").get_attribute("id") == "l0n100"


def test_the_report(browser, tmp_path):
    assert main(["survey", "--out", str(tmp_path), "--lang", "tr"]) == 0
    page = tmp_path / "report.html"
    assert page.stat().st_size < 3_000_000
    visit(browser, page, (1366, 900))
    assert shown(browser, "dt") == "x y syn0 syn1 l1 l2 kayıp gradyan".split()  # noqa: SIM905
    net, loss, (x, y) = nn.SurveyNet(), losses.HalfSquaredError(), nn.survey_data()
    descent, arrows = optim.GD(net.parameters(), 1), []
    slider = browser.find_element("css selector", "#training input")
    for keys in Keys.HOME, Keys.RIGHT * 22, Keys.END:
        slider.send_keys(keys)
        step = int(shown(browser, "#training h3")[0].split()[1].rstrip(":"))
        tg.fit(net, loss, descent, x, y, steps=step - descent.steps)
        predictions = numbers(browser, "#predictions .result")
        assert predictions == pytest.approx(net(x).data.ravel(), abs=1e-6)
        arrows.append(bool(browser.find_element("css selector", ".arrow").get_attribute("d")))
    assert step == 60_000 and arrows == [1, 1, 0]

    # With both in view, the keys go to the one that fills more of the window.
    browser.execute_script("scrollBy(0, training.getBoundingClientRect().bottom - 40)")
    browser.execute_script("document.activeElement.blur()")
    press(browser, Keys.LEFT, Keys.RIGHT)
    assert "60000" in shown(browser, "#training h3")[0] and "(2/" in shown(browser, "#level0 h3")[0]
    assert len(shown(browser, "#prospects .range")) == 8 and "geçti" in shown(browser, "#check")[0]
