"""Scores to report. Unlike losses they are plain numbers, with no gradient.

Each takes `(prediction, target)`, in that order.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .arrays import forbid_rows, match, numbers
from .engine import Array


def _errors(prediction: ArrayLike, target: ArrayLike) -> Array:
    prediction, target = numbers(prediction, "the prediction"), numbers(target, "the target")
    return prediction - (match(target, prediction.shape) if prediction.shape else target)


def rmse(prediction: ArrayLike, target: ArrayLike) -> float:
    """The root of the mean squared error, in the target's own unit.

    >>> rmse([1, 7], [0, 0])
    5.0
    """
    return float(np.sqrt(np.mean(_errors(prediction, target) ** 2)))


def mae(prediction: ArrayLike, target: ArrayLike) -> float:
    """The mean absolute error.

    >>> mae([1, 7], [0, 0])
    4.0
    """
    return float(np.mean(abs(_errors(prediction, target))))


def _classes(scores: Array, name: str) -> Array:
    """Class numbers from a column for each class, from probabilities of yes, or as they are."""
    if scores.ndim == 2 and scores.shape[1] > 1:
        return np.asarray(scores.argmax(1))
    scores = match(scores, scores.shape[:1] or (1,))
    if np.all((scores >= 0) & (scores <= 1)):
        return (scores > 0.5).astype(int)
    problem = "is neither a class number nor a probability: for logits, take .sigmoid() first"
    forbid_rows((scores < 0) | (scores % 1 != 0), name, problem)
    return scores.astype(int)


def _in_rows(prediction: ArrayLike, target: ArrayLike) -> tuple[Array, Array]:
    """Each place of a sequence counts as a row."""
    scores, true = numbers(prediction, "the prediction"), numbers(target, "the target")
    if scores.ndim < 3:
        return scores, true
    true = true if true.shape == scores.shape else match(true, scores.shape[:-1])
    return scores.reshape(-1, scores.shape[-1]), true.reshape(-1, *true.shape[scores.ndim - 1 :])


def _both_classes(prediction: ArrayLike, target: ArrayLike) -> tuple[Array, Array]:
    scores, target = _in_rows(prediction, target)
    predicted = _classes(scores, "the prediction")
    true = match(_classes(target, "the target"), predicted.shape)
    if scores.size > len(predicted) or np.any(
        scores % 1
    ):  # then it says how many classes there are
        count = max(scores.size // len(predicted), 2)
        problem = f"is a label that the prediction lacks: number the classes from 0 to {count - 1}"
        forbid_rows(true >= count, "the target", problem)
    return predicted, true


def accuracy(prediction: ArrayLike, target: ArrayLike) -> float:
    """The share of rows whose likeliest class is right.

    A prediction is a score for each class, a probability of yes, or a class number.

    >>> accuracy([0.9, 0.2, 0.6, 0.1], [1, 0, 0, 0])
    0.75
    """
    return float(np.mean(np.equal(*_both_classes(prediction, target))))


def confusion_matrix(prediction: ArrayLike, target: ArrayLike) -> NDArray[np.int64]:
    """Counts of rows, with the true class down the side and the predicted class across.

    >>> confusion_matrix([0.9, 0.2, 0.6, 0.1], [1, 0, 0, 0]).tolist()
    [[2, 1], [0, 1]]
    """
    predicted, true = _both_classes(prediction, target)
    columns = np.shape(prediction)[1:][-1:] or (2,)
    classes = max(predicted.max() + 1, true.max() + 1, *columns, 2)
    counts = np.zeros((classes, classes), np.int64)
    np.add.at(counts, (true, predicted), 1)
    return counts


def log_loss(prediction: ArrayLike, target: ArrayLike) -> float:
    """The mean of -log(the probability given to the true class), in nats.

    A prediction is a probability of yes, or one for each class.

    >>> round(log_loss([0.75] * 4, [1, 1, 1, 0]), 6)
    0.562335
    """
    p, target = map(np.atleast_1d, _in_rows(prediction, target))
    p = p if p.ndim == 2 and p.shape[1] > 1 else np.column_stack([1 - p, p])
    problem = "does not hold probabilities: for logits, take .sigmoid() or .softmax() first"
    forbid_rows((p < 0).any(1) | (abs(p.sum(1) - 1) > 1e-4), "the prediction", problem)
    true = _both_classes(p, target)[1]
    return float(log_losses(p, true).mean())


@np.errstate(divide="ignore")
def log_losses(probabilities: Array, classes: Array) -> Array:
    """Each row's log loss, unchecked, from a column for each class and the true class numbers.

    >>> log_losses(np.eye(2), np.array([0, 0])).tolist()
    [0.0, inf]
    """
    return np.asarray(0 - np.log(probabilities[np.arange(len(classes)), classes]))
