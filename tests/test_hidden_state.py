"""However code hides its state, `tg.compile` and the default `fit` give what plain Python gives."""

import bdb
import collections
import contextlib
import copy
import io
import random
import sys
import textwrap
import types

import numpy as np
import pytest
import scipy.optimize
import scipy.special
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import tinygrad_tr as tg
from tinygrad_tr import Value, losses, nn
from tinygrad_tr.training import runner

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(8, 3)), RANDOM.normal(size=(8, 1))

# Code that defines k(), and a statement that changes what it gives from outside. These compile.
READ = {
    "global": ("a = 1.5\ndef k(): return a", "a += 0.25"),
    "closure": (
        "def make(a):\n def k(): return a\n def put():\n  nonlocal a; a += 0.3\n return k, put\n"
        "k, put = make(1.5)",
        "put()",
    ),
    "class": ("class C:\n a = 1.5\nclass D(C): pass\ndef k(): return D().a", "C.a += 0.3"),
    "shadowed": ("class C:\n a = 1.5\nc = C()\ndef k(): return c.a", "c.a = c.a + 0.3"),
    "property": (
        "class C:\n @property\n def a(s): return s.b\nc = C(); c.b = 1\nk = lambda: c.a",
        "c.b += 1",
    ),
    "slot": ("class C:\n __slots__ = 'a',\nc = C(); c.a = 1.5\nk = lambda: c.a", "c.a *= 1.1"),
    "default": ("def k(a=[1.5]): return a[0]", "k.__defaults__[0][0] += 0.3"),
    "keyword": ("def k(*, a=1.5): return a", "k.__kwdefaults__['a'] += 0.3"),
    "array": ("a = np.ones(3); view = a[1:]\nk = lambda: a.sum()", "view += 0.1"),
    "buffer": (
        "a = Value(np.ones(2), requires_grad=False)\nk = lambda: a.sum()",
        "a.data[0] += 0.2",
    ),
    "order": (
        "a = {'p': 1.5, 'q': 0.5}\nk = lambda: [*a.values()][0]",
        "p = [*a][0]; a[p] = a.pop(p)",
    ),
    "length": ("a = [1]\nk = lambda: len(a) / 2", "a.append(1)"),
    "set": ("a = {1}\nk = lambda: len(a) / 2", "a.add(len(a) + 1)"),
    "function": ("def inner(): return 1\nk = lambda: inner()", "inner = lambda a=inner(): a + 0.2"),
    "code": ("def k(): return 1.5", "k.__code__ = (lambda: 0.7).__code__"),
    "builtin": ("k = lambda: abs(-1.5)", "abs = lambda a: 0.7"),
    "attribute": ("def k(): return k.a\nk.a = 1.5", "k.a += 0.3"),
    "module": ("m = type(np)('mine'); m.a = 1.5\nk = lambda: m.a", "m.a += 0.3"),
    "partial": ("import functools\na = [1]\nk = functools.partial(sum, a)", "a[0] += 0.3"),
    "operator": (
        "class C:\n def __radd__(s, a): return a + s.b\nc = C(); c.b = 1\nk = lambda: 0 + c",
        "c.b += 1",
    ),
    "unused": (
        "class C:\n def show(s): print(np.random.rand())\n a = 1\nc = C()\nk = lambda: c.a",
        "pass",
    ),
    "enum": (
        "import enum\nE = enum.Enum('E', 'p q'); a = E.p\nk = lambda: a.value + (a is E.p)",
        "a = E.q",
    ),
    "named tuple": (
        "import collections as c\nN = c.namedtuple('N', 'p'); a = N(1)\nk = lambda: N(a.p).p",
        "a = N(2)",
    ),
    "dataclass": (
        "import dataclasses as d\n@d.dataclass(frozen=True)\nclass C: p: int\n"
        "a = C(1)\nk = lambda: a.p",
        "a = C(2)",
    ),
    "first call": ("a = {}\ndef k(): return a.setdefault('k', 1.5)", "a.clear()"),
    "put back": ("a = [1.5]\ndef k():\n a.append(2)\n return a.pop() * a[0]", "a[0] += 0.3"),
}
# These change it themselves, or act on the world.
ACT = {
    "counter": "a = 0\ndef k():\n global a; a += 1\n return 1 + 1 / a",
    "nonlocal": "def m(a):\n def k():\n  nonlocal a; a += 1\n  return 1 / a\n return k\nk = m(1)",
    "class count": "class C: a = 1\ndef k():\n C.a += 1\n return 1 / C.a",
    "private": "class C: _calls = 1\nc = C()\ndef k():\n c._calls += 1\n return 1 / c._calls",
    "late": "a = [0]\ndef k():\n a[0] += 1\n return 1 + (a[0] > 4)",
    "log": "def k(a=[]):\n a.append(1)\n return 1 / len(a)",
    "in place": "a = np.ones(1)\ndef k():\n a[0] *= 0.9\n return a[0]",
    "iterator": "a = iter(range(1, 999))\nk = lambda: 1 / next(a)",
    "generator": "a = (1 / i for i in range(1, 999))\nk = a.__next__",
    "cycle": "import itertools\na = itertools.cycle([1, 0.5])\nk = lambda: next(a)",
    "deque": "import collections\na = collections.deque([1, 0.5])\nk = lambda: a.rotate() or a[0]",
    "random": "import random\nk = lambda: random.random()",
    "imported": "def k():\n import random\n return random.random()",
    "numpy": "k = lambda: np.random.rand()",
    "handed on": "def draw(xp): return xp.random.rand()\nk = lambda: draw(np)",
    "fetched": "k = lambda: getattr(np, 'ran' + 'dom'[:9]).rand()",
    "own generator": "a = np.random.default_rng(1)\nk = lambda: a.random()",
    "ufunc": "import random\na = np.frompyfunc(lambda x: random.random(), 1, 1)\nk = lambda: a(1)",
    "clock": "import time\nk = lambda: 1 + (time.time() < 0)",
    "print": "k = lambda: print('called') or 1",
    "stdout": "import sys\nk = lambda: sys.stdout.write('called') / 6",
    "globals": "a = 1\ndef k():\n globals()['a'] += 1\n return 1 / a",
    "eval": "a = [1]\nk = lambda: eval('a.append(1) or 1 / len(a)')",
    "cached": "import functools\n@functools.cache\ndef f(a): print('once')\nk = lambda: f(1) or 1",
    "type": "k = lambda: 1 + (type(np.ones(1)) is np.ndarray)",
    "new layer": "k = lambda: tg.nn.Linear(1, 1).weight.data[0, 0]",
    "new noise": "k = lambda: tg.nn.Noise(3).uniform()",
}
KINDS = READ | {name: (code, "pass") for name, code in ACT.items()}
KINDS["by name"] = "class C: a = 1\nc, name = C(), 'a'\nk = lambda: getattr(c, name)", "C.a += 0.3"

