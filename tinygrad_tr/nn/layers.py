"""Layers of weights, and the networks that stack them."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..arrays import fraction, whole
from ..engine import Value, as_value, forbid
from .activations import ACTIVATIONS
from .module import Module
from .randomness import Dropout, Seed, generator


def floats_for(weight: Value, x: ArrayLike) -> Value:
    """`x` as a Value. Bare numbers and integers take the dtype of `weight`."""
    if not isinstance(x, Value):
        return Value(x, "x", requires_grad=False, dtype=weight.dtype)
    return x if x.dtype.kind == "f" else x.astype(weight.dtype)


def inputs_for(weight: Value, x: ArrayLike) -> Value:
    """`x` as a Value that `weight` can multiply, or an error that gives both widths."""
    rows = floats_for(weight, x)
    width = weight.shape[-2:][0]  # any axes before the last two make a stack of weights
    if rows.shape[-1:] != (width,):
        got = f"width {rows.shape[-1]}" if rows.ndim > 1 else "one flat row of another width"
        raise ValueError(
            f"this layer takes rows of width {width}, but got {got}: "
            f"give it shape (rows, {width}), or change the layer's size"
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
        self.weight = Value(generator(seed).uniform(-limit, limit, shape), dtype=dtype)
        self.bias = Value(np.zeros(outputs), dtype=dtype) if bias else None

    def forward(self, x: ArrayLike) -> Value:
        y = inputs_for(self.weight, x) @ self.weight
        return y if self.bias is None else y + self.bias


class Embedding(Module):
    """A row of `width` numbers to learn for each of `count` things. They start standard normal.

    >>> Embedding(27, 8)([[0, 5, 26]]).shape
    (1, 3, 8)
    """

    def __init__(
        self, count: int, width: int, seed: Seed = None, dtype: DTypeLike = "float64"
    ) -> None:
        shape = whole("count", count), whole("width", width)
        self.weight = Value(generator(seed).normal(size=shape), dtype=dtype)

    def forward(self, x: ArrayLike) -> Value:
        at, count = as_value(x), len(self.weight)
        problem = f"this Embedding takes whole numbers from 0 to {count - 1}: raise its count"
        forbid((at < 0) | (at >= count), lambda _: IndexError(f"{problem}, or number them anew"))
        return self.weight[at]


class Sequential(Module):
    """Layers that run one after another.

    >>> Sequential(Linear(2, 3), nn.Tanh(), Linear(3, 1))([[1, 2]]).shape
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
        random, dropout = generator(seed), fraction("dropout", dropout)
        linear = [Linear(m, n, seed=random, dtype=dtype) for m, n in itertools.pairwise(sizes)]
        layers: list[Module] = [linear[0]]
        for layer in linear[1:]:
            layers.append(ACTIVATIONS[activation]())
            if dropout:
                layers.append(Dropout(dropout, seed=random))
            layers.append(layer)
        super().__init__(*layers)
