"""Seeds for layers, and random numbers that compile and resume because they go by position."""

import functools
import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..arrays import fraction, whole
from ..engine import Array, Stream, Value, as_value
from ..engine.state import from_blocks
from ..engine.tensor import supported
from .module import Module

Seed: TypeAlias = "int | np.random.Generator | None"

SERIES = [0]  # how many seeds have been handed out
_NORMALS_AT_ONCE = 16_384


def generator(seed: Seed) -> "np.random.Generator":
    """With no seed, the next of a fixed series: the same on every run, and new for every layer."""
    if seed is not None:
        return np.random.default_rng(seed)
    SERIES[0] += 1
    return np.random.default_rng([SERIES[0] - 1, 0, 1])


def _whole_seed(seed: Seed) -> int:
    if seed is None or isinstance(seed, np.random.Generator):
        seed = int(generator(seed).integers(2**53))
    return whole("seed", seed, least=0)


class _Uniform(Stream):
    def rows(self, start: int, count: int) -> Array:
        return np.random.Generator(np.random.PCG64(self.seed).advance(start)).random(count)


class _Normal(Stream):
    def rows(self, start: int, count: int) -> Array:
        return from_blocks(functools.partial(_normals, self.seed), _NORMALS_AT_ONCE, start, count)


@functools.lru_cache(maxsize=8)
def _normals(seed: int, block: int) -> Array:
    return np.random.default_rng([seed, block, 1, 1]).standard_normal(_NORMALS_AT_ONCE)


class Dropout(Module):
    """While training, zero each element with probability `p` and scale the rest by 1 / (1 - p).

    >>> sorted(set(Dropout(0.5, seed=0)(np.ones(99)).data.tolist()))
    [0.0, 2.0]
    """

    def __init__(self, p: float = 0.5, seed: Seed = None) -> None:
        self.p = fraction("p", p)
        self.draws = _Uniform(_whole_seed(seed))

    def forward(self, x: ArrayLike) -> Value:
        rows = as_value(x)
        if not self.training or self.p == 0:
            return rows
        kept = self.draws.draw(rows.size).reshape(rows.shape) >= self.p
        return as_value(np.where(kept, rows * (1 / (1 - self.p)), 0))


class Noise(Module):
    """Random numbers for `forward`, in training and in eval mode alike. They need no gradient.

    >>> noise = Noise(seed=0)
    >>> print(f"{noise.normal((100, 100)).std():.1f} {noise.uniform(10_000).mean():.1f}")
    1.0 0.5
    """

    def __init__(self, seed: Seed = None, dtype: DTypeLike = "float64") -> None:
        self.dtype, seed = supported(dtype), _whole_seed(seed)
        self.uniforms, self.normals = _Uniform(seed), _Normal(seed)

    def normal(self, shape: int | Sequence[int] = ()) -> Value:
        """With mean 0 and standard deviation 1."""
        return self._draw(self.normals, shape)

    def uniform(self, shape: int | Sequence[int] = ()) -> Value:
        """Between 0 and 1."""
        return self._draw(self.uniforms, shape)

    def _draw(self, stream: Stream, shape: int | Sequence[int]) -> Value:
        sizes = [whole("shape", n, least=0) for n in (shape if np.iterable(shape) else [shape])]
        return Value(stream.draw(math.prod(sizes)).reshape(sizes), "noise", False, self.dtype)

    def forward(self, *args: object, **kwargs: object) -> Value:
        raise TypeError("Noise is no layer: write x + self.noise.normal(x.shape) in your forward")
