"""Rates that change with the step, which counts from 0."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ..arrays import positive, whole
from ..engine import Array

Rate: TypeAlias = float | Callable[[int], float]


class Schedule:
    """A formula that also takes a whole array of steps at once."""

    def __init__(self, formula: Callable[[Array], Array]) -> None:
        self.formula = formula

    def __call__(self, step: Array) -> Array:
        return self.formula(step)


def rates(lr: Rate, start: int, count: int) -> Array:
    """The rates of `count` steps from `start` on."""
    if not callable(lr):
        return np.array([lr]).repeat(count)
    if isinstance(lr, Schedule):
        result = lr(np.arange(start, start + count))
    else:
        result = np.fromiter(map(lr, range(start, start + count)), float, count)
    for wrong in np.flatnonzero(~((result >= 0) & (result < np.inf)))[:1]:
        positive(f"lr({start + wrong})", result[wrong], or_zero=True)
    return result


def step_decay(lr: float, factor: float, every: int) -> Schedule:
    """lr * factor ** (step // every).

    >>> [step_decay(1, 0.5, every=2)(step) for step in range(5)]
    [1.0, 1.0, 0.5, 0.5, 0.25]
    """
    lr, factor, every = positive("lr", lr), positive("factor", factor), whole("every", every)
    return Schedule(lambda step: lr * factor ** (step // every))


def exponential_decay(lr: float, factor: float) -> Schedule:
    """lr * factor ** step.

    >>> exponential_decay(1, 0.5)(3)
    0.125
    """
    return step_decay(lr, factor, every=1)


def inverse_time_decay(lr: float, decay: float) -> Schedule:
    """lr / (1 + decay * step): slow enough for stochastic descent to reach the minimum.

    >>> inverse_time_decay(1, 0.5)(6)
    0.25
    """
    lr, decay = positive("lr", lr), positive("decay", decay, or_zero=True)
    return Schedule(lambda step: lr / (1 + decay * step))
