"""Small, checked and fast automatic differentiation.

>>> x = Value(3)
>>> (x * x).backward()
>>> print(x.grad)
6.0
"""

from importlib import import_module
from typing import TYPE_CHECKING

from . import functions as functions  # gives Values the rest of NumPy
from .engine import Value, no_grad
from .engine.primitive import primitive
from .engine.transforms import grad, hessian, jacobian, jvp, value_and_grad

if TYPE_CHECKING:
    from . import losses, metrics, nn, optim, tables, viz
    from .checking import find_nan, gradcheck
    from .compiler import RecordingError, compile
    from .locales import language
    from .storage import load, save
    from .training import Diverged, History, Minimum, fit, minimize
else:
    _HOMES = {"find_nan": "checking", "gradcheck": "checking", "load": "storage", "save": "storage"}
    _HOMES |= dict.fromkeys(["Diverged", "History", "Minimum", "fit", "minimize"], "training")
    _HOMES |= {"RecordingError": "compiler", "compile": "compiler", "language": "locales"}

    def __getattr__(name: str) -> object:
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
    "compile",
    "find_nan",
    "fit",
    "grad",
    "gradcheck",
    "hessian",
    "jacobian",
    "jvp",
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
