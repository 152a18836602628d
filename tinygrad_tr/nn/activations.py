"""Layers that bend each element on its own."""

import math

from numpy.typing import ArrayLike

from ..engine import Value, as_value
from ..engine import operations as ops
from .module import Module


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


class LeakyReLU(Module):
    """x where it is above 0, and slope * x elsewhere.

    >>> LeakyReLU(0.1)([-1, 2]).data.tolist()
    [-0.1, 2.0]
    """

    def __init__(self, slope: float = 0.01) -> None:
        self.slope = float(slope)

    def forward(self, x: ArrayLike) -> Value:
        rows = as_value(x)
        return as_value(ops.where(rows > 0, rows, self.slope * rows))


class GELU(Module):
    """x times the normal distribution's chance of less than x, as a tanh approximates that.

    >>> print(f"{GELU()(1):.4f}")
    0.8412
    """

    def forward(self, x: ArrayLike) -> Value:
        rows = as_value(x)
        inside = math.sqrt(2 / math.pi) * (rows + 0.044715 * rows * rows * rows)
        return 0.5 * rows * (1 + inside.tanh())


ACTIVATIONS = {"relu": ReLU, "tanh": Tanh, "sigmoid": Sigmoid, "gelu": GELU}
