"""The survey tab, which is also the page that `survey --out` and Save write."""

import functools
import itertools
import re
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ..checking import Report, gradcheck
from ..compiler import unavailable
from ..engine import Array, gradients
from ..locales import mistake, say
from ..text import heartbeat, printable
from ..training import Diverged, survey
from ..training.survey import Recipe, Run
from ..viz.networks import MOST_NEURONS
from ..viz.pages import Tour
from ..viz.tensors import largest, number
from .bowl import BowlPicture
from .charts import Chart, Moving, StepScale, height_scale
from .form import Form, read_whole
from .lesson import Lesson

LETTERS = "ABCDEF"  # one for each question that a survey can have
MOST_CUSTOMERS, MOST_STEPS, LONGEST_QUESTION = 16, 200_000, 60
_STEPS = [0, *(k * 10**power for power in range(5) for k in (1, 2, 3, 6)), 100_000, MOST_STEPS]
_STARTS, _STARTS_IN_PYTHON = 30, 3
_WIDE = 0.5  # a range of predictions beyond this decides nothing


class Step(NamedTuple):
    """One step of training, opened up."""

    number: int
    rows: list[int]  # the customers in it, counting from 1
    tour: Tour
    check: Report


class Rival(NamedTuple):
    """One of the three descents."""

    name: str
    steps: list[int]
    losses: Array
    rows_seen: int
    right: int
    diverged: int = 0  # at which step


class Starts(NamedTuple):
    """What networks from other seeds predict."""

    tried: int
    steps: int
    learned: int
    diverged: int
    prospects: list[tuple[list[int], float, float, float]]  # answers, ours, lowest, highest
    wide: dict[str, float]


@functools.lru_cache(maxsize=64)  # asking about a prospect or opening a step trains nothing anew
def _trained(recipe: Recipe, compile: bool | None, keep: tuple[int, ...] = ()) -> Run:
    return survey.train(recipe, compile, keep, progress=False)


