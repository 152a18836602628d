"""The survey lesson as one experiment, for the command and the playground."""

import contextlib
import copy
import functools
import itertools
from collections.abc import Collection, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from .. import losses, metrics, nn, optim
from ..engine import Array, Value
from ..locales import say
from ..optim.sampler import Sampler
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

Customers: TypeAlias = tuple[tuple[int, ...], ...]  # each one's answers, then whether they bought
CUSTOMERS: Customers = tuple(map(tuple, np.hstack(nn.survey_data()).astype(int).tolist()))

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
    customers: Customers = CUSTOMERS

    def sentence(self) -> str:
        """The settings in words."""
        loss, descent = say(f"loss_{self.loss}"), say(f"descent_{self.optimizer}", size=self.size())
        return say("recipe", **self._asdict() | {"loss": loss, "optimizer": descent})

    def data(self) -> tuple[Array, Array]:
        """The answers, and who bought."""
        table = np.array(self.customers, float)
        return table[:, :-1], table[:, -1:]

    def prospects(self) -> Array:
        """Every way to answer."""
        return np.array(list(itertools.product([0, 1], repeat=len(self.customers[0]) - 1)), float)

    def size(self) -> int | None:
        """The most rows in a step; None for all."""
        return {"gd": None, "sgd": 1, "minibatch": self.batch_size}[self.optimizer]

    def sampler(self, step: int) -> Sampler:
        """Training's sampler after `step` steps. Its position counts the rows that were seen."""
        (sampler := Sampler(self.size(), self.seed)).begin(len(self.customers))
        epochs, batches = divmod(step, sampler.per_epoch)
        sampler.position = epochs * sampler.n + batches * sampler.size
        return sampler

    def rows(self, step: int) -> Array:
        """The customers that training sees next, after `step` steps."""
        sampler = self.sampler(step)
        return sampler.rows(sampler.position, int(sampler.sizes(1)[0]))


class Run(NamedTuple):
    recipe: Recipe
    model: nn.SurveyNet
    errors: dict[int, float]  # the mean absolute error, every 10,000 steps and at the last
    weights: dict[int, dict[str, Array]]  # at the steps that were to be kept
    compiled: bool

    def cost(self, model: nn.Module | None = None, rows: Array | slice = slice(None)) -> Value:
        """The summed loss of these customers, with its graph."""
        x, y = self.recipe.data()
        cost = LOSSES[self.recipe.loss]("sum")((model or self.model)(x[rows]), y[rows])
        cost.label = say("loss")
        return cost

    def right(self) -> int:
        """How many customers are predicted on the right side, by a clear margin."""
        x, y = self.recipe.data()
        return int(np.sum(abs(self.model(x).array - y) <= MARGIN))

    def learned(self) -> bool:
        """Whether all of them are."""
        return self.right() == len(self.recipe.customers)

    def verdict(self) -> str:
        """What this run came to, in words."""
        customers = self.recipe.customers
        if self.learned():
            return say("survey_learned", margin=MARGIN)
        advice = say("survey_advice")
        if self.recipe.hidden == 1 and customers == CUSTOMERS:
            advice = say("survey_one_neuron")
        for (i, one), (j, other) in itertools.combinations(enumerate(customers, 1), 2):
            if one[:-1] == other[:-1] and one != other:
                advice = say("survey_contradiction", one=i, other=j)
        counts = {"right": self.right(), "count": len(customers)}
        return f"{say('survey_not_learned', **counts, margin=MARGIN)} {advice}"


def with_weights(model: nn.SurveyNet, weights: Mapping[str, Array]) -> nn.SurveyNet:
    """A copy that has these weights. Stacks of them give a stack of predictions."""
    model = copy.copy(model)
    model.syn0, model.syn1 = Value(weights["syn0"]), Value(weights["syn1"])
    return model


def spread(steps: int, count: int = 48) -> list[int]:
    """0, and up to `count` more steps, which lie closer together early on."""
    return sorted(
        {0, *np.geomspace(1, steps or 1, count).round().astype(int).clip(0, steps).tolist()}
    )


def train(
    recipe: Recipe,
    compile: bool | None = None,
    keep: Collection[int] = (),
    progress: bool | None = None,
) -> Run:
    """Train the survey network, keeping the weights of the steps in `keep`."""
    x, y = recipe.data()
    model = nn.SurveyNet(x.shape[1], recipe.hidden, recipe.seed)
    optimizer = optim.MiniBatch(model.parameters(), recipe.lr, recipe.size(), recipe.seed)
    train = functools.partial(fit, model, LOSSES[recipe.loss]("sum"), optimizer, x, y)
    errors, weights, compiled = {}, {}, False
    for start in range(0, recipe.steps or 1, _LONGEST_CALL):
        steps = min(_LONGEST_CALL, recipe.steps - start)
        scored = {*range(0, steps, _REPORT_EVERY), steps}
        stops = scored | {step - start for step in keep if 0 <= step - start <= steps}
        try:
            history = train(steps=steps, keep=stops, compile=compile, progress=progress)
        except Diverged as error:
            error.step += start
            raise
        compiled |= history.compiled
        for step, kept in history.weights.items():
            if step in scored:
                errors[start + step] = metrics.mae(with_weights(model, kept)(x), y)
            if start + step in keep:
                weights[start + step] = kept
    return Run(recipe, model, errors, weights, compiled)


def other_starts(recipe: Recipe, count: int) -> list[Run]:
    """Runs from `count` seeds other than the recipe's; but for those that diverge."""
    runs = []
    for seed in [seed for seed in range(count + 1) if seed != recipe.seed][:count]:
        with contextlib.suppress(Diverged):
            runs.append(train(recipe._replace(seed=seed), progress=False))
    return runs
