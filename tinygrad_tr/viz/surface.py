"""The error bowl: a real slice of a model's error, through its first and last weights."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import losses, nn
from ..arrays import numbers
from ..engine import Array, Value, as_value, switch
from ..locales import say
from ..training import History
from .plots import new_axes, plain


class Bowl:
    """At (a, b), the first layer is the share a of the way along its journey, and the rest b."""

    def __init__(
        self,
        model: nn.Module,
        weights: Mapping[int, Mapping[str, Array]],
        x: ArrayLike,
        y: ArrayLike,
        loss: Callable[..., Value] | None = None,
    ) -> None:
        self.loss, self.measure = loss or losses.MAE(), "cost" if loss else "mean_absolute_error"
        self.model = copy.deepcopy(model).eval()
        self.parameters = dict(self.model.named_parameters())
        if len(weights) < 2 or len(self.parameters) < 2:
            raise ValueError(
                "a bowl needs two parameters, kept at two or more steps: fit(keep=...)"
            )
        self.x, self.y = as_value(numbers(x, "x")), as_value(numbers(y, "y"))
        kept = [weights[step] for step in sorted(weights)]
        self.first = kept[0]
        self.journey = {name: kept[-1][name] - kept[0][name] for name in self.parameters}
        names = list(self.parameters)
        layers = [name.rpartition(".")[0] for name in names]
        split = layers.count(layers[0]) % len(names) or 1
        self.groups = names[:split], names[split:]
        places = [[self._share(now, group) for group in self.groups] for now in kept]
        self.path = np.array([(a, b, self.height(a, b)) for a, b in places])

    def _share(self, now: Mapping[str, Array], group: list[str]) -> float:
        """Where these weights fall when projected on the line from the first to the last."""
        along = sum(np.vdot(now[name] - self.first[name], self.journey[name]) for name in group)
        return float(along / (sum(np.vdot(self.journey[n], self.journey[n]) for n in group) or 1))

    def height(self, a: float, b: float) -> float:
        """The loss; by default, the mean absolute error."""
        for share, group in zip((a, b), self.groups):
            for name in group:
                self.parameters[name].data = self.first[name] + share * self.journey[name]
        with switch(grad=False):
            return self.loss(self.model(self.x), self.y).mean().item()

    def draw(self, ax: Any) -> None:
        """The grid, the surface and the path."""
        # The slice reaches beyond the whole path, so that the ball never leaves the surface.
        sides = (np.linspace(side.min() - 0.25, side.max() + 0.25, 49) for side in self.path.T[:2])
        a, b = np.meshgrid(*sides)
        heights = np.vectorize(self.height)(a, b)
        ax.computed_zorder = False
        floor = a[::4, ::4], b[::4, ::4], np.zeros_like(a[::4, ::4])
        ax.plot_wireframe(*floor, color="#aab0b8", linewidth=0.5, zorder=1)
        red = {"color": "#ef4a3c", "alpha": 0.72, "linewidth": 0}
        ax.plot_surface(a, b, heights, rcount=len(a), ccount=len(a), zorder=2, **red)
        ax.plot(*self.path.T, ":", color="black", linewidth=2, zorder=3, label=say("bowl_path"))
        names = [
            plain(g[0]) if len(g) == 1 else say(f"bowl_layers_{i}")
            for i, g in enumerate(self.groups)
        ]
        ax.set(xlabel=say("bowl_axis", name=names[0]), ylabel=say("bowl_axis", name=names[1]))
        ax.set(zlabel=say(self.measure), zlim=(0, heights[np.isfinite(heights)].max() or 1))
        ax.set(xticks=[0, 0.5, 1], yticks=[0, 0.5, 1], title=say("bowl_title"))
        for axis in ax.xaxis, ax.yaxis, ax.zaxis:
            axis.set_pane_color("white")
        ax.grid(False)
        ax.view_init(elev=24, azim=28)
        ax.set_box_aspect((1, 1, 0.7), zoom=0.93)


def bowl(
    model: nn.Module,
    history: History,
    x: ArrayLike,
    y: ArrayLike,
    step: int | None = None,
    ax: Any = None,
) -> Any:
    """Training as a ball that rolls into a bowl, on 3D axes. The arrow beneath it is the error.

    The height is the survey network's mean absolute error, and any other model's own loss.
    `history` needs weights from `fit(..., keep=...)`. The ball stands at the kept `step`; by
    default, where half of the fall is behind it. Both ends of the path are exact.

    >>> bowl(net, history, *nn.survey_data()).get_zlabel()
    'mean absolute error'
    """
    loss = None if isinstance(model, nn.SurveyNet) else history.criterion
    surface, steps = Bowl(model, history.weights, x, y, loss), sorted(history.weights)
    if step is None:
        heights = surface.path[:, 2]
        step = steps[np.argmin(abs(heights - (heights[0] + heights[-1]) / 2))]
    if step not in steps:
        raise ValueError(f"the weights of step {step} were not kept: add it to fit's keep=")
    ax = new_axes(ax, projection="3d")
    if ax.name != "3d":
        raise ValueError('a bowl needs 3D axes: figure.add_subplot(projection="3d")')
    surface.draw(ax)
    a, b, error = surface.path[steps.index(step)]
    arrow = {"color": "#f2b500", "linewidth": 3, "markersize": 10, "markevery": [1], "zorder": 4}
    tip = max(0, error - 0.08 * ax.get_zlim()[1])  # just beneath the ball
    ax.plot([a, a], [b, b], [0, tip], "^-", label=say("bowl_error", error=error), **arrow)
    ball = {"color": "#1b2a41", "markeredgecolor": "white", "markersize": 12, "zorder": 5}
    ax.plot([a], [b], [error], "o", label=f"{say('step')} {step}", **ball)
    ax.legend(loc="upper right", fontsize=8)
    return ax
