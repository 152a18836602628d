"""Rates that change with the step, which counts from 0."""

from collections.abc import Callable
from typing import TypeAlias, cast

import numpy as np

from ..arrays import positive, whole
from ..engine import Array, Stream

Rate: TypeAlias = float | Callable[[int], float]


class Schedule:
    """lr * factor ** (step // every) / (1 + decay * step), for one step or an array of them."""

    def __init__(self, lr: float, factor: float = 1, every: int = 1, decay: float = 0) -> None:
        self.lr, self.factor = positive("lr", lr), positive("factor", factor)
        self.every, self.decay = whole("every", every), positive("decay", decay, or_zero=True)

    def __call__(self, step: int) -> float:
        return self.lr * self.factor ** (step // self.every) / (1 + self.decay * step)


class Cosine:
    """See `cosine_decay`."""

    def __init__(self, lr: float, steps: int, warm_up: int) -> None:
        self.lr, self.warm_up = positive("lr", lr), whole("warm_up", warm_up, least=0)
        self.steps = whole("steps", steps, least=warm_up + 1)

    def __call__(self, step: int) -> float:
        done = np.clip((step - self.warm_up) / (self.steps - self.warm_up), 0, 1)
        risen = np.minimum((step + 1) / (self.warm_up + 1), 1)
        rate = self.lr * risen * (1 + np.cos(np.pi * done)) / 2
        return cast(float, rate if np.ndim(step) else float(rate))


class Rates(Stream):
    """The rate of each step."""

    def __init__(self, lr: Rate) -> None:
        super().__init__()
        self.lr = lr if callable(lr) else positive("lr", lr)

    def rows(self, start: int, count: int) -> Array:
        if not callable(self.lr):
            (rates := np.empty(count)).fill(self.lr)
            return rates
        if type(self.lr) in (Schedule, Cosine):  # they take all the steps at once
            rates = np.asarray(self.lr(cast(int, np.arange(start, start + count))))
        else:
            rates = np.fromiter(map(self.lr, range(start, start + count)), float, count)
        for wrong in np.flatnonzero(~((rates >= 0) & (rates < np.inf)))[:1]:
            positive(f"lr({start + wrong})", rates[wrong], or_zero=True)
        return rates


def step_decay(lr: float, factor: float, every: int) -> Schedule:
    """lr * factor ** (step // every).

    >>> [step_decay(1, 0.5, every=2)(step) for step in range(5)]
    [1.0, 1.0, 0.5, 0.5, 0.25]
    """
    return Schedule(lr, factor, every)


def exponential_decay(lr: float, factor: float) -> Schedule:
    """lr * factor ** step.

    >>> exponential_decay(1, 0.5)(3)
    0.125
    """
    return Schedule(lr, factor)


def inverse_time_decay(lr: float, decay: float) -> Schedule:
    """lr / (1 + decay * step): slow enough for stochastic descent to reach the minimum.

    >>> inverse_time_decay(1, 0.5)(6)
    0.25
    """
    return Schedule(lr, decay=decay)


def cosine_decay(lr: float, steps: int, warm_up: int = 0) -> Cosine:
    """Up to `lr` in a straight line by step `warm_up`, then down half a cosine to 0 at `steps`.

    >>> [round(cosine_decay(1, steps=4, warm_up=1)(step), 2) for step in range(6)]
    [0.5, 1.0, 0.75, 0.25, 0.0, 0.0]
    """
    return Cosine(lr, steps, warm_up)
