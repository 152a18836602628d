"""A compiled function's arguments: arrays, whose numbers may vary, and all else, which may not."""

from collections.abc import Callable
from itertools import repeat
from typing import Any

import numpy as np

from ..engine import Array, Value
from .kinds import ATOMS

_NUMBERS = {np.ndarray, np.float64, np.float32, np.int64, np.int32}


def varies(x: object) -> bool:
    return type(x) in _NUMBERS or (type(x) is Value and not x.requires_grad)


def replace(x: Any, f: Callable[[object], object]) -> Any:
    """`f` of each thing that `describe` comes to. A subclass of dict is one such thing."""
    if type(x) is dict:
        return {key: replace(item, f) for key, item in x.items()}
    return type(x)(replace(item, f) for item in x) if type(x) in (list, tuple) else f(x)


def parts(x: object) -> list[object]:
    """Those things."""
    replace(x, (found := list[object]()).append)
    return found


def describe(x: Any, arrays: list[Array]) -> tuple[object, ...]:
    """What a recording needs to be the same in a later call. The numbers are added to `arrays`."""
    if (kind := type(x)) in _NUMBERS:
        arrays.append(x)
        return kind, x.shape, x.dtype
    if kind is tuple or kind is list:
        return kind, *map(describe, x, repeat(arrays))
    if kind is dict:
        return kind, describe([*x], []), describe([*x.values()], arrays)
    if varies(x):
        return kind, describe(x.array, arrays)
    return kind, repr(x) if kind in ATOMS else id(x)
