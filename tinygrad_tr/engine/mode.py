"""What operations do besides computing: join the graph, nest, or tell an observer."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import NamedTuple, TypedDict, Unpack

from .operations import Array, Operand, Operation


class Observer:
    """The engine's one hook. A subclass is told of all that happens to Values and streams."""

    def operation(self, op: Operation, inputs: list[Array]) -> Array:
        """Values ask for this operation on these numbers. Gives the result."""
        return op.forward(*inputs)

    def read(self, state: object) -> None:
        """A leaf's numbers, or a stream's position, are about to be used."""

    def write(self, leaf: Operand) -> None:
        """A leaf's numbers are about to be replaced."""

    def draw(self, stream: object, rows: Array) -> Array:
        """A stream hands out these rows, or whatever this returns in their place."""
        return rows


class Mode(NamedTuple):
    grad: bool = True  # results remember where they came from
    nested: bool = False  # inside grad() or its kin, whose results must stay differentiable
    in_place: bool = False  # `p -= x` changes a leaf, as users expect inside no_grad()
    exact: bool = False  # calls must repeat to the last bit, as a check by differences needs
    observer: Observer | None = None


class _Changes(TypedDict, total=False):
    grad: bool
    nested: bool
    in_place: bool
    exact: bool
    observer: Observer | None


# A context variable, so that one thread's no_grad never reaches another.
MODE = ContextVar("mode", default=Mode())  # noqa: B039 (a Mode is immutable)


@contextmanager
def switch(**changes: Unpack[_Changes]) -> Iterator[None]:
    """Change fields of the mode for the length of a block."""
    token = MODE.set(MODE.get()._replace(**changes))
    try:
        yield
    finally:
        MODE.reset(token)


def no_grad() -> AbstractContextManager[None]:
    """Compute without building a graph. In here, `p -= ...` changes a leaf in place.

    >>> x = Value(3)
    >>> with no_grad():
    ...     (x * x).requires_grad
    False
    """
    return switch(grad=False, in_place=True)
