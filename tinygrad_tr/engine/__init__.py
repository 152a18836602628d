"""Reverse-mode automatic differentiation on NumPy. Start reading at `value` and `walk`."""

from .mode import no_grad, switch
from .operations import OPERATIONS, Array, Operation
from .recording import Outcome, Recording, RecordingError, Step, Stream, assign, current
from .syntax import forbid
from .transforms import grad, gradients, hessian, jacobian, primitive, result_of, value_and_grad
from .value import Value, as_value, constant
from .walk import Edge, ancestors, trace, walk

__all__ = [
    "OPERATIONS",
    "Array",
    "Edge",
    "Operation",
    "Outcome",
    "Recording",
    "RecordingError",
    "Step",
    "Stream",
    "Value",
    "ancestors",
    "as_value",
    "assign",
    "constant",
    "current",
    "forbid",
    "grad",
    "gradients",
    "hessian",
    "jacobian",
    "no_grad",
    "primitive",
    "result_of",
    "switch",
    "trace",
    "value_and_grad",
    "walk",
]
