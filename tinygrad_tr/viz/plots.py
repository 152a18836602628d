"""Flat plots of training and descent. Each draws on the matplotlib axes it is given, or on new."""

from __future__ import annotations

import io
import itertools
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import ArrayLike

from ..checking.flattened import flattened
from ..engine import Array, Value, result_of, switch
from ..locales import say
from ..text import printable
from ..training import History, Minimum
from .picture import NEGATIVE, NEUTRAL, POSITIVE

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_COLORS = POSITIVE, NEGATIVE, "#2e8b57", "#6a1b9a", "#111111"


def new_axes(ax: Axes | None, standalone: bool = False, projection: str | None = None) -> Any:
    """`ax`, or new axes: pyplot's, which a notebook shows, or `standalone` ones for a file."""
    if ax is not None:
        return ax
    if standalone:
        from matplotlib.figure import Figure as make
    else:
        from matplotlib.pyplot import figure as make  # type: ignore[assignment]
    # matplotlib 3.10 measures the ticks of 3D axes before it has placed them.
    return make(figsize=(7, 5), layout=None if projection else "constrained").add_subplot(
        projection=projection
    )


def render(ax: Axes, format: str) -> bytes:
    """The figure around `ax`, as the bytes of a file."""
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # about letters that the font lacks
        cast("Figure", ax.figure).savefig(file, format=format, dpi=130)
    return file.getvalue()


def plain(text: object) -> str:
    """Text that matplotlib will not take for mathematics."""
    return printable(text).replace("$", r"\$")


def _legend(ax: Axes) -> None:
    lines = ax.get_lines()  # given outright, so that a name may start with an underscore
    ax.legend(lines, [str(line.get_label()) for line in lines])


def _heights(f: Callable[[Value], object], points: Iterable[ArrayLike]) -> Array:
    with switch(grad=False), np.errstate(all="ignore"):
        heights = np.array([result_of(f, Value(point)).item() for point in points])
    return np.where(abs(heights) < 1e300, heights, np.nan)


def _around(coordinates: Array, count: int) -> Array:
    low, high = np.clip([coordinates.min(), coordinates.max()], -1e300, 1e300)
    margin = 0.3 * (high - low) or max(1, abs(low))
    return np.linspace(low - margin, high + margin, count)


def loss_curves(histories: History | Mapping[str, History], ax: Axes | None = None) -> Axes:
    """The cost at each epoch, of one history or of several by name. Validation is dashed.

    >>> loss_curves(history).get_xlabel()
    'epoch'
    """
    axes: Axes = new_axes(ax)
    named = histories if isinstance(histories, Mapping) else {say("training"): histories}
    for (name, history), color in zip(named.items(), itertools.cycle(_COLORS)):
        other = f"{name}, {say('validation')}" if named is histories else say("validation")
        for label, costs, style in (
            (name, history.loss, "-"),
            (other, history.validation_loss, "--"),
        ):
            if costs:
                style += "o" * (len(costs) == 1)
                axes.plot(
                    np.arange(1, len(costs) + 1), costs, style, color=color, label=plain(label)
                )
    if axes.get_lines() and 0 < 30 * axes.dataLim.y0 < axes.dataLim.y1:
        axes.set_yscale("log")
    axes.set(xlabel=say("epoch"), ylabel=say("cost"))
    _legend(axes)
    return axes


def descent(
    f: Callable[[Value], object], result: Minimum, ax: Axes | None = None, name: str = "x"
) -> Axes:
    """The curve of a function of one variable, and the steps that `minimize` took along it.

    >>> f = lambda x: (x - 3) ** 2
    >>> len(descent(f, tg.minimize(f, 0, lr=0.2, steps=9)).lines[1].get_xdata())
    10
    """
    if np.size(result.x) != 1:
        raise ValueError("descent draws one variable: use contour for two")
    axes: Axes = new_axes(ax)
    path, values = result.path.ravel(), result.values
    xs = _around(path, 400)
    heights = _heights(f, xs.reshape(-1, *np.shape(result.x)))
    axes.plot(xs, heights, color=NEUTRAL, label=plain(f"f({name})"))
    axes.plot(path, values, "o:", color=NEGATIVE, markersize=4, label=say("steps"))
    axes.plot(path[0], values[0], "s", color="black", label=say("start"))
    axes.plot(path[-1], values[-1], "*", color=POSITIVE, markersize=15, label=say("end"))
    axes.set(xlabel=plain(name), ylabel=plain(f"f({name})"))
    axes.set_title(say("plot_diverged") if result.status == "diverged" else "")
    _legend(axes)
    return axes


