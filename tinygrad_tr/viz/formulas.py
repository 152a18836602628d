"""A unit's forward and backward pass as formulas."""

import numpy as np

from ..engine import Array, Value
from ..engine.notes import REARRANGING
from ..engine.tensor import leaves_of
from .subgraph import MOST_SPELLED, Backward, Port, Unit, calls_of
from .symbols import MOST_SYMBOLS, Opaque, Symbol, is_elementwise, name_of, text

_MOST_MEMBERS = 500  # of a box whose slopes are found


class Formulas:
    """The symbols of one unit. Its `result` is a formula in the names of its inputs."""

    def __init__(self, graph: Backward, unit: Unit) -> None:
        self.graph, self.unit, self.name = graph, unit, graph.names[unit.node]
        self.arguments: dict[Value, list[object]] = {}
        self.made: dict[Value, Symbol] = {}
        self._given: dict[tuple[object, int], Symbol] = {}
        for node in unit.members[-_MOST_MEMBERS:]:
            assert node.op is not None
            self.arguments[node] = list(node.seen)
            for i in range(len(node.op.rules)):
                self.arguments[node][i] = self._symbol(node.inputs[i], node.seen[i])
            self.made[node] = Symbol(node.array, "", node.op, *self.arguments[node])
        self.result = self.made[unit.node]
        self.spelled = len(unit.members) <= MOST_SPELLED and self.result.length <= MOST_SYMBOLS
        self.spelled &= sum(node.op in REARRANGING for node in unit.members) < 3

    def _symbol(self, parent: Value | None, seen: Array) -> object:
        if parent in self.made:
            return self.made[parent]
        if parent is None and not np.ndim(seen):
            return Symbol(seen)
        name = self.graph.names.get(id(seen) if parent is None else parent, "…")
        key = parent, 0 if parent is not None else id(seen)
        known = self._given.get(key)  # one symbol for each, so that x × x is seen to be x²
        if known is None or not np.array_equal(known.value, seen, equal_nan=True):
            known = self._given[key] = Symbol(seen, name)
        return known

    def title(self) -> str:
        """The name, and what it stands for."""
        if self.unit.maker is None:
            return f"{self.name} = {text(self.result)}"
        parents = [port.parent for port in self.graph.ports(self.unit) if port.parent is not None]
        call = next((c for c in calls_of(self.unit.node) if c.start == self.unit.start), None)
        given = leaves_of(call.again[1:]) if call and call.again else []
        order = {x: i for i, x in enumerate(given) if isinstance(x, Value)}  # that of the arguments
        names = [
            self.graph.names[x] for x in sorted(parents, key=lambda x: order.get(x, len(given)))
        ]
        # A logarithm that also looks at the logits has no second argument.
        short = len("".join(names)) < 12 and not self.from_logits()
        listed = f"({', '.join(names)})" if short else ""
        return f"{self.name} = {name_of(self.unit.title)}{listed}"

    def from_logits(self) -> bool:
        """Whether a logarithm in it went around a probability that had rounded off."""
        members = self.unit.members[-_MOST_MEMBERS:]
        return any(call.maker == "from_logits" for node in members for call in calls_of(node))

    def _out(self, node: Value) -> Symbol:
        """A rule may use its own result: as tanh(x) if that is short, or else by its name."""
        if node is not self.unit.node:
            return self.made[node]
        short = self.unit.maker is None and len(node.seen) == 1 and not node.label
        name = text(self.result) if short and not node.shape else self.name
        return Symbol(node.array, name if name.endswith(")") else self.name)

    @np.errstate(all="ignore")
    def share(self, port: Port, g: Symbol) -> object:
        """What the port gets of the gradient `g`, by the members' rules; None if not known."""
        found: dict[Value | None, object] = {self.unit.node: g}
        edges = set(port.edges)
        try:
            for node in self.unit.members[::-1] if len(self.made) == len(self.unit.members) else ():
                assert node.op is not None
                for i, (parent, rule) in enumerate(zip(node.inputs, node.op.rules)):
                    if rule and node in found and (parent in self.made or (node, i) in edges):
                        share = node.op.share(i, found[node], self._out(node), self.arguments[node])  # type: ignore[arg-type]
                        key = parent if parent in self.made else None
                        found[key] = found[key] + share if key in found else share
        except (Opaque, TypeError, AttributeError):  # a user's rule may need real arrays
            return None
        return found.get(None)

    @np.errstate(all="ignore")
    def slope(self, port: Port) -> object:
        """What multiplies the gradient, element by element; None if it is not that simple."""
        node, one = self.unit.node, Symbol(np.ones(self.unit.node.shape, self.unit.node.dtype))
        assert node.op is not None
        if not node.shape and not np.ndim(port.seen):
            return self.share(port, one)
        if self.unit.maker is not None or not (node.op.built_in and is_elementwise(node.op)):
            return None
        rule = node.op.rules[port.edges[0][1]]
        return rule and rule(one, self._out(node), *self.arguments[node])
