"""`fit` for a model and its data, `minimize` for a plain function."""

from .fit import fit
from .history import Diverged, History
from .minimize import Minimum, minimize

__all__ = ["Diverged", "History", "Minimum", "fit", "minimize"]
