"""What a Value may remember beside its graph: above all a constant, which has none."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, Self, cast

import numpy as np

from . import operations as ops
from .operations import Array, Operation
from .tensor import Tensor

REARRANGING = {ops.index, ops.reshape, ops.transpose, ops.broadcast_to}

# The steps from a logit to a probability, through which `functions/exact.py` looks back.
_FIRST = {ops.sigmoid, ops.exp}
_LATER = {*REARRANGING, ops.total, ops.divide, ops.subtract, ops.negative}


class Fault(NamedTuple):
    """The step at which a constant stopped being finite, for `find_nan`."""

    op: Operation
    seen: tuple[Array, ...]
    result: Array


class Past(NamedTuple):
    """The node that a constant would have been; a few steps deep at most, so that none pile up."""

    node: Tensor
    depth: int


class Call(NamedTuple):
    """An inner node is the result of this Module or function; see `calls.py`."""

    maker: str | type
    start: int
    inner: "Call | None"  # the call that gave the same node to this one
    again: tuple[Callable[..., object], tuple[object, ...], dict[str, object]] | None  # if pure


class Noted(Tensor):
    """The part of `Value` that takes those notes."""

    __slots__ = ("inputs", "note", "op", "seen")
    op: Operation | None
    inputs: tuple[Self | None, ...]
    seen: tuple[Array, ...]
    note: Fault | Past | Call | Literal["parameter"]  # often unset; the last lets a leaf be thawed

    def _take_note(self, op: Operation, inputs: Sequence[Self | None], seen: list[Array]) -> None:
        fault, depth, numbers = None, 0, self._array
        for x in inputs:
            if note := getattr(x, "note", None):
                fault = fault or (note if isinstance(note, Fault) else None)
                depth = max(depth, note.depth + 1 if isinstance(note, Past) else 0)
        if (fault or op.masked) and not (isinstance(numbers, Tensor) or ops.all_finite(numbers)):
            if fault or all(map(ops.all_finite, seen)):
                self.note = fault or Fault(op, tuple(seen), numbers)
        elif (first := op in _FIRST) or (op in _LATER and 0 < depth < 8):
            node = type(self)(numbers, requires_grad=False, op=op)  # type: ignore[call-arg]
            node.inputs = tuple(None if first or x is None else x.history() for x in inputs)
            node.seen, self.note = tuple(seen), Past(node, 0 if first else depth)

    def history(self) -> Self | None:
        """The node that says how these numbers came about: this one, or a constant's note."""
        if self.op is not None:
            return self
        if self.requires_grad or not isinstance(note := getattr(self, "note", None), Past):
            return None
        same = self._array is note.node.array or np.array_equal(self, note.node)
        return cast(Self, note.node) if same else None
