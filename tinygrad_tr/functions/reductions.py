"""Many elements into one: sums, extremes, spreads, and softmax with its kin."""

import math
from typing import cast

import numpy as np

from ..engine import Array, Tensor, Value
from ..engine import operations as ops
from .dispatch import Axis, axes_of, composes, flat_if_none, implements, reduced


def _count(x: Tensor, axis: Axis) -> int:
    return math.prod(x.shape[i] for i in axes_of(x, axis))


@implements(np.sum)
def sum(x: Tensor, axis: Axis = None, *, keepdims: bool = False) -> Tensor:
    """Add up over the axes."""
    return x.apply(ops.total, x, keepdims, *axes_of(x, axis))


@implements(np.max, np.amax)
def max(x: Tensor, axis: Axis = None, *, keepdims: bool = False) -> Tensor:
    """The largest element. Ties share the gradient evenly."""
    return ops.largest(x, keepdims, *axes_of(x, axis))


@implements(np.min, np.amin)
def min(x: Tensor, axis: Axis = None, *, keepdims: bool = False) -> Tensor:
    """The smallest element. Ties share the gradient evenly."""
    return ops.smallest(x, keepdims, *axes_of(x, axis))


@composes(np.mean)
def mean(x: Tensor, axis: Axis = None, *, keepdims: bool = False) -> Tensor:
    """The average over the axes."""
    return sum(x, axis, keepdims=keepdims) / _count(x, axis)


@composes(np.var)
def var(x: Tensor, axis: Axis = None, *, ddof: int = 0, keepdims: bool = False) -> Tensor:
    """The variance: squared deviations, added up and divided by n - ddof."""
    squares = sum((x - mean(x, axis, keepdims=True)) ** 2, axis, keepdims=keepdims)
    return squares / int(np.maximum(_count(x, axis) - ddof, 0))


def length(x: Tensor, axis: Axis, keepdims: bool, divisor: int = 1) -> Tensor:
    """The root of the summed squares over `divisor`. At 0, the tip of its cone, the slope is 0."""

    def squares(x: Tensor) -> Tensor:
        total = sum(x**2, axis, keepdims=keepdims)
        return total if divisor == 1 else total / divisor

    with np.errstate(over="ignore"):
        plain, limits = squares(x), np.finfo(np.result_type(x.dtype, 1.0))
    if not x.size or not ops.rarely((plain < limits.tiny / limits.eps) | (plain == math.inf)):
        return ops.root(plain)
    # The squares have left the range of floats, so measure x in units of its largest element.
    unit = abs(x.array).max(tuple(axes_of(x, axis)), keepdims=True)
    unit = ops.where((unit > 0) & (unit < math.inf), unit, 1)
    return ops.multiply(ops.root(squares(x / unit)), unit.reshape(plain.shape))


@composes(np.std)
def std(x: Tensor, axis: Axis = None, *, ddof: int = 0, keepdims: bool = False) -> Tensor:
    """The standard deviation. Its gradient is 0 where all elements are equal."""
    deviations = x - mean(x, axis, keepdims=True)
    return length(deviations, axis, keepdims, int(np.maximum(_count(x, axis) - ddof, 0)))


@implements(np.any)
def any(x: Tensor, axis: Axis = None, *, keepdims: bool = False) -> Array:
    """Whether some element is not 0."""
    return ops.greater(ops.total(x != 0, keepdims, *axes_of(x, axis)), 0)


@implements(np.all)
def all(x: Tensor, axis: Axis = None, *, keepdims: bool = False) -> Array:
    """Whether no element is 0."""
    return ops.equal(ops.total(x == 0, keepdims, *axes_of(x, axis)), 0)


@composes(np.prod)
def prod(x: Tensor, axis: Axis = None, *, keepdims: bool = False) -> Tensor:
    """The product, multiplied out in pairs: no division, so zeros need no special case."""
    axes = axes_of(x, axis)
    kept = [i for i in range(x.ndim) if i not in axes]
    factors = x.transpose(*axes, *kept).reshape(_count(x, axis), _count(x, kept))
    while (half := len(factors) // 2) > 0:
        pairs, odd = factors[:half] * factors[half : 2 * half], len(factors) % 2
        factors = ops.join(pairs, factors[-1:], 0) if odd else pairs
    result = factors if len(factors) else sum(factors, 0) + 1
    return result.reshape(reduced(x, axes, keepdims))


@implements(np.cumsum)
def cumsum(x: Tensor, axis: int | None = None) -> Tensor:
    """Running sums along an axis, or along the flattened array."""
    return cast(Tensor, ops.cumsum(*flat_if_none(cast(Array, x), axis)))


def _peak(x: Tensor, axis: Axis) -> Tensor:
    """A shift that keeps exp from overflowing. It cancels, so it needs no gradient."""
    peak = (max if x.size else sum)(x.detach(), axis, keepdims=True)
    cast(Value, peak).label = "max"  # for pictures
    return peak


def _below_peak(x: Tensor, axis: Axis) -> Tensor:
    if not ops.rarely(infinite := (peak := _peak(x, axis)) == math.inf):
        return x - peak
    return ops.where(
        x == math.inf, 0, ops.where(infinite, -math.inf, x) - ops.where(infinite, 0, peak)
    )


@composes()
def logsumexp(x: Tensor, axis: Axis = None, *, keepdims: bool = False) -> Tensor:
    """log(sum(exp(x))), without overflow."""
    peak = _peak(x, axis)
    shift = ops.where(abs(peak) < math.inf, peak, 0)
    with np.errstate(divide="ignore"):  # a sum of nothing has the logarithm -inf
        result = sum((x - shift).exp(), axis, keepdims=True).log() + shift
    return result if keepdims else result.squeeze(tuple(axes_of(x, axis)))


@composes()
def log_softmax(x: Tensor, axis: Axis = -1) -> Tensor:
    """The logarithm of `softmax`, finite even where that rounds to 0."""
    x = _below_peak(x, axis)
    return x - sum(x.exp(), axis, keepdims=True).log()


@composes()
def softmax(x: Tensor, axis: Axis = -1) -> Tensor:
    """exp(x), scaled to add up to 1 along the axis."""
    powers = _below_peak(x, axis).exp()
    return powers / sum(powers, axis, keepdims=True)


@implements(np.argmax)
def argmax(x: Tensor, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """The place of the first largest element, as NumPy's integers."""
    return ops.argmax(x.array, axis, keepdims)


@implements(np.argmin)
def argmin(x: Tensor, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """The place of the first smallest element."""
    return ops.argmin(x.array, axis, keepdims)
