"""The survey lesson as one experiment, for the command and its report."""

import contextlib
import copy
import functools
import itertools
from typing import NamedTuple

import numpy as np

from .. import losses, metrics, nn, optim
from ..engine import Array, Value
from ..locales import say
from .fit import fit
from .history import Diverged

LOSSES: dict[str, type[losses.Loss]] = {
    "squared": losses.HalfSquaredError,
    "cross-entropy": losses.BinaryCrossEntropy,
    "absolute": losses.MAE,
}
OPTIMIZERS = ("gd", "sgd", "minibatch")
MOST_HIDDEN = 1000
MARGIN = 0.25  # how far a prediction may be from its 0 or 1, and count as right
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

    def sentence(self) -> str:
        """The settings in words."""
        loss, descent = (
            say(f"loss_{self.loss}"),
            say(f"descent_{self.optimizer}", size=self.batch_size),
        )
        return say("recipe", **self._asdict() | {"loss": loss, "optimizer": descent})


class Run(NamedTuple):
    recipe: Recipe
    model: nn.SurveyNet
    errors: dict[int, float]  # the mean absolute error, every 10,000 steps and at the last
    weights: dict[int, dict[str, Array]]  # at steps that lie closer together early on
    compiled: bool

    def cost(self, model: nn.Module | None = None) -> Value:
        """The summed loss of all four customers, with its graph."""
        x, y = nn.survey_data()
        cost = LOSSES[self.recipe.loss]("sum")((model or self.model)(x), y)
        cost.label = say("loss")
        return cost

    def right(self) -> int:
        """How many customers are predicted on the right side, by a clear margin."""
        x, y = nn.survey_data()
        return int(np.sum(abs(self.model(x).array - y) <= MARGIN))

    def learned(self) -> bool:
        """Whether all of them are."""
        return self.right() == len(nn.survey_data()[1])

    def verdict(self) -> str:
        """What this run came to, in words."""
        if self.learned():
            return say("survey_learned", margin=MARGIN)
        advice = "survey_one_neuron" if self.recipe.hidden == 1 else "survey_advice"
        return f"{say('survey_not_learned', right=self.right(), margin=MARGIN)} {say(advice)}"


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


def other_starts(recipe: Recipe, count: int) -> list[Run]:
    """Runs from `count` seeds other than the recipe's; but for those that diverge."""
    runs = []
    for seed in [seed for seed in range(count + 1) if seed != recipe.seed][:count]:
        with contextlib.suppress(Diverged):
            runs.append(train(recipe._replace(seed=seed), progress=False))
    return runs
