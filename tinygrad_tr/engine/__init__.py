"""Reverse-mode automatic differentiation on NumPy. Start reading at `value` and `walk`."""

from .mode import Observer, no_grad, switch
from .operations import OPERATIONS, Array, Operation, forbid
from .state import Checkpoint, Stream
from .tensor import Tensor
from .transforms import gradients, result_of, trace
from .value import Value, as_value
from .walk import ancestors, walk

__all__ = [
    "OPERATIONS",
    "Array",
    "Checkpoint",
    "Observer",
    "Operation",
    "Stream",
    "Tensor",
    "Value",
    "ancestors",
    "as_value",
    "forbid",
    "gradients",
    "no_grad",
    "result_of",
    "switch",
    "trace",
    "walk",
]
