from collections import Counter

import numpy as np
import pytest
from cases import CASES, random_graph

import tinygrad_tr as tg
from tinygrad_tr import Value, gradcheck, losses, nn
from tinygrad_tr.engine import OPERATIONS, ancestors

RULES = [(name, i) for name, op in OPERATIONS.items() for i, rule in enumerate(op.rules) if rule]
RULES.remove(("complement", 0))  # it gives 0 or NaN, whatever it is multiplied by


def test_a_kink_is_inconclusive():
    report = gradcheck(Value.relu, 0)
    assert (report.status, bool(report)) == ("inconclusive", False)
    assert "one-sided slopes are 0 and 1" in str(report)
    assert gradcheck(lambda x: x.relu() - (-x).relu(), 0).reason == "inner_kink"


@pytest.mark.parametrize(
    ("f", "x"),
    [
        (Value.relu, 1e-7),
        (Value.relu, -1e-7),
        (np.log, 1e-7),
        (np.exp, 1e-7),
        (lambda x: x * x, 1e9),
        (lambda x: x * x, np.float32(3)),
        (lambda x: x**3, 0),
        (lambda x: np.outer(x, x).tanh(), np.linspace(-1, 1, 7)),
        (tg.grad(np.sin), 1),
    ],
)
def test_right_gradients_pass(f, x):
    assert gradcheck(f, x).status == "pass"


@pytest.mark.parametrize("x", [1e9, 3e10, 1e12, 4e12, 1e15, 1e18])
def test_a_sine_far_out_never_fails(x):
    assert gradcheck(np.sin, x).status != "fail"


def test_a_cut_graph_fails_with_no_culprit():
    report = gradcheck(lambda x: x * x.detach(), 3)
    assert (report.status, report.culprit) == ("fail", None)
    assert "detach" in str(report) and ".data" in str(report)


@pytest.mark.parametrize("factor", [2, 1.0001])
def test_a_small_wrong_gradient_fails(factor):
    wrong = tg.primitive(lambda x: 1e-6 * x, lambda g, out, x: g * 1e-6 * factor, name="tiny")
    report = gradcheck(lambda x: 1 + wrong(x), 1)
    assert (report.status, report.culprit) == ("fail", "tiny")
    assert report.factor == pytest.approx(factor, rel=1e-6)


def test_an_error_that_is_no_constant_factor_is_not_called_one():
    report = gradcheck(tg.primitive(np.sin, lambda g, out, x: g * out), 1)
    assert report.culprit.startswith("sin (test_checking.py:") and report.factor is None


def test_randomness_is_not_repeatable():
    random = np.random.default_rng(0)
    report = gradcheck(lambda x: x * random.random(), 1)
    assert report.status == "inconclusive" and "not repeatable" in str(report)


def test_data_and_gradients_are_left_as_found():
    model = nn.MLP([3, 4, 1], "tanh", dtype="float32")
    losses.MSE()(model(nn.survey_data()[0]), [1, 1, 0, 0]).backward()
    before = [(p.data, p.data.copy(), p.grad.copy()) for p in model.parameters()]
    assert gradcheck(lambda: model(nn.survey_data()[0]), wrt=model.parameters())
    for p, (held, data, grad) in zip(model.parameters(), before):
        assert p.data is held and np.array_equal(held, data) and np.array_equal(p.grad, grad)


@pytest.mark.parametrize("factor", [-1, 1.01])
@pytest.mark.parametrize(("name", "position"), RULES)
def test_each_spoiled_rule_is_blamed(name, position, factor, monkeypatch):
    op = OPERATIONS[name]
    functions = [(case.f, case.inputs()) for case in CASES.values()]
    functions.append((tg.grad(lambda x: (x[[0, 0]] ** 3).sum()), [np.array([1.0, 2])]))

    def uses_rule(f, xs):
        nodes = ancestors(f(*map(Value, xs)))
        uses = [n.inputs[position] for n in nodes if n.op is op]
        return sum(getattr(x, "requires_grad", 0) for x in uses) % 2  # two signs would cancel

    f, xs = next(pair for pair in functions if uses_rule(*pair))
    rules = list(op.rules)
    rules[position] = lambda *arguments, rule=rules[position]: factor * rule(*arguments)
    monkeypatch.setattr(op, "rules", tuple(rules))
    report = gradcheck(f, *xs)
    assert (report.status, report.culprit) == ("fail", name)
    assert report.factor == pytest.approx(factor, rel=1e-4)
    assert ("wrong sign" if factor == -1 else "1.01 times") in str(report)


