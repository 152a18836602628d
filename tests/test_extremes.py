"""Derivatives where rounding, infinities, NaN or a closure could spoil them."""

import json
import math
import pickle

import numpy as np
import pytest
import scipy.optimize
import scipy.special
from cases import both_ways
from numpy.testing import assert_allclose, assert_array_equal

import tinygrad_tr as tg
from tinygrad_tr import Value, grad, hessian, losses, nn, optim
from tinygrad_tr.engine import gradients

BCE = losses.BinaryCrossEntropy()
SOFTPLUSES = [
    lambda z: BCE(z.sigmoid(), 0),
    lambda z: BCE((-z).sigmoid().reshape(1, 1)[:, 0], [1]),
    lambda z: -(-z).sigmoid().log(),
    lambda z: -np.log2(1 - z.sigmoid()) * math.log(2),
    lambda z: -np.log1p(-z.sigmoid()),
    lambda z: -np.log(np.stack([z, 0 * z]).softmax()[1]),
    lambda z: BCE(np.stack([z, 0 * z]).softmax()[0], 0),
]


@pytest.mark.parametrize("f", SOFTPLUSES)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_log_of_a_saturated_probability(f, dtype):
    tolerance = 4 * np.finfo(dtype).eps ** 0.75
    for z in map(dtype, (0.5, 8, 12, 20, 36, 40, 110, 800)):
        p = scipy.special.expit(float(z))
        found = [*tg.value_and_grad(f)(z), hessian(f)(z)]
        assert_allclose(found, [np.logaddexp(0, float(z)), p, p * (1 - p)], tolerance, tolerance)
        with tg.no_grad():
            assert f(Value(z)).item() == pytest.approx(found[0])


@pytest.mark.parametrize("f", SOFTPLUSES)
def test_saturation_that_comes_after_compiling(f):
    z = Value(0.5)
    results = both_ways(lambda: [(y := f(z)).array, *gradients(y, [z])], [z], [800])
    assert_allclose(results, [[800, 1]] * 2)


def test_a_probability_keeps_its_own_gradient():
    (p := (z := Value(-20)).sigmoid()).log().backward()
    assert_allclose([p.grad, z.grad], [1 + math.exp(20), scipy.special.expit(20)])
    with tg.no_grad():
        (p := z.sigmoid()).data = 1e-5
    assert p.log().item() == pytest.approx(math.log(1e-5))


@pytest.mark.parametrize("compile", [False, True])
def test_unscaled_ages_train(compile):
    ages, model = np.arange(20.0, 70)[:, None], nn.Sequential(nn.Linear(1, 1), nn.Sigmoid())
    model[0].weight.data = 1
    descent = optim.GD(model.parameters(), 0.001)
    history = tg.fit(model, BCE, descent, ages, ages > 45, 9, compile=compile)
    assert history.compiled == compile and history.loss[-1] < history.loss[0]
    assert history.loss[0] == pytest.approx(ages[ages <= 45].sum() / 50)


@pytest.mark.parametrize(
    ("dtype", "size"), [("f", 1e-30), ("f", 1e20), ("f", 1), ("d", 1e-200), ("d", 1e200)]
)
def test_lengths_beyond_the_range_of_squares(dtype, size):
    x = np.array([3 * size, 4 * size], dtype)
    for f, value, slope in (np.linalg.norm, 5, [0.6, 0.8]), (np.std, 0.5, [-0.5, 0.5]):
        found = tg.value_and_grad(f)(x)
        assert_allclose([found[0] / size, *found[1]], [value, *slope], 1e-5)
    v = Value([1, 2], dtype=dtype)
    results = both_ways(lambda: gradients(np.linalg.norm(v), [v]), [v], [x])
    assert_allclose(results, [[0.6, 0.8]] * 2, 1e-5)


@pytest.mark.parametrize(
    ("f", "expected"),
    [
        (lambda x: np.linalg.norm(x) ** 2, 2 * np.eye(2)),
        (lambda x: (n := np.linalg.norm(x)) * n, 2 * np.eye(2)),
        (lambda x: np.square(np.linalg.norm(x[:, None], axis=1)[::-1]).sum(), 2 * np.eye(2)),
        (lambda x: np.sqrt((x * x).sum()) ** 2, 2 * np.eye(2)),
        (lambda x: x.std() ** 2, [[0.5, -0.5], [-0.5, 0.5]]),
    ],
)
def test_the_square_of_a_root_at_zero(f, expected):
    assert_allclose(hessian(f)(np.zeros(2)), expected)
    assert grad(lambda x: x.sqrt() ** 2)(0.0) == 1


