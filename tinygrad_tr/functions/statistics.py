"""Order and averages: sorting, quantiles, weighted and NaN-skipping means, and covariance."""

import math
from collections.abc import Callable
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from ..engine import Array
from ..engine import operations as ops
from ..engine.operations import NUMPY
from .dispatch import Axis, axes_of, composes, flat_if_none, like, only, operand, reduced


@composes(np.sort)
def sort(
    a: Array, axis: int | None = -1, kind: str | None = None, *, stable: bool | None = None
) -> Array:
    """In rising order. It is always stable, so each slope goes back to one known element."""
    a, axis = flat_if_none(a, axis)
    return np.take_along_axis(a, ops.argsort(a, axis), axis)


@composes(np.partition)
def partition(a: Array, kth: int, axis: int | None = -1) -> Array:
    """Sorted, which is a partition at every place."""
    np.partition(like(a), kth, axis)  # for its errors
    return sort(a, axis)


@composes(np.quantile)
def quantile(
    a: Array, q: ArrayLike, axis: Axis = None, *, method: str = "linear", keepdims: bool = False
) -> Array:
    """Between the two nearest sorted elements. Their slopes go to them, and none to `q`."""
    only("method", method, "linear")
    a, shares, axes = operand(a), np.asarray(q, float), axes_of(operand(a), axis)
    if not np.all((shares >= 0) & (shares <= 1)):
        raise ValueError("quantiles lie between 0 and 1, and percentiles between 0 and 100")
    shape = reduced(a, axes, keepdims)
    count = math.prod(a.shape[i] for i in axes)
    ordered = sort(np.moveaxis(a, axes, range(len(axes))).reshape(count, *shape), 0)
    place = shares * (count - 1)
    low, high = ordered[np.floor(place).astype(int)], ordered[np.ceil(place).astype(int)]
    part = (place % 1).reshape(shares.shape + (1,) * len(shape))
    part = part.astype(np.result_type(a.dtype, 1.0)) if isinstance(q, int | float) else part
    with np.errstate(invalid="ignore"):  # an infinite element may have no weight
        between = ops.where(part == 0, low, low * (1 - part) + high * part)
    return cast(Array, ops.where(np.isnan(ordered[-1]), ordered[-1], between))


@composes(np.percentile)
def percentile(
    a: Array, q: ArrayLike, axis: Axis = None, *, method: str = "linear", keepdims: bool = False
) -> Array:
    """`quantile`, in percent."""
    share = q / 100 if isinstance(q, int | float) else np.asarray(q) / 100
    return quantile(a, share, axis, method=method, keepdims=keepdims)


@composes(np.median)
def median(a: Array, axis: Axis = None, *, keepdims: bool = False) -> Array:
    """The middle element, or the mean of the middle two."""
    return quantile(a, 0.5, axis, keepdims=keepdims)


@composes(np.ptp)
def ptp(a: Array, axis: Axis = None, *, keepdims: bool = False) -> Array:
    """The largest element less the smallest."""
    return cast(Array, a.max(axis, keepdims=keepdims) - a.min(axis, keepdims=keepdims))


@composes(np.average)
def average(
    a: Array,
    axis: Axis = None,
    weights: Array | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Array | tuple[Array, Array]:
    """sum(weights * a) / sum(weights). Weights have the shape of `a`, or that of its `axis`."""
    a = operand(a)
    axes, w = (
        (*axes_of(a, axis),),
        np.ones(a.shape, a.dtype) if weights is None else operand(weights),
    )
    if w.shape != a.shape:
        if axis is None or w.shape != tuple(a.shape[i] for i in axes):
            raise ValueError(f"weights of shape {w.shape} do not fit {a.shape} along axis={axis}")
        w = w.reshape(w.shape + (1,) * (a.ndim - w.ndim))
        w = np.broadcast_to(np.moveaxis(w, range(len(axes)), axes), a.shape)
    total = w.sum(axes, keepdims=keepdims)
    ops.forbid(total == 0, lambda at: ZeroDivisionError("the weights add up to zero"))
    mean = (a * w).sum(axes, keepdims=keepdims) / total
    return (mean, total) if returned else mean


def _known(a: Array, axis: Axis, keepdims: bool) -> Array:
    """How many elements are not NaN."""
    return cast(Array, np.sum(a == a, axis, keepdims=keepdims).astype(a.dtype))


@composes(np.nansum)
def nansum(a: Array, axis: Axis = None, *, keepdims: bool = False) -> Array:
    """The sum of what is not NaN."""
    return cast(Array, ops.where(a != a, 0, a).sum(axis, keepdims=keepdims))


@composes(np.nanmean)
def nanmean(a: Array, axis: Axis = None, *, keepdims: bool = False) -> Array:
    """The mean of what is not NaN."""
    return nansum(a, axis, keepdims=keepdims) / _known(a, axis, keepdims)


@composes(np.nanvar)
def nanvar(a: Array, axis: Axis = None, *, ddof: int = 0, keepdims: bool = False) -> Array:
    """The variance of what is not NaN."""
    squares = ops.where(a != a, 0, a - nanmean(a, axis, keepdims=True)) ** 2
    freedom = _known(a, axis, keepdims) - ddof
    return cast(
        Array, squares.sum(axis, keepdims=keepdims) / ops.where(freedom > 0, freedom, np.nan)
    )


@composes(np.nanstd)
def nanstd(a: Array, axis: Axis = None, *, ddof: int = 0, keepdims: bool = False) -> Array:
    """The standard deviation of what is not NaN."""
    return ops.root(nanvar(a, axis, ddof=ddof, keepdims=keepdims))


def _skipping_nan(extreme: Callable[..., Array], filler: float) -> Callable[..., Array]:
    def function(a: Array, axis: Axis = None, *, keepdims: bool = False) -> Array:
        if a.dtype.kind != "f":
            return extreme(a, axis, keepdims=keepdims)
        found = extreme(ops.where(a != a, filler, a), axis, keepdims=keepdims)
        return ops.where(_known(a, axis, keepdims) > 0, found, np.nan)

    return function


NUMPY[np.nanmax], NUMPY[np.nanmin] = (
    _skipping_nan(np.max, -math.inf),
    _skipping_nan(np.min, math.inf),
)


@composes(np.cov)
def cov(
    m: Array,
    y: Array | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
) -> Array:
    """The covariances of the rows, or of the columns; in float64, as NumPy's are."""
    given = [operand(x) for x in (m, y) if x is not None]
    if any(x.ndim > 2 for x in given):
        raise ValueError("cov takes vectors and matrices: reshape the array first")
    x = np.vstack([x if rowvar else x.T for x in given]).astype(float)
    x = x - x.mean(1, keepdims=True)
    return cast(
        Array, (x @ x.T / max(x.shape[1] - (not bias if ddof is None else ddof), 0)).squeeze()
    )


@composes(np.corrcoef)
def corrcoef(x: Array, y: Array | None = None, rowvar: bool = True) -> Array:
    """Pearson's correlations."""
    c = cov(x, y, rowvar)
    spread = np.sqrt(np.diagonal(c) if c.ndim else c)
    r = c / spread / spread[..., None].reshape(spread.shape + (1,) * spread.ndim)
    return cast(
        Array, ops.where(abs(r) > 1, r / ops.detach(abs(r)), r)
    )  # rounding may have gone past 1
