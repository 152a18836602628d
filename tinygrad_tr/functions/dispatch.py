"""How the functions here get their calls from NumPy, and what they ask of their arguments."""

from collections.abc import Callable, Sequence
from typing import TypeAlias, TypeVar, cast

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import ArrayLike

from ..engine import Array, Tensor
from ..engine.calls import boxed
from ..engine.operations import NUMPY

Axis: TypeAlias = int | Sequence[int] | None
F = TypeVar("F", bound=Callable[..., object])


def implements(*originals: object) -> Callable[[F], F]:
    """Have NumPy's functions, and the method of its name, call the decorated function."""

    def register(function: F) -> F:
        NUMPY.update(dict.fromkeys([*originals, function.__name__], function))
        return function

    return register


def composes(*originals: object) -> Callable[[F], F]:
    """The same, for a function of several operations, which pictures draw as one box."""
    return lambda function: implements(*originals)(boxed(function))


def operand(x: ArrayLike) -> Array:
    """An argument as something with a shape: a Value as it is, and a list of them stacked."""
    if isinstance(x, list | tuple) and _holds_tensors(x):
        return np.stack([operand(cast(Array, item)) for item in x])
    return cast(Array, x) if isinstance(x, Tensor) else np.asarray(x)


def _holds_tensors(x: object) -> bool:
    return any(map(_holds_tensors, x)) if isinstance(x, list | tuple) else isinstance(x, Tensor)


def only(name: str, given: object, *supported: object) -> None:
    """Refuse a setting that we lack. It is never ignored."""
    if not any(given is x or (type(given) is type(x) and given == x) for x in supported):
        choices = " or ".join(map(repr, supported))
        raise TypeError(f"{name}={given!r} has no derivative rule here: use {choices}")


def axes_of(x: Tensor | Array, axis: Axis) -> Sequence[int]:
    if isinstance(axis, int):
        return (normalize_axis_index(axis, x.ndim),)
    return range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim)


def flat_if_none(x: Array, axis: int | None) -> tuple[Array, int]:
    """For the functions in which no axis means the flattened array."""
    return (x.ravel(), 0) if axis is None else (x, normalize_axis_index(axis, x.ndim))


def along(x: Array, axis: int, index: object) -> Array:
    """`x[..., index]` at one axis."""
    return x[cast(Array, (*[slice(None)] * normalize_axis_index(axis, x.ndim), index))]


def like(x: Tensor | Array) -> Array:
    """An array of the same shape that takes no memory, for NumPy to work out shapes on."""
    return np.broadcast_to(0, x.shape)


def reduced(x: Tensor | Array, axes: Sequence[int], keepdims: bool) -> tuple[int, ...]:
    """The shape of a reduction over these axes, which count from 0."""
    return tuple(1 if i in axes else n for i, n in enumerate(x.shape) if keepdims or i not in axes)