@pytest.mark.parametrize(
    "f",
    [
        Value.relu,
        abs,
        lambda x: np.maximum(x, 0),
        lambda x: np.minimum(1, x),
        lambda x: x.clip(0, 1),
        lambda x: x[:, None].max(1),
        lambda x: np.stack([x, x * 0 + 9]).min(0),
    ],
)
@np.errstate(invalid="ignore")
def test_the_slope_at_nan_is_nan(f):
    x = np.array([np.nan, 0.5])
    assert_array_equal(grad(lambda x: f(x).sum())(x), [np.nan, 1])
    assert_array_equal(grad(lambda x: np.where(x == x, f(x), 0).sum())(x), [0, 1])
    v = Value([0.2, 0.5])
    results = both_ways(lambda: gradients(f(v).sum(), [v]), [v], [x])
    assert_array_equal(results, [[np.nan, 1]] * 2)


@pytest.mark.parametrize(
    "f",
    [
        lambda w, x: (x + w[0]).sum(0),
        lambda w, x: x @ w[:2, None],
        lambda w, x: w[np.zeros(len(x), int)] * 2,
    ],
)
def test_long_sums_in_float32(f):
    w, x = Value([1, 1], dtype="f"), np.ones((3_000_000, 2), "f")
    tenth = Value(np.float32(0.1), requires_grad=False)
    results = both_ways(lambda: gradients((f(w, x) * tenth).sum(), [w]), [w, tenth])
    for slopes in results:
        assert slopes[0] == pytest.approx(300_000 * (1 + (slopes[1] == 0)), rel=1e-6)
    assert Value(x[:, 0] / 10).cumsum().data[-1] == pytest.approx(300_000, rel=1e-6)


def test_softmax_of_infinity():
    x = Value([[np.inf, 0], [np.inf, np.inf], [0, -np.inf], [0, 0]])
    assert x.softmax().tolist() == [[1, 0], [0.5, 0.5], [1, 0], [0.5, 0.5]]
    assert x.log_softmax()[0].tolist() == [0, -np.inf]
    assert losses.CrossEntropy()(x[:1], [0]).item() == 0


def test_where_alone_and_empty_arrays():
    assert_array_equal(np.where(Value([[0, 2], [3, 0]])), [[0, 1], [1, 0]])
    assert tg.jacobian(lambda x: x[:0])(np.ones(3)).shape == (0, 3)
    assert tg.jacobian(lambda x: x.sum() + np.ones(2))(np.ones(0)).shape == (2, 0)
    assert hessian(np.sum)(np.ones(0)).shape == (0, 0)
    empty = np.ones((2, 0))
    assert Value(empty).logsumexp(1).tolist() == [-np.inf] * 2
    assert Value(empty).logsumexp(0).shape == (0,) and Value(empty).softmax().shape == (2, 0)


# Functions that close over weights


@pytest.mark.parametrize(
    "use",
    [
        lambda w, slope: w + slope,
        lambda w, slope: slope * w,
        lambda w, slope: w + ((slope - np.ones(2)) ** 2).mean(),
        lambda w, slope: w + np.linalg.norm(np.stack([slope, slope])[0]),
        lambda w, slope: w + losses.MSE()(slope, np.ones(slope.shape)),
    ],
)
@pytest.mark.parametrize("x", [2**0.5, np.array([1.0, 2.0])])
def test_a_numpy_slope_cannot_silently_enter_a_cost(use, x):
    w = Value(3)
    slope = grad(lambda x: (w * x**3).sum())(x)
    with pytest.raises(ValueError, match=r"as a Value.*np\.array"):
        use(w, slope).sum().backward()
    use(w, np.array(slope)).sum().backward()


def test_a_slope_that_is_taken_at_a_value_has_a_graph():
    w = Value(3)
    (w + grad(lambda x: w * x**3)(Value(2**0.5))).backward()
    assert w.grad == pytest.approx(7)


