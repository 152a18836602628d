"""The error bowl: a slice of a model's real error, which bends with the run to hold all of it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from .. import losses, nn
from ..arrays import numbers
from ..engine import Array, Value, as_value, switch
from ..locales import say
from ..nn.module import copy_of
from ..training import History
from ..training.survey import with_weights
from .plots import new_axes

if TYPE_CHECKING:
    from mpl_toolkits.mplot3d import Axes3D

_MOST_STATIONS = 60  # kept steps that the surface passes through exactly, besides the ball's


class Bowl:
    """At (a, b), the weights are the share a of the way along their path, and b to one side.

    The path runs straight from each kept step to the next.
    """

    def __init__(
        self,
        model: nn.Module,
        weights: Mapping[int, Mapping[str, Array]],
        x: ArrayLike,
        y: ArrayLike,
        loss: Callable[..., Value] | None = None,
    ) -> None:
        self.loss, self.measure = loss or losses.MAE(), "loss" if loss else "mean_absolute_error"
        self.model, self.steps = copy_of(model).eval(), sorted(weights)
        names = list(weights[self.steps[0]]) if weights else []
        self.parameters = {name: dict(self.model.named_values())[name] for name in names}
        self.ends = np.cumsum([p.size for p in self.parameters.values()])
        if not names or self.ends[-1] < 2:
            raise ValueError("a bowl needs two or more weights, kept along the way: fit(keep=...)")
        self.x, self.y = as_value(numbers(x, "x")), as_value(numbers(y, "y"))
        kept = [np.concatenate([weights[s][n] for n in names], axis=None) for s in self.steps]
        self.kept = np.array(kept, float)
        unit = abs(self.kept).max() or 1  # so that no square overflows
        lengths = np.linalg.norm(np.diff(self.kept / unit, axis=0), axis=1)
        self.along = np.append(0, np.cumsum(lengths)) / (lengths.sum() or 1)
        # Sideways, the first layer goes on while the others go back: at a right angle to the run.
        layers = [name.rpartition(".")[0] for name in names]
        first = layers.count(layers[0]) % len(names) or 1
        split = self.ends[first - 1] if len(names) > 1 else self.ends[0] // 2
        ahead, behind = np.split((self.kept[-1] - self.kept[0]) / unit, [split])
        ahead, behind = (
            side if side.any() else np.ones_like(side) / unit for side in (ahead, behind)
        )
        ratio = np.linalg.norm(behind) / np.linalg.norm(ahead)
        self.side = unit * np.concatenate([ahead * ratio, -behind / ratio])
        self.path = np.column_stack([self.along, 0 * self.along, self._errors(self.kept)])

    @np.errstate(all="ignore")
    def _errors(self, rows: Array) -> Array:
        """One for each row of weights."""
        parts = zip(self.parameters.items(), np.split(rows, self.ends, axis=1))
        stacks = {name: part.reshape(-1, *p.shape) for (name, p), part in parts}
        with switch(grad=False):
            if type(self.model) is nn.SurveyNet and self.measure != "loss" and len(stacks) == 2:
                predictions = with_weights(self.model, stacks)(self.x).array
                return np.asarray(abs(predictions - self.y.array.reshape(-1, 1)).mean((1, 2)))
            errors = np.empty(len(rows))
            for i in range(len(rows)):
                for name, p in self.parameters.items():
                    p.data = stacks[name][i]
                errors[i] = self.loss(self.model(self.x), self.y).mean().item()
            return errors

    def heights(self, along: Array, sideways: Array) -> Array:
        """The loss, or else the mean absolute error: a row for each b, and a column for each a."""
        before = np.maximum(np.searchsorted(self.along, along, "right") - 1, 0)
        after = np.minimum(before + 1, len(self.kept) - 1)
        gaps = self.along[after] - self.along[before]
        shares = (along - self.along[before]) / np.where(gaps > 0, gaps, np.inf)
        middle = self.kept[before] + shares[:, None] * (self.kept[after] - self.kept[before])
        heights = np.array([self._errors(middle + b * self.side) for b in sideways])
        return np.where(np.isfinite(heights), heights, np.nan)

    def draw(self, ax: Axes3D, ball: int = 0) -> None:
        """The grid, the surface and the path, which all pass through the kept step `ball`."""
        stations = np.linspace(0, len(self.along) - 1, _MOST_STATIONS).round().astype(int)
        along = np.union1d(np.linspace(0, 1, 33), self.along[[*stations, ball]])
        a, b = np.meshgrid(along, np.arange(-12, 13) / 16)
        heights = self.heights(along, b[:, 0])
        low, high = np.nanmin(heights, initial=0), np.nanmax(heights, initial=0)
        ax.computed_zorder = False
        floor = np.meshgrid(np.linspace(0, 1, 11), np.linspace(-0.75, 0.75, 11))
        ax.plot_wireframe(*floor, np.zeros((11, 11)), color="#aab0b8", linewidth=0.5, zorder=1)
        red = {"color": "#ef4a3c", "alpha": 0.72, "linewidth": 0}
        ax.plot_surface(a, b, heights, rstride=1, cstride=1, zorder=2, **red)
        dots = {"color": "black", "linewidth": 2, "zorder": 3, "label": say("bowl_path")}
        ax.plot(along, 0 * along, heights[len(b) // 2], ":", **dots)
        ax.set(xlabel=say("bowl_along"), ylabel=say("bowl_sideways"), zlabel=say(self.measure))
        ax.set(zlim=(low, high if high > low else 1), yticks=[0], yticklabels=[""])
        ax.set_xticks([0, 1], [str(self.steps[0]), str(self.steps[-1])])
        ax.xaxis.labelpad, ax.yaxis.labelpad, ax.zaxis.labelpad = (
            8,
            -10,
            4 + 6 * (self.measure == "loss"),
        )
        ax.tick_params("x", pad=-3)
        for axis in ax.xaxis, ax.yaxis, ax.zaxis:
            axis.set_pane_color("white")
        ax.grid(False)
        ax.view_init(elev=24, azim=-38)
        ax.set_box_aspect((1, 1, 0.7), zoom=0.9)


def bowl(
    model: nn.Module,
    history: History,
    x: ArrayLike,
    y: ArrayLike,
    step: int | None = None,
    ax: Axes3D | None = None,
) -> Axes3D:
    """Training as a ball that rolls into a bowl, on 3D axes. The arrow beneath it is the error.

    The height is the survey network's mean absolute error, and any other model's own loss,
    without row weights or a penalty. One
    axis follows the weights that `fit(..., keep=...)` held, and the other leaves them sideways.
    The ball stands at the kept `step`; by default, where half of the fall is behind it.

    >>> bowl(net, history, *nn.survey_data()).get_zlabel()
    'mean absolute error'
    """
    loss = None if isinstance(model, nn.SurveyNet) else history.criterion
    surface = Bowl(model, history.weights, x, y, loss)
    if step is None:
        heights = surface.path[:, 2]
        step = surface.steps[np.argmin(abs(heights - (heights[0] + heights[-1]) / 2))]
    if step not in surface.steps:
        raise ValueError(f"the weights of step {step} were not kept: add it to fit's keep=")
    ax = new_axes(ax, projection="3d")
    if ax.name != "3d":
        raise ValueError('a bowl needs 3D axes: figure.add_subplot(projection="3d")')
    surface.draw(ax, surface.steps.index(step))
    ax.set_title(say("bowl_title"))
    a, b, error = surface.path[surface.steps.index(step)]
    arrow = {"color": "#f2b500", "linewidth": 3, "markersize": 10, "markevery": [1], "zorder": 4}
    tip = max(0, error - 0.08 * ax.get_zlim()[1])  # just beneath the ball
    ax.plot([a, a], [b, b], [0, tip], "^-", label=say("bowl_error", error=error), **arrow)
    ball = {"color": "#1b2a41", "markeredgecolor": "white", "markersize": 12, "zorder": 5}
    ax.plot([a], [b], [error], "o", label=f"{say('step')} {step}", **ball)
    ax.legend(loc="upper right", fontsize=10)
    return ax
