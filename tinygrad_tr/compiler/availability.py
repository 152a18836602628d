"""Whether this installation can make machine code."""

import re
from importlib import import_module

from .lock import COMPILING

OLDEST_LLVMLITE = "0.44"


def unavailable() -> str | None:
    """Why nothing can be compiled here, or None."""
    try:
        version = import_module("llvmlite").__version__
        if _numbered(version) < _numbered(OLDEST_LLVMLITE):
            return f"compiling needs llvmlite {OLDEST_LLVMLITE} or later, and this is {version}"
        with COMPILING:
            import_module("llvmlite.binding")
    except ModuleNotFoundError:
        return "compiling needs llvmlite: install it"
    except (ImportError, OSError) as error:
        return f"compiling needs llvmlite, which does not load: {error}"
    return None


def _numbered(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)[:2]]