PROGRAM = """
class Model(tg.nn.Module):
    def __init__(self):
        self.random = np.random.default_rng(0)
        self.w, self.drop = Value(self.random.normal(size=(3, 1))), tg.nn.Dropout(0.2, seed=0)
    def forward(self, x):
        return self.drop(x @ self.w) * ks[0]() + ks[-1]()
model = Model()
descent = tg.optim.Adam(model.parameters(), 0.05, 4)
def step(x, y):
    descent.zero_grad()
    cost = ((model(x) - y) ** 2).mean()
    cost.backward()
    descent.step()
    return cost
"""


def space_of(code, **names):
    space = types.ModuleType("users").__dict__
    space.update(np=np, tg=tg, Value=Value, **names)
    exec(textwrap.dedent(code), space)
    return space


def play(names, script, through, compiled):
    """All that can be seen of a run, in which `script` says what to change before each call."""
    random.seed(0), np.random.seed(0)
    series, nn.randomness.SERIES[0] = nn.randomness.SERIES[0], 0
    spaces = [space_of(KINDS[name][0]) for name in names]
    main = space_of(PROGRAM, ks=[space["k"] for space in spaces])
    model, seen = main["model"], []
    step, reason = tg.compile(main["step"]) if compiled else main["step"], None

    def change(i):
        if i < len(names):
            exec(KINDS[names[i]][1], spaces[i])

    with contextlib.redirect_stdout(io.StringIO()) as printed:
        for i in script:
            change(i)
            if through == "fit":
                options = {
                    "callback": lambda _, i=i: change(i),
                    "compile": None if compiled else False,
                }
                history = tg.fit(model, losses.MSE(), main["descent"], X, Y, 3, **options)
                seen, reason = [*seen, *history.loss], history.reason
            else:
                seen += [step(X, Y).data, model.w.grad]
    nn.randomness.SERIES[0] = series
    numbers = np.concatenate([*seen, model.w.data, random.random(), np.random.rand()], axis=None)
    return (
        numbers,
        printed.getvalue(),
        reason if through == "fit" else getattr(step, "reason", None),
    )


