"""NumPy's functions for Values, composed from the table. None needs a derivative rule."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from . import operations as ops
from .operations import NUMPY, Array

if TYPE_CHECKING:
    from .value import Value

Axis: TypeAlias = int | Sequence[int] | None
F = TypeVar("F", bound=Callable[..., Any])


def implements(*originals: Callable[..., Any]) -> Callable[[F], F]:
    """Have NumPy's own functions call the decorated one when they meet a Value."""

    def register(function: F) -> F:
        NUMPY.update(dict.fromkeys(originals, function))
        return function

    return register


def _axes(x: Array, axis: Axis) -> Sequence[int]:
    if isinstance(axis, int):
        return (normalize_axis_index(axis, x.ndim),)
    return range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim)


def _count(x: Array, axis: Axis) -> int:
    return math.prod(x.shape[i] for i in _axes(x, axis))


def _spelled_out(numbers: tuple[Any, ...]) -> tuple[int, ...]:
    """Accept both `f(2, 3)` and `f((2, 3))`."""
    return tuple(numbers[0]) if len(numbers) == 1 and np.iterable(numbers[0]) else numbers


def _like(x: Array) -> Array:
    """An array of the same shape that takes no memory, for NumPy to work out shapes on."""
    return np.broadcast_to(0, np.shape(x))


def _reshaped(x: Array, shape: Sequence[int]) -> Value:
    return cast("Value", np.reshape(x, shape))


@implements(np.sum)
def sum(x: Array, axis: Axis = None, *, keepdims: bool = False) -> Value:
    """Add up over the axes."""
    return cast("Value", ops.total(x, keepdims, *_axes(x, axis)))


@implements(np.max, np.amax)
def max(x: Array, axis: Axis = None, *, keepdims: bool = False) -> Value:
    """The largest element. Ties share the gradient evenly."""
    return cast("Value", ops.largest(x, keepdims, *_axes(x, axis)))


@implements(np.min, np.amin)
def min(x: Array, axis: Axis = None, *, keepdims: bool = False) -> Value:
    """The smallest element. Ties share the gradient evenly."""
    return cast("Value", ops.smallest(x, keepdims, *_axes(x, axis)))


@implements(np.mean)
def mean(x: Array, axis: Axis = None, *, keepdims: bool = False) -> Value:
    """The average over the axes."""
    return sum(x, axis, keepdims=keepdims) / _count(x, axis)


@implements(np.var)
def var(x: Array, axis: Axis = None, *, ddof: int = 0, keepdims: bool = False) -> Value:
    """The variance: squared deviations, added up and divided by n - ddof."""
    squares = sum((x - mean(x, axis, keepdims=True)) ** 2, axis, keepdims=keepdims)
    return squares / int(np.maximum(_count(x, axis) - ddof, 0))


def _root(x: Array) -> Value:
    """A square root with slope 0 at 0: the centre of the cone that a norm makes there."""
    return cast("Value", np.sqrt(np.where(x == 0, 0, x)))


@implements(np.std)
def std(x: Array, axis: Axis = None, *, ddof: int = 0, keepdims: bool = False) -> Value:
    """The standard deviation. Its gradient is 0 where all elements are equal."""
    return _root(var(x, axis, ddof=ddof, keepdims=keepdims))


@implements(np.linalg.norm)
def norm(x: Array, ord: Any = None, axis: Axis = None, keepdims: bool = False) -> Value:
    """The 2-norm: the root of the summed squares. Its gradient is 0 at the origin."""
    if ord not in (None, 2 if len(_axes(x, axis)) == 1 else "fro"):
        raise ValueError("only the 2-norm of vectors is built in; write others with abs and sum")
    return _root(sum(x**2, axis, keepdims=keepdims))


