"""The rest of NumPy, composed from the table of operations. None needs a derivative rule."""

from . import (
    elementwise,
    exact,
    linalg,
    products,
    rearranging,
    reductions,
    sequences,
    shapes,
    statistics,
)

__all__ = [
    "elementwise",
    "exact",
    "linalg",
    "products",
    "rearranging",
    "reductions",
    "sequences",
    "shapes",
    "statistics",
]
