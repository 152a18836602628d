"""Every derivative and every line of arithmetic on a page, read back from its HTML."""

import html
import re
import sys

import numpy as np
import pytest
from cases import CASES
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.special import expit

import tinygrad_tr as tg
from tinygrad_tr import Value, losses, nn, viz
from tinygrad_tr.cli import main

pytestmark = pytest.mark.usefixtures("renderer")

CALCULATOR = vars(np) | {"sigmoid": expit, "relu": lambda z: max(z, 0), "__builtins__": {}}
CALCULATOR |= {"max": max, "min": min, "NaN": np.nan}
SIGNS = {"−": "-", "×": "*", "÷": "/", "^": "**", "²": "**2", "³": "**3", "∞": "inf"}


def equations(page):
    """Each one's caption, symbols, numbers and result."""
    for line in re.findall(r'<p class="equation">(.*?)</p>', page):
        parts = re.findall(r'<span class="(\w+)">(.*?)</span>', line)
        yield {name: html.unescape(text) for name, text in parts} | {"exact": "≈" not in line}


def calculate(text, names=()):
    text = re.sub(r"⟨.*?: (.*?)⟩", r"(\1)", text)
    text = re.sub(r"(\w+)²(\([^()]*\))", r"\1\2²", text)
    for sign, python in SIGNS.items():
        text = text.replace(sign, python)
    with np.errstate(all="ignore"):
        return eval(text, CALCULATOR, dict(names))


def check_arithmetic(page):
    """Typed into a calculator, the printed numbers give the printed result, to its last digit."""
    worked = [line for line in equations(page) if "numbers" in line]
    for line in worked:
        found, printed = calculate(line["numbers"]), calculate(line["result"])
        if line["exact"]:
            assert f"{found + 0.0:.3e}" == f"{printed + 0.0:.3e}", line
        else:
            assert found == pytest.approx(printed, abs=1e-6), line
    return len(worked)


UNARY = {name: getattr(np, name) for name in ("sin", "cos", "tanh", "arctan", "negative", "abs")}
UNARY |= {
    "sigmoid": lambda a: a.sigmoid() if isinstance(a, Value) else expit(a),
    "relu": lambda a: a.relu() if isinstance(a, Value) else max(a, 0),
    "cube": lambda a: a**3,
    "half": lambda a: a / 2,
    "two to": lambda a: 2**a,
    "exp": np.exp,
    "log": np.log,
    "log1p": np.log1p,
    "sqrt": np.sqrt,
}
BINARY = [np.add, np.subtract, np.multiply, np.divide, np.power, np.maximum, np.logaddexp]
earlier = st.integers(0, 99)
steps = st.tuples(st.sampled_from(BINARY), earlier, earlier)
steps |= st.tuples(st.sampled_from(list(UNARY.values())), earlier)


def run(program, start, nudge=None):
    """Each node's number, by name. `nudge` adds to one node, and all that follows sees it."""
    nodes = {}
    for i, step in enumerate([*start, *program]):
        before = list(nodes.values())
        x = step if i < len(start) else step[0](*(before[k % len(before)] for k in step[1:]))
        nodes[f"n{i}"] = x + nudge[1] if nudge and nudge[0] == f"n{i}" else x
    return nodes


def check_derivatives(program, start):
    with np.errstate(all="ignore"):
        plain = run(program, list(map(np.float64, start)))
        nodes = run(program, list(map(Value, start)))
    for name, node in nodes.items():
        node.label = name
    page, checked = viz.walkthrough(node).source, 0

    @np.errstate(all="ignore")
    def difference(above, below, h):
        moved = run(program, list(map(np.float64, start)), (below, h))
        return (moved[above] - plain[above]) / h

    for line in equations(page):
        if caption := re.fullmatch(r"∂(n\d+)/∂(n\d+)", line["caption"]):
            right, left = (difference(*caption.groups(), h) for h in (1e-7, -1e-7))
            if abs(right - left) < 1e-4 * (1 + abs(right)):  # no kink, and no edge of a domain
                assert calculate(line["result"]) == pytest.approx(right, rel=1e-3, abs=1e-4), line
                checked += 1
        symbols = line.get("symbols", "∂")
        if not re.search("∂|share", symbols) and line["exact"] and "NaN" not in line["result"]:
            expected = calculate(line["result"])
            assert calculate(symbols, plain) == pytest.approx(expected, 1e-3, 1e-9), line
    check_arithmetic(page)
    return checked


