"""What operations do besides computing: join the graph, nest, or be recorded."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from .recording import Recording


class Mode(NamedTuple):
    grad: bool = True  # results remember where they came from
    nested: bool = False  # inside grad() or its kin, whose results must stay differentiable
    recording: Recording | None = None


# A context variable, so that one thread's no_grad never reaches another.
MODE = ContextVar("mode", default=Mode())  # noqa: B039 (a Mode is immutable)


@contextmanager
def switch(**changes: Any) -> Iterator[None]:
    """Change fields of the mode for the length of a block."""
    token = MODE.set(MODE.get()._replace(**changes))
    try:
        yield
    finally:
        MODE.reset(token)


def no_grad() -> AbstractContextManager[None]:
    """Compute without building a graph.

    >>> x = Value(3)
    >>> with no_grad():
    ...     (x * x).requires_grad
    False
    """
    return switch(grad=False)
