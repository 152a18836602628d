"""Scores on rows that a network never saw, beside a baseline that ignores the answers."""

import numpy as np

from .. import metrics
from ..engine import Array
from .dataset import Dataset
from .predictor import Member

_SHUFFLES = 5
_MOST_SHUFFLED = 2000  # rows of each fold


def folds(data: Dataset, rows: Array, count: int, random: np.random.Generator) -> Array:
    """A fold for each of `rows`: all of a person's in one, and the target spread evenly."""
    _, first, person = np.unique(data.people[rows], return_index=True, return_inverse=True)
    order = np.lexsort([random.random(len(first)), data.y[rows][first]])
    turns = np.tile(np.arange(count), (-(-len(first) // count), 1))
    return random.permuted(turns, axis=1).ravel()[order.argsort()][person]


def baseline(data: Dataset, rows: Array) -> Array:
    """The best guess that these rows allow without any answers: their shares, or their mean."""
    if not data.target.classes:
        return np.array([data.y[rows].mean()])
    counts = np.bincount(data.y[rows], minlength=len(data.target.classes)) + 0.5
    return counts / float(counts.sum())


def row_losses(prediction: Array, y: Array) -> Array:
    """Each row's log loss, or its squared error."""
    if prediction.shape[1] == 1:
        return np.asarray((prediction[:, 0] - y) ** 2)
    return metrics.log_losses(np.maximum(prediction, 1e-15), y)


def scores(prediction: Array, y: Array) -> dict[str, float]:
    if prediction.shape[1] == 1:
        return {"rmse": metrics.rmse(prediction, y), "mae": metrics.mae(prediction, y)}
    log_loss = float(row_losses(prediction, y).mean())
    return {"accuracy": metrics.accuracy(prediction, y), "log_loss": log_loss}


def mean_and_error(values: Array, people: Array) -> tuple[float, float]:
    """A mean and its standard error, for which one person's rows are one observation."""
    mean, count = values.mean(), len(np.unique(people))
    deviations = np.bincount(people, values - mean)
    variance = (deviations**2).sum() * count / max(count - 1, 1)
    return float(mean), float(np.sqrt(variance) / len(values))


def permutation_importance(
    data: Dataset, members: list[Member], fold_of: Array, random: np.random.Generator
) -> dict[str, tuple[float, float]]:
    """How much the held-out loss rises when one question's answers are shuffled, with its error."""
    ends = np.cumsum([question.width for question in data.questions])
    rises, people = [], []
    for fold, member in enumerate(members):
        rows = random.permutation(np.flatnonzero(fold_of == fold))[:_MOST_SHUFFLED]
        x, y = data.x[rows], data.y[rows]
        before, rise = row_losses(member(x).array, y), np.zeros((len(ends), len(rows)))
        for i, (question, end) in enumerate(zip(data.questions, ends)):
            part = slice(end - question.width, end)
            original = x[:, part].copy()
            for _ in range(_SHUFFLES):
                x[:, part] = random.permutation(original)
                rise[i] += (row_losses(member(x).array, y) - before) / _SHUFFLES
            x[:, part] = original
        rises.append(rise)
        people.append(data.people[rows])
    found = [mean_and_error(rise, np.concatenate(people)) for rise in np.hstack(rises)]
    named = zip((question.name for question in data.questions), found)
    return dict(sorted(named, key=lambda pair: -pair[1][0]))
