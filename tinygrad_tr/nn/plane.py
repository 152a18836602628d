"""Generated points in two classes that no straight line separates."""

import numpy as np
from numpy.typing import NDArray

from ..arrays import positive, whole

SHAPES = ("xor", "rings", "spiral")


def plane_data(
    shape: str, count: int = 200, noise: float = 0.05, seed: int = 0
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Points of "xor", "rings" or "spiral" within ±1, and their classes, which alternate.

    `noise` is the standard deviation by which each coordinate is then moved.

    >>> x, y = plane_data("xor", 4, noise=0)
    >>> (x[:, 0] * x[:, 1] > 0).tolist(), y.ravel().tolist()
    ([False, True, False, True], [0.0, 1.0, 0.0, 1.0])
    """
    if shape not in SHAPES:
        raise ValueError(f"shape must be one of {SHAPES}, not {shape!r}")
    random = np.random.default_rng(whole("seed", seed, least=0))
    y = np.arange(whole("count", count), dtype=np.float64) % 2
    u, v = random.random((2, count))
    if shape == "xor":
        side = random.choice([-1, 1], count)
        x = side * np.array([0.05 + 0.85 * u, (2 * y - 1) * (0.05 + 0.85 * v)])
    else:
        radius = 0.1 + 0.8 * u if shape == "spiral" else np.where(y, 0.4 * u**0.5, 0.6 + 0.3 * u)
        angle = np.pi * (3 * u + y if shape == "spiral" else 2 * v)
        x = radius * np.array([np.cos(angle), np.sin(angle)])
    x = x.T + positive("noise", noise, or_zero=True) * random.normal(size=(count, 2))
    return x.clip(-1, 1), y[:, None]
