"""Losses score one row each; their weighted mean or sum is the cost. Penalties add to it."""

from .base import Loss
from .classification import (
    BinaryCrossEntropy,
    BinaryCrossEntropyWithLogits,
    CrossEntropy,
    KLDivergence,
)
from .penalties import L1, L2
from .regression import MAE, MSE, Asymmetric, HalfSquaredError, Huber

__all__ = [
    "L1",
    "L2",
    "MAE",
    "MSE",
    "Asymmetric",
    "BinaryCrossEntropy",
    "BinaryCrossEntropyWithLogits",
    "CrossEntropy",
    "HalfSquaredError",
    "Huber",
    "KLDivergence",
    "Loss",
]