@implements(np.prod)
def prod(x: Array, axis: Axis = None, *, keepdims: bool = False) -> Value:
    """The product, multiplied out in pairs: no division, so zeros need no special case."""
    axes = _axes(x, axis)
    kept = [i for i in range(x.ndim) if i not in axes]
    factors = x.transpose(*axes, *kept).reshape(_count(x, axis), _count(x, kept))
    while (half := len(factors) // 2) > 0:
        pairs, odd = factors[:half] * factors[half : 2 * half], len(factors) % 2
        factors = concatenate([pairs, factors[-1:]]) if odd else pairs
    result = factors if len(factors) else sum(factors, 0) + 1
    return _reshaped(result, _like(x).sum(tuple(axes), keepdims=keepdims).shape)


@implements(np.cumsum)
def cumsum(x: Array, axis: int | None = None) -> Value:
    """Running sums along an axis, or along the flattened array."""
    x, axis = (ravel(x), 0) if axis is None else (x, normalize_axis_index(axis, x.ndim))
    return cast("Value", ops.cumsum(x, axis))


def _named(label: str, value: Value) -> Value:
    value.label = label  # so that a picture says what these steps add up to
    return value


def _peak(x: Array, axis: Axis) -> Array:
    """A shift that keeps exp from overflowing. It cancels, so it needs no gradient."""
    return _named("max", max(ops.detach(x), axis, keepdims=True))


def logsumexp(x: Array, axis: Axis = None, *, keepdims: bool = False) -> Value:
    """log(sum(exp(x))), without overflow."""
    peak = _peak(x, axis)
    peak = np.where(abs(peak) < math.inf, peak, 0)
    result = ops.log(sum(ops.exp(x - peak), axis, keepdims=True)) + peak
    return cast("Value", result) if keepdims else squeeze(result, tuple(_axes(x, axis)))


def log_softmax(x: Array, axis: Axis = -1) -> Value:
    """The logarithm of `softmax`, finite even where that rounds to 0."""
    x = x - _peak(x, axis)
    return _named("log_softmax", x - ops.log(sum(ops.exp(x), axis, keepdims=True)))


def softmax(x: Array, axis: Axis = -1) -> Value:
    """exp(x), scaled to add up to 1 along the axis."""
    powers = ops.exp(x - _peak(x, axis))
    return _named("softmax", powers / sum(powers, axis, keepdims=True))


def softplus(x: Array) -> Value:
    """log(1 + exp(x)), without overflow."""
    return cast("Value", ops.logaddexp(x, 0))


@implements(np.clip)
def clip(
    x: Array, a_min: Array = None, a_max: Array = None, *, min: Array = None, max: Array = None
) -> Value:
    """Limit to a range. Exactly on a limit, the slope is 1/2."""
    for limit, bound in (ops.maximum, a_min), (ops.maximum, min):
        x = x if bound is None else limit(x, bound)
    for limit, bound in (ops.minimum, a_max), (ops.minimum, max):
        x = x if bound is None else limit(x, bound)
    return cast("Value", x)


@implements(np.dot)
def dot(a: Array, b: Array) -> Value:
    """NumPy's dot: sum over the last axis of `a` and the second to last of `b`."""
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        return cast("Value", ops.multiply(a, b))
    if np.ndim(a) == 1 or np.ndim(b) <= 2:
        return cast("Value", ops.matmul(a, b))
    rows = np.expand_dims(a, tuple(range(-np.ndim(b), -1)))
    return squeeze(ops.matmul(rows, b), -2)


@implements(np.outer)
def outer(a: Array, b: Array) -> Value:
    """The table of all products a[i] * b[j]."""
    return _reshaped(a, (-1, 1)) * np.ravel(b)


def reshape(x: Array, *shape: int | Sequence[int]) -> Value:
    """The same elements in another shape."""
    return cast("Value", ops.reshape(x, *_spelled_out(shape)))


def transpose(x: Array, *axes: int | Sequence[int]) -> Value:
    """Reorder the axes; by default, reverse them."""
    order = _axes(x, _spelled_out(axes)) if axes else range(x.ndim)[::-1]
    return cast("Value", ops.transpose(x, *order))


@implements(np.swapaxes)
def swapaxes(x: Array, axis1: int, axis2: int) -> Value:
    """Exchange two axes."""
    order = list(range(x.ndim))
    order[axis1], order[axis2] = order[axis2], order[axis1]
    return cast("Value", ops.transpose(x, *order))


@implements(np.ravel)
def ravel(x: Array) -> Value:
    """All elements along one axis."""
    return reshape(x, -1)


@implements(np.squeeze)
def squeeze(x: Array, axis: Axis = None) -> Value:
    """Drop axes of length one."""
    return reshape(x, _like(x).squeeze(axis).shape)


@implements(np.flip)
def flip(x: Array, axis: Axis = None) -> Value:
    """Reverse the order of elements along the axes."""
    steps = [-1 if i in _axes(x, axis) else 1 for i in range(x.ndim)]
    return cast("Value", ops.index(x, *(slice(None, None, step) for step in steps)))


@implements(np.concatenate)
def concatenate(arrays: Sequence[Array], axis: int | None = 0) -> Value:
    """Join along an existing axis: half by half, so that many pieces stay cheap."""
    if axis is None:
        return concatenate([np.ravel(x) for x in arrays])
    if len(arrays) == 1:
        return cast("Value", arrays[0])
    half, axis = len(arrays) // 2, normalize_axis_index(axis, np.ndim(arrays[0]))
    left, right = concatenate(arrays[:half], axis), concatenate(arrays[half:], axis)
    return cast("Value", ops.join(left, right, axis))


@implements(np.stack)
def stack(arrays: Sequence[Array], axis: int = 0) -> Value:
    """Join along a new axis."""
    return concatenate([np.expand_dims(x, axis) for x in arrays], axis)


NUMPY.update(
    {
        np.reshape: lambda x, shape: reshape(x, shape),
        np.transpose: lambda x, axes=None: transpose(x) if axes is None else transpose(x, axes),
        np.expand_dims: lambda x, axis: reshape(x, np.expand_dims(_like(x), axis).shape),
        np.broadcast_to: lambda x, shape: ops.broadcast_to(
            x, *np.broadcast_to(_like(x), shape).shape
        ),
        np.hstack: lambda xs: concatenate(xs, int(np.ndim(xs[0]) > 1)),
        np.vstack: lambda xs: concatenate(
            [np.reshape(x, (1, -1)) if np.ndim(x) < 2 else x for x in xs]
        ),
        np.square: lambda x: x**2,
        np.positive: ops.identity,
        np.isnan: lambda x: x != x,
        np.isinf: lambda x: abs(x) == math.inf,
        np.isfinite: lambda x: abs(x) < math.inf,
        np.shape: lambda x: x.shape,
        np.ndim: lambda x: x.ndim,
        np.size: lambda x, axis=None: _count(x, axis),
        np.zeros_like: lambda x, dtype=None: np.zeros(x.shape, dtype or x.dtype),
        np.ones_like: lambda x, dtype=None: np.ones(x.shape, dtype or x.dtype),
    }
)
