"""The error bowl as flat shapes, seen from above and to one side."""

import numpy as np
from numpy.typing import ArrayLike

from ..engine import Array
from ..training import survey
from ..viz.surface import Bowl
from .charts import Chart, Scale

_SIDEWAYS = np.arange(-6, 7) / 8
# What one unit along, sideways and up adds across and up the picture. The viewer is at (1, -1).
_VIEW = np.array([[0.56, -0.17], [0.36, 0.2], [0, 0.55]])


class BowlPicture:
    """The floor, the tiles from back to front, the path, and the ball and arrow of each frame."""

    def __init__(self, run: survey.Run) -> None:
        bowl = Bowl(run.model, run.weights, *run.recipe.data())
        self.chart = chart = Chart(Scale("", [-0.04, 0.96], 0), Scale("", [-0.25, 0.77], 0))
        self.errors = bowl.path[:, 2]
        along = np.union1d(np.linspace(0, 1, 21), bowl.along)
        heights = bowl.heights(along, _SIDEWAYS)
        self.top = max(0.1, np.ceil(10 * np.nanmax(heights, initial=0)) / 10)
        self.path = chart.path(*self.flat(along, 0, heights[len(_SIDEWAYS) // 2]))
        self.ball = chart.spots(*self.flat(bowl.along, 0, self.errors))
        self.arrows = [self._arrow(a, error) for a, error in zip(bowl.along, self.errors)]
        lines = [([0, 1], b, 0) for b in _SIDEWAYS[::2]]
        lines += [(a, _SIDEWAYS[[0, -1]], 0) for a in np.linspace(0, 1, 7)]
        self.floor = "".join(chart.path(*self.flat(*line)) for line in lines)
        self.upright = chart.path(*self.flat(0, _SIDEWAYS[0], [0, self.top]))
        self.tiles = self._tiles(along, np.nan_to_num(heights))

    def flat(self, along: ArrayLike, sideways: ArrayLike, height: ArrayLike) -> Array:
        """Across and up the picture, along the first axis."""
        b = (sideways - _SIDEWAYS[0]) / np.ptp(_SIDEWAYS)
        return np.tensordot(_VIEW.T, np.broadcast_arrays(along, b, np.divide(height, self.top)), 1)

    def label(self, along: float, sideways: float, height: float) -> dict[str, str]:
        """Where a text stands."""
        spot = self.chart.spots(*self.flat([along], sideways, height))
        return {"x": spot["cx"][0], "y": spot["cy"][0]}

    def _arrow(self, along: float, error: float) -> str:
        x, (foot, ball) = self.flat(along, 0, [0, error])
        if (tip := ball - 0.035) < foot + 0.04:
            return ""
        wings = x[0] + np.array([0, 0, np.nan, -0.018, 0, 0.018])
        return self.chart.path(wings, [foot, tip, np.nan, tip - 0.04, tip, tip - 0.04])

    def _tiles(self, along: Array, heights: Array) -> list[tuple[str, int]]:
        """Each tile's corners, and its lightness: lower ground and far slopes are darker."""
        x, y = self.flat(along, _SIDEWAYS[:, None], heights)
        grid = np.rint(10 * np.dstack([self.chart.x.shares(x), 100 - self.chart.y.shares(y)]))
        corners = np.dstack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]])
        level = (heights[:-1, :-1] + heights[1:, 1:]) / (2 * self.top)
        light = 44 + 26 * level + 8 * np.tanh(8 * np.diff(heights, axis=0)[:, 1:] / self.top)
        points, shades = (part[::-1].astype(int) for part in (corners, light))
        return [
            (" ".join(map(str, tile)), shade)
            for tile, shade in zip(points.reshape(-1, 8).tolist(), shades.ravel().tolist())
        ]
