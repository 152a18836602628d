"""Numbers for the eye: a few as text, and many as a heat map."""

import numpy as np

from ..engine import Array

MOST_ROWS = MOST_COLUMNS = 6

_NEGATIVE, _POSITIVE, _NOT_FINITE = (200, 85, 10), (31, 111, 178), (0, 0, 0)


def number(x: float | Array, digits: int = 4) -> str:
    """So many significant digits, with a minus sign that is hard to miss."""
    x = float(x) + 0.0
    text = str(int(x)) if x.is_integer() and abs(x) < 1e6 else f"{x:.{digits}g}"
    text = text.replace("e-0", "e-").replace("e+0", "e").replace("e+", "e")
    return text.replace("-", "−").replace("nan", "NaN").replace("inf", "∞")


def shape_text(x: Array) -> str:
    return "×".join(map(str, np.shape(x)))


def as_rows(x: Array) -> Array:
    """A matrix: the last axis across, and all the others down."""
    x = np.atleast_1d(np.asarray(x, float))
    return x.reshape(int(np.prod(x.shape[:-1])), x.shape[-1])


def grid(x: Array) -> list[list[str]] | None:
    """A small tensor as rows of numbers; None for a large one."""
    if not (rows := as_rows(x)).size:
        return [["∅"]]
    small = len(rows) <= MOST_ROWS and rows.shape[1] <= MOST_COLUMNS
    return [[number(element) for element in row] for row in rows] if small else None


def largest(x: Array) -> float:
    """The size of the largest finite element."""
    return float(np.abs(np.asarray(x, float)).max(initial=0, where=np.isfinite(x)))


def heat(x: Array, cells: int) -> Array:
    """Red, green and blue, for at most `cells` down and across. A block shows its extreme."""
    rows = as_rows(x)
    for axis in 0, 1:
        starts = np.linspace(0, rows.shape[axis], min(cells, rows.shape[axis]), endpoint=False)
        low, high = (f.reduceat(rows, starts.astype(int), axis) for f in (np.minimum, np.maximum))
        rows = np.where(high >= -low, high, low)
    finite = np.isfinite(rows)[..., None]
    share = np.where(finite, rows[..., None], 0) / (largest(x) or 1)
    colors = 255 + abs(share) * (np.where(share < 0, _NEGATIVE, _POSITIVE) - 255)
    return np.where(finite, colors, _NOT_FINITE).round().astype(np.uint8)