@settings(max_examples=150)
@given(st.lists(steps, min_size=1, max_size=8), st.sampled_from([(2, -3), (0.7, 1.3), (1.5, 0.4)]))
def test_random_formulas_with_reused_variables(program, start):
    with np.errstate(all="ignore"):
        assume(all(abs(x) < 1e3 for x in run(program, list(map(np.float64, start))).values()))
    assert check_derivatives(program, start)


@pytest.mark.parametrize(
    "program",
    [
        [(np.multiply, 0, 0), (np.multiply, 2, 0)],
        [(np.multiply, 0, 1), (np.sin, 0), (np.add, 2, 3), (np.add, 4, 0)],
        [(np.power, 0, 0), (np.divide, 0, 0), (np.subtract, 2, 3)],
    ],
)
def test_a_share_is_never_captioned_as_the_whole(program):
    assert check_derivatives(program, (2, -3)) >= 4


def test_a_step_gives_the_rule_its_numbers_the_share_and_the_sum():
    x, y = Value(2, "x"), Value(-3, "y")
    (f := x * y + x.tanh()).label = "f"
    lines = [
        " = ".join(list(e.values())[:-1]) for e in equations(viz.walkthrough(f, lr=0.5).source)
    ]
    at = lines.index("∂v₂/∂x = 1 − tanh²(x) = 1 − 0.96403² = 0.07065")
    assert lines[at + 1] == "share = ∂f/∂v₂ × ∂v₂/∂x = 1 × 0.07065 = 0.07065"
    assert "∂f/∂x = earlier shares + share = 0.07065 + (−3) = −2.929" in lines
    new_x, new_y = 2 - 0.5 * (-2 - np.tanh(2) ** 2), -3 - 0.5 * 2
    assert lines[-1] == f"f′ = {new_x * new_y + np.tanh(new_x):.4g}".replace("-", "−")


@pytest.mark.parametrize(
    ("f", "start", "lr"),
    [
        (lambda w: losses.Huber()(w * 4, 10.75), 3, 0.1),
        (lambda w: losses.CrossEntropy()((w * 100).reshape(1, 2), [0]), [1, 2], 0.1),
        (lambda w: losses.BinaryCrossEntropy()((w * 40).sigmoid(), 0), -0.01, 100),
        (lambda w: w.logsumexp() + losses.L2(1e-4)(w) + np.stack([w[0], 1]).std(), [1, 2], 5000),
    ],
)
def test_the_loss_after_the_update_is_the_functions_own(f, start, lr):
    *_, last = equations(viz.walkthrough(f(Value(start)), lr=lr).source.split('id="level1"')[0])
    moved = Value(start - lr * tg.grad(f)(start))
    assert calculate(last["result"]) == pytest.approx(f(moved).item(), rel=1e-3)


