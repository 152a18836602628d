"""The three descents, Adam, and schedules for the rate."""

from .base import Optimizer
from .descents import GD, SGD, Adam, MiniBatch
from .schedules import cosine_decay, exponential_decay, inverse_time_decay, step_decay

__all__ = [
    "GD",
    "SGD",
    "Adam",
    "MiniBatch",
    "Optimizer",
    "cosine_decay",
    "exponential_decay",
    "inverse_time_decay",
    "step_decay",
]
