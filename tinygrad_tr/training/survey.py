"""The survey lesson as one experiment, for the command and its report."""

import copy
import functools
import itertools
from typing import NamedTuple

import numpy as np

from .. import losses, metrics, nn, optim
from ..engine import Array, Value, no_grad
from .fit import fit
from .history import Diverged

LOSSES: dict[str, type[losses.Loss]] = {
    "squared": losses.HalfSquaredError,
    "cross-entropy": losses.BinaryCrossEntropy,
    "absolute": losses.MAE,
}
OPTIMIZERS = ("gd", "sgd", "minibatch")
MOST_HIDDEN = 1000
PROSPECTS = np.array(list(itertools.product([0, 1], repeat=3)), float)

_REPORT_EVERY = 10_000
_LONGEST_CALL = 1_000_000  # steps; a history of more would only take up memory


class Recipe(NamedTuple):
    steps: int = 60_000
    lr: float = 1.0
    hidden: int = 4
    seed: int = 1
    loss: str = "squared"
    optimizer: str = "gd"
    batch_size: int = 2


class Run(NamedTuple):
    recipe: Recipe
    model: nn.SurveyNet
    errors: dict[int, float]  # the mean absolute error, every 10,000 steps and at the last
    weights: dict[int, dict[str, Array]]  # at steps that lie closer together early on
    compiled: bool

    def cost(self) -> Value:
        """The summed loss of all four customers, with its graph."""
        x, y = nn.survey_data()
        return LOSSES[self.recipe.loss]("sum")(self.model(x), y)


def with_weights(model: nn.Module, weights: dict[str, Array]) -> nn.Module:
    """A copy of the model that has these weights."""
    model = copy.deepcopy(model)
    for name, p in model.named_parameters():
        p.data = weights[name]
    return model


def train(
    recipe: Recipe, compile: bool | None = None, frames: int = 0, progress: bool | None = None
) -> Run:
    """Train the survey network, keeping the weights at up to `frames` steps."""
    x, y = nn.survey_data()
    model = nn.SurveyNet(hidden=recipe.hidden, seed=recipe.seed)
    size = {"gd": None, "sgd": 1, "minibatch": recipe.batch_size}[recipe.optimizer]
    optimizer = optim.MiniBatch(model.parameters(), recipe.lr, size, recipe.seed)
    train = functools.partial(fit, model, LOSSES[recipe.loss]("sum"), optimizer, x, y)
    shown = {0, *np.geomspace(1, recipe.steps or 1, frames).round().astype(int).tolist()}
    errors, weights, compiled = {}, {}, False
    for start in range(0, recipe.steps or 1, _LONGEST_CALL):
        steps = min(_LONGEST_CALL, recipe.steps - start)
        scored = {*range(0, steps, _REPORT_EVERY), steps}
        keep = scored | {step - start for step in shown if 0 <= step - start <= steps}
        try:
            history = train(steps=steps, keep=keep, compile=compile, progress=progress)
        except Diverged as error:
            error.step += start
            raise
        compiled |= history.compiled
        for step, kept in history.weights.items():
            if step in scored:
                errors[start + step] = metrics.mae(with_weights(model, kept)(x), y)
            if start + step in shown:
                weights[start + step] = kept
    return Run(recipe, model, errors, weights, compiled)


def prospects_over_starts(recipe: Recipe, starts: int) -> Array:
    """Predictions from other random starts: a row for each, and a column for each prospect."""
    predictions = []
    for seed in range(starts):
        try:
            run = train(recipe._replace(seed=seed))
        except Diverged:
            continue
        with no_grad():
            predictions.append(run.model(PROSPECTS).data.ravel())
    return np.reshape(predictions, (-1, len(PROSPECTS)))
