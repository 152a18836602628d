"""Functions that only move elements about. NumPy's own, run on their positions, says where to."""

import functools
from collections.abc import Callable
from typing import cast

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from ..engine import Array, Tensor
from ..engine import operations as ops
from ..engine.calls import noted
from ..engine.operations import NUMPY
from ..engine.tensor import map_within
from .dispatch import along, composes, flat_if_none, implements, only, operand


class _Pool:
    """The elements of some arrays, numbered from 1. The number 0 stands for a zero."""

    def __init__(self) -> None:
        self.arrays: list[Array] = []
        self.count = 0

    def positions(self, x: object) -> Array:
        self.arrays.append(array := operand(cast(Array, x)))
        self.count += array.size
        return np.arange(self.count - array.size + 1, self.count + 1).reshape(array.shape)

    @functools.cached_property
    def flat(self) -> Array:
        return np.concatenate([x.ravel() for x in self.arrays])

    def fetch(self, positions: object) -> object:
        at = np.array(positions) - 1
        if at.size and at.min() < 0:
            return ops.where(at >= 0, self.flat[at] if self.count else self.flat.sum(), False)
        return self.flat[at]


def _rearranges(function: Callable[..., object], *data: int | str, nested: bool = False) -> None:
    """`data` names the arguments that hold elements; with `nested`, in lists of arrays."""

    def ours(*args: object, **kwargs: object) -> object:
        for name in kwargs.keys() & {"dtype", "out", "casting", "writeable", "where"}:
            only(name, kwargs[name], None, False)
        pool = _Pool()

        def numbered(key: int | str, x: object) -> object:
            if key not in data:
                return np.asarray(x) if isinstance(x, Tensor) else x
            return map_within(x, pool.positions) if nested else pool.positions(x)

        args = tuple(numbered(i, x) for i, x in enumerate(args))
        return map_within(
            function(*args, **{k: numbered(k, x) for k, x in kwargs.items()}), pool.fetch
        )

    name = function.__name__
    NUMPY[function] = NUMPY[name] = lambda *args, **kwargs: noted(name, ours, args, kwargs, True)


def _each_on_its_own(function: Callable[..., object], *arrays: Array, **settings: object) -> object:
    """For a function that gives one result for each array, in that array's dtype."""
    pools = [_Pool() for _ in arrays]
    found = function(*(pool.positions(x) for pool, x in zip(pools, arrays)), **settings)
    if isinstance(found, np.ndarray):
        return pools[0].fetch(found)
    return tuple(pool.fetch(at) for pool, at in zip(pools, cast(list[Array], found)))


_ONE_ARRAY = """roll repeat tile resize fliplr flipud rot90 rollaxis delete diag diagflat diagonal
    tril triu split array_split hsplit vsplit dsplit"""
for _name in _ONE_ARRAY.split() + ["unstack"] * hasattr(np, "unstack"):  # new in NumPy 2.1
    _rearranges(getattr(np, _name), 0, "a", "A", "m", "v", "x", "arr", "ary")
_rearranges(np.linalg.diagonal, 0)
_rearranges(sliding_window_view, 0, "x")
NUMPY["diagonal"] = NUMPY[np.diagonal]  # the method is not linalg's
for _function in np.atleast_1d, np.atleast_2d, np.atleast_3d, np.broadcast_arrays, np.meshgrid:
    NUMPY[_function] = functools.partial(_each_on_its_own, _function)
for _name in "block dstack column_stack".split():  # noqa: SIM905
    _rearranges(getattr(np, _name), 0, "arrays", "tup", nested=True)
_rearranges(np.append, 0, 1, "arr", "values")
_rearranges(np.insert, 0, 2, "arr", "values")


@composes(np.pad)
def pad(array: Array, pad_width: int, mode: str = "constant", **settings: ArrayLike) -> object:
    """Pad with constants, or with copies of elements."""
    only("mode", mode, "constant", "edge", "reflect", "symmetric", "wrap")
    only("reflect_type", settings.get("reflect_type", "even"), "even")
    pool = _Pool()
    positions = pool.positions(array)
    if "constant_values" in settings:
        constants = operand(settings["constant_values"]).astype(array.dtype)
        settings["constant_values"] = pool.positions(constants)
    return pool.fetch(np.pad(positions, pad_width, mode, **settings))  # type: ignore[call-overload]


# These two index directly, since their positions may change from one compiled step to the next.


@implements(np.take)
def take(a: Array, indices: ArrayLike, axis: int | None = None, *, mode: str = "raise") -> Array:
    """The elements at `indices` along an axis, or of the flattened array."""
    only("mode", mode, "raise")
    at = operand(indices)
    return along(*flat_if_none(a, axis), at.astype(int) if at.dtype == bool or not at.size else at)


@implements(np.take_along_axis)
def take_along_axis(arr: Array, indices: Array, axis: int | None = -1) -> Array:
    """From each line along an axis, the elements at its own `indices`."""
    arr, axis = flat_if_none(arr, axis)
    if indices.ndim != arr.ndim:
        raise ValueError(f"the indices need {arr.ndim} axes, as the array has, not {indices.ndim}")
    lines: list[Array] = list(np.indices(arr.shape, sparse=True))
    index = *lines[:axis], indices, *lines[axis + 1 :]
    return arr[index] if isinstance(arr, Tensor) else ops.index(arr, *index)
