"""The survey's report: one offline page, from the answers to what they can and cannot predict."""

import base64
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes

from .. import nn
from ..checking import Report
from ..engine import Array, gradients
from ..locales import say
from ..training import survey
from . import networks
from .pages import Page, Tour, fill
from .picture import POSITIVE
from .plots import new_axes, render
from .surface import Bowl
from .tensors import largest

_STARTS, _MOST_START_STEPS = 30, 200_000
_WIDE = 0.5  # a range of predictions beyond this decides nothing
_CANVAS = 4.4, 3.6  # inches; a hundred units of the page's drawing to each. Small, for phones.


class Frame(NamedTuple):
    """The run at one kept step."""

    step: int
    loss: float
    error: float
    predictions: Array
    network: str
    dot: list[float]  # on the curve of the loss
    ball: list[float]
    foot: list[float]  # of the arrow beneath the ball


def survey_report(run: survey.Run, check: Report) -> Page:
    """The page for a run that kept its weights along the way."""
    x, y = nn.survey_data()
    models = {step: survey.with_weights(run.model, kept) for step, kept in run.weights.items()}
    costs = {step: run.cost(model) for step, model in models.items()}
    losses = [cost.item() for cost in costs.values()]
    with matplotlib.rc_context({"font.size": 11}):
        curve, dots = _curve(list(costs), losses)
        bowl, errors, balls, feet = _bowl(run)
    thickest = max(largest(w) for kept in run.weights.values() for w in kept.values())
    drawings = [networks.draw(m, largest=thickest, compact=True).svg() for m in models.values()]
    predictions = [model(x).data.ravel() for model in models.values()]

    def weaker_gradient(step: int) -> float:
        return min(map(largest, gradients(costs[step], models[step].parameters())))

    shown = max(costs, key=weaker_gradient)
    recipe = run.recipe._replace(steps=min(run.recipe.steps, _MOST_START_STEPS))
    others = survey.other_starts(recipe, _STARTS)
    everyone = np.hstack([each.model(survey.PROSPECTS).data for each in (run, *others)])
    known = [answers in x.tolist() for answers in survey.PROSPECTS.tolist()]
    wide = np.ptp(everyone, axis=1) > _WIDE
    starts = {"starts": _STARTS, "steps": recipe.steps, "diverged": _STARTS - len(others)}
    starts |= {"learned": sum(other.learned() for other in others)}
    fields = {
        "customers": list(zip(x, y.ravel())),
        "frames": list(
            map(Frame, models, losses, errors, predictions, drawings, dots, balls, feet)
        ),
        "prospects": zip(survey.PROSPECTS, everyone[:, 0], everyone.min(1), everyone.max(1), known),
        "wide": {"known": wide[known].sum(), "new": wide.sum() - wide[known].sum(), "by": _WIDE},
        "tour": Tour(costs[shown], lr=run.recipe.lr),
    }
    pictures = {"curve": curve, "bowl": bowl, "thickest": thickest, "shown": shown}
    pictures |= {"most_neurons": networks.MOST_NEURONS}
    return Page(fill("report.html", run=run, check=check, starts=starts, **fields, **pictures))


def _finished(ax: Axes, points: list[tuple[float, ...]]) -> tuple[str, list[list[float]]]:
    """The picture as a PNG, and where on it these points fall."""
    from mpl_toolkits.mplot3d.proj3d import proj_transform

    ax.figure.draw_without_rendering()  # type: ignore[union-attr]
    ax.figure.set_layout_engine("none")  # type: ignore[union-attr]  # laid out as it was measured
    if ax.name == "3d":
        points = [proj_transform(*point, ax.get_proj())[:2] for point in points]  # type: ignore[attr-defined]
    shares = (ax.transData - ax.figure.transFigure).transform(points)
    spots = np.abs(shares - [0, 1]) * _CANVAS * 100
    return base64.b64encode(render(ax, "png", dpi=200)).decode(), spots.round(1).tolist()


def _curve(steps: list[int], losses: list[float]) -> tuple[str, list[list[float]]]:
    ax = new_axes(None, standalone=True, size=_CANVAS)
    heights = np.minimum(losses, 1e300)
    ax.plot(steps, heights, ".-", color=POSITIVE)
    ax.set_xscale("symlog", linthresh=1, linscale=0.4)
    ticks = [0, *(10**k for k in range(0, len(str(steps[-1])), 1 + len(str(steps[-1])) // 7))]
    ax.set_xticks(ticks, map(str, ticks))
    ax.set(xlabel=say("step"), ylabel=say("loss"), xlim=(-0.3, 1.4 * max(steps[-1], 1)))
    ax.set_ylim(bottom=-0.04 * heights.max())
    return _finished(ax, list(zip(steps, heights)))


def _bowl(run: survey.Run) -> tuple[str, list[float], list[list[float]], list[list[float]]]:
    """The bowl; and for each frame, the ball's height, its place and that of its foot."""
    surface = Bowl(run.model, run.weights, *nn.survey_data())
    surface.draw(ax := new_axes(None, standalone=True, size=_CANVAS, projection="3d"))
    picture, spots = _finished(ax, [*surface.path, *(surface.path * [1, 1, 0])])
    count = len(surface.path)
    return picture, surface.path[:, 2].tolist(), spots[:count], spots[count:]
