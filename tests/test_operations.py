"""Every operation: its value, its first and second derivatives, and its machine code."""

import autograd
import autograd.numpy as anp
import numpy as np
import pytest
from cases import CASES, both_ways, random_graph

import tinygrad_tr as tg
from tinygrad_tr import Value
from tinygrad_tr.compiler import Outcome
from tinygrad_tr.compiler.recording import Recording
from tinygrad_tr.engine import OPERATIONS, gradients

each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


def scalar(f):
    """Not linear, so that second derivatives reach each rule."""
    return lambda *xs: np.sin(np.ravel(y := f(*xs)) + np.arange(y.size)).sum()


def differences(f, xs, i, h=1e-6):
    steps = h * np.eye(np.size(xs[i])).reshape(-1, *np.shape(xs[i]))
    rises = [np.subtract(*(f(*xs[:i], xs[i] + d, *xs[i + 1 :]) for d in (s, -s))) for s in steps]
    return np.moveaxis(rises, 0, -1).reshape(np.shape(rises[0]) + np.shape(xs[i])) / (2 * h)


@each_case
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_value_is_numpys(case, dtype):
    xs = [dtype(x) for x in case.inputs()]
    values = list(map(Value, xs))
    result, expected = case.f(*values), (case.expected or case.f)(*xs)
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(result.data, expected, rtol=50 * np.finfo(dtype).eps)
    result.sum().backward()
    assert all((v.grad.dtype, v.grad.shape) == (dtype, v.shape) for v in values)


@each_case
def test_derivatives_match_finite_differences(case):
    xs, f = case.inputs(), scalar(case.f)
    for i in range(len(xs)):
        slope = tg.grad(f, i)
        np.testing.assert_allclose(
            slope(*xs), differences(scalar(case.expected or case.f), xs, i), atol=1e-7
        )
        for j in range(len(xs)):
            np.testing.assert_allclose(
                tg.jacobian(slope, j)(*xs), differences(slope, xs, j), atol=1e-6, rtol=1e-6
            )


@each_case
def test_compiled_equals_eager(case):
    leaves = list(map(Value, case.inputs()))

    def step():
        slopes = gradients(scalar(case.f)(*leaves), leaves)
        return [case.f(*leaves).array, *slopes]

    compiled, eager = both_ways(step, leaves, case.inputs(seed=1))  # not the recorded numbers
    np.testing.assert_allclose(compiled, eager, rtol=1e-12, atol=1e-13)


def test_every_operation_has_a_case():
    reached = set()
    for case in CASES.values():
        leaves = list(map(Value, case.inputs()))

        def step(f=scalar(case.f), leaves=leaves):
            return Outcome(gradients(f(*leaves), leaves), [])

        reached |= {node.op.name for node in Recording(step).tape.nodes}
    assert set(OPERATIONS) - reached == set()


def test_random_graphs_agree_with_autograd():
    for seed in range(150):
        (ours, xs), (theirs, _) = random_graph(seed), random_graph(seed, anp)

        def linked(*xs, theirs=theirs):  # autograd warns of inputs that do not matter
            return theirs(*xs) + 0 * sum(map(anp.sum, xs))

        for a, b in zip(tg.grad(ours, range(4))(*xs), autograd.grad(linked, (0, 1, 2, 3))(*xs)):
            np.testing.assert_allclose(a, b, rtol=1e-10, atol=1e-12)
