"""What one step of descent would do to the result of a graph."""

import numpy as np

from ..engine import Array, Value
from .subgraph import Backward


@np.errstate(all="ignore")
def descend(graph: Backward, lr: float | None) -> tuple[float, Array]:
    """The rate, and the result after one step. By default, the first that lowers the result."""
    before = graph.root.array.sum()
    rates = [10.0**-k for k in range(1, 9)] if lr is None else [lr]
    for rate in rates:
        after = _replayed(graph, rate)
        if not after > before and (np.isfinite(after) or not np.isfinite(before)):
            break
    return rate, after


def _replayed(graph: Backward, lr: float) -> Array:
    new: dict[Value | None, Array] = {}
    moved = {x: lr * g for x, g in graph.gradients.items() if x.op is None}
    for node in graph.order:
        assert node.op is not None
        inputs = [
            new.get(x, seen) if x not in moved else seen - moved[x]
            for x, seen in zip(node.inputs, node.seen)
        ]
        new[node] = node.op.forward(*inputs)
    return np.asarray(new[graph.root].sum())[()]
