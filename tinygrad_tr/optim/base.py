"""What all optimizers share: parameters, a rate, bounds, and a sampler beside the update rule."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..arrays import positive
from ..engine import Array, Stream, Value, as_value
from ..engine.conversion import snapshot
from ..engine.habits import Elsewhere
from ..locales import mistake
from ..nn.module import is_parameter
from .sampler import Sampler
from .schedules import Rate, Rates

Bounds: TypeAlias = Sequence[ArrayLike | None] | None

_MOST_IDLE = 20
_PAIRS: set[tuple[type, type]] = {(list, tuple), (list, list), (tuple, tuple)}


class Optimizer:
    """An update rule, which a subclass writes as `change`. Its `sampler` chooses the rows.

    A step also shrinks each parameter that it moves by lr * `weight_decay` of itself. With `clip`,
    the gradients are scaled down to at most that norm, taken over all of them.
    """

    def __init__(
        self,
        params: Iterable[Value],
        lr: Rate,
        batch_size: int | None = None,
        seed: int = 0,
        bounds: Bounds = None,
        *,
        weight_decay: float = 0,
        clip: float | None = None,
    ) -> None:
        self.weight_decay = positive("weight_decay", weight_decay, or_zero=True)
        self.clip = None if clip is None else positive("clip", clip)
        self.params = list(dict.fromkeys(map(_leaf, _listed(params))))
        self.sampler, self._rates = Sampler(batch_size, seed), Rates(lr)
        self.bounds = bounds
        self.counts: dict[Value, Stream] = {}  # for a rule that counts each parameter's updates
        self._idle: int | None = 0  # steps that moved nothing; None once one has
        self._memory: dict[str, list[Value]] = {}

    @property
    def lr(self) -> Rate:
        """The learning rate: a number, or a function of the step. It may be set at any time."""
        return self._rates.lr

    @lr.setter
    def lr(self, lr: Rate) -> None:
        self._rates.lr = Rates(lr).lr

    @property
    def steps(self) -> int:
        """How many steps have been taken."""
        return self._rates.position

    @steps.setter
    def steps(self, steps: int) -> None:
        self._rates.position = steps

    @property
    def batch_size(self) -> int | None:
        """The rows in a step; None for all."""
        return self.sampler.batch_size

    @batch_size.setter
    def batch_size(self, size: int | None) -> None:
        self.sampler.batch_size = Sampler(size).batch_size

    @property
    def seed(self) -> int:
        """The seed of the order in which rows are visited."""
        return self.sampler.seed

    @seed.setter
    def seed(self, seed: int) -> None:
        self.sampler.seed = Sampler(None, seed).seed

    learning_rate = Elsewhere("optimizer.lr", "learning_rate")

    @property
    def bounds(self) -> tuple[Array, Array] | None:
        """(low, high), into which each step is projected; None leaves a side open."""
        return self._bounds

    @bounds.setter
    def bounds(self, bounds: Bounds) -> None:
        self._bounds = None if bounds is None else _checked(bounds, self.params)

    def remembers(self) -> tuple[str, ...]:
        """The names of what `change` keeps for each parameter between steps."""
        return ()

    def memory(self) -> dict[str, list[Value]]:
        """Under each of those names, a Value for each parameter."""
        if tuple(self._memory) != (names := self.remembers()):
            zeros = [np.zeros(p.shape, p.dtype) for p in self.params]
            self._memory = {name: [as_value(zero) for zero in zeros] for name in names}
        return self._memory

    def _coefficients(self, p: Value, rate: Array) -> Sequence[Array]:
        return (rate,)

    def change(self, g: Array, coefficients: Sequence[Array], *memory: Array) -> tuple[Array, ...]:
        """What to add to a parameter whose gradient is `g`, followed by its new memory.

        The first of the `coefficients` is the rate.
        """
        raise NotImplementedError

    def step(self) -> None:
        """Move each parameter by its `.grad`. One that is frozen, or got no gradient, rests."""
        rate = self._rates.draw(1)[0]
        rows = zip(self.params, *self.memory().values())
        moving = [
            (p, kept) for p, *kept in rows if p.requires_grad and (p.has_grad or p.grad.any())
        ]
        shrink = None
        if self.clip is not None and moving:
            norm = np.sqrt(sum((p.grad.astype(float) ** 2).sum() for p, _ in moving))
            shrink = np.minimum(self.clip / (norm + 1e-6), 1)  # PyTorch's guard against 0
        for p, memory in moving:
            self._idle, dtype = None, p.dtype
            own_rate = rate if rate.dtype == dtype else rate.astype(dtype)
            coefficients = self._coefficients(p, own_rate)
            g = p.grad if shrink is None else p.grad * shrink.astype(dtype)
            change, *remembered = self.change(g, coefficients, *map(snapshot, memory))
            decayed = p.array * (1 - own_rate * self.weight_decay) if self.weight_decay else p.array
            moved = decayed + change
            if self._bounds is not None:
                moved = np.clip(moved, *(side.astype(dtype) for side in self._bounds))
            p.assign(moved if moved.dtype == dtype else moved.astype(dtype))
            for kept, new in zip(memory, remembered):
                kept.assign(new if new.dtype == dtype else new.astype(dtype))
        if self._idle is not None and any(p.requires_grad for p in self.params):
            self._idle += 1
            if self._idle >= _MOST_IDLE:
                raise ValueError(
                    f"{_MOST_IDLE} steps have found no gradient, so nothing has moved: call "
                    "zero_grad(), cost.backward() and step(), on the model that the optimizer holds"
                )

    def zero_grad(self) -> None:
        """Set every parameter's gradient to zero."""
        for p in self.params:
            p.grad = None

    def batches(self, n: int) -> Iterator[NDArray[np.intp]]:
        """The row numbers of each batch up to the end of the epoch. The last may be short.

        >>> [len(rows) for rows in optim.MiniBatch([Value(0)], 0.1, batch_size=4).batches(10)]
        [4, 4, 2]
        """
        self.sampler.begin(n)
        yield from map(self.sampler.draw, self.sampler.sizes(self.sampler.left()).tolist())