@pytest.fixture(autouse=True, scope="module")
def every_run_is_long_enough():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "_STEPS_TO_COMPILE", 0)
        patch.setattr(runner, "_STEPS_TO_RECORD", 0.1)
        yield


def agree(names, script, through):
    ours, plain = (play(names, script, through, compiled) for compiled in (True, False))
    assert_allclose(ours[0], plain[0], rtol=1e-9)
    assert ours[1] == plain[1]
    return ours[2]


@pytest.mark.parametrize("through", ["fit", "compile"])
@pytest.mark.parametrize("name", KINDS)
def test_each_hiding_place(name, through):
    reason = agree([name], [9, 0, 9] if through == "fit" else [9, 9, 0, 9, 9, 0, 9], through)
    assert (reason is None) == (name in READ), reason


@settings(max_examples=25)
@given(
    names=st.lists(st.sampled_from([*KINDS]), min_size=2, max_size=2),
    script=st.lists(st.integers(0, 3), min_size=2, max_size=5),
    through=st.sampled_from(["fit", "compile"]),
)
def test_random_mixtures(names, script, through):
    agree(names, script, through)


STEPS = {
    "optimizer": "descent.zero_grad(); (cost := loss(x)).backward(); descent.step(); return cost",
    "cleared last": "loss(x).backward(); descent.step(); descent.zero_grad()",
    "accumulated": "loss(x).backward(); return {'slope': w.grad.copy(), 'rows': len(x)}",
    "by hand": "loss(x).backward(); w.data -= 0.1 * w.grad; b.data = b.data - b.grad / 9; "
    "w.grad = b.grad = 0",
    "prediction": "return [x @ w + b, (x @ w).argmax(), x.sum() > 0, w]",
    "gradient": "return tg.value_and_grad(lambda: loss(x), wrt=[w, b])()",
    "called out": "return np.linalg.solve(x.T @ x, np.sort(w, 0)).cumsum() + erf(x).sum()",
}
EDITS = [
    "pass",
    "w.data[0] += 1",
    "held = w.data",
    "b.data = 2",
    "w.grad = None",
    "w.grad[...] *= 2",
    "descent.lr = 0.01",
    "descent.steps = 0",
    "x = x[:5]",
    "x = x.astype('f')",
    "x = x * 2",
    "step(x)",
]


@pytest.mark.parametrize("body", STEPS.values(), ids=STEPS)
@settings(max_examples=6)
@given(edits=st.lists(st.sampled_from(EDITS), min_size=3, max_size=7))
def test_data_gradients_and_old_results_are_left_as_python_leaves_them(body, edits):
    def run(wrap):
        start = "w, b = Value(np.ones((3, 1))), Value(0.5); held = w.data\n"
        start += "descent = tg.optim.Adam([w, b], tg.optim.cosine_decay(0.1, 9))\n"
        start += f"def loss(x): return (x @ w + b).tanh().mean()\ndef step(x): {body}"
        space = space_of(start, x=X, erf=scipy.special.erf)
        step, results, states = wrap(space["step"]), [], []
        for edit in edits:
            exec(edit, space)
            results.append(step(space["x"]))
            leaves = space["w"], space["b"]
            states += [
                space["held"].copy(),
                *(x.array for x in leaves),
                *(x.has_grad for x in leaves),
            ]
            states += [x.grad.copy() for x in leaves if x.has_grad]
        parts = [x for x in tg.engine.tensor.leaves_of(results) if x is not None]
        kinds = [
            (isinstance(x, Value) or type(x), np.shape(x), getattr(x, "dtype", 0)) for x in parts
        ]
        numbers = [x.array if isinstance(x, Value) else np.array(x) for x in parts]
        return np.concatenate([*numbers, *states], axis=None), kinds, step

    ours, plain = run(tg.compile), run(lambda f: f)
    assert ours[1] == plain[1]
    assert_allclose(ours[0], plain[0], rtol=1e-5, atol=1e-7)
    assert ours[2].compiled or "w.grad[...] *= 2" in edits, ours[2].reason


def test_backward_goes_on_through_a_compiled_result_with_the_numbers_that_it_saw():
    model = nn.MLP([3, 5, 1], "tanh", seed=0, dropout=0.3)
    twin = copy.deepcopy(model)
    for net, forward in (model, fast := tg.compile(model)), (twin, twin):
        outputs = [forward(X * k) for k in (1, 2, 3, 4)]
        net[0].weight.data = 0
        net.eval()
        (outputs[2] * outputs[3]).sum().backward()
    assert fast.compiled and outputs[3].requires_grad
    for ours, theirs in zip(model.parameters(), twin.parameters()):
        assert_allclose(ours.grad, theirs.grad)


