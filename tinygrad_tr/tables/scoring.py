"""Scores on rows that a model never saw, beside a baseline that ignores the answers."""

from typing import NamedTuple

import numpy as np

from .. import metrics
from ..engine import Array
from .dataset import Dataset

Z = 1.96  # standard errors in a 95% interval


def folds(data: Dataset, count: int, random: np.random.Generator) -> Array:
    """A fold for each row: all of a group's in one, and the target spread evenly."""
    first = np.unique(data.groups, return_index=True)[1]
    order = np.lexsort([random.random(len(first)), data.y[first]])
    turns = np.tile(np.arange(count), (-(-len(first) // count), 1))
    return random.permuted(turns, axis=1).ravel()[order.argsort()][data.groups]


def row_losses(prediction: Array, y: Array) -> Array:
    """Each row's log loss, or its squared error."""
    if prediction.shape[1] == 1:
        return np.asarray((prediction[:, 0] - y) ** 2)
    return metrics.log_losses(np.maximum(prediction, 1e-15), y)


def scores(prediction: Array, y: Array, fold_of: Array) -> dict[str, float]:
    """Rankings are scored within folds, because each fold's model has a level of its own."""
    if prediction.shape[1] == 1:
        return {"rmse": metrics.rmse(prediction, y), "mae": metrics.mae(prediction, y)}
    found = {"accuracy": metrics.accuracy(prediction, y)}
    found["log_loss"] = float(row_losses(prediction, y).mean())
    parts = [fold_of == fold for fold in np.unique(fold_of)]
    classes = [1] if prediction.shape[1] == 2 else range(prediction.shape[1])
    counts = [np.sum([_pairs(prediction[p, c], y[p] == c) for p in parts], 0) for c in classes]
    if aucs := [right / pairs for right, pairs in counts if pairs]:
        found["auc"] = float(np.mean(aucs))
    if prediction.shape[1] == 2:
        hits = sum(_top_tenth(prediction[part, 1], y[part]) for part in parts)
        found["top_tenth"] = hits / (len(y) / 10)
    return found


def _pairs(chance: Array, yes: Array) -> tuple[float, int]:
    """The pairs of a yes and a no that are in the right order, with half for a tie; and all."""
    no = np.sort(chance[~yes])
    below = no.searchsorted(chance[yes], "left") + no.searchsorted(chance[yes], "right")
    return below.sum() / 2, len(no) * len(below)


def _top_tenth(chance: Array, yes: Array) -> float:
    """How many are yes among the highest tenth. Rows that tie at its edge share the places."""
    _, level, sizes = np.unique(-chance, return_inverse=True, return_counts=True)
    taken = (len(yes) / 10 - (sizes.cumsum() - sizes)).clip(0, sizes)
    return float(np.bincount(level, yes) @ (taken / sizes))


def mean_and_error(values: Array, groups: Array) -> tuple[float, float]:
    """A mean and its standard error, for which one group's rows are one observation."""
    mean, count = values.mean(), len(np.unique(groups))
    deviations = np.bincount(groups, values - mean)
    variance = (deviations**2).sum() * count / max(count - 1, 1)
    return float(mean), float(np.sqrt(variance) / len(values))


class Band(NamedTuple):
    """Rows with similar predictions, and what came of them, with a 95% interval."""

    predicted: float
    observed: float
    low: float
    high: float
    rows: int


def calibration(prediction: Array, y: Array, groups: Array) -> list[Band]:
    """Of the chance of yes, of the likeliest class, or of the number; in up to ten equal bands."""
    said, came = prediction[:, -1], y.astype(float)
    if prediction.shape[1] > 2:
        said, came = prediction.max(1), (prediction.argmax(1) == y) * 1.0
    edges = np.quantile(said, np.linspace(0, 1, min(10, max(2, len(y) // 30)) + 1)[1:-1])
    band_of, bands = edges.searchsorted(said), []
    for rows in (band_of == band for band in np.unique(band_of)):
        middle, error = mean = mean_and_error(came[rows], groups[rows])
        if prediction.shape[1] > 1:  # Wilson's interval, which stays between 0 and 1
            k = Z**2 / len(np.unique(groups[rows]))
            error = np.sqrt(k * middle * (1 - middle) + k**2 / 4) / (1 + k) / Z
            middle = (middle + k / 2) / (1 + k)
        ends = float(middle - Z * error), float(middle + Z * error)
        bands.append(Band(float(said[rows].mean()), mean[0], *ends, int(rows.sum())))
    return bands
