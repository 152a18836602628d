"""The layers, and the networks that stack them."""

import itertools
import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..arrays import fraction, whole
from ..engine import Array, Stream, Value, as_value
from .module import Module

Seed: TypeAlias = "int | np.random.Generator | None"

_unseeded = itertools.count()


def _generator(seed: Seed) -> "np.random.Generator":
    """With no seed, the next of a fixed series: the same on every run, and new for every layer."""
    return np.random.default_rng([next(_unseeded), 0, 1] if seed is None else seed)


def inputs_for(weight: Value, x: ArrayLike) -> Value:
    """`x` as a Value that `weight` can multiply, or an error that gives both widths."""
    rows = x if isinstance(x, Value) else Value(x, "x", requires_grad=False, dtype=weight.dtype)
    if rows.shape[-1:] != weight.shape[:1]:
        got = f"width {rows.shape[-1]}" if rows.ndim > 1 else "one flat row of another width"
        raise ValueError(
            f"this layer takes rows of width {weight.shape[0]}, but got {got}: "
            f"give it shape (rows, {weight.shape[0]}), or change the layer's size"
        )
    return rows


class Linear(Module):
    """x @ weight + bias. The weight has shape (inputs, outputs) and starts Glorot-uniform.

    >>> Linear(3, 2, seed=0)(np.ones((5, 3))).shape
    (5, 2)
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        bias: bool = True,
        seed: Seed = None,
        dtype: DTypeLike = "float64",
    ) -> None:
        shape = whole("inputs", inputs), whole("outputs", outputs)
        limit = math.sqrt(6 / sum(shape))
        self.weight = Value(_generator(seed).uniform(-limit, limit, shape), dtype=dtype)
        self.bias = Value(np.zeros(outputs), dtype=dtype) if bias else None

    def forward(self, x: ArrayLike) -> Value:
        y = inputs_for(self.weight, x) @ self.weight
        return y if self.bias is None else y + self.bias


class Sigmoid(Module):
    """1 / (1 + exp(-x)).

    >>> Sigmoid()(0).item()
    0.5
    """

    def forward(self, x: ArrayLike) -> Value:
        return as_value(x).sigmoid()


class Tanh(Module):
    """The hyperbolic tangent.

    >>> Tanh()(1000).item()
    1.0
    """

    def forward(self, x: ArrayLike) -> Value:
        return as_value(x).tanh()


class ReLU(Module):
    """max(x, 0), with slope 0 at 0.

    >>> ReLU()([-1, 2]).data.tolist()
    [0.0, 2.0]
    """

    def forward(self, x: ArrayLike) -> Value:
        return as_value(x).relu()


class _Uniform(Stream):
    def rows(self, start: int, count: int) -> Array:
        return np.random.Generator(np.random.PCG64(self.seed).advance(start)).random(count)


class Dropout(Module):
    """While training, zero each element with probability `p` and scale the rest by 1 / (1 - p).

    >>> sorted(set(Dropout(0.5, seed=0)(np.ones(99)).data.tolist()))
    [0.0, 2.0]
    """

    def __init__(self, p: float = 0.5, seed: Seed = None) -> None:
        self.p = fraction("p", p)
        if seed is None or isinstance(seed, np.random.Generator):
            seed = int(_generator(seed).integers(2**53))
        self.draws = _Uniform(whole("seed", seed, least=0))

    def forward(self, x: ArrayLike) -> Value:
        rows = as_value(x)
        if not self.training or self.p == 0:
            return rows
        kept = self.draws.draw(rows.size).reshape(rows.shape) >= self.p
        return as_value(np.where(kept, rows * (1 / (1 - self.p)), 0))


class Sequential(Module):
    """Layers that run one after another.

    >>> Sequential(Linear(2, 3), Tanh(), Linear(3, 1))([[1, 2]]).shape
    (1, 1)
    """

    def __init__(self, *layers: Module) -> None:
        for layer in layers:
            if not isinstance(layer, Module):
                raise TypeError(f"Sequential(a, b, ...) takes Modules like Tanh(), not {layer!r}")
        self.layers = list(layers)

    def __getitem__(self, position: int) -> Module:
        return self.layers[position]

    def forward(self, x: ArrayLike) -> Value:
        for layer in self.layers:
            x = layer(x)
        return as_value(x)


ACTIVATIONS = {"relu": ReLU, "tanh": Tanh, "sigmoid": Sigmoid}


class MLP(Sequential):
    """Linear layers of the given sizes with an activation between them. It returns logits.

    >>> MLP([30, 32, 2])(np.zeros((5, 30))).shape
    (5, 2)
    """

    def __init__(
        self,
        sizes: Sequence[int],
        activation: str = "relu",
        seed: Seed = None,
        dtype: DTypeLike = "float64",
        dropout: float = 0,
    ) -> None:
        if not np.iterable(sizes):
            raise TypeError("MLP takes all its sizes in one list, inputs first: MLP([3, 4, 4, 1])")
        if activation not in ACTIVATIONS:
            raise ValueError(f"activation must be one of {list(ACTIVATIONS)}, not {activation!r}")
        if len(sizes) < 2:
            raise ValueError(f"sizes needs an input and an output size, as in [3, 1]; got {sizes}")
        random = _generator(seed)
        linear = [Linear(m, n, seed=random, dtype=dtype) for m, n in itertools.pairwise(sizes)]
        layers: list[Module] = [linear[0]]
        for layer in linear[1:]:
            layers.append(ACTIVATIONS[activation]())
            if fraction("dropout", dropout):
                layers.append(Dropout(dropout, seed=random))
            layers.append(layer)
        super().__init__(*layers)