def test_a_result_is_a_value_like_any_other():
    w = Value(np.array([1.0, -1]))

    @tg.compile
    def f(x):
        inner = (w * x).log()
        (outer := (inner[0] ** 2)).backward()
        return inner, outer

    with np.errstate(all="ignore"):
        inner, outer = [f(np.array([k, 1.0])) for k in (2, 3, np.e)][-1]
    assert f.compiled and inner.grad.tolist() == [2, 0] and outer.grad == 1
    assert tg.find_nan(inner).operation == "log"
    assert_allclose(tg.hessian(lambda: outer, wrt=w)()[0, 0], 0, atol=1e-12)
    fast = tg.compile(nn.MLP([3, 2, 1], "tanh"))
    assert "tanh" in tg.viz.graph([fast(X) for _ in "ab"][-1].sum()).source
    assert tg.gradcheck(lambda: fast(X), wrt=fast.parameters()).status == "pass"


def test_a_step_that_forgets_backward_is_still_caught():
    descent = tg.optim.GD([Value(1)], 0.1)
    step = tg.compile(lambda: descent.step())
    with pytest.raises(ValueError, match="no gradient"):
        [step() for _ in range(20)]


def test_a_gradient_serves_scipy_and_unusual_numbers_get_pythons_answer():
    def f(x):
        return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()

    both = tg.compile(tg.value_and_grad(f))
    assert_allclose(scipy.optimize.minimize(both, np.zeros(4), jac=True).x, 1, atol=1e-5)
    norm = tg.compile(tg.grad(np.linalg.norm))
    assert_allclose([norm(np.array([3, 4]) * k) for k in (1.0, 1e200, 2.0)], [[0.6, 0.8]] * 3)
    inverse = tg.compile(lambda x: np.linalg.inv(x))
    inverse(np.eye(2))
    with pytest.raises(np.linalg.LinAlgError):
        inverse(np.zeros((2, 2)))
    assert both.compiled and norm.compiled and inverse.compiled


@pytest.mark.parametrize(
    ("f", "reason"),
    [
        (lambda x, k: x if x.sum() > 0 else -x, r"test_hidden_state.py, line"),
        (lambda x, k: x * k, "keeps changing"),
        (lambda x, k: np.multiply(x, 2, out=x).sum(), "in place"),
        (lambda x, k: x[1:], "a part of an argument"),
        (lambda x, k: print(end=""), "uses print"),
    ],
)
def test_the_reason_says_what_to_change(f, reason):
    fast = tg.compile(f)
    for k in range(20):
        assert_array_equal(fast(X - k / 9, k), f(X - k / 9, k))
    assert reason in fast.reason


def test_tracers_see_users_code_and_a_debugger_keeps_it_in_python():
    def f(x):
        return x * 2

    lines, before = [], sys.gettrace()
    debugger = bdb.Bdb()
    debugger.reset()
    for trace in lambda frame, *_: lines.append(frame.f_code), debugger.trace_dispatch:
        fast = tg.compile(f)
        sys.settrace(trace)
        try:
            fast(X)
            assert sys.gettrace() == trace
        finally:
            sys.settrace(before)
        assert fast.compiled == (trace != debugger.trace_dispatch)
    assert f.__code__ in lines


class Settings(dict):
    pass


@pytest.mark.parametrize("kind", [collections.OrderedDict, collections.Counter, Settings])
@pytest.mark.parametrize("number", [float, np.array])
def test_a_subclass_of_dict_as_an_argument_is_never_stale(kind, number):
    scaled, same = tg.compile(lambda x, settings: x * settings["k"]), kind(k=number(0.0))
    assert [scaled(np.array(1.0), kind(k=number(k / 1))) for k in range(6)] == [*range(6)]
    for k in range(6):
        same["k"] = number(k / 1)
        assert scaled(np.array(1.0), same) == k


def test_a_callback_can_turn_momentum_on():
    def trained(compile):
        descent = tg.optim.MiniBatch((net := tg.nn.SurveyNet()).parameters(), 1, 2)
        options = {"callback": lambda _: setattr(descent, "momentum", 0.9), "compile": compile}
        return tg.fit(net, tg.losses.MSE(), descent, *tg.nn.survey_data(), 60, **options).loss

    assert_allclose(trained(True), trained(False), rtol=1e-9)
