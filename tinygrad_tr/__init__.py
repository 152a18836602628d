"""Small, checked and fast automatic differentiation.

>>> x = Value(3)
>>> (x * x).backward()
>>> print(x.grad)
6.0
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import losses, metrics, nn, optim
from .engine import (
    RecordingError,
    Value,
    grad,
    hessian,
    jacobian,
    no_grad,
    primitive,
    value_and_grad,
)
from .messages import language
from .training import Diverged, History, Minimum, fit, minimize

if TYPE_CHECKING:
    from . import tables, viz
    from .checking import find_nan, gradcheck
    from .storage import load, save
else:
    _LAZY = {"find_nan": "checking", "gradcheck": "checking", "load": "storage", "save": "storage"}

    def __getattr__(name: str) -> Any:
        """Load the larger parts on first use, so that importing stays quick."""
        if name in _LAZY:
            return getattr(import_module(f".{_LAZY[name]}", __name__), name)
        if name in ("tables", "viz"):
            return import_module(f".{name}", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "Diverged",
    "History",
    "Minimum",
    "RecordingError",
    "Value",
    "find_nan",
    "fit",
    "grad",
    "gradcheck",
    "hessian",
    "jacobian",
    "language",
    "load",
    "losses",
    "metrics",
    "minimize",
    "nn",
    "no_grad",
    "optim",
    "primitive",
    "save",
    "tables",
    "value_and_grad",
    "viz",
]
