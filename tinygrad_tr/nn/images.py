"""Layers for images, whose shape is (images, channels, height, width)."""

import math
from collections.abc import Sequence
from typing import TypeAlias, cast

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, DTypeLike

from ..arrays import whole
from ..engine import Value, as_value
from ..engine import operations as ops
from .layers import floats_for
from .module import Module
from .randomness import Seed, generator

Size: TypeAlias = int | Sequence[int]  # one for both directions, or (down, across)


def _pair(name: str, size: Size, least: int = 1) -> tuple[int, int]:
    down, across = size if isinstance(size, list | tuple) and len(size) == 2 else (size, size)
    return whole(name, down, least), whole(name, across, least)


def _check_size(x: Value, kernel: Sequence[int]) -> None:
    if x.ndim < 3 or x.shape[-2] < kernel[0] or x.shape[-1] < kernel[1]:
        raise ValueError(
            f"a kernel of {kernel[0]} x {kernel[1]} needs images of shape (images, channels, "
            f"height, width) that are at least as large, but got {x.shape}"
        )


def _windows(x: Value, kernel: Sequence[int], stride: Sequence[int]) -> Value:
    """The patch under each place of the kernel, as two more axes."""
    _check_size(x, kernel)
    # Every channel of every image has the same patches, so they are found once, on positions.
    positions = np.arange(x.shape[-2] * x.shape[-1]).reshape(x.shape[-2:])
    patches = sliding_window_view(positions, (*kernel,))[:: stride[0], :: stride[1]]
    pixels = x.reshape(math.prod(x.shape[:-2]), positions.size).T
    return pixels[patches.ravel()].T.reshape(x.shape[:-2] + patches.shape)


class Conv2d(Module):
    """Slides kernels over images. The weight has shape (outputs, inputs, height, width).

    Weights and biases start uniform within 1 / sqrt(the numbers under a kernel).

    >>> Conv2d(1, 8, kernel=3, padding=1)(np.ones((5, 1, 8, 8))).shape
    (5, 8, 8, 8)
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: Size,
        stride: Size = 1,
        padding: Size = 0,
        bias: bool = True,
        seed: Seed = None,
        dtype: DTypeLike = "float64",
    ) -> None:
        shape = whole("outputs", outputs), whole("inputs", inputs), *_pair("kernel", kernel)
        self.stride, self.padding = _pair("stride", stride), _pair("padding", padding, least=0)
        random, limit = generator(seed), math.prod(shape[1:]) ** -0.5
        self.weight = Value(random.uniform(-limit, limit, shape), dtype=dtype)
        self.bias = Value(random.uniform(-limit, limit, outputs), dtype=dtype) if bias else None

    def forward(self, x: ArrayLike) -> Value:
        images, inputs = floats_for(self.weight, x), self.weight.shape[1]
        if images.ndim not in (3, 4) or images.shape[-3] != inputs:
            raise ValueError(
                f"this Conv2d takes shape (images, {inputs}, height, width), not {images.shape}: "
                "reshape them, as in x.reshape(-1, 1, 8, 8), or move the channels to axis 1"
            )
        if any(self.padding):
            margins = [(n, n) for n in (*[0] * (images.ndim - 2), *self.padding)]
            images = as_value(np.pad(images, margins))
        patches = _windows(images, self.weight.shape[2:], self.stride)
        y = cast(Value, np.einsum("...chwij,ocij->...ohw", patches, self.weight))
        return y if self.bias is None else y + self.bias[:, None, None]


class MaxPool2d(Module):
    """The largest number in each patch. By default they do not overlap. A tie goes to the first.

    >>> MaxPool2d(2)([[[1, 2, 5, 0], [4, 3, 0, 0]]]).data.tolist()
    [[[4.0, 5.0]]]
    """

    def __init__(self, kernel: Size, stride: Size | None = None) -> None:
        self.kernel = _pair("kernel", kernel)
        self.stride = self.kernel if stride is None else _pair("stride", stride)

    def forward(self, x: ArrayLike) -> Value:
        _check_size(images := as_value(x), self.kernel)
        down, across = (
            [slice(i, n - size + i + 1, step) for i in range(size)]
            for n, size, step in zip(images.shape[-2:], self.kernel, self.stride)
        )
        best, *others = (images[..., rows, columns] for rows in down for columns in across)
        for other in others:
            best = as_value(ops.where((other > best) | (other != other), other, best))
        return best


class Flatten(Module):
    """One row of numbers for each image.

    >>> Flatten()(np.ones((5, 2, 3, 3))).shape
    (5, 18)
    """

    def forward(self, x: ArrayLike) -> Value:
        rows = as_value(x)
        return rows.reshape(len(rows), math.prod(rows.shape[1:]))
