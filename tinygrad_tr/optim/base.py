"""What all optimizers share: their parameters, their place in the data, and their bounds."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..arrays import positive, whole
from ..engine import Array, Value, assign, current
from ..messages import mistake
from .schedules import Rate, rates

Bounds: TypeAlias = tuple[Array, Array] | None

_PAIRS = (list, tuple), (list, list), (tuple, tuple)
_SHUFFLED_AT_ONCE = 16_384  # rows; short epochs are shuffled many at a time


@functools.lru_cache(maxsize=2)
def _shuffled(seed: int, n: int, epochs: int, block: int) -> Array:
    order = np.tile(np.arange(n), (epochs, 1))
    return np.random.default_rng([seed, block]).permuted(order, axis=1, out=order).ravel()


class Optimizer:
    """Moves parameters against their gradients. A subclass writes `change`."""

    def __init__(
        self, params: Iterable[Value], lr: Rate, batch_size: int | None, seed: int, bounds: Bounds
    ) -> None:
        self.params = list(dict.fromkeys(map(_leaf, _listed(params))))
        self.lr = lr
        self.batch_size = None if batch_size is None else whole("batch_size", batch_size)
        self.seed = whole("seed", seed, least=0)
        self.bounds = bounds
        self.steps = 0
        self.rows = 0  # in one epoch
        self.visited = 0  # rows so far: the epoch times `rows`, plus the place within it
        self._memory: dict[str, list[Value]] = {}

    @property
    def lr(self) -> Rate:
        """The learning rate: a number, or a function of the step. It may be set at any time."""
        return self._lr

    @lr.setter
    def lr(self, lr: Rate) -> None:
        self._lr = lr if callable(lr) else positive("lr", lr)

    @property
    def bounds(self) -> Bounds:
        """(low, high), into which each step is projected; None leaves a side open."""
        return self._bounds

    @bounds.setter
    def bounds(self, bounds: Bounds) -> None:
        if bounds is not None:
            # SciPy's list of pairs would be misread for two variables.
            if len(bounds) != 2 or (
                np.ndim(bounds[0]) and (type(bounds), type(bounds[0])) in _PAIRS
            ):
                raise ValueError(
                    "bounds is one pair (low, high), as in (0, 5) or ([0, -1], [5, 1])"
                )
            low, high = bounds
            low = np.array(-np.inf if low is None else low, float)
            high = np.array(np.inf if high is None else high, float)
            if not np.all(low <= high):
                raise mistake("bounds_order", low=low, high=high)
            for p in self.params:
                if np.broadcast_shapes(low.shape, high.shape, p.shape) != p.shape:
                    raise ValueError(f"the bounds do not fit a parameter of shape {p.shape}")
            bounds = low, high
        self._bounds = bounds

    def remembers(self) -> tuple[str, ...]:
        """The names of what `change` keeps for each parameter between steps."""
        return ()

    def memory(self) -> dict[str, list[Value]]:
        """Under each of those names, a Value for each parameter."""
        for name in self.remembers():
            if name not in self._memory:
                zeros = [np.zeros(p.shape, p.dtype) for p in self.params]
                self._memory[name] = [Value(zero, requires_grad=False) for zero in zeros]
        return {name: self._memory[name] for name in self.remembers()}

    def state(self) -> list[Value]:
        """Every Value that a step changes: the parameters and their memory."""
        return [*self.params, *(value for values in self.memory().values() for value in values)]

    def coefficients(self, start: int, count: int) -> Array:
        """A row for each step, of the numbers that depend on the step alone."""
        return rates(self.lr, start, count)[:, None]

    def change(self, g: Array, coefficients: Sequence[Array], *memory: Array) -> tuple[Array, ...]:
        """What to add to a parameter whose gradient is `g`, followed by its new memory."""
        raise NotImplementedError

    def update(self, gradients: list[Array], coefficients: Sequence[Array]) -> dict[Value, Array]:
        """The parameters and memory after one step. Pure, so that it can also be recorded."""
        updates = {}
        for p, g, *memory in zip(self.params, gradients, *self.memory().values()):
            if not p.requires_grad:
                continue
            change, *remembered = self.change(g, coefficients, *map(current, memory))
            moved = current(p) + change
            if self.bounds is not None:
                moved = np.clip(moved, *(side.astype(p.dtype) for side in self.bounds))
            updates[p] = moved
            updates.update(zip(memory, remembered))
        return updates

    def step(self) -> None:
        """Move each parameter by its `.grad`."""
        coefficients = self.coefficients(self.steps, 1).tolist()[0]
        assign(self.update([p.grad for p in self.params], coefficients))
        self.steps += 1

    def zero_grad(self) -> None:
        """Set every parameter's gradient to zero."""
        for p in self.params:
            p.grad = None

    def begin(self, n: int) -> int:
        """Turn to data of `n` rows, and give the size of a full batch."""
        if whole("n", n) != self.rows:  # other data starts a new epoch
            self.visited = -(-self.visited // self.rows) * n if self.rows else 0
            self.rows = n
        return min(self.batch_size or n, n)

    def order(self, start: int, count: int) -> Array:
        """Which rows are visited from position `start` on. Each epoch is shuffled anew."""
        epochs = max(1, _SHUFFLED_AT_ONCE // self.rows)
        size = epochs * self.rows
        blocks = range(start // size, (start + count - 1) // size + 1)
        orders = [_shuffled(self.seed, self.rows, epochs, block) for block in blocks]
        pieces = [
            order[max(0, start - block * size) : start + count - block * size]
            for block, order in zip(blocks, orders)
        ]
        return np.concatenate(pieces)

    def batches(self, n: int) -> Iterator[NDArray[np.intp]]:
        """The row numbers of each batch up to the end of the epoch. The last may be short.

        >>> [len(rows) for rows in optim.MiniBatch([Value(0)], 0.1, batch_size=4).batches(10)]
        [4, 4, 2]
        """
        size = self.begin(n)
        for _ in range(self.visited % n, n, size):
            start, count = self.visited, min(size, n - self.visited % n)
            self.visited += count
            yield np.arange(n) if count == n else self.order(start, count)


def _listed(params: Iterable[Value]) -> list[Value]:
    if hasattr(params, "parameters"):
        raise TypeError("give the optimizer model.parameters(), not the model")
    listed = [params] if isinstance(params, Value) else list(params)
    if not listed:
        raise ValueError("the optimizer got no parameters")
    return listed


def _leaf(p: Value) -> Value:
    if not isinstance(p, Value):
        raise TypeError(f"a parameter must be a Value, not {type(p).__name__}: wrap it in Value()")
    if p.op is not None:
        raise ValueError(
            f"a parameter must be a leaf, but this one is the result of {p.op.name}: "
            "do the arithmetic first, as in Value(w.data * 0.5)"
        )
    if not p.requires_grad:
        raise ValueError("a parameter must need a gradient, but this one has requires_grad=False")
    return p
