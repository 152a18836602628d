"""The optimizers. The three descents differ only in how many rows a step sees."""

import functools
from collections.abc import Iterable, Sequence

import numpy as np

from ..arrays import fraction, positive
from ..engine import Array, Stream, Value
from .base import Bounds, Optimizer
from .schedules import Rate


class MiniBatch(Optimizer):
    """Descent on `batch_size` rows a step: v = momentum * v + g, then p -= lr * v.

    >>> w = Value(1)
    >>> optimizer = MiniBatch([w], lr=0.25, batch_size=16)
    >>> (w * w).backward(); optimizer.step()
    >>> w.item(), len(list(optimizer.batches(128)))
    (0.5, 8)
    """

    def __init__(
        self,
        params: Iterable[Value],
        lr: Rate,
        batch_size: int | None,
        seed: int = 0,
        *,
        momentum: float = 0.0,
        bounds: Bounds = None,
        weight_decay: float = 0,
        clip: float | None = None,
    ) -> None:
        super().__init__(params, lr, batch_size, seed, bounds, weight_decay=weight_decay, clip=clip)
        self.momentum = fraction("momentum", momentum)

    def remembers(self) -> tuple[str, ...]:
        return ("velocity",) if self.momentum else ()

    def change(self, g: Array, coefficients: Sequence[Array], *memory: Array) -> tuple[Array, ...]:
        if not memory:
            return (g * -coefficients[0],)
        velocity = self.momentum * memory[0] + g
        return velocity * -coefficients[0], velocity


class GD(MiniBatch):
    """Batch descent: every row in each step.

    >>> [rows.tolist() for rows in GD([Value(0)], lr=0.1).batches(3)]
    [[0, 1, 2]]
    """

    def __init__(
        self,
        params: Iterable[Value],
        lr: Rate,
        *,
        momentum: float = 0.0,
        bounds: Bounds = None,
        weight_decay: float = 0,
        clip: float | None = None,
    ) -> None:
        super().__init__(
            params, lr, None, momentum=momentum, bounds=bounds, weight_decay=weight_decay, clip=clip
        )


class SGD(MiniBatch):
    """Stochastic descent: one row a step, reshuffled each epoch.

    >>> sorted(rows.tolist() for rows in SGD([Value(0)], lr=0.1).batches(3))
    [[0], [1], [2]]
    """

    def __init__(
        self,
        params: Iterable[Value],
        lr: Rate,
        seed: int = 0,
        *,
        momentum: float = 0.0,
        bounds: Bounds = None,
        weight_decay: float = 0,
        clip: float | None = None,
    ) -> None:
        super().__init__(
            params,
            lr,
            1,
            seed,
            momentum=momentum,
            bounds=bounds,
            weight_decay=weight_decay,
            clip=clip,
        )


class Adam(Optimizer):
    """Kingma and Ba (2015): p -= lr * m / (sqrt(v) + eps).

    m and v are running means of g and g², corrected for starting at zero.

    >>> w = Value(1)
    >>> optimizer = Adam([w], lr=0.25)
    >>> (1000 * w).backward(); optimizer.step()
    >>> round(w.item(), 6)
    0.75
    """

    def __init__(
        self,
        params: Iterable[Value],
        lr: Rate = 0.001,
        batch_size: int | None = None,
        seed: int = 0,
        *,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        bounds: Bounds = None,
        weight_decay: float = 0,
        clip: float | None = None,
    ) -> None:
        super().__init__(params, lr, batch_size, seed, bounds, weight_decay=weight_decay, clip=clip)
        self.betas = fraction("betas[0]", betas[0]), fraction("betas[1]", betas[1])
        self.eps = positive("eps", eps)
        self.counts = {p: _Corrections(self) for p in self.params}

    def remembers(self) -> tuple[str, ...]:
        return "mean", "mean_square"

    def _coefficients(self, p: Value, rate: Array) -> Sequence[Array]:
        first, second = self.counts[p].draw(1)[0].astype(p.dtype)
        return rate * first, second

    def change(self, g: Array, coefficients: Sequence[Array], *memory: Array) -> tuple[Array, ...]:
        m = self.betas[0] * memory[0] + (1 - self.betas[0]) * g
        v = self.betas[1] * memory[1] + (1 - self.betas[1]) * (g * g)
        return -coefficients[0] * m / (np.sqrt(v) * coefficients[1] + self.eps), m, v


class _Corrections(Stream):
    """For each update of one parameter, the factors that correct Adam's m and sqrt(v)."""

    def __init__(self, adam: Adam) -> None:
        super().__init__()
        self.adam = adam

    def rows(self, start: int, count: int) -> Array:
        return _corrections(*self.adam.betas, start, count)


@functools.lru_cache(maxsize=2)  # most parameters have had the same number of updates
def _corrections(beta1: float, beta2: float, start: int, count: int) -> Array:
    t, factors = np.arange(start + 1.0, start + count + 1), np.ones((count, 2))
    for column, beta, power in zip(factors.T, (beta1, beta2), (-1, -0.5)):
        if beta**start > 1e-17:  # below that, it is lost in rounding
            column[:] = (1 - beta**t) ** power
    return factors
