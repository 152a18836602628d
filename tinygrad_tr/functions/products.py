"""Products of arrays, beyond `@`."""

import numpy as np

from ..engine import Array
from ..engine import operations as ops
from ..engine.calls import boxed
from .shapes import implements


@implements(np.dot)
@boxed
def dot(a: Array, b: Array) -> Array:
    """NumPy's dot: sum over the last axis of `a` and the second to last of `b`."""
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        return ops.multiply(a, b)
    if np.ndim(a) == 1 or np.ndim(b) <= 2:
        return ops.matmul(a, b)
    return ops.matmul(np.expand_dims(a, tuple(range(-np.ndim(b), -1))), b).squeeze(-2)


@implements(np.outer)
@boxed
def outer(a: Array, b: Array) -> Array:
    """The table of all products a[i] * b[j]."""
    return ops.multiply(np.reshape(a, (-1, 1)), np.ravel(b))
