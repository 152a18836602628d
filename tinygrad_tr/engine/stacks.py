"""A graph run again on many points at once, for Jacobians and finite differences.

A stack holds one array for each point, along its last axis. With the points last, most operations
work on a stack as they are; the others take one point at a time.
"""

from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np

from . import operations as ops
from .operations import Array, Operation
from .value import Value

_ELEMENTS = 1 << 19  # in all the stacks of a graph; more would leave the cache
_FEWEST = 8  # points for which a stack is worth its set-up
_ELEMENTWISE = {ops.add, ops.subtract, ops.negative, ops.where, ops.identity}


def points_at_once(nodes: Sequence[Value]) -> int:
    """How many points to stack: 0 for a large graph, or one with a user's own operation."""
    count = _ELEMENTS // max(1, sum(node.size for node in nodes))
    return count if count >= _FEWEST and all(x.op.built_in for x in nodes if x.op) else 0


@np.errstate(all="ignore")
def rerun(nodes: Sequence[Value], given: Mapping[Value, Array], stacked: bool = True) -> Array:
    """The last node's numbers, had the `given` nodes held other numbers, or stacks of them."""
    found = dict(given)
    for node in nodes:
        changed = [x in found for x in node.inputs]
        if node.op is not None and node not in found and any(changed):
            inputs = [found.get(cast(Value, x), seen) for x, seen in zip(node.inputs, node.seen)]
            run = _on_stacks(node.op, inputs, changed, node.shape) if stacked else None
            found[node] = node.op.forward(*inputs) if run is None else run
    return found[nodes[-1]]


def _on_stacks(
    op: Operation, inputs: list[Array], stacked: list[bool], shape: tuple[int, ...]
) -> Array:
    (x, *rest), count = inputs, inputs[stacked.index(True)].shape[-1]
    only_first = not any(stacked[1:])
    if op.masked or op in _ELEMENTWISE:
        arrays = [
            a if s or not np.ndim(a) else np.asarray(a)[..., None] for a, s in zip(inputs, stacked)
        ]
        return op.forward(*arrays)
    if op in (ops.total, ops.largest, ops.smallest, ops.astype):
        return op.forward(*inputs)
    if op in (ops.reshape, ops.broadcast_to):
        return op.forward(x, *shape, count)
    if op is ops.transpose:
        return op.forward(*inputs, len(shape))
    if op is ops.index and only_first:
        return op.forward(*inputs, slice(None))
    if op is ops.scatter_add and stacked[0] and not any(stacked[2:]):
        return op.forward(x, np.broadcast_to(0, (*shape, count)), *rest[1:], slice(None))
    rows = [np.moveaxis(a, -1, 0).copy() if s else [a] * count for a, s in zip(inputs, stacked)]
    return np.moveaxis(np.array(list(map(op.forward, *rows))), 0, -1)
