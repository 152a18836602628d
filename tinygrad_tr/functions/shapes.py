"""The same elements in another shape, by the operations that are made for it."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ..engine import Array, Tensor
from ..engine import operations as ops
from ..engine.operations import NUMPY
from .dispatch import Axis, axes_of, composes, implements, like, operand


def _spelled_out(numbers: tuple[int | Sequence[int], ...]) -> tuple[int, ...]:
    """Accept both `f(2, 3)` and `f((2, 3))`."""
    nested = len(numbers) == 1 and np.iterable(numbers[0])
    return tuple(cast(Sequence[int], numbers[0] if nested else numbers))


@implements()
def reshape(x: Tensor, *shape: int | Sequence[int]) -> Tensor:
    """The same elements in another shape."""
    return ops.reshape(x, *_spelled_out(shape))


@implements()
def transpose(x: Tensor, *axes: int | Sequence[int]) -> Tensor:
    """Reorder the axes; by default, reverse them."""
    return ops.transpose(x, *(axes_of(x, _spelled_out(axes)) if axes else range(x.ndim)[::-1]))


@implements(np.swapaxes)
def swapaxes(x: Tensor, axis1: int, axis2: int) -> Tensor:
    """Exchange two axes."""
    order = list(range(x.ndim))
    order[axis1], order[axis2] = order[axis2], order[axis1]
    return ops.transpose(x, *order)


@implements(np.moveaxis)
def moveaxis(a: Tensor, source: int, destination: int) -> Tensor:
    """Move some axes, and keep the order of the others."""
    order = np.moveaxis(np.empty(range(a.ndim)), source, destination).shape
    return a if order == (*range(a.ndim),) else ops.transpose(a, *order)


@implements(np.ravel)
def ravel(x: Tensor) -> Tensor:
    """All elements along one axis."""
    return reshape(x, -1)


@implements(np.squeeze)
def squeeze(x: Tensor, axis: int | tuple[int, ...] | None = None) -> Tensor:
    """Drop axes of length one."""
    return reshape(x, like(x).squeeze(axis).shape)


@implements(np.flip)
def flip(x: Tensor, axis: Axis = None) -> Tensor:
    """Reverse the order of elements along the axes."""
    steps = [-1 if i in axes_of(x, axis) else 1 for i in range(x.ndim)]
    return ops.index(x, *(slice(None, None, step) for step in steps))


@implements(np.concatenate)
def concatenate(arrays: Sequence[Tensor | Array], axis: int | None = 0) -> Tensor | Array:
    """Join along an existing axis."""
    if axis is None:
        return concatenate([np.ravel(x) for x in arrays])
    return _joined(arrays, axis) if len(arrays) != 1 else ops.identity(arrays[0])


def _joined(arrays: Sequence[Tensor | Array], axis: int) -> Tensor | Array:
    """Half by half, so that many pieces stay cheap."""
    if len(arrays) == 1:
        return arrays[0]
    half, axis = len(arrays) // 2, normalize_axis_index(axis, np.ndim(arrays[0]))
    return ops.join(_joined(arrays[:half], axis), _joined(arrays[half:], axis), axis)


@composes(np.stack)
def stack(arrays: Sequence[Array], axis: int = 0) -> Tensor | Array:
    """Join along a new axis."""
    return concatenate([np.expand_dims(x, axis) for x in arrays], axis)


NUMPY[np.reshape] = lambda x, shape: reshape(x, shape)
NUMPY[np.transpose] = lambda x, axes=None: transpose(x) if axes is None else transpose(x, axes)
NUMPY[np.expand_dims] = lambda x, axis: reshape(x, np.expand_dims(like(x), axis).shape)
NUMPY[np.broadcast_to] = lambda x, shape: ops.broadcast_to(
    x, *np.broadcast_to(like(x), shape).shape
)
NUMPY[np.hstack] = lambda xs: concatenate(
    [x if np.ndim(x) else np.ravel(x) for x in xs], int(np.ndim(xs[0]) > 1)
)
NUMPY[np.vstack] = lambda xs: concatenate([x if np.ndim(x) > 1 else np.ravel(x)[None] for x in xs])
NUMPY[np.shape], NUMPY[np.ndim] = lambda x: x.shape, lambda x: x.ndim
NUMPY[np.size] = lambda x, axis=None: np.size(like(x), axis)
NUMPY[np.zeros_like] = lambda x, dtype=None: np.zeros(x.shape, dtype or x.dtype)
NUMPY[np.ones_like] = lambda x, dtype=None: np.ones(x.shape, dtype or x.dtype)
NUMPY[np.full_like] = lambda x, fill_value: np.broadcast_to(
    operand(fill_value).astype(x.dtype), x.shape
).copy()
NUMPY[np.matrix_transpose] = NUMPY[np.linalg.matrix_transpose] = lambda x: x.mT
NUMPY[np.astype] = lambda x, dtype: x.astype(dtype)
