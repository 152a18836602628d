"""Recording: one step of a loop, kept as a graph that holds for every later step too."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

from .mode import MODE
from .operations import Array
from .value import Value, constant


class RecordingError(RuntimeError):
    """The code does something that a recorded graph could not repeat."""


class Outcome(NamedTuple):
    """What one step of a loop asks for. It takes effect only if all of `finite` is finite."""

    outputs: list[Array]
    updates: dict[Value, Array]
    finite: list[Array]


Step: TypeAlias = Callable[[], Outcome]


class Recording:
    """Knows which Values differ from step to step: the state, and all that follows from it."""

    def __init__(self, state: Iterable[Value]) -> None:
        self.varying = set(state)
        self.reads: list[tuple[Stream, Value]] = []
        self.finite: list[Array] = []  # checks on the data, each NaN where it fails

    def varies(self, *operands: Any) -> bool:
        return not self.varying.isdisjoint([x for x in operands if isinstance(x, Value)])

    def refuse_to_read(self, value: object, how: str = "if, .item(), .data or a mask") -> None:
        if value in self.varying:
            raise RecordingError(
                f"compiled code cannot read a value that changes from step to step, as {how} "
                "would: write it with np.where and other supported operations, or use compile=False"
            )


class Stream:
    """Numbers that are new at every step: batches, rates, random draws.

    `rows(start, count)` gives them by position, so reading ahead in bulk changes nothing.
    """

    def __init__(self, rows: Callable[[int, int], Array], position: int = 0) -> None:
        self.rows = rows
        self.position = position

    def read(self, count: int) -> Value:
        """The next `count` rows."""
        value = constant(self.rows(self.position, count))
        if (recording := MODE.get().recording) is None:
            self.position += count
        else:
            recording.varying.add(value)
            recording.reads.append((self, value))
        return value


def current(value: Value) -> Array:
    """A Value's numbers for arithmetic that needs no gradient, but that a recording must see."""
    return value._data if MODE.get().recording is None else value


def assign(updates: dict[Value, Array]) -> None:
    """Give leaves new numbers that nobody else will change."""
    for leaf, data in updates.items():
        dtype = leaf._data.dtype
        leaf._data, leaf._lent = data if data.dtype == dtype else data.astype(dtype), False
