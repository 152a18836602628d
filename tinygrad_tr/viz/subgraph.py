"""What a picture or a page tells of one graph: its nodes' names, values and gradients."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from ..arrays import whole
from ..engine import Array, Edge, Value, ancestors, trace
from ..engine import operations as ops
from ..locales import say
from ..text import printable, shorten

_SIGNS = {"add": "+", "subtract": "−", "multiply": "×", "divide": "÷", "power": "^", "matmul": "@"}
_MOST_ROWS, _MOST_COLUMNS = 6, 6


def number(x: float | Array) -> str:
    """Four significant digits, with a minus sign that is hard to miss."""
    text = f"{float(x) + 0.0:.4g}".replace("e-0", "e-")
    return text.replace("-", "−").replace("nan", "NaN").replace("inf", "∞")


def grid(x: Array) -> list[list[str]]:
    """A small tensor as rows of numbers, and a large one as a summary."""
    x = np.asarray(x, float)
    rows = np.atleast_2d(x)
    if x.size == 0:
        return [["∅"]]
    if rows.ndim == 2 and len(rows) <= _MOST_ROWS and rows.shape[1] <= _MOST_COLUMNS:
        return [[number(element) for element in row] for row in rows]
    with np.errstate(all="ignore"):
        facts = {"largest": x.max(), "mean": x.mean(), "smallest": x.min()}
    return [[say(key), number(fact)] for key, fact in facts.items()]


class Subgraph:
    """The `limit` nodes nearest to a result, oldest first, with a backward pass of its own.

    That pass reads only what the forward pass saw, so later steps of training cannot blur it.
    """

    def __init__(self, root: Value, limit: int) -> None:
        if not isinstance(root, Value):
            raise TypeError(f"give the Value to draw, such as the loss, not {type(root).__name__}")
        limit = whole("limit", limit)
        self.root, self.values = root, {root: root.array}
        nearest = [root]
        for node in nearest:
            for parent, seen in zip(node.inputs, node.seen):
                if parent is not None and parent not in self.values and len(nearest) < limit:
                    self.values[parent] = seen
                    nearest.append(parent)
        self.nodes = sorted(nearest, key=lambda node: node.number)
        self.left_out = len(ancestors(root)) - len(nearest)

        gradients, edges = trace(root)
        self.gradients = {
            n: gradients.get(n, np.zeros(n.shape)) for n in nearest if n.requires_grad
        }
        self.shares: dict[Value, list[Edge]] = defaultdict(list)  # what each node receives
        for edge in edges:
            if (parent := edge.node.inputs[edge.position]) in self.values:
                self.shares[parent].append(edge)

        labels, used = Counter(node.label for node in nearest), Counter[str]()
        self.names = {}
        for node in self.nodes:
            label = shorten(printable(node.label), 40) or "v"
            used[label] += 1
            self.names[node] = (
                label if node.label and labels[label] <= 1 else label + _subscript(used[label])
            )

    def role(self, node: Value) -> str:
        if node.op is not None:
            return "result" if node is self.root else "inner"
        return "parameter" if node.requires_grad else "input"

    def operand(self, node: Value, position: int) -> str:
        parent, seen = node.inputs[position], node.seen[position]
        if parent is not None:
            return self.names.get(parent, "…")
        if np.ndim(seen):
            return say("array", shape="×".join(map(str, seen.shape)))
        return bracketed(number(seen))

    def expression(self, node: Value, operands: list[str] | None = None) -> str:
        """The operation as one would write it, on names or on the given operands."""
        assert node.op is not None
        count = len(node.op.rules) or len(node.seen)
        operands = operands or [self.operand(node, i) for i in range(count)]
        if node.op.built_in and node.op.name in _SIGNS:
            return f" {_SIGNS[node.op.name]} ".join(operands)
        if (
            node.op in (ops.total, ops.largest, ops.smallest)
            and len(node.seen) - 2 < node.seen[0].ndim
        ):
            operands = [*operands, f"axis={','.join(map(str, node.seen[2:]))}"]
        if node.op is ops.index:
            return f"{operands[0]}[{', '.join(map(_index_text, node.seen[1:]))}]"
        return (
            f"−{operands[0]}"
            if node.op is ops.negative
            else f"{node.op.name}({', '.join(operands)})"
        )

    def title(self, node: Value) -> str:
        return self.names[node] + (f" = {self.expression(node)}" if node.op else "")


@np.errstate(all="ignore")
def local_derivative(node: Value, position: int) -> Array:
    """What an elementwise rule multiplies the incoming gradient by."""
    rule = node.op and node.op.rules[position]
    assert rule is not None
    return rule(np.ones_like(node.array)[()], node.array, *node.seen)


def bracketed(text: str) -> str:
    return f"({text})" if text.startswith("−") else text


def _subscript(n: int) -> str:
    return str(n).translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"))


def _index_text(part: Any) -> str:
    if isinstance(part, slice):
        bounds = ("" if n is None else str(n) for n in (part.start, part.stop, part.step))
        return ":".join(bounds).removesuffix(":")
    return "…" if part is ... or np.size(part) > 6 else str(np.asarray(part).tolist())
