"""What changes as training goes on, besides leaves: streams. And a way back for both."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from operator import attrgetter, is_
from typing import Self

import numpy as np

from .mode import MODE
from .operations import Array, identity
from .value import Value


class Stream:
    """Numbers that are new at every step: batches, rates, random draws.

    A subclass gives them by position, so reading ahead in bulk or resuming changes nothing.
    """

    def __init__(self, seed: int = 0) -> None:
        self.seed, self._position = seed, 0

    def rows(self, start: int, count: int) -> Array:
        """The `count` rows from position `start` on."""
        raise NotImplementedError

    @property
    def position(self) -> int:
        """How many rows have been drawn."""
        if observer := MODE.get().observer:
            observer.read(self)
        return self._position

    @position.setter
    def position(self, position: int) -> None:
        self._position = position

    def draw(self, count: int) -> Array:
        """The next `count` rows."""
        rows = self.rows(self._position, count)
        self._position += count
        return observer.draw(self, rows) if (observer := MODE.get().observer) else rows


def from_blocks(block: Callable[[int], Array], size: int, start: int, count: int) -> Array:
    """Rows of a stream that is made in numbered blocks, each of `size` rows."""
    numbers = range(start // size, (start + max(count, 1) - 1) // size + 1)
    return np.concatenate(
        [block(i)[max(0, start - i * size) : start - i * size + count] for i in numbers]
    )


class Checkpoint:
    """Leaves and streams as they are now. A `with` block that fails goes back to them."""

    def __init__(self, state: Iterable[Value | Stream]) -> None:
        self.positions: dict[Stream, int] = {}
        self.arrays: dict[Value, tuple[Array, Array | None]] = {}
        for part in state:
            if isinstance(part, Stream):
                self.positions[part] = part._position
            else:  # an array that is lent to the user stays theirs, and gets its contents back
                self.arrays[part] = part._array, part._array.copy() if part._lent else None

    def lent(self) -> list[Array]:
        """The arrays that the user has got from `.data`."""
        return [array for array, contents in self.arrays.values() if contents is not None]

    def restore(self) -> None:
        """Go back."""
        for stream, position in self.positions.items():
            stream._position = position
        for leaf, (array, contents) in self.arrays.items():
            leaf._array, leaf._lent = array, contents is not None
            if contents is not None:
                array[...] = contents

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *details: object) -> None:
        if error:
            self.restore()


# For a compiled function, which moves dozens of arrays in and out within a few microseconds.

_array, _lent = attrgetter("_array"), attrgetter("_lent")


def arrays_of(leaves: Iterable[Value]) -> list[tuple[Array, bool]]:
    """Each leaf's own array, and whether it is lent."""
    return [(leaf._array, leaf._lent) for leaf in leaves]


def arrays_held(leaves: Iterable[Value]) -> list[object]:
    """For `hold`."""
    return list(map(_array, leaves))


def hold(leaves: Sequence[Value], arrays: Sequence[object]) -> bool:
    """Whether the leaves still have these very arrays, and nobody can have written to them."""
    same = len(leaves) == len(arrays) and all(map(is_, map(_array, leaves), arrays))
    return same and not any(map(_lent, leaves))


def set_arrays(
    leaves: Sequence[Value], arrays: list[Array], lent: list[tuple[Value, Array]]
) -> None:
    """Give each leaf its new numbers: in place, if it is among the `lent`."""
    for leaf, array in zip(leaves, arrays):
        leaf._array, leaf._lent = array, False
    for leaf, array in lent:
        array[...] = leaf._array
        leaf._array, leaf._lent = array, True


def gradient_flags(leaves: Iterable[Value]) -> list[tuple[bool, bool]]:
    """Whether each has got a gradient, and whether it has no array for one."""
    return [(leaf.has_grad, leaf._grad is None) for leaf in leaves]


def set_gradients(
    leaves: Iterable[Value], gradients: Iterable[Array | None], flags: Iterable[bool]
) -> None:
    """With no checks and no copies."""
    for leaf, gradient, flag in zip(leaves, gradients, flags):
        leaf._grad, leaf.has_grad = gradient, flag


@contextmanager
def gradients_kept(leaves: Sequence[Value]) -> Iterator[None]:
    """Put back the gradients that the leaves had before a block."""
    before = [leaf._grad for leaf in leaves], [leaf.has_grad for leaf in leaves]
    try:
        yield
    finally:
        set_gradients(leaves, *before)


def positions(streams: Iterable[Stream]) -> list[int]:
    """Where each stream is."""
    return [stream._position for stream in streams]


def advance(streams: Sequence[Stream], counts: Iterable[int]) -> list[int]:
    """Move each stream on, and say where to."""
    for stream, count in zip(streams, counts):
        stream._position += count
    return positions(streams)


def constant(numbers: Array) -> Value:
    """A leaf that needs no gradient, and takes these numbers as they are: integers too."""
    value = Value(numbers, requires_grad=False, op=identity)
    value.op = None
    return value