class Survey(Lesson):
    """The network for a `recipe`. `at` is the step to open, and `ask` a new prospect's answers."""

    name, parts = "survey", ("run", "step", "descents", "starts")

    def __init__(
        self,
        recipe: Recipe,
        compile: bool | None = None,
        questions: list[str] | None = None,
        ask: list[int] | None = None,
        at: int | None = None,
    ) -> None:
        self.recipe, self.compile, self.ask = recipe, compile, ask
        self.x, self.y = recipe.data()
        self.questions = dict(zip(LETTERS, questions or map(_question, range(self.x.shape[1]))))
        self.original = recipe.customers == survey.CUSTOMERS and all(
            text == _question(i) for i, text in enumerate(self.questions.values())
        )
        self.at, self.steps = at, sorted({*survey.spread(recipe.steps), at or 0})

    @classmethod
    def read(cls, form: Form) -> Self:
        usual = Recipe()
        lr, steps = form.rate(usual.lr), form.whole("steps", usual.steps, _STEPS)
        hidden, seed = form.whole("hidden", usual.hidden, range(1, 33)), form.seed(usual.seed)
        loss = form.choice("loss", {name: say(f"loss_{name}") for name in survey.LOSSES})
        descent = form.choice("descent", {name: say(f"by_{name}") for name in survey.OPTIMIZERS})
        batch = form.whole("batch", usual.batch_size, range(1, MOST_CUSTOMERS + 1))
        most = MOST_STEPS if "steps" in form.problems else steps
        at = form.text("at", "", lambda text: read_whole(text, 0, most) if text else None)
        width = form.whole("questions", 3, range(1, len(LETTERS) + 1))
        questions = [
            form.text(letter, _question(i), _read_question, label=say("set_question", name=letter))
            for i, letter in enumerate(LETTERS[:width])
        ]
        count = form.whole("customers", len(usual.customers), range(1, MOST_CUSTOMERS + 1))
        known = _filled(
            form.text("answers", _spelled(usual.customers), _read_ticks, "ticks"), count, width
        )
        rows = tuple((*_fitted(row[:-1], width), row[-1]) for row in known[:count])
        form.describe("answers", ([*LETTERS[:width], say("bought")], rows), _spelled(known))
        ask = form.text("ask", "100", lambda text: _fitted(_read_ticks(text)[0], width), "ticks")
        form.describe("ask", (LETTERS[:width], [ask]))
        recipe = Recipe(steps, lr, hidden, seed, loss, descent, batch, rows)
        return cls(recipe, not unavailable(), questions, list(ask), at)

    def title(self) -> str:
        return say("report_title" if self.original else "report_title_own")

    @cached_property
    def run(self) -> Run:
        """With the weights of every frame."""
        return _trained(self.recipe, self.compile, tuple(self.steps))

    @cached_property
    def weights(self) -> dict[str, Array]:
        """With the frames along the first axis."""
        return _stacked(self.run)

    def predictions(self) -> list[list[str]]:
        """Those of each customer, and then of any prospect, in each frame."""
        x = np.vstack([self.x, self.ask]) if self.ask else self.x
        found = survey.with_weights(self.run.model, self.weights)(x).data
        return [self.fixed(found[:, i], 6) for i in range(len(x))]

    def curve(self) -> tuple[Chart, Array]:
        """The loss in each frame, and the chart that holds it."""
        losses = _losses(self.run)
        return Chart(StepScale(say("step"), self.steps), height_scale(say("loss"), losses)), losses

    def bowl(self) -> BowlPicture:
        """The error around the path."""
        return BowlPicture(self.run)

    def headings(self, losses: Array, errors: Array) -> list[str]:
        """One for each frame."""
        frames = zip(self.steps, map(number, losses), errors)
        return [say("report_frame", step=s, loss=loss, error=error) for s, loss, error in frames]

    @cached_property
    def synapses(self) -> Array:
        """Frame, hidden neuron that is shown, and its weight from each question and then onward."""
        both = np.dstack([self.weights["syn0"].swapaxes(1, 2), self.weights["syn1"]])
        return both[:, :MOST_NEURONS]

    def stroke(self, weights: Array, thickest: float) -> Moving:
        """The line of one weight."""
        widths = 0.5 + 4.5 * abs(weights) / (thickest or 1)
        signs = ["minus" if weight < 0 else "plus" for weight in weights.tolist()]
        return {"stroke-width": self.fixed(widths, 1), "class": signs}

    def step(self) -> Step:
        """The step that was asked for, or else the one whose weaker layer has most to learn."""
        run = self.run

        def weaker_gradient(step: int) -> float:
            heartbeat.get()()
            model = survey.with_weights(run.model, run.weights[step])
            cost = run.cost(model, self.recipe.rows(step))
            return min(map(largest, gradients(cost, model.parameters())))

        at = max(self.steps, key=weaker_gradient) if self.at is None else self.at
        model, rows = survey.with_weights(run.model, run.weights[at]), self.recipe.rows(at)
        check = gradcheck(lambda: run.cost(model, rows), wrt=model.parameters())
        heartbeat.get()()
        return Step(at, (rows + 1).tolist(), Tour(run.cost(model, rows), lr=self.recipe.lr), check)

    def descents(self) -> tuple[Chart, list[Rival]]:
        """GD, SGD and mini-batch from the same start."""
        rivals = []
        steps = survey.spread(most := min(self.recipe.steps, MOST_STEPS))
        for name in survey.OPTIMIZERS:
            recipe = self.recipe._replace(optimizer=name, steps=most)
            try:
                same = recipe == self.recipe and steps == self.steps
                run = self.run if same else _trained(recipe, self.compile, tuple(steps))
            except Diverged as error:
                rivals.append(Rival(name, [], np.empty(0), 0, 0, error.step))
                continue
            seen = recipe.sampler(most).position
            rivals.append(Rival(name, steps, _losses(run), seen, run.right()))
        losses = np.concatenate([rival.losses for rival in rivals])
        return Chart(StepScale(say("step"), steps), height_scale(say("loss"), losses)), rivals

    def starts(self) -> Starts:
        """How far the seed decides each prediction."""
        recipe = self.recipe._replace(steps=min(self.recipe.steps, MOST_STEPS))
        count = _STARTS_IN_PYTHON if unavailable() else _STARTS
        others, prospects = _other_starts(recipe, count), recipe.prospects()
        everyone = np.hstack([run.model(prospects).data for run in (self.run, *others)])
        known = np.array([answers in self.x.tolist() for answers in prospects.tolist()])
        wide = np.ptp(everyone, axis=1) > _WIDE
        counts = {"known": wide[known].sum(), "new": wide[~known].sum(), "by": _WIDE}
        counts |= {"all_known": known.sum(), "all_new": (~known).sum()}
        rows = zip(prospects.astype(int).tolist(), everyone[:, 0], everyone.min(1), everyone.max(1))
        learned = sum(run.learned() for run in others)
        return Starts(count, recipe.steps, learned, count - len(others), list(rows), counts)

    def caveats(self) -> list[str]:
        """One for each question that all customers answered alike."""
        return [
            say("report_all_yes" if answers[0] else "report_all_no", question=question)
            for question, answers in zip(self.questions.values(), self.x.T)
            if not np.ptp(answers)
        ]

    def code(self) -> str:
        """The Python that gives these predictions."""
        recipe = self.recipe
        rate = f"net.parameters(), lr={recipe.lr!r}"
        descent = {
            "gd": f"GD({rate})",
            "sgd": f"SGD({rate}, seed={recipe.seed})",
            "minibatch": f"MiniBatch({rate}, batch_size={recipe.batch_size}, seed={recipe.seed})",
        }
        insist = "" if self.compile is None else f", compile={self.compile}"
        lines = [
            "import tinygrad_tr as tg\n",
            f"x = {self.x.astype(int).tolist()}",
            f"y = {self.y.astype(int).ravel().tolist()}",
            f"net = tg.nn.SurveyNet({self.x.shape[1]}, hidden={recipe.hidden}, seed={recipe.seed})",
            f'loss = tg.losses.{survey.LOSSES[recipe.loss].__name__}("sum")',
            f"descent = tg.optim.{descent[recipe.optimizer]}",
            f"tg.fit(net, loss, descent, x, y, steps={recipe.steps}{insist})",
            f"print(net({f'[*x, {self.ask}]' if self.ask else 'x'}).data)",
        ]
        return "\n".join(lines)