def test_labels_cannot_make_an_equation_false():
    page = viz.walkthrough(Value(2, "a+b") ** 2 + Value(3, "v₁")).source
    assert {"(a+b)²", "v₂ + v₁"} <= {line.get("symbols") for line in equations(page)}
    page = viz.walkthrough(Value(2, "(p)+(q)") ** 2).source
    assert "((p)+(q))²" in {line.get("symbols") for line in equations(page)}
    solved = np.linalg.solve(Value(np.eye(2), "A"), Value([1, 2], "b"))
    assert "solve(A, b)" in viz.walkthrough(solved.sum()).source
    saturated = losses.BinaryCrossEntropy()(Value(40).sigmoid(), 0)
    assert "straight to the logits" in viz.walkthrough(saturated).source


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_every_operation_explains_itself(case):
    result = case.f(*map(Value, case.inputs()))
    check_arithmetic(viz.walkthrough(np.sin(result).sum()).source)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(
    "loss", [losses.CrossEntropy(), losses.BinaryCrossEntropy(), losses.Huber()]
)
def test_a_loss_is_one_step_that_opens(loss, dtype):
    x, y = np.random.default_rng(0).normal(size=(16, 4)), np.eye(3)[np.arange(16) % 3]
    out = nn.MLP([4, 8, 8, 3], seed=0, dtype=dtype)(x)
    out = (20 * out).sigmoid() if isinstance(loss, losses.BinaryCrossEntropy) else out
    page = viz.walkthrough(loss(out, y)).source
    top = page[: page.index('id="level1"')]
    assert len(re.findall(rf'class="subject">[^<]*{type(loss).__name__}', top)) == 2
    assert "log1p" not in top and "Open this box" in top and check_arithmetic(page) > 30
    sheets = re.findall(r"<template.*?>(.*?)</template>", page, re.DOTALL)
    rows = [sheet.replace("−", "-").splitlines()[2:] for sheet in sheets]
    numbers = [np.array([row.split()[1:] for row in sheet], float).ravel() for sheet in rows]
    assert any(n.size == 64 and np.allclose(n, x.ravel(), rtol=1e-3) for n in numbers)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Value(2),
        lambda: Value(2, requires_grad=False) * 3,
        lambda: Value(np.ones((0, 3))).tanh().sum(),
        lambda: Value(np.ones((2, 2, 2))) * Value(0, "x").sqrt(),
        lambda: np.where((x := Value([-1, 4])) > 0, x.sqrt(), 0).sum(),
        lambda: Value(np.nan, requires_grad=False) * Value(1e308) * 1e308,
        lambda: tg.primitive(np.exp, lambda g, out, x: np.vectorize(float)(g * out))(Value([1, 2])),
    ],
)
@np.errstate(all="ignore")
def test_odd_graphs(make):
    assert viz.graph(make()).render() and "frame" in viz.walkthrough(make()).source


@pytest.mark.parametrize("options", [["--steps", "10"], ["--hidden", "1"], ["--lr", "100"]])
def test_the_report_of_a_run_that_failed_says_so(options, tmp_path, capsys):
    assert main(["survey", "--seed", "1", "--out", str(tmp_path), *options]) == 0
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "has not learned" in capsys.readouterr().out and "has not learned" in page
    assert "network learned" not in page and "should not be trusted" in page
    assert check_arithmetic(page)


def test_the_report_counts_the_other_starts_and_speaks_turkish(tmp_path, monkeypatch):
    from tinygrad_tr.training import survey

    seeds, train = [], survey.train

    def some_diverge(recipe, *args, **options):
        seeds.append(recipe.seed)
        if recipe.seed % 10 == 3:
            raise tg.Diverged(tg.History(losses.MSE()))
        return train(recipe, *args, **options)

    monkeypatch.setattr(survey, "train", some_diverge)
    options = ["--steps", "3000", "--loss", "cross-entropy", "--lang", "tr", "--out", str(tmp_path)]
    assert main(["survey", *options]) == 0
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert len(set(seeds)) == 31 and "30 ağ daha" in page and "Iraksayan 3 " in page
    words = re.sub(r"(?s)<(script|style|pre).*?</\1>|<.*?>", " ", page)
    assert not re.findall(r"\b(squared|gd|sum|where|mean|share|cross-entropy|loss)\b", words)


def test_no_page_depends_on_matplotlibs_settings(tmp_path, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("matplotlib")] + ["matplotlib"]:
        monkeypatch.setitem(sys.modules, name, None)
    assert main(["survey", "--steps", "10", "--out", str(tmp_path)]) == 0
    assert "<polygon" in (tmp_path / "report.html").read_text(encoding="utf-8")
