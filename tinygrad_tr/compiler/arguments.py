"""A compiled function's arguments: arrays, whose numbers may vary, and all else, which may not."""

from typing import Any

import numpy as np

from ..engine import Array, Value
from .kinds import ATOMS

_NUMBERS = {np.ndarray, np.float64, np.float32, np.int64, np.int32}


def varies(x: object) -> bool:
    return type(x) in _NUMBERS or (type(x) is Value and not x.requires_grad)


def describe(x: Any, arrays: list[Array]) -> tuple[object, ...]:
    """What a recording needs to be the same in a later call. The numbers are added to `arrays`."""
    if (kind := type(x)) is tuple or kind is list:
        return kind, *[describe(item, arrays) for item in x]
    if kind in _NUMBERS:
        arrays.append(x)
        return kind, x.shape, x.dtype
    if kind is dict:
        return kind, describe([*x], []), describe([*x.values()], arrays)
    if varies(x):
        return kind, describe(x.array, arrays)
    return kind, repr(x) if kind in ATOMS else id(x)
