"""Layers that bring numbers to mean 0 and variance 1, and then scale and shift them."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..arrays import positive, whole
from ..engine import Value
from .layers import floats_for, inputs_for
from .module import Module


class LayerNorm(Module):
    """Normalises each row on its own, along the last axis.

    >>> LayerNorm(2)([[10, 30]]).data.round(3).tolist()
    [[-1.0, 1.0]]
    """

    def __init__(self, width: int, eps: float = 1e-5, dtype: DTypeLike = "float64") -> None:
        self.weight = Value(np.ones(whole("width", width)), dtype=dtype)
        self.bias, self.eps = Value(np.zeros(width), dtype=dtype), positive("eps", eps)

    def forward(self, x: ArrayLike) -> Value:
        rows = inputs_for(self.weight, x)
        centered = rows - rows.mean(-1, keepdims=True)
        spread = ((centered**2).mean(-1, keepdims=True) + self.eps).sqrt()
        return centered / spread * self.weight + self.bias


class BatchNorm(Module):
    """Normalises each feature or channel, which is axis 1, over the batch and any later axes.

    In eval mode, or if frozen, it uses `running_mean` and `running_var`. Each batch in training
    moves those by the share `momentum`.

    >>> norm = BatchNorm(1)
    >>> norm([[10], [30]]).data.round(3).tolist(), norm.running_mean.item()
    ([[-1.0], [1.0]], 2.0)
    """

    def __init__(
        self, width: int, eps: float = 1e-5, momentum: float = 0.1, dtype: DTypeLike = "float64"
    ) -> None:
        self.weight = Value(np.ones(whole("width", width)), dtype=dtype)
        self.bias, self.eps = Value(np.zeros(width), dtype=dtype), positive("eps", eps)
        self.running_mean = Value(np.zeros(width), requires_grad=False, dtype=dtype)
        self.running_var = Value(np.ones(width), requires_grad=False, dtype=dtype)
        self.momentum = positive("momentum", momentum, or_zero=True)
        if self.momentum > 1:
            raise ValueError(f"momentum is a share from 0 to 1, not {momentum}")

    def forward(self, x: ArrayLike) -> Value:
        rows, width = floats_for(self.weight, x), len(self.weight)
        if rows.shape[1:2] != (width,):
            raise ValueError(f"this BatchNorm takes shape (rows, {width}, ...), not {rows.shape}")
        shape, axes = (width, *[1] * (rows.ndim - 2)), (0, *range(2, rows.ndim))
        mean, var = self.running_mean, self.running_var
        if self.training and self.weight.requires_grad:
            if (count := rows.size // width) < 2:
                raise ValueError(
                    "BatchNorm cannot train on a batch of one row: call model.eval() to predict, "
                    "choose a batch_size that leaves no single row over, or use LayerNorm"
                )
            mean, var = rows.mean(axes), rows.var(axes)
            seen = (
                (self.running_mean, mean.array),
                (self.running_var, var.array * count / (count - 1)),
            )
            for running, now in seen:
                running.data = (1 - self.momentum) * running.array + self.momentum * now
        scale = self.weight / (var + self.eps).sqrt()
        return (rows - mean.reshape(shape)) * scale.reshape(shape) + self.bias.reshape(shape)