def test_a_marked_slope_is_numpy_in_all_else():
    w = Value([1, 2])
    value, slope = tg.value_and_grad(lambda x: (w * x * x).sum())(x := np.ones(2))
    assert isinstance(slope, np.ndarray) and isinstance(value, np.float64)
    assert repr((value, slope)) == "(np.float64(3.0), array([2., 4.]))"
    assert json.dumps(value) == f"{value}" == "3.0" and {value} == {3.0}
    assert type(pickle.loads(pickle.dumps(slope))) is np.ndarray
    for moved in x - 0.1 * slope, x + 0.1 * np.sign(slope):  # as for adversarial examples
        (w * moved).sum().backward()
    slope *= 2
    x -= slope
    assert x.tolist() == [-3, -7]


@pytest.mark.parametrize("method", ["BFGS", "L-BFGS-B", "CG", "SLSQP", "TNC", "trust-ncg"])
def test_scipy_can_minimize_over_a_models_input(method):
    net = nn.Linear(2, 2, seed=0)

    def f(x):
        return ((x @ net.weight - 1) ** 2).sum()

    more = {"hess": hessian(f)} if method == "trust-ncg" else {}
    found = scipy.optimize.minimize(
        lambda x: f(x).item(), np.zeros(2), jac=grad(f), method=method, **more
    )
    assert_allclose(found.x @ net.weight.data, 1, atol=1e-3)
    both = scipy.optimize.minimize(
        tg.value_and_grad(f), np.zeros(2), jac=True, method=method, **more
    )
    assert_allclose(both.x, found.x)


def test_wrt():
    net, (x, y) = nn.Linear(3, 1), nn.survey_data()

    def cost():
        return losses.MSE()(net(x), y)

    for weight in net.weight, net.weight.data:
        with pytest.raises(ValueError, match="wrt="):
            grad(lambda w: cost())(weight)
    error, rows = x @ net.weight.data - y, np.column_stack([x, np.ones(4)])
    slopes = grad(cost, wrt=iter(net.parameters()))()
    assert_allclose(np.concatenate(slopes, axis=None), (rows.T @ error).ravel() / 2)
    assert_array_equal(tg.value_and_grad(cost, wrt=net.bias)()[1], slopes[1])
    assert_allclose(tg.jacobian(net, wrt=net.weight)(x)[:, 0, :, 0], x)
    blocks = hessian(cost, wrt=net.parameters())()
    assert_allclose(blocks[0][0][:, 0, :, 0], x.T @ x / 2)
    assert_allclose(blocks[1][0].ravel(), x.sum(0) / 2)
    assert not net.weight.grad.any()
    assert grad(lambda z: net.bias.sum() * z.sum())(net.bias).item() == 0  # used both ways


# Who is to blame


@pytest.mark.parametrize("f", [np.sqrt, np.log, lambda x: (2 * x).sqrt().sum()])
def test_gradcheck_names_the_element_outside_the_domain(f):
    text = repr(tg.gradcheck(lambda x: f(x), [4, -1, 9]))
    assert "x[1]" in text and "x[2]" not in text and ("sqrt(" in text or "log(" in text)


@np.errstate(all="ignore")
def test_a_nan_that_begins_in_data():
    data = Value([4, -1], requires_grad=False)
    origin = tg.find_nan((Value(2) * (data.sqrt() + 1)[::-1].sigmoid()).sum())
    assert (origin.operation, origin.inputs[0].tolist()) == ("sqrt", [4, -1])
    assert "sqrt" in repr(origin)
    assert tg.find_nan(Value(2) * Value(np.nan, requires_grad=False).exp()).operation == "input"


def test_primitives_are_told_apart():
    wrong = tg.primitive(np.tanh, lambda g, out, x: g)
    right = tg.primitive(lambda x: x * x, lambda g, out, x: 2 * g * x)
    other = tg.primitive(lambda x: x * x, lambda g, out, x: g * x)
    line = test_primitives_are_told_apart.__code__.co_firstlineno
    report = tg.gradcheck(lambda x: wrong(x) + x.tanh(), 0.7)
    assert report.culprit == f"tanh (test_extremes.py:{line + 1})"
    report = tg.gradcheck(lambda x: other(right(x)), 0.7)
    assert report.culprit == f"<lambda> (test_extremes.py:{line + 3})"