def contour(
    f: Callable[[Value], object],
    paths: Minimum | Mapping[str, Minimum | ArrayLike],
    ax: Axes | None = None,
    names: tuple[str, str] = ("x[0]", "x[1]"),
) -> Axes:
    """The contours of `f([a, b])` under named paths: results of `minimize`, or lists of points.

    >>> f = lambda p: p[0] ** 2 + 5 * p[1] ** 2
    >>> len(contour(f, {"GD": tg.minimize(f, [2, 1], 0.1, 20), "mine": [[2, 1], [0, 0]]}).lines)
    2
    """
    named = paths if isinstance(paths, Mapping) else {say("steps"): paths}
    points = {name: np.asarray(getattr(path, "path", path), float) for name, path in named.items()}
    if not points or any(path.shape[1:] != (2,) for path in points.values()):
        raise ValueError("contour needs one or more paths, each of shape (steps, 2)")
    axes: Axes = new_axes(ax)
    xs, ys = (_around(side, 50) for side in np.concatenate(list(points.values())).T)
    heights = _heights(f, ([x, y] for y in ys for x in xs)).reshape(len(ys), len(xs))
    finite = heights[np.isfinite(heights)]
    if len(finite) and np.ptp(finite):
        # Levels at quantiles show the valley's floor as well as its walls.
        levels = np.unique(np.quantile(finite, np.linspace(0.08, 0.97, 10) ** 2))
        lines = axes.contour(xs, ys, heights, levels, colors=NEUTRAL, linewidths=0.6)
        axes.clabel(lines, fmt="%.3g", fontsize=8)
    styles = zip(itertools.cycle(_COLORS), itertools.cycle("o^sDv"))
    for (name, path), (color, marker) in zip(points.items(), styles):
        axes.plot(*path.T, color=color, marker=marker, markersize=3, linewidth=1, label=plain(name))
        axes.scatter(path[0, 0], path[0, 1], marker="s", color="black", zorder=3)
        axes.scatter(
            path[-1, 0], path[-1, 1], marker="*", s=160, color=color, edgecolors="black", zorder=4
        )
    axes.set(xlabel=plain(names[0]), ylabel=plain(names[1]), title=say("contour_title"))
    _legend(axes)
    return axes


def step_sizes(
    f: Callable[..., object],
    *inputs: ArrayLike,
    wrt: Iterable[Value] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """How far finite differences miss the steepest slope, against their step. Called as gradcheck.

    >>> step_sizes(np.exp, 1).get_xscale()
    'log'
    """
    with flattened(f, inputs, wrt) as s:
        j, i = np.unravel_index(np.argmax(np.nan_to_num(abs(s.slopes), posinf=0)), s.slopes.shape)
        steps, along = np.geomspace(1e-14, 1e-1, 79) * s.scale[i], np.arange(len(s.x)) == i
        up, down = (
            np.array([s.seeds[j] @ s.at(s.x + h * along) for h in side]) for side in (steps, -steps)
        )
        slopes = {
            "one_sided": (up - s.seeds[j] @ s.y) / steps,
            "central": (up - down) / (2 * steps),
        }
        misses = {key: abs(slope - s.slopes[j, i]) for key, slope in slopes.items()}
        name = next(name for name, span in zip(s.names, s.spans) if i in span)
    axes: Axes = new_axes(ax)
    for (key, miss), style, color in zip(misses.items(), ("s--", "o-"), (NEGATIVE, POSITIVE)):
        # An exact hit has no place on a logarithmic axis.
        miss = np.where(np.isfinite(miss), np.maximum(miss, 1e-18), np.nan)
        axes.plot(steps, miss, style, color=color, markersize=3, linewidth=1, label=say(key))
    axes.update_datalim([(steps[0], 1), (steps[-1], 1)])  # even if nothing was finite
    axes.set(xscale="log", yscale="log", xlabel=say("step_size"), ylabel=say("difference_error"))
    axes.set_title(say("step_sizes_title", name=plain(name)))
    _legend(axes)
    return axes
