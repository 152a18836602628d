"""`find_nan`: where a NaN or an infinity entered a result or its gradient."""

from typing import NamedTuple

import numpy as np

from ..engine import Array, Value, trace
from ..engine import operations as ops
from ..engine.notes import Fault
from ..locales import say
from ..text import printable


class Origin(NamedTuple):
    """An operation that turned finite numbers into others. A bad leaf is called "input".

    >>> find_nan(Value(np.inf) + 1).operation
    'input'
    """

    operation: str
    phase: str  # "forward" or "backward"
    inputs: tuple[Array, ...]
    result: Array  # its value, or the gradient that its rule gave
    node: Value
    position: int = 0  # of the input whose rule it was

    def __repr__(self) -> str:
        with np.printoptions(threshold=12, edgeitems=2):
            inputs = ", ".join(map(str, self.inputs))
            name = self.operation if self.inputs else printable(self.node.label or say("input"))
            key = f"nan_{self.phase}" if self.inputs else "nan_input"
            return say(key, operation=name, inputs=inputs, result=self.result)


def find_nan(value: Value) -> Origin | None:
    """The first operation whose NaN or infinity reaches `value` or a leaf's gradient, or None.

    >>> x = Value(0)
    >>> find_nan(x.sqrt() + x)
    the backward pass stops being finite at sqrt(0.0), whose rule gives inf
    """
    if not ops.all_finite(value.array):
        return _forward(value)
    gradients, edges = trace(value)
    harmed = {node for node, g in gradients.items() if node.op is None and not ops.all_finite(g)}
    origin = None
    for node, position, share in reversed(edges) if harmed else ():
        if node.op and node.inputs[position] in harmed and not ops.all_finite(share):
            harmed.add(node)
            origin = Origin(
                node.op.name, "backward", (*map(ops.detach, node.seen),), share, node, position
            )
    return origin


def _forward(value: Value) -> Origin:
    found, waiting = {value: value.array}, [value]
    while waiting:
        node = waiting.pop()
        seen = list(node.seen)
        if node.op is ops.where:  # what was not chosen did no harm
            seen[1:] = np.where(seen[0], seen[1], 0), np.where(seen[0], 0, seen[2])
        for parent, numbers, original in zip(node.inputs, seen, node.seen):
            if parent is not None and parent not in found and not ops.all_finite(numbers):
                found[parent] = original
                waiting.append(parent)
    node = min(found, key=lambda node: node.number)
    note = getattr(node, "note", None)
    op, inputs, result = note if isinstance(note, Fault) else (node.op, node.seen, found[node])
    name = op.name if op else "input"
    return Origin(name, "forward", (*map(ops.detach, inputs),), ops.detach(result), node)
