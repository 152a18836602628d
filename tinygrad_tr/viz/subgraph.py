"""What pictures know of a graph: its gradients, its boxes, its names, and which part to draw."""

import bisect
import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..checking import find_nan, wrong_rules
from ..engine import Array, Value, ancestors, trace
from ..engine.notes import Call
from ..losses import L1, L2, Loss
from ..text import printable, shorten


class Unit(NamedTuple):
    """What is drawn as one node: an operation, or all that one call made, which is a box."""

    members: list[Value]  # oldest first; the last is the result
    maker: str | type | None = None  # a box's function or Module
    start: int = 0  # the number of the first node that it could have made

    @property
    def node(self) -> Value:
        return self.members[-1]

    @property
    def title(self) -> str:
        return printable(getattr(self.maker, "__name__", self.maker))


class Port(NamedTuple):
    """One input of a unit. `edges` are the member's inputs that it stands for."""

    parent: Value | None  # None for a bare number
    seen: Array
    edges: list[tuple[Value, int]]


class Share(NamedTuple):
    """What a node gets along one port, and what it had before."""

    amount: Array
    before: Array | None
    last: bool


def calls_of(node: Value) -> Iterator[Call]:
    """The calls that gave this node as their result, outermost first."""
    call = getattr(node, "note", None)
    while isinstance(call, Call):
        yield call
        call = call.inner


class Backward:
    """A backward pass of its own over all of a graph, which reads only what the forward one saw."""

    @np.errstate(all="ignore")
    def __init__(self, root: Value) -> None:
        if not isinstance(root, Value):
            raise TypeError(f"give the Value to draw, such as the loss, not {type(root).__name__}")
        self.root, self.nodes = root, ancestors(root)
        self.order = [node for node in self.nodes if node.op]
        self.numbers = [node.number for node in self.order]
        self.parameters = [x for x in self.nodes if x.op is None and x.requires_grad]
        self.values, self.users = {root: root.array}, defaultdict[Value, list[Value]](list)
        for node in self.order:
            for parent, seen in zip(node.inputs, node.seen):
                if parent is not None:
                    self.values.setdefault(parent, seen)
                    self.users[parent].append(node)
        self.gradients, edges = trace(root) if root.requires_grad else ({}, [])
        self.received = defaultdict[Value | None, list[Array]](list)  # each node's shares, in order
        self._turns: dict[tuple[Value, int], int] = {}
        for node, position, share in edges:
            self._turns[node, position] = len(shares := self.received[node.inputs[position]])
            shares.append(share)
        self.origin, self.wrong = find_nan(root), wrong_rules(self.order)
        self.alarms = [*self.wrong, *([self.origin.node] if self.origin else [])]
        self.names: dict[Value | int, str] = {}  # a bare array goes by its id

    def share(self, port: Port) -> Share | None:
        turns = sorted(self._turns[edge] for edge in port.edges if edge in self._turns)
        if not turns:
            return None
        shares = self.received[port.parent]
        amount = functools.reduce(np.add, (shares[turn] for turn in turns))
        before = np.sum(shares[: turns[0]], 0) if turns[0] else None
        return Share(amount, before, turns[-1] == len(shares) - 1)

    def units(self, members: list[Value], boxes: bool = True) -> list[Unit]:
        """These neighbours in `order` as units, oldest first. A box of them all is left open."""
        first = bisect.bisect_left(self.numbers, members[0].number) if members else 0
        units, end = [], first + len(members)
        while end > first:
            unit = Unit(self.order[end - 1 : end])
            for call in calls_of(unit.node) if boxes else ():
                start = bisect.bisect_left(self.numbers, call.start)
                smaller = end - start < len(members) or members is self.order
                if first <= start < end - 1 and smaller and self._is_closed(start, end):
                    unit = Unit(self.order[start:end], call.maker, call.start)
                    break
            units.append(unit)
            end -= len(unit.members)
        return units[::-1]

    def _is_closed(self, start: int, end: int) -> bool:
        """Whether only the last of these nodes is used outside, and none has to be seen."""
        low, high = self.numbers[start], self.numbers[end - 1]
        if any(low <= node.number <= high and node.op for node in self.alarms):
            return False
        return all(self.users[node][-1].number <= high for node in self.order[start : end - 1])

    def ports(self, unit: Unit) -> list[Port]:
        if unit.maker is None:
            node = unit.node
            positions = range(len(node.op.rules)) if node.op else ()
            return [Port(node.inputs[i], node.seen[i], [(node, i)]) for i in positions]
        found: dict[Value, Port] = {}
        for node in unit.members:
            for i, (parent, seen) in enumerate(zip(node.inputs, node.seen)):
                # What the call made stays inside, but for parameters and the data that it wraps.
                if parent is not None and (parent.number < unit.start or self._stands_out(parent)):
                    found.setdefault(parent, Port(parent, seen, [])).edges.append((node, i))
        return list(found.values())

    def _stands_out(self, x: Value) -> bool:
        alarming = any(x is node for node in self.alarms)
        return x.op is None and (x.requires_grad or x.label in ("x", "y") or alarming)

    def name(self, things: list[Value | Array]) -> None:
        """Give each a name of its own: its label, or v for a node and c for a constant."""
        labels: dict[Value | int, str] = {}
        for x in things:
            if isinstance(x, Value):
                labels[x] = shorten(printable(x.label), 40) or ("v" if x.requires_grad else "c")
            else:
                labels[id(x)] = "c"
        counts, used = Counter(labels.values()), Counter[str]()
        for key, label in labels.items():
            name = label
            if counts[label] > 1 or not (isinstance(key, Value) and key.label):
                while name in counts:  # the user may have taken v₁ already
                    used[label] += 1
                    name = label + str(used[label]).translate(_SUBSCRIPTS)
            self.names[key] = f"({name})" if _COMPOUND.search(name) else name

    def role(self, node: Value) -> str:
        if node.op is not None:
            return "result" if node is self.root else "inner"
        return "parameter" if node.requires_grad else "input"


