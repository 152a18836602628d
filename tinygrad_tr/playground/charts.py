"""Where numbers fall on a chart. Places are percentages, so a chart fits any width."""

import math
from typing import TypeAlias

import numpy as np
from contourpy import contour_generator
from numpy.typing import ArrayLike

from ..engine import Array
from ..viz.tensors import number

Moving: TypeAlias = dict[str, list[str]]  # an element's attributes in each frame

_FAR = 10_000  # percent; what lies beyond is off the chart anyway
_HUGE = 1e300


class Scale:
    """A linear axis that holds the finite ones of `numbers`, with a `margin` on both sides.

    >>> [label for _, label in Scale("x", [0, 1], margin=0).ticks]
    ['0', '0.25', '0.5', '0.75', '1']
    """

    def __init__(self, title: str, numbers: ArrayLike, margin: float = 0.05) -> None:
        self.title, placed = title, self.stretch(np.asarray(numbers, float))
        placed = placed[np.isfinite(placed)].clip(-_HUGE, _HUGE)
        low, high = (float(placed.min()), float(placed.max())) if placed.size else (0, 0)
        if high - low <= max(1e-9 * abs(low), 1 / _HUGE):
            low, high = low - (half := max(1, abs(low) / 10)), high + half
        self.low, self.high = low - margin * (high - low), high + margin * (high - low)
        marks = self.marks()
        labels = next(
            texts
            for digits in range(3, 18)
            if np.allclose(_rounded(texts := [number(x, digits) for x in marks]), marks, 1e-12, 0)
        )
        self.ticks = list(zip(self.shares(marks).round(2).tolist(), labels))

    def stretch(self, numbers: Array) -> Array:
        """The numbers in a measure that is even along the axis."""
        return numbers

    def marks(self) -> list[float]:
        """The round numbers that get a tick."""
        least = (self.high - self.low) / 5
        power = 10.0 ** math.floor(math.log10(least))
        step = next(k * power for k in (1, 2, 2.5, 5, 10) if k * power > least * 1.001 or k == 10)
        return [i * step for i in range(math.ceil(self.low / step), int(self.high // step) + 1)]

    def shares(self, numbers: ArrayLike) -> Array:
        """How far along the axis these lie, in percent."""
        placed = self.stretch(np.asarray(numbers, float))
        return np.clip((placed - self.low) / (self.high - self.low) * 100, -_FAR, _FAR)

    def across(self, count: int) -> Array:
        """Evenly spaced numbers from one end of a linear axis to the other."""
        return np.linspace(self.low, self.high, count)


class LogScale(Scale):
    """Each power of ten takes the same room. Zero is drawn at the low end."""

    def stretch(self, numbers: Array) -> Array:
        with np.errstate(divide="ignore"):
            return np.maximum(np.log10(numbers), getattr(self, "low", -np.inf))

    def marks(self) -> list[float]:
        every = math.ceil((self.high - self.low) / 5)
        powers = range(math.ceil(self.low / every), int(self.high // every) + 1)
        if len(powers) > 1:
            return [float(f"1e{power * every}") for power in powers if abs(power * every) < 308]
        return Scale("", [10**self.low, 10**self.high], 0).marks()


class StepScale(Scale):
    """Steps from 0, with the early ones spread out."""

    def stretch(self, numbers: Array) -> Array:
        return np.log10(numbers + 0.5)

    def marks(self) -> list[float]:
        every = math.ceil(self.high / 3.5) if self.high > 0 else 1
        return [0, *(10.0**power for power in range(1, int(self.high) + 1, every))] + (
            [1] * (0.17 < self.high < 2)
        )


def height_scale(title: str, numbers: ArrayLike) -> Scale:
    """An axis for a loss: logarithmic if it falls thirtyfold, and otherwise from 0."""
    heights = np.asarray(numbers, float)
    if (above := heights[heights > 0]).size and above.max() > 30 * above.min():
        return LogScale(title, heights)
    return Scale(title, np.append(heights, 0))


class Chart:
    """Two axes, and the SVG attributes of what is drawn between them."""

    def __init__(self, x: Scale, y: Scale) -> None:
        self.x, self.y = x, y

    def spots(self, xs: ArrayLike, ys: ArrayLike) -> Moving:
        """A point for each frame. One that is not finite lies off the chart."""
        places = np.nan_to_num(np.broadcast_arrays(*self._places(xs, ys)), nan=-_FAR)
        return {n: [f"{p:.1f}%" for p in side.tolist()] for n, side in zip(["cx", "cy"], places)}

    def path(self, xs: ArrayLike, ys: ArrayLike, poles: bool = False) -> str:
        """A line, in tenths of a percent. It breaks at NaN, and with `poles` at long jumps too."""
        across, down = self._places(xs, ys)
        shown = np.isfinite(across + down)
        joined = np.append(False, shown[:-1] & ~(poles & (abs(np.diff(down)) > 100)))
        points = np.rint(10 * np.array([across[shown], down[shown]])).astype(int).tolist()
        return "".join(f"{'ML'[j]}{x} {y}" for j, x, y in zip(joined[shown].tolist(), *points))

    def contours(self, xs: Array, ys: Array, heights: Array, levels: Array) -> str:
        """The lines on which `heights`, with a row for each of `ys`, equals one of the levels."""
        found = contour_generator(xs, ys, heights, line_type="Separate").multi_lines(levels)
        return "".join(self.path(*np.asarray(line).T) for lines in found for line in lines)

    def above(self, xs: Array, ys: Array, heights: Array, level: float) -> str:
        """The outline of the region in which `heights` is above the level."""
        regions = contour_generator(xs, ys, heights, fill_type="OuterOffset").filled(level, np.inf)
        rings = (ring for points, ends in zip(*regions) for ring in np.split(points, ends[1:-1]))
        return "".join(self.path(*ring.T) for ring in rings)

    def _places(self, xs: ArrayLike, ys: ArrayLike) -> tuple[Array, Array]:
        return self.x.shares(xs), 100 - self.y.shares(ys)


def _rounded(labels: list[str]) -> list[float]:
    return [float(label.replace("−", "-")) for label in labels]