def _checked(bounds: Sequence[ArrayLike | None], params: list[Value]) -> tuple[Array, Array]:
    # SciPy's list of pairs would be misread for two variables.
    if len(bounds) != 2 or (type(bounds), type(bounds[0])) in _PAIRS:
        raise ValueError("bounds is one pair (low, high), as in (0, 5) or ([0, -1], [5, 1])")
    low = np.array(-np.inf if bounds[0] is None else bounds[0], float)
    high = np.array(np.inf if bounds[1] is None else bounds[1], float)
    if not np.all(low <= high):
        raise mistake("bounds_order", low=low, high=high)
    for p in params:
        if np.broadcast_shapes(low.shape, high.shape, p.shape) != p.shape:
            raise ValueError(f"the bounds do not fit a parameter of shape {p.shape}")
    return low, high


def _listed(params: Iterable[Value]) -> list[Value]:
    if hasattr(params, "parameters") or callable(params):
        raise TypeError("give the optimizer model.parameters(), with its brackets")
    listed = [params] if isinstance(params, Value) else [*params, *getattr(params, "frozen", ())]
    if not listed:
        raise ValueError("the optimizer got no parameters")
    return listed


def _leaf(p: Value) -> Value:
    if isinstance(p, list | dict):
        raise TypeError(
            "the parameters are one flat list, as in [*model.parameters(), extra]; for different "
            "rates, make one optimizer for each group"
        )
    if not isinstance(p, Value):
        raise TypeError(f"a parameter must be a Value, not {type(p).__name__}: wrap it in Value()")
    if p.op is not None:
        raise ValueError(
            f"a parameter must be a leaf, but this one is the result of {p.op.name}: "
            "do the arithmetic first, as in Value(w.data * 0.5)"
        )
    if not is_parameter(p):
        raise ValueError("a parameter must need a gradient, but this one has requires_grad=False")
    return p
