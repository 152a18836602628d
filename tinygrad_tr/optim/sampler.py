"""Which rows each step sees."""

import functools

import numpy as np

from ..arrays import whole
from ..engine import Array, Stream
from ..engine.state import from_blocks

_SHUFFLED_AT_ONCE = 16_384  # rows; short epochs are shuffled many at a time


@functools.lru_cache(maxsize=2)
def _shuffled(seed: int, n: int, epochs: int, block: int) -> Array:
    order = np.tile(np.arange(n), (epochs, 1))
    return np.random.default_rng([seed, block]).permuted(order, axis=1, out=order).ravel()


class Sampler(Stream):
    """Row numbers, epoch after epoch. Each epoch is shuffled anew, unless it is one batch."""

    def __init__(self, batch_size: int | None, seed: int = 0) -> None:
        super().__init__(whole("seed", seed, least=0))
        self.batch_size = None if batch_size is None else whole("batch_size", batch_size)
        self.n = 0  # rows in an epoch

    def begin(self, n: int) -> None:
        """Turn to data of `n` rows, at the start of a batch."""
        if whole("n", n) != self.n:  # other data starts a new epoch
            self.position, self.n = -(-self.position // self.n) * n if self.n else 0, n
        self.size = min(self.batch_size or n, n)  # of a full batch
        self.per_epoch = -(-n // self.size)
        self.position -= self.position % n % self.size

    def left(self) -> int:
        """The batches that this epoch still has."""
        return self.per_epoch - self.position % self.n // self.size

    def ends(self, count: int) -> Array:
        """Which of the next `count` batches end an epoch."""
        ends = np.zeros(count, bool)
        ends[self.left() - 1 :: self.per_epoch] = True
        return ends

    def sizes(self, count: int) -> Array:
        """The rows in each of the next `count` batches."""
        return np.where(self.ends(count), self.n % self.size or self.size, self.size)

    def rows(self, start: int, count: int) -> Array:
        if self.size == self.n:
            return np.arange(start, start + count) % self.n
        epochs = max(1, _SHUFFLED_AT_ONCE // self.n)
        block = functools.partial(_shuffled, self.seed, self.n, epochs)
        return from_blocks(block, epochs * self.n, start, count)
