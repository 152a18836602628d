"""Where other libraries go wrong."""

import copy
import gc
import math
import sys
import threading

import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_allclose, assert_array_equal

import tinygrad_tr as tg
from tinygrad_tr import Value, grad, hessian, losses


def test_a_million_additions():
    x = y = Value(1)
    for _ in range(1_000_000):
        y = y + 1
    y.backward()
    assert x.grad == 1 and "1000001" in repr(y).replace("1.000001e+06", "1000001")
    del y


def test_leaves_accumulate_and_inner_nodes_do_not():
    x = Value(3)
    y = 2 * x * x
    y.backward()
    y.backward()
    assert x.grad == 24
    x.grad = 0
    h = x * x
    (2 * h).backward()
    (5 * h).backward()
    assert (x.grad, h.grad) == (42, 5)


def test_changes_after_the_forward_pass_do_not_reach_it():
    source, factor, index = np.array([1.0, 2, 3]), np.array([4.0, 5, 6]), np.array([0, 2])
    x = Value(source)
    held = x.data
    y = (x * x * factor)[index].sum()
    source[:], factor[:], index[:], held[:] = 0, 0, 1, 7
    x.data[0] += 1
    y.backward()
    assert_array_equal(x.grad, [8, 0, 36])
    assert_array_equal((x * 1).data, [8, 7, 7])


def test_micrograds_habits():
    p = Value([1, 2])
    assert_array_equal(p.grad, [0, 0])
    (y := p * p).sum().backward()
    p.data -= 0.25 * p.grad
    p.grad = 0
    assert (p.data.tolist(), p.grad.tolist()) == ([0.5, 1], [0, 0])
    with pytest.raises(ValueError, match="read-only"):
        y.data[0] = 1
    assert len({p, p, copy.deepcopy(p)}) == 2


@pytest.mark.parametrize(
    ("f", "x", "slope"),
    [
        (lambda x: x**0, 0, 0),
        (lambda x: (x ** np.array([0, 1, 2])).sum(), 0, 1),
        (lambda a: a**3, 2, 12),
        (lambda a: a ** Value(3), 2, 12),
        (lambda b: Value(2) ** b, 3, 8 * math.log(2)),
        (lambda b: 2**b, 3, 8 * math.log(2)),
        (lambda a: a**3, -2, 12),
        (lambda b: 0**b, 2, 0),
        (lambda x: x[[0, 0, 2]].sum(), [1, 2, 3], [2, 0, 1]),
        (lambda x: np.maximum(x, x), 2, 1),
        (np.max, [1, 3, 3], [0, 0.5, 0.5]),
        (lambda x: np.where(x > 0, np.sqrt(x), 0).sum(), [-1, 4], [0, 0.25]),
        (lambda x: np.where(x > 0, x * np.log(x), 0), 0, 0),
        (lambda x: x.relu().sqrt(), -1, 0),
        (lambda x: np.linalg.norm(x) ** 2, [0, 0], [0, 0]),
        (np.linalg.norm, [0, 0], [0, 0]),
        (np.std, [0, 0], [0, 0]),
        (np.prod, [4, 0, 5], [0, 20, 0]),
        (np.prod, [0, 0, 5], [0, 0, 0]),
        (grad(lambda x: (x - 1) ** 2), 1, 2),
        (lambda x: x * grad(lambda y: x * y)(2.0), 3, 6),
        (lambda x: x * grad(lambda y: x + y)(x), 1, 1),
        (grad(grad(grad(np.sin))), 0.5, math.sin(0.5)),
    ],
)
def test_awkward_slopes(f, x, slope):
    with np.errstate(all="ignore"):
        assert_allclose(grad(f)(x), slope, rtol=1e-15)


def test_hessian_of_a_product_with_a_zero():
    assert_array_equal(hessian(np.prod)([4, 0, 5]), [[0, 5, 0], [5, 0, 4], [0, 4, 0]])


def test_ieee_arithmetic():
    with np.errstate(all="ignore"):
        assert math.isnan((Value(-4) ** 0.5).item()) and (Value(1) / 0).item() == math.inf
    assert (Value(0) ** 0).item() == 1


