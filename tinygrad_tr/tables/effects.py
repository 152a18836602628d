"""What the answers do: which questions matter, how each answer moves the prediction, and leaks."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..engine import Array
from ..locales import say
from .dataset import Dataset
from .predictor import Member
from .questions import Question
from .scoring import Z, mean_and_error, row_losses

FEWEST_GIVERS = 10  # of an answer that is shown; a rarer one could identify them

_FEWEST_SHUFFLED, _MOST_SHUFFLED = 400, 1000  # rows of each fold; fewer are shuffled again
_AVERAGED = 300  # rows


def permutation_importance(
    data: Dataset, models: list[list[Member]], fold_of: Array, random: np.random.Generator
) -> dict[str, tuple[float, float]]:
    """How much the held-out loss rises when one question's answers are shuffled, with its error."""
    rises, groups = [], []
    for fold, members in enumerate(models):
        rows = random.permutation(np.flatnonzero(fold_of == fold))[:_MOST_SHUFFLED]
        x, y = data.x[rows], data.y[rows]
        outputs, rise = [member.what_if(x) for member in members], []
        before = row_losses(np.mean([member(x).array for member in members], 0), y)
        for part in data.parts():
            shuffled = np.array(
                [random.permutation(x[:, part]) for _ in range(-(-_FEWEST_SHUFFLED // len(x)))]
            )
            after = np.mean([output(part, shuffled) for output in outputs], 0)
            rise.append(np.mean([row_losses(each, y) for each in after], 0) - before)
        rises.append(rise)
        groups.append(data.groups[rows])
    found = [mean_and_error(rise, np.concatenate(groups)) for rise in np.hstack(rises)]
    named = zip((question.name for question in data.questions), found)
    return dict(sorted(named, key=lambda pair: -pair[1][0]))


class Effect(NamedTuple):
    """How the average prediction changes if everyone gives one answer, and all others stay."""

    question: str
    answer: str
    change: float  # of the chance of `outcome`, or of the number
    margin: float  # of a 95% interval
    outcome: str | None  # yes, or the class that gains most; None for a number

    @property
    def clear(self) -> bool:
        return abs(self.change) > self.margin


def effects(
    data: Dataset, members: list[Member], held_out: Array, random: np.random.Generator
) -> list[Effect]:
    """For each common answer. `held_out` has predictions from models that never saw their row.

    A margin has two parts: that of least squares, from how few rows tell an answer from all the
    others, and the members' disagreement.
    """
    x, found, classes = data.x[random.permutation(len(data.y))[:_AVERAGED]], [], data.target.classes
    outputs = [(member.what_if(x), member(x).array) for member in members]
    truth = np.eye(len(classes))[data.y] if classes else data.y[:, None]
    noise = ((truth - held_out) ** 2).mean(0) * len(data.y) / (data.groups.max() + 1)
    z = members[0].scaled(data.x)
    covariance = np.linalg.inv(z.T @ z + 8 * np.eye(z.shape[1]))  # as collinear features need
    for question, part in zip(data.questions, data.parts()):
        if not (answers := dict(_answers(data, question, data.x[:, part], x[:, part]))):
            continue
        given = np.array([np.broadcast_to(a, x[:, part].shape) for a in answers.values()])
        changes = np.stack([(output(part, given) - now).mean(1) for output, now in outputs], -1)
        moves = members[0].scaled(given, part) - members[0].scaled(x[:, part], part)
        for answer, change, move in zip(answers, changes, moves.mean(1)):
            c = 1 if len(classes) == 2 else change.mean(1).argmax()
            sampling = noise[c] * (move @ covariance[part, part] @ move)
            margin = Z * float(sampling + change[c].var(ddof=1)) ** 0.5
            outcome = classes[c] if classes else None
            found.append(Effect(question.name, answer, float(change[c].mean()), margin, outcome))
    return found


def _answers(
    data: Dataset, question: Question, everyone: Array, sample: Array
) -> Iterator[tuple[str, Array]]:
    """Each common answer to a question, with the features that it gives the rows of `sample`."""

    def common(rows: Array) -> bool:
        return len(np.unique(data.groups[rows])) >= FEWEST_GIVERS

    options = data.options.get(question.name, {})
    nobody, absent = np.zeros((1, len(options) or 1)), np.zeros(1)
    if question.kind == "number":
        numbers = np.nanquantile(everyone[:, 0], [0.1, 0.5, 0.9], method="nearest")
        digits = 1 - int(np.floor(np.log10(np.ptp(numbers) or question.high - question.low)))
        for number in np.unique(
            numbers.round(max(digits, 0) if abs(numbers).max() < 1e4 else digits)
        ):
            yield f"{number:.12g}", question.of_numbers(np.array([number]))
    elif question.kind == "yes_no":
        for key, flag in ("yes", 1), ("no", 0):
            if common(everyone[:, 0] == flag):
                yield say(key), question.of_flags(nobody + flag, absent)
    for i, option in enumerate(options):
        if common(everyone[:, i] == 1):
            flags = np.array(sample[:, : len(options)] if question.kind == "list" else nobody)
            if question.ranking:  # it goes first, and those that were ahead move down
                flags -= (flags > flags[:, [i]]) / len(options)
                option = say("ranked_first", option=option)
            flags[:, i] = 1
            yield option, question.of_flags(flags, absent.repeat(len(flags)))
    if question.has_missing and common(missing := everyone[:, -1] == 1):
        yield say("no_answer"), everyone[[missing.argmax()]]


def giveaways(data: Dataset, random: np.random.Generator) -> list[str]:
    """The questions that alone settle the target: sorted by one, neighbours hardly ever differ."""
    rows = random.permutation(np.unique(data.groups, return_index=True)[1])[:20_000]
    y, classes = data.y[rows], len(data.target.classes)

    def roughness(order: Array) -> float:
        steps = np.diff(y[order])
        return float(np.count_nonzero(steps) - (classes - 1) if classes else steps @ steps)

    usual, x = roughness(np.arange(len(y))), data.x[rows]
    # With very few rows of a class, some column sets them apart by chance.
    enough = usual >= 8 or not classes
    return [
        question.name
        for question, part in zip(data.questions, data.parts())
        if enough and roughness(np.lexsort(x[:, part].T)) <= 0.03 * usual
    ]
