"""From whatever a user hands in to numbers that nobody else can change."""

from typing import cast

import numpy as np
from numpy.typing import DTypeLike

from .operations import Array, broadcast_to
from .tensor import Tensor

_UNCHANGEABLE = {int, float, bool, np.float64, np.float32, slice, type(None), type(...)}


def frozen(x: object) -> Array:
    """The numbers in `x`, copied if their owner could still write to them. Settings pass."""
    if isinstance(x, Tensor):
        return x.array
    return cast(Array, x) if type(x) in _UNCHANGEABLE or isinstance(x, np.dtype) else _copy(x)


def _copy(x: object) -> Array:
    array = np.array(x)  # which refuses a Value that has a graph to cut
    if array.dtype == object and hasattr(x, "to_numpy"):  # a data frame of mixed columns
        array = array.astype(float)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"expected real numbers, but got {type(x).__name__} of {array.dtype}")
    return array if array.shape else array[()]


def floats(x: object, dtype: DTypeLike | None = None) -> Array:
    """The numbers for a new leaf: as `dtype`, or else in their own float type or as float64."""
    if type(x) in (int, float) and dtype is None:
        return cast(Array, np.float64(cast(float, x)))
    array = frozen(x) if isinstance(x, Tensor) and not x.requires_grad else _copy(x)
    dtype = np.dtype(dtype or (array.dtype if array.dtype.kind == "f" else float))
    if dtype.kind != "f":
        raise TypeError(f"a Value holds floats, not {dtype}: use float64 or float32")
    return array if array.dtype == dtype else array.astype(dtype)


def shaped_like(like: Tensor, x: object, what: str) -> Array:
    """`x` in the shape and dtype of `like`. One number fills all of it."""
    array = floats(x.array if isinstance(x, Tensor) else x, like.dtype)
    if array.shape not in ((), like.shape):
        raise ValueError(f"the {what} must have shape {like.shape}, not {array.shape}")
    return array if array.shape == like.shape else broadcast_to(array, *like.shape)