@pytest.mark.parametrize(
    ("f", "values", "slopes", "curvatures"),
    [
        (Value.sigmoid, [0, 0.5, 1], [0, 0.25, 0], [0, 0, 0]),
        (Value.tanh, [-1, 0, 1], [0, 1, 0], [0, 0, 0]),
        (Value.softplus, [0, math.log(2), 1000], [0, 0.5, 1], [0, 0.25, 0]),
        (lambda x: np.stack([x, 0]).logsumexp(), [0, math.log(2), 1000], [0, 0.5, 1], [0, 0.25, 0]),
        (
            lambda x: losses.BinaryCrossEntropyWithLogits()(x, 0),
            [0, math.log(2), 1000],
            [0, 0.5, 1],
            [0, 0.25, 0],
        ),
    ],
)
def test_extremes_to_second_order_without_warnings(f, values, slopes, curvatures):
    found = [(*tg.value_and_grad(f)(x), hessian(f)(x)) for x in (-1000, 0, 1000)]
    assert_allclose(np.transpose(found), [values, slopes, curvatures], atol=1e-15)


def test_numpy_on_the_left_gives_a_value():
    v = Value([1, 2])
    for result in np.ones(2) * v, np.float64(2) - v, np.eye(2) @ v, np.float64(2) - v[0]:
        assert isinstance(result, Value) and result.requires_grad
    assert (Value(np.float32(1)) * 2.5 * (v > 0)).dtype == np.float32
    assert f"{v[1]:.3f} {v:.1f}" == "2.000 [1.0 2.0]"


@pytest.mark.parametrize(
    ("cut", "remedy"),
    [
        (lambda v: math.exp(v[0]), r"\.item\(\)"),
        (lambda v: np.array([v, v]), "np.stack"),
        (lambda v: Value([v[0], v[1]]), "np.stack"),
        (np.unique, "tg.primitive"),
        (np.spacing, "tg.primitive"),
        (lambda v: np.ones(2).__iadd__(v), r"a = a \+ v"),
        (lambda v: v.__setitem__(0, 1), "np.where"),
        (lambda v: v.backward(), r"shape \(2,\).*\.sum\(\)"),
        (lambda v: v.detach().sum().backward(), "no graph"),
        (lambda v: v * 1j, "real numbers"),
    ],
)
def test_the_graph_is_never_cut_silently(cut, remedy):
    with pytest.raises((TypeError, ValueError), match=remedy):
        cut(Value([1, 2]))


def test_a_graph_is_freed_without_the_cycle_collector():
    x = Value([1, 2])
    before = sys.getrefcount(x)
    gc.disable()
    try:
        result = (x * x).tanh().sum()
        result.backward()
        assert sys.getrefcount(x) > before
        del result
        assert sys.getrefcount(x) == before
    finally:
        gc.enable()


def test_no_grad_stays_in_its_thread():
    seen, inside, done = [], threading.Event(), threading.Event()

    def other():
        inside.wait()
        seen.append((Value(1) * 2).requires_grad)
        done.set()

    threading.Thread(target=other).start()
    with tg.no_grad():
        inside.set()
        done.wait()
        assert not (Value(1) * 2).requires_grad and grad(np.square)(3) == 6
    assert seen == [True]


def test_grad_leaves_gradients_alone_and_returns_what_it_was_given():
    w = Value(2)
    assert isinstance(grad(lambda x: x * w)(3), np.float64)
    slope = grad(lambda x: x**3)(w)
    assert w.grad == 0
    slope.backward()
    assert w.grad == 12


def test_scipy_can_use_it():
    def rosenbrock(x):
        return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)

    x = np.array([-1.2, 1, 0.5])
    assert_allclose(hessian(rosenbrock)(x), scipy.optimize.rosen_hess(x))
    both = tg.value_and_grad(rosenbrock)
    found = scipy.optimize.minimize(both, x, jac=True, hess=hessian(rosenbrock), method="trust-ncg")
    assert_allclose(found.x, 1, atol=1e-4)


def test_a_primitives_rules_are_checked():
    with pytest.raises(ValueError, match=r"wrong gave shape \(2,\)"):
        grad(lambda x: tg.primitive(np.sin, lambda g, out, x: g[:2], name="wrong")(x).sum())(
            [1, 2, 3]
        )
    with pytest.raises(TypeError, match="rules for 1"):
        tg.primitive(np.add, lambda g, out, a, b: g)(Value(1), Value(2))
