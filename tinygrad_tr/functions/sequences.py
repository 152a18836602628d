"""Functions of neighbouring elements: differences, running products, integrals and curves."""

import functools
from collections.abc import Sequence
from typing import cast

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from ..engine import Array
from ..engine import operations as ops
from .dispatch import Axis, along, axes_of, composes, flat_if_none, like, only, operand

_LATER, _EARLIER = slice(1, None), slice(-1)


@composes(np.diff)
def diff(
    a: Array, n: int = 1, axis: int = -1, prepend: Array | None = None, append: Array | None = None
) -> Array:
    """Each element less the one before it, `n` times over."""
    a = operand(a)
    if n < 0:
        raise ValueError(f"n must be 0 or more, not {n}")
    edge = along(like(a), axis, slice(1)).shape
    pieces = [operand(x) for x in (prepend, a, append) if x is not None and (n or x is a)]
    a = np.concatenate([x if x.ndim else np.broadcast_to(x, edge) for x in pieces], axis)
    for _ in range(n):
        a = along(a, axis, _LATER) - along(a, axis, _EARLIER)
    return a


@composes(np.gradient)
def gradient(f: Array, *spacings: float, axis: Axis = None) -> Array | tuple[Array, ...]:
    """Central differences along each axis, and one-sided ones at its ends."""
    axes, slopes = axes_of(f, axis), []
    if len(spacings) not in (0, 1, len(axes)) or any(map(np.ndim, spacings)):
        raise TypeError("gradient takes one number as the spacing, or one for each axis")
    for i, h in zip(axes, (spacings or (1,)) * len(axes)):
        if (n := f.shape[i]) < 2:
            raise ValueError("gradient needs two or more elements along each axis")
        after, before = (np.clip(np.arange(n) + k, 0, n - 1) for k in (1, -1))
        steps = (after - before).reshape(-1, *[1] * (f.ndim - 1 - i)).astype(f.dtype)
        slopes.append((along(f, i, after) - along(f, i, before)) / steps / h)
    return slopes[0] if len(slopes) == 1 else (*slopes,)


@composes(np.cumprod)
def cumprod(a: Array, axis: int | None = None) -> Array:
    """Running products, whose reach doubles each round: no division, so zeros need no care."""
    a, axis = flat_if_none(a, axis)
    for reach in (2**k for k in range(max(a.shape[axis] - 1, 0).bit_length())):
        later = along(a, axis, slice(reach, None)) * along(a, axis, slice(-reach))
        a = ops.join(along(a, axis, slice(reach)), later, axis)
    return a


@composes(np.trapezoid)
def trapezoid(y: Array, x: Array | None = None, dx: float = 1.0, axis: int = -1) -> Array:
    """The area under straight lines between the points."""
    y = np.moveaxis(operand(y), axis, -1)
    if x is not None:
        x = operand(x)
        x = diff(np.moveaxis(x, axis, -1) if x.ndim > 1 else x)
    return cast(Array, ((dx if x is None else x) * (y[..., 1:] + y[..., :-1]) / 2).sum(-1))


@composes(np.convolve)
def convolve(a: Array, v: Array, mode: str = "full") -> Array:
    """Each window of the longer vector, times the shorter one reversed."""
    only("mode", mode, "full", "same", "valid")
    v, a = sorted((np.atleast_1d(operand(x)) for x in (v, a)), key=len)
    if a.ndim + v.ndim > 2 or not (n := len(v)):
        raise ValueError("convolve takes two vectors that are not empty; for images, see nn.Conv2d")
    margins = {"full": (n - 1, n - 1), "same": (n // 2, (n - 1) // 2), "valid": (0, 0)}[mode]
    return cast(Array, sliding_window_view(np.pad(a, margins), n) @ v[::-1])


@composes(np.correlate)
def correlate(a: Array, v: Array, mode: str = "valid") -> Array:
    """`convolve`, without the reversal."""
    a, v = operand(a), operand(v)
    return convolve(a, v[::-1], mode) if len(a) >= len(v) else convolve(v, a[::-1], mode)[::-1]


@composes(np.interp)
def interp(
    x: Array, xp: Array, fp: Array, left: ArrayLike | None = None, right: ArrayLike | None = None
) -> Array:
    """Along straight lines between the points (xp, fp). At one, it has the next line's slope."""
    x, xp, fp = (operand(given).astype(float) for given in (x, xp, fp))
    if xp.ndim != 1 or xp.shape != fp.shape or not xp.size:
        raise ValueError(f"xp and fp must be vectors of one length, not {xp.shape} and {fp.shape}")
    ops.forbid(xp[1:] < xp[:-1], lambda at: ValueError("xp must rise: sort the points first"))
    i = np.clip(ops.searchsorted(xp, x) - 1, 0, max(len(xp) - 2, 0))
    j = np.minimum(i + 1, len(xp) - 1)
    x0, x1, y0, y1 = (ops.index(points, k) for points in (xp, fp) for k in (i, j))
    y = ops.where(x1 > x0, y0 + (x - x0) / ops.where(x1 > x0, x1 - x0, 1) * (y1 - y0), y1)
    y = ops.where(x < xp[0], fp[0] if left is None else left, y)
    return cast(Array, ops.where(x > xp[-1], fp[-1] if right is None else right, y))


@composes(np.polyval)
def polyval(p: Sequence[Array], x: Array) -> Array:
    """Horner's rule, with the highest power's coefficient first."""
    x = operand(x)
    return functools.reduce(lambda y, c: y * x + c, operand(p), ops.where(False, x, 0))


@composes(np.vander)
def vander(x: Array, N: int | None = None, increasing: bool = False) -> Array:
    """A column for each power of `x`."""
    powers = np.arange(len(x) if N is None else N)
    return x[:, None] ** (powers if increasing else powers[::-1])


@composes(np.linspace)
def linspace(start: Array, stop: Array, num: int = 50, endpoint: bool = True) -> Array:
    """Evenly spaced points, along a new first axis."""
    ends = ops.where(True, start, stop), ops.where(False, start, stop)
    shares = np.linspace(0, 1, num, endpoint, dtype=np.result_type(ends[0].dtype, 1.0))
    shares = shares.reshape(-1, *[1] * ends[0].ndim)
    return cast(Array, ends[0] * (1 - shares) + ends[1] * shares)
