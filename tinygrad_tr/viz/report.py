"""The survey's report: one offline page, from the answers to what they can and cannot predict."""

import base64
from typing import Any

import numpy as np

from .. import metrics, nn
from ..checking import Report
from ..engine import Value
from ..training import survey
from .networks import network
from .pages import Page, fill, walkthrough_fields
from .plots import new_axes, render
from .surface import Bowl

_STARTS = 30
_MOST_START_STEPS = 200_000


def survey_report(run: survey.Run, cost: Value, check: Report) -> Page:
    """The page for a run that kept its weights along the way."""
    x, y = nn.survey_data()
    models = {step: survey.with_weights(run.model, kept) for step, kept in run.weights.items()}
    picture, spots = _bowl(run)
    largest = max(abs(w).max() for kept in run.weights.values() for w in kept.values())
    frames = [
        {
            "step": step,
            "error": metrics.mae(model(x), y),
            "predictions": model(x).data.ravel(),
            "network": network(model, largest=largest)._repr_svg_(),
            "spot": spot,
        }
        for (step, model), spot in zip(models.items(), spots)
    ]
    recipe = run.recipe._replace(steps=min(run.recipe.steps, _MOST_START_STEPS))
    ours = run.model(survey.PROSPECTS).data.ravel()
    others = survey.prospects_over_starts(recipe, _STARTS)
    everyone = np.vstack([ours, others])
    prospects = [
        {"answers": answers, "ours": p, "low": low, "high": high, "known": answers in x.tolist()}
        for answers, p, low, high in zip(
            survey.PROSPECTS.tolist(), ours, everyone.min(0), everyone.max(0)
        )
    ]
    return fill(
        "report.html",
        recipe=run.recipe,
        customers=list(zip(x, y.ravel())),
        frames=frames,
        bowl=picture,
        check=check,
        prospects=prospects,
        starts=len(others),
        start_steps=recipe.steps,
        **walkthrough_fields(cost),
    )


def _bowl(run: survey.Run) -> tuple[str, list[Any]]:
    """The bowl as a PNG, and where each frame's ball and its foot fall on a 700 x 500 canvas."""
    from mpl_toolkits.mplot3d.proj3d import proj_transform

    # A run of no steps has one frame, which is then both ends of the path.
    surface = Bowl(run.model, {-1: run.weights[0], **run.weights}, *nn.survey_data())
    ax = new_axes(None, standalone=True, projection="3d")
    surface.draw(ax)
    ax.figure.draw_without_rendering()
    ax.figure.set_layout_engine("none")  # so that the picture is laid out as it was measured

    def on_canvas(*point: float) -> list[float]:
        shown = ax.transData.transform(proj_transform(*point, ax.get_proj())[:2])
        across, up = ax.figure.transFigure.inverted().transform(shown)
        return [round(700 * across, 1), round(500 * (1 - up), 1)]

    spots = [(*on_canvas(a, b, height), *on_canvas(a, b, 0)) for a, b, height in surface.path[1:]]
    return base64.b64encode(render(ax, "png")).decode(), spots
