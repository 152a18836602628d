"""Small, checked and fast automatic differentiation.

>>> x = Value(3)
>>> (x * x).backward()
>>> print(x.grad)
6.0
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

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

if TYPE_CHECKING:
    from . import losses, metrics, nn, optim, tables, viz
    from .checking import find_nan, gradcheck
    from .messages import language
    from .storage import load, save
    from .training import Diverged, History, Minimum, fit, minimize
else:
    _HOMES = {
        **dict.fromkeys(["find_nan", "gradcheck"], "checking"),
        **dict.fromkeys(["load", "save"], "storage"),
        **dict.fromkeys(["Diverged", "History", "Minimum", "fit", "minimize"], "training"),
        "language": "messages",
    }

    def __getattr__(name: str) -> Any:
        """Load all but the engine on first use, so that importing stays quick."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = import_module(f".{_HOMES.get(name, name)}", __name__)
        return getattr(module, name) if name in _HOMES else module

    def __dir__() -> list[str]:
        return __all__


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
