"""`minimize`: descent on a plain function, with an honest account of where it ended."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import numbers, positive, whole
from ..compiler import Outcome
from ..engine import Array, Value, result_of, switch
from ..engine.transforms import jacobian, value_and_grad
from ..optim import GD
from ..optim.base import Bounds
from ..optim.schedules import Rate
from .runner import Runner, descend

_RADII = 1e-4, 1e-3, 1e-2, 1e-1  # of the probes, relative to each coordinate's size or to 1
_MOST_AXES = 50  # beyond this many variables, probes take random directions alone


class Minimum(NamedTuple):
    """Where descent ended: `x`, the `value` there, and the `path` with its `values`.

    `status` is "converged", "at bound", "stationary" (flat, but no minimum), "step limit" or
    "diverged".

    >>> minimize(lambda x: x**3, 0, lr=0.1, steps=5).status
    'stationary'
    """

    x: Array
    value: float
    status: str
    path: Array
    values: Array


def minimize(
    f: Callable[[Value], object],
    x0: ArrayLike,
    lr: Rate = 0.01,
    steps: int = 1000,
    *,
    bounds: Bounds = None,
    maximize: bool = False,
    momentum: float = 0.0,
    tolerance: float = 1e-6,
    compile: bool | None = None,
) -> Minimum:
    """Descend on `f` from `x0`, a number or an array. All steps are taken unless it diverges.

    "converged" means that no slope exceeds `tolerance`, and that no probe nearby is lower.

    >>> result = minimize(lambda x: (x - 3) ** 2, 0, lr=0.25, steps=50)
    >>> print(f"{result.x:.3f} {result.value:.3f} {result.status}", result.path[:3])
    3.000 0.000 converged [0.   1.5  2.25]
    """
    steps, tolerance = whole("steps", steps, least=0), positive("tolerance", tolerance)
    x = Value(numbers(x0, "x0"))
    optimizer = GD([x], lr, momentum=momentum, bounds=bounds)

    def cost(point: Value) -> Value:
        y = result_of(f, point)
        if y.size != 1:
            raise ValueError(f"the function must return one number, not shape {y.shape}: sum it")
        return -y if maximize else y

    def step() -> Outcome:
        optimizer.zero_grad()
        if not (y := cost(x)).requires_grad:
            x.grad = jacobian(f)(x.array).reshape(x.shape)  # zeros, or why there is no graph
        return descend(y, optimizer, y.array, x.array)

    with np.errstate(all="ignore"), switch(grad=True, in_place=False):
        runner = Runner([step], {"f": f, "optimizer": optimizer}, compile, steps)
        chunks, taken, finite = [], 0, True
        while taken < steps and finite:
            count = min(runner.chunk, steps - taken)
            done, outputs = runner.run(np.zeros(count, np.int8))
            chunks.append(outputs)
            taken, finite = taken + done, done == count
        last, slope = map(np.array, value_and_grad(cost)(x.data))
        if np.isfinite(last).all() or not taken:
            chunks.append(np.append(last, x.data))
        finite = finite and np.isfinite(last).all()
        status = _status(cost, x.data, slope, optimizer.bounds, tolerance) if finite else "diverged"
    table = np.concatenate(chunks).reshape(-1, 1 + x.size)
    values, path = 0 - table[:, 0] if maximize else table[:, 0], table[:, 1:].reshape(-1, *x.shape)
    return Minimum(path[-1].copy(), float(values[-1]), status, path, values)


def trend(costs: Array) -> str:
    """How a descent that ran out of steps was going: "overshooting", "steepening" or "falling"."""
    if costs[-1] > costs[0]:
        return "overshooting"
    falls = -np.diff(costs)
    return "steepening" if len(falls) and falls[-1] > 100 * abs(falls[0]) else "falling"


def _status(
    cost: Callable[[Value], Value],
    x: Array,
    slope: Array,
    bounds: Sequence[Array] | None,
    tolerance: float,
) -> str:
    low, high = bounds or (-np.inf, np.inf)
    held = ((x <= low) & (slope > tolerance)) | ((x >= high) & (slope < -tolerance))
    if not np.all(held | (abs(slope) <= tolerance)):
        return "step limit"

    def height(point: Array) -> float:
        with switch(grad=False):
            return cost(Value(point)).item()

    here, scale = height(x), np.maximum(abs(x), 1)
    noise = 16 * np.finfo(float).eps * abs(here)
    directions = _directions(cost, x, slope, scale) * ~held
    for radius in _RADII:
        probes = np.clip(x + radius * scale * np.concatenate([directions, -directions]), low, high)
        moves = (probes - x).reshape(len(probes), -1)
        rise = np.array([height(probe) - here for probe in probes])
        # Around a minimum the cost stays above its tangent; on a crest or a saddle it dips below.
        if np.any(rise < -2 * abs(moves @ np.ravel(slope)) - noise):
            return "stationary"
        if np.all((rise > noise) | ~moves.any(1)):
            break
    if np.any(rise < -noise):
        return "stationary"
    return "at bound" if np.any(held) else "converged"


def _directions(cost: Callable[[Value], Value], x: Array, slope: Array, scale: Array) -> Array:
    """Unit steps: downhill, at random, and along the axes and the principal curvatures."""
    found = [np.ravel(slope / scale), *np.random.default_rng(0).normal(size=(8, x.size))]
    if x.size <= _MOST_AXES:
        axes, slope_at = np.eye(x.size), value_and_grad(cost)
        nudged = [x + 1e-6 * scale * axis.reshape(x.shape) for axis in axes]
        curvature = np.array([np.ravel((np.array(slope_at(p)[1]) - slope) * scale) for p in nudged])
        curvature[~np.isfinite(curvature)] = 0
        found += [*axes, *np.linalg.eigh(curvature + curvature.T).eigenvectors.T]
    steps = [d / abs(d).max() for d in found if d.any()]
    return np.reshape(steps, (-1, *x.shape))
