"""What one step of descent would do to the result of a graph."""

import numpy as np

from ..engine import Array, Value, as_value, switch
from ..engine import operations as ops
from ..engine.notes import Call
from ..engine.tensor import leaves_of, map_within
from ..nn.module import state_of
from .subgraph import Backward, calls_of

_RATES = [10.0**-k for k in range(1, 9)]


class Update:
    """The graph's operations once more, on moved parameters.

    A loss or a function such as softmax makes choices that the graph does not hold, so it is
    called again instead.
    """

    @np.errstate(all="ignore")
    def __init__(self, graph: Backward, lr: float | None) -> None:
        """By default, the rate is the first that does not raise the result."""
        self.graph, self.before = graph, graph.root.array.sum()
        self.calls: dict[Value, Call] = {}
        needed = {graph.root}
        for node in reversed(graph.order):
            if node in needed:
                parents: list[object] = list(node.inputs)
                if call := next((c for c in calls_of(node) if self._repeats(node, c)), None):
                    self.calls[node], parents = call, leaves_of(call.again)
                needed.update(x for x in parents if isinstance(x, Value))
        self.nodes = [node for node in graph.order if node in needed]
        self.keeps_choices = any(x.op is ops.where and x not in self.calls for x in self.nodes)
        tried = ((rate, self._result(rate)) for rate in (_RATES if lr is None else [lr]))
        lower = (pair for pair in tried if lr or -np.inf < pair[1] <= self.before)
        self.lr, self.after = next(lower, None) or (_RATES[0], self._result(_RATES[0]))

    def _repeats(self, node: Value, call: Call) -> bool:
        """Whether it still gives what it gave; its arrays may have been changed since."""
        if call.again is None or len(self.calls) >= 500:
            return False
        given = leaves_of(call.again)
        if any(
            isinstance(x, Value) and x.requires_grad and x not in self.graph.values for x in given
        ):
            return False
        if (
            isinstance(call.maker, type)
            and state_of(getattr(call.again[0], "__self__", None)).leaves
        ):
            return False  # a loss with parameters of its own
        return np.array_equal(self._again(call, {}).array, node.array)

    def _again(self, call: Call, new: dict[Value | None, Value]) -> Value:
        assert call.again is not None

        def swap(x: object) -> object:
            if not isinstance(x, Value) or x in new:
                return new[x] if isinstance(x, Value) else x
            return (
                as_value(self.graph.values[x]) if x.requires_grad and x in self.graph.values else x
            )

        f, (args, kwargs) = call.again[0], map_within(call.again[1:], swap)
        try:
            with switch(grad=False):
                return as_value(f(*args, **kwargs))  # type: ignore[arg-type]
        except ValueError:  # the step has left its domain
            return as_value(np.nan)

    def _result(self, lr: float) -> Array:
        graph = self.graph
        # As Values, a probability still knows its logits. Bare arrays are quicker.
        wrap = as_value if self.calls else lambda x: x
        moved = (x for x in graph.parameters if x in graph.gradients)
        new: dict[Value | None, Value] = {
            x: wrap(graph.values[x] - lr * graph.gradients[x]) for x in moved
        }
        for node in self.nodes:
            assert node.op is not None
            if node in self.calls:
                new[node] = self._again(self.calls[node], new)
            else:
                new[node] = node.op(*map(new.get, node.inputs, node.seen))  # type: ignore[assignment]
        return as_value(new[graph.root]).sum().array
