"""From whatever a user hands in to numbers that nobody else can change."""

from typing import cast

import numpy as np
from numpy.typing import DTypeLike

from .operations import Array, broadcast_to
from .tensor import Tensor, supported

_UNCHANGEABLE = {int, float, bool, np.float64, np.float32, slice, type(None), type(...)}


def snapshot(x: object) -> Array:
    """The numbers in `x`, copied if their owner could still write to them. Settings pass."""
    if isinstance(x, Tensor):
        return x.array
    return x if type(x) in _UNCHANGEABLE or isinstance(x, np.dtype) else _copy(x)  # type: ignore[return-value]


def _copy(x: object) -> Array:
    if type(x) is np.ndarray and x.dtype.kind == "f" and x.shape:  # the usual case
        return x.copy("K")
    if isinstance(x, np.ndarray) and hasattr(x, "mask"):
        raise TypeError("a masked array would lose its mask here: use np.where, or x.filled(0)")
    array = np.array(x)  # which refuses a Value that has a graph to cut
    if array.dtype == object and hasattr(x, "to_numpy"):  # a data frame of mixed columns
        array = array.astype(float)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"expected real numbers, but got {type(x).__name__} of {array.dtype}")
    return array if array.shape else array[()]


def floats(x: object, dtype: DTypeLike | None = None) -> Array:
    """The numbers for a new leaf: as `dtype`, or else as float64, though float32 stays."""
    if type(x) in (int, float):
        return cast(
            Array, np.float64(cast(float, x)) if dtype is None else supported(dtype).type(x)
        )
    array = snapshot(x) if isinstance(x, Tensor) and not x.requires_grad else _copy(x)
    if array.dtype is dtype and array.dtype.char in "fd":
        return array
    dtype = supported(dtype or ("f" if array.dtype.char in "ef" else "d"))
    return array if array.dtype == dtype else array.astype(dtype)


def shaped_like(like: Tensor, x: object, what: str) -> Array:
    """`x` in the shape and dtype of `like`. One number fills all of it."""
    array, shape = floats(x.array if isinstance(x, Tensor) else x, like.dtype), like.shape
    if array.shape not in ((), shape):
        raise ValueError(f"the {what} must have shape {shape}, not {array.shape}")
    return array if array.shape == shape else broadcast_to(array, *shape)