def test_a_thousand_right_graphs():
    statuses = Counter(gradcheck(f, *xs).status for f, xs in map(random_graph, range(1000)))
    assert statuses["fail"] == 0 and statuses["pass"] >= 950


def test_a_large_network_is_checked_in_random_directions():
    model, random = nn.MLP([300, 320, 10]), np.random.default_rng(0)
    x, y, calls = random.normal(size=(16, 300)), random.integers(10, size=16), []

    def cost():
        calls.append(1)
        return losses.CrossEntropy()(model(x), y)

    report = gradcheck(cost, wrt=model.parameters())
    assert report and "random directions" in str(report) and len(calls) < 3000


def test_one_wrong_element_among_many_is_found():
    spike = np.ones((200, 200))
    spike[17, 123] = 2
    wrong = tg.primitive(np.sin, lambda g, out, x: g * np.cos(x) * spike)
    report = gradcheck(lambda w: wrong(w).sum(), np.full((200, 200), 0.5))
    assert report.status == "fail" and "w[17, 123]" in str(report)


def test_labels_stay_text_in_a_notebook():
    assert "<b>" not in gradcheck(np.sin, Value(1, "<b>"))._repr_html_()


@np.errstate(all="ignore")
def test_find_nan():
    x = Value([-1.0, 4])
    origin = tg.find_nan((np.log(x) * 2).sum())
    assert (origin.operation, origin.phase, origin.inputs[0].tolist()) == (
        "log",
        "forward",
        [-1, 4],
    )
    assert tg.find_nan(np.sqrt(x + 1).sum())[:2] == ("sqrt", "backward")
    assert tg.find_nan(np.where(x > 0, np.sqrt(x), 0).sum()) is None
    assert tg.find_nan(np.where(x > 0, np.sqrt(x), 1 / (x + 1))).operation == "divide"
    assert tg.find_nan(np.linalg.norm(Value([0, 0]))) is None
    assert not x.grad.any()


def test_a_rule_that_ignores_the_incoming_gradient_is_blamed():
    forgetful = tg.primitive(np.sin, lambda g, out, x: np.cos(x), name="forgetful")
    for f in forgetful, lambda x: 3 * forgetful(x):
        assert (gradcheck(f, 1).culprit, gradcheck(f, 1).factor) == ("forgetful", None)


def test_another_models_parameters_do_not_pass():
    with pytest.raises(ValueError, match="nothing in wrt"):
        gradcheck(lambda: nn.SurveyNet()([1, 0, 1]), wrt=nn.SurveyNet().parameters())


@pytest.mark.parametrize("f", [np.square, np.sin, lambda x: np.sin(1 / x), lambda x: x.astype("f")])
def test_right_rules_never_fail_at_any_magnitude(f):
    assert all(gradcheck(f, x).status != "fail" for x in np.geomspace(1e-20, 1e20, 97))


def test_a_smooth_function_is_called_a_few_times_however_many_its_inputs():
    calls = []
    report = gradcheck(lambda x: calls.append(1) or x.tanh().sum(), np.linspace(-2, 2, 200))
    assert report.status == "pass" and len(calls) < 20


@pytest.mark.parametrize(
    ("extra", "status"),
    [
        (lambda x: 1e-4 * x.data[137], "fail"),
        (lambda x: x[137].detach() * x[3], "fail"),
        (lambda x: x[100] if x[100] > 0 else 0, "inconclusive"),
        (lambda x: x[100] if x[100] < 0 else 0, "inconclusive"),
        (lambda x: np.where(x > 0, x, 0).sum(), "inconclusive"),
    ],
)
def test_what_the_graph_lacks_is_found_among_many_inputs(extra, status):
    x = np.arange(-100, 101) / 50
    assert gradcheck(lambda x: x.tanh().sum() + extra(x), x).status == status


def test_a_long_jacobian_keeps_an_infinite_slope_to_its_own_row():
    x = np.arange(12.0)
    with np.errstate(divide="ignore"):
        np.testing.assert_array_equal(tg.jacobian(np.sqrt)(x), np.diag(0.5 / np.sqrt(x)))


@pytest.mark.parametrize("corner", [0, 1, -3.7, 250])
def test_both_slopes_of_a_kink_are_given_wherever_it_lies(corner):
    report = tg.gradcheck(lambda x: np.maximum(2 * (x - corner), corner - x), corner)
    assert "slopes are -1 and 2" in repr(report)
