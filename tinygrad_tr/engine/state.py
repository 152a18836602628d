"""What changes as training goes on, besides leaves: streams. And a way back for both."""

from collections.abc import Iterable
from typing import Self

from .mode import MODE
from .operations import Array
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
