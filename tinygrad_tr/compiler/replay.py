"""The graph behind a result of machine code, which kept no inner numbers. It is built on demand."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from ..engine import Array, Value, ancestors
from ..engine import operations as ops
from ..engine.state import set_gradients
from ..engine.value import counter
from .recording import Recording
from .traced import Node, Traced


class Replay:
    """One call. From the numbers that went in, the tape gives all others, in Python."""

    def __init__(
        self, recording: Recording, results: list[Value], inputs: Callable[[], dict[Node, Array]]
    ) -> None:
        self.recording, self.results, self.inputs = recording, results, inputs
        self.made: dict[Value, Value] = {}  # for each node of the recorded graph, this call's
        self.start = next(counter)

    def _like(self, recorded: Value, numbers: object, kind: type[Value]) -> Value:
        value = self.made[recorded] = kind(
            cast(Array, numbers), recorded.label, recorded.requires_grad, op=ops.identity
        )
        # It takes its place among the others by a fraction, as if it had been made in the call.
        share = (recorded.number - self.recording.start) / self.recording.length
        value.op, value.number = recorded.op, cast(int, self.start + share)
        return value

    def result(self, recorded: Value, numbers: object, gradient: Any) -> Value:
        """A Value that has these numbers now, and gets its graph when that is first asked for."""
        if (value := self.made.get(recorded)) is None:
            value = self._like(recorded, numbers, Result)
            value.note = self  # type: ignore[assignment]
            del value.inputs, value.seen
            set_gradients([value], [gradient], [gradient is not None])
        return value

    @np.errstate(all="ignore")
    def build(self) -> None:
        known = self.inputs()

        def real(x: object) -> Array:
            x = x.node if type(x) is Traced else x
            return known.get(x, x.array) if isinstance(x, Node) else cast(Array, x)

        for step in self.recording.tape.nodes:
            if step.op is not None and step.op is not ops.forbid:
                known[step] = step.op.forward(*map(real, step.arguments))
        nodes = {x for root in self.results for x in ancestors(root, self.recording.start)}
        for x in nodes:
            if x not in self.made:
                self._like(x, real(x.array), Value)
        for x in nodes:
            value = self.made[x]
            value.inputs = tuple(None if y is None else self.made.get(y, y) for y in x.inputs)
            value.seen, value.__class__ = (*map(real, x.seen),), Value
            if getattr(value, "note", None) is self:
                del value.note


class Result(Value):
    """A Value whose `inputs` and `seen` are not there yet."""

    __slots__ = ()

    def __getattr__(self, name: str) -> object:
        if name in ("inputs", "seen"):
            cast(Replay, self.note).build()
        return object.__getattribute__(self, name)
