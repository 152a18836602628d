"""The data that `fit` is given: one array or several for x, and the same or none for y."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..arrays import numbers
from ..engine import Array, Value
from ..engine import operations as ops
from ..losses.base import row_weights
from ..nn import Module

Data: TypeAlias = ArrayLike | tuple[ArrayLike, ...]


@dataclass
class Rows:
    """Training or validation data. It is read-only, so that it need not be copied."""

    x: list[Array]
    y: list[Array]
    weight: Array | None
    prepared: bool = False  # the loss has checked the targets, which takes the output's shape

    def __post_init__(self) -> None:
        self.given_y = list(self.y)  # the loss may reshape or reweigh its own

    def __len__(self) -> int:
        return len(self.x[0])


class Layout:
    """Whether x and y are tuples of arrays, and how the model takes them."""

    def __init__(self, model: Module, x: Data, y: Data | None, dtype: DTypeLike) -> None:
        lengths = [{_length(item) for item in t} if type(t) is tuple else {0} for t in (x, y)]
        self.unpacked = 0 not in lengths[0] and _length(x) > 1 and _takes(model, _length(x))
        # zip(*pairs) makes tuples too, but of rows: x and y are then equally long, and not short.
        both = lengths[0] == lengths[1] and _length(x) <= 3 < min(lengths[0], default=0)
        in_rows = not (self.unpacked or both) and y is not None and _length(x) == _length(y)
        self.several_x = self.unpacked or not (in_rows or 0 in lengths[0] or not lengths[0])
        count = max(lengths[0]) if self.several_x else _length(x)
        self.several_y = lengths[1] == {count} and count not in (0, _length(y))
        self.has_y, self.dtype = y is not None, dtype

    def rows(
        self, x: Data, y: Data | None, weight: ArrayLike | None = None, name: str = ""
    ) -> Rows:
        """Checked, and in the model's dtype; but integers in x stay integers."""
        named = self._named(x, f"{name}x", self.several_x)
        xs = {key: _integers_or_floats(part, key, self.dtype) for key, part in named.items()}
        named = self._named(y, f"{name}y", self.several_y) if self.has_y else {}
        ys = {key: numbers(part, key, self.dtype) for key, part in named.items()}
        if len(counts := {part.shape[:1] for part in (xs | ys).values()}) > 1 or () in counts:
            shapes = (f"{key} has shape {part.shape}" for key, part in (xs | ys).items())
            raise ValueError(f"{' and '.join(shapes)}: they need the same number of rows")
        weights = None if weight is None else row_weights(weight, *counts.pop())
        return Rows([*map(ops.detach, xs.values())], [*ys.values()], weights)

    def _named(self, data: Data | None, name: str, several: bool) -> dict[str, ArrayLike]:
        if several and not isinstance(data, tuple):
            raise TypeError(f"{name} must be a tuple of arrays, as it is in training")
        parts = enumerate(cast(tuple[ArrayLike, ...], data)) if several else ()
        return {f"{name}[{i}]": part for i, part in parts} or {name: cast(ArrayLike, data)}

    def held_out(self, validation: object, training: Rows) -> Rows:
        """From `validation=`, which is (x, y); with no y, it may be x alone."""
        paired = isinstance(validation, tuple | list) and len(validation) == 2
        if self.has_y and not paired:
            raise TypeError("validation must be a pair (x, y) of rows kept out of training")
        given = cast(Sequence[Data], validation)
        alone = type(validation) is tuple and len(given) == 1 and len(training.x) == 1
        x = given[0] if self.has_y or (paired and given[1] is None) or alone else given
        rows = self.rows(cast(Data, x), given[1] if self.has_y else None, name="validation ")
        if (len(rows.x), len(rows.y)) != (len(training.x), len(training.y)):
            raise ValueError("validation must have as many arrays as x and y have")
        return rows

    def inputs(self, x: list[Value]) -> Sequence[object]:
        """The model's arguments."""
        return [(*x,)] if len(x) > 1 and not self.unpacked else x

    def targets(self, y: list[Value]) -> Sequence[object]:
        """The loss's arguments, after the output."""
        return [(*y,)] if self.several_y else y


def _length(x: object) -> int:
    try:
        return len(x)  # type: ignore[arg-type]
    except TypeError:
        return 0


def _takes(model: Module, count: int) -> bool:
    """Whether `forward` takes so many arguments."""
    try:
        return bool(inspect.signature(model.forward).bind(*range(count)))
    except TypeError:
        return False


def _integers_or_floats(x: ArrayLike, name: str, dtype: DTypeLike) -> Array:
    floats = numbers(x, name, dtype)  # for its checks
    given = np.asarray(x.array if isinstance(x, Value) else x)
    # Narrow integers would wrap around in x - 128, as pixels do.
    return (
        np.ascontiguousarray(given, np.int64) if given.dtype.kind in "iu" and given.ndim else floats
    )