_other_starts: Callable[[Recipe, int], list[Run]] = functools.lru_cache(4)(survey.other_starts)


def _stacked(run: Run) -> dict[str, Array]:
    return {
        name: np.array([kept[name] for kept in run.weights.values()]) for name in run.weights[0]
    }


def _losses(run: Run) -> Array:
    """The summed loss of all customers in each frame."""
    x, y = run.recipe.data()
    predictions = survey.with_weights(run.model, _stacked(run))(x)
    each = survey.LOSSES[run.recipe.loss]("none")(
        predictions, np.broadcast_to(y, predictions.shape)
    )
    return each.sum((1, 2)).data


def _question(i: int) -> str:
    return say(f"question_{i}") if i < 3 else say("set_question", name=LETTERS[i])


def _read_question(text: str) -> str:
    if not 0 < len(text.strip()) <= LONGEST_QUESTION:
        raise mistake("characters_between", most=LONGEST_QUESTION)
    return printable(text.strip())


def _read_ticks(text: str) -> list[tuple[int, ...]]:
    if not re.fullmatch(r"[01]{1,7}(,[01]{1,7}){0,15}", text):
        raise mistake("ticks_unreadable")
    return [tuple(map(int, row)) for row in text.split(",")]


def _fitted(answers: tuple[int, ...], width: int) -> tuple[int, ...]:
    """A question that was added is answered with no."""
    return (answers + (0,) * width)[:width]


def _filled(rows: list[tuple[int, ...]], count: int, width: int) -> list[tuple[int, ...]]:
    """Customers who were added answer in ways that nobody has yet, and did not buy."""
    taken = {_fitted(row[:-1], width) for row in rows}
    fresh = [(*way, 0) for way in itertools.product([1, 0], repeat=width) if way not in taken]
    return list(itertools.islice(itertools.cycle(rows + fresh), max(count, len(rows))))


def _spelled(rows: Iterable[tuple[int, ...]]) -> str:
    return ",".join("".join(map(str, row)) for row in rows)