_COMPOUND = re.compile(r"[^<\s] ?[-+−*×/÷^@] ?\S| [=≤>] |^[-−]")  # such a label needs brackets
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


class View:
    """One drawing: the top of a graph or the inside of a box, cut down to `limit` nodes.

    Those nearest to the result stay; so do up to `kept` parameters, and what is wrong.
    """

    def __init__(
        self, graph: Backward, box: Unit | None, limit: int, kept: int, boxes: bool = True
    ) -> None:
        self.graph, self.box, self.root = graph, box, box.node if box else graph.root
        self.model: Unit | None = None
        units = graph.units(box.members if box else graph.order, boxes)
        while box is None and (model := self._only_model(units)):
            at, self.model = [unit is model for unit in units].index(True), self.model or model
            units[at : at + 1] = graph.units(model.members[:])
        made = {unit.node: unit for unit in units}
        nearest = {self.root: None}
        for node in (waiting := [self.root]):
            for parent in self._parents(made.get(node)):
                if parent not in nearest and len(nearest) < limit:
                    nearest[parent] = None
                    waiting.append(parent)
        everything = {self.root, *made, *(x for unit in units for x in self._parents(unit))}
        parameters = [x for x in graph.parameters if x in everything and x not in nearest]
        alarms = [x for x in graph.alarms[:9] if x in everything]
        causes = [parent for x in alarms for parent in self._parents(made.get(x))]
        shown = {*nearest, *parameters[:kept], *alarms, *causes}
        self.nodes = sorted(shown, key=lambda node: node.number)
        self.units = {node: made[node] for node in self.nodes if node in made}
        self.ports = {node: graph.ports(unit) for node, unit in self.units.items()}
        self.left_out = len(everything) - len(shown)
        self.parameters_left_out = sum(x not in shown for x in parameters)

    def _parents(self, unit: Unit | None) -> Iterator[Value]:
        ports = self.graph.ports(unit) if unit else ()
        return (port.parent for port in ports if port.parent is not None)

    def _only_model(self, units: list[Unit]) -> Unit | None:
        """The model itself is no use as one closed box, so it is drawn open."""
        modules = [
            u for u in units if isinstance(u.maker, type) and not issubclass(u.maker, _LOSSES)
        ]
        owners = [
            u for u in modules if any(x.op is None and x.requires_grad for x in self._parents(u))
        ]
        return owners[0] if len(owners) == 1 else None

    def tangle(self) -> int:
        """The total length of the edges, in ranks. The time for a layout grows with it."""
        rank, edges = dict.fromkeys(self.nodes, 0), []
        for node, ports in reversed(self.ports.items()):
            for parent in (port.parent for port in ports if port.parent in rank):
                rank[parent] = max(rank[parent], rank[node] + 1)
                edges.append((parent, node))
        return sum(rank[parent] - rank[node] for parent, node in edges)

    def things(self) -> Iterator[Value | Array]:
        """All that needs a name."""
        yield from self.nodes
        for unit in self.units.values():
            for node in unit.members if len(unit.members) <= MOST_SPELLED else ():
                for parent, seen, _ in zip(
                    node.inputs, node.seen, node.op.rules if node.op else ()
                ):
                    if parent is None and np.ndim(seen):
                        yield seen
                    elif parent is not None and parent.op is None:
                        yield parent
            yield from self._parents(unit)


_LOSSES = Loss, L1, L2
MOST_SPELLED = 12  # members of a closed box whose formula is written out


def name_all(views: list[View]) -> None:
    """Names count up in the order of the forward pass, the top drawing's first."""
    things = [sorted(view.things(), key=lambda x: getattr(x, "number", 0)) for view in views]
    views[0].graph.name([x for part in things for x in part])
