"""The steps of a walkthrough: what each says, in symbols and then in numbers."""

from typing import NamedTuple

import numpy as np

from ..engine import Array, Value
from ..engine import operations as ops
from ..locales import say
from .equations import Equation, equations, glossary, largest_at, simplified_if_short
from .formulas import Formulas
from .subgraph import Port, Share, View
from .symbols import Symbol, indexed, summed, value_of
from .tensors import number
from .update import Update

_MOST_LISTED = 8  # inputs or shares in one step
_MOST_IN_A_BOX = 16  # symbols of a closed box's rule; a longer one is better read step by step
_LEAVES = "input", "parameter"


class Block(NamedTuple):
    """A few equations about one thing, and the tensors that they speak of."""

    heading: str
    equations: list[Equation]
    tensors: list[Symbol]
    note: str = ""


class Step(NamedTuple):
    phase: str  # "forward", "backward" or "update"
    node: Value
    heading: str
    blocks: list[Block]
    note: str = ""
    alarm: str = ""
    edges: tuple[int, ...] = ()  # which of the node's ports it is about
    finished: tuple[Value, ...] = ()  # the nodes whose number this step completes


def _tensors(*symbols: Symbol) -> list[Symbol]:
    return list({x.name: x for x in symbols if x.ndim}.values())


class Steps:
    """All steps of one drawing: the forward pass, the backward pass and, at the top, an update."""

    @np.errstate(all="ignore")
    def __init__(self, view: View, formulas: dict[Value, Formulas], lr: float | None) -> None:
        self.view, self.graph, self.formulas = view, view.graph, formulas
        self.names, graph = view.graph.names, view.graph
        self.shared = _reached_twice(view)
        self.all = [self._given(), *map(self._forward, view.units)]
        if view.root in graph.gradients:
            self.all.append(self._seed())
            self.all += [self._backward(x) for x in reversed(view.units) if x in graph.gradients]
        if view.box is None and graph.parameters and graph.root.op:
            self.update = Update(graph, lr)
            parameters = [x for x in view.nodes if graph.role(x) == "parameter"]
            self.all += map(self._parameter, parameters)
            self.all.append(self._update(parameters, chosen=lr is None))

    def gradient(self, node: Value) -> Symbol:
        graph, top = self.graph, self.names[self.graph.root]
        numbers = graph.gradients.get(node, np.zeros(np.shape(graph.values[node]))[()])
        return Symbol(numbers, f"∂{top if graph.root.size == 1 else f'Σ{top}'}/∂{self.names[node]}")

    def value(self, node: Value) -> Symbol:
        return Symbol(self.graph.values[node], self.names[node])

    def _listed(self, heading: str, symbols: list[Symbol]) -> Block:
        shown = symbols[:_MOST_LISTED]
        scalars = [Equation(x.name, result=number(x.value)) for x in shown if not x.ndim]
        more = say("and_more", count=len(symbols) - len(shown)) * (len(symbols) > len(shown))
        return Block(heading, scalars, _tensors(*shown), more)

    def _given(self) -> Step:
        given = [x for x in self.view.nodes if x not in self.view.units]
        groups = {"given_box": given}
        if self.view.box is None:
            groups = {f"given_{r}": [x for x in given if self.graph.role(x) == r] for r in _LEAVES}
        blocks = [self._listed(say(k), [*map(self.value, xs)]) for k, xs in groups.items() if xs]
        alarm = next(filter(None, map(self._alarm, given)), "")
        first = (given or self.view.nodes)[0]
        return Step("forward", first, say("given"), blocks, alarm=alarm, finished=(*given,))

    def _alarm(self, node: Value, phase: str = "forward") -> str:
        origin, fault = self.graph.origin, self.graph.wrong.get(node)
        if fault and phase == "backward":
            slopes = {"rule": number(fault.analytic), "numeric": number(fault.numeric)}
            return say("wrong_rule", g=number(fault.gain), **slopes)
        if not (origin and origin.node is node and origin.phase == phase):
            return ""
        return f"{self.names[node]}: {say(f'nan_starts_{phase}')}"

    def _forward(self, node: Value) -> Step:
        formulas, ports = self.formulas[node], self.view.ports[node]
        inputs = [Symbol(p.seen, self.names[p.parent]) for p in ports if p.parent is not None]
        lines = equations(formulas.name, formulas.result if formulas.spelled else None, node.array)
        inputs += [x for line in lines for x in line.parts if x.name]
        tensors = _tensors(*_tensors(*inputs)[:_MOST_LISTED], self.value(node))
        note = glossary(lines) if formulas.spelled else say("open_for_more")
        block = Block("", lines, tensors, note)
        edges, alarm = (*range(len(ports)),), self._alarm(node)
        return Step(
            "forward", node, formulas.title(), [block], _detour(formulas), alarm, edges, (node,)
        )

    def _seed(self) -> Step:
        root, g = self.view.root, self.gradient(self.view.root)
        note = "seed_box" if self.view.box else "seed_note" if root.size == 1 else "seed_sum"
        block = self._listed("", [g])
        return Step("backward", root, g.name, [block], say(note), finished=(root,))

    def _backward(self, node: Value) -> Step:
        formulas, ports = self.formulas[node], self.view.ports[node]
        shares = {i: share for i, port in enumerate(ports) if (share := self.graph.share(port))}
        listed = list(shares.items())[:_MOST_LISTED]
        blocks = [self._listed(say("arriving"), [self.gradient(node)])]
        blocks += [
            self._edge(formulas, ports[i], share, (node, i) in self.shared) for i, share in listed
        ]
        more = len(shares) - len(listed)
        note = say("open_for_more_shares", count=more) if more else _detour(formulas)
        parents = (ports[i].parent for i, share in shares.items() if share.last)
        finished = tuple(parent for parent in parents if parent is not None)
        alarm = self._alarm(node, "backward")
        return Step("backward", node, formulas.title(), blocks, note, alarm, (*shares,), finished)

    def _edge(self, formulas: Formulas, port: Port, share: Share, shared: bool) -> Block:
        """The local rule, the share that it gives, and the sum so far."""
        assert port.parent is not None
        node, name, at = formulas.unit.node, self.names[port.parent], largest_at(share.amount)
        g, total = self.gradient(node), self.gradient(port.parent)
        lines: list[Equation] = []
        formula, notes = None, []
        if (slope := formulas.slope(port)) is not None:
            # If the parent also acts through another input, this is not the whole of ∂out/∂parent.
            plain = shared or node is self.graph.root
            caption = say("local_slope") if plain else f"∂{formulas.name}/∂{name}"
            local = Symbol(np.broadcast_to(value_of(slope), g.shape), caption)
            formula = ops.identity.share(0, (g * local).array, None, [port.seen])
            lines = equations(caption, slope, local.value, at=at if g.shape == total.shape else ())
            notes += [say("held_fixed", name=name)] * shared
        product = formula is not None and _close(value_of(formula), share.amount)
        if formula is not None and not product and np.isnan(value_of(formula)).any():
            notes.append(say("nothing_passes"))
        whole = share.before is None and share.last
        amount = Symbol(share.amount, total.name if whole else say("share"))
        by_rule = formula if product else formulas.share(port, g)
        if (
            formulas.unit.maker
            and getattr(simplified_if_short(by_rule), "length", 0) > _MOST_IN_A_BOX
        ):
            by_rule = None
        lines += equations(amount.name, by_rule, share.amount, at=at)
        if formulas.unit.maker and not any(line.symbols or line.numbers for line in lines):
            notes.append(say("open_for_more"))
        results = [amount]
        if not whole:
            running = (
                amount
                if share.before is None
                else Symbol(share.before, say("earlier_shares")) + amount
            )
            caption = total.name if share.last else say("sum_so_far")
            lines += equations(caption, running, running.value, at=at)
            results += [Symbol(running.value, caption)] * (share.before is not None)
        used = [x for line in lines for x in line.parts if x.name and x.name != g.name]
        note = " ".join([*notes, glossary(lines)]).strip()
        return Block(say("back_to", name=name), lines, _tensors(*used, *results), note)

    def _new(self, node: Value, heading: str = "") -> Block:
        old, g = self.value(node), self.gradient(node)
        new, name = old - Symbol(self.update.lr) * g, f"{old.name}′"
        lines = equations(name, new, new.value, at=largest_at(g.value))
        return Block(heading, lines, _tensors(old, Symbol(new.value, name)))

    def _parameter(self, node: Value) -> Step:
        shares, g, lines = self.graph.received[node], self.gradient(node), []
        if g.size:
            at = largest_at(g.value)
            terms = [Symbol(share[at], say("share")) for share in shares[:_MOST_LISTED]]
            formula = summed(terms, g.value[at], len(shares))
            lines = equations(indexed(g.name, at), formula, g.value[at], named=False)
        blocks = [Block(say("all_shares", count=len(shares)), lines, _tensors(g))]
        blocks.append(self._new(node, say("moves_against", lr=number(self.update.lr, 10))))
        return Step("update", node, self.names[node], blocks, finished=(node,))

    def _update(self, parameters: list[Value], chosen: bool) -> Step:
        root, name = self.graph.root, self.names[self.graph.root]
        before, after = self.update.before, self.update.after
        name = name if root.size == 1 else f"Σ{name}"
        digits = next((d for d in range(4, 17) if number(before, d) != number(after, d)), 4)
        pair = (name, before), (f"{name}′", after)
        heights = [Equation(caption, result=number(x, digits)) for caption, x in pair]
        verdict = "went_down" if after < before else "stayed" if after == before else "went_up"
        verdict = say(verdict if np.isfinite([before, after]).all() else "went_wrong")
        if self.update.keeps_choices:
            verdict += f" {say('same_choices')}"
        blocks = [self._new(x) for x in parameters if len(parameters) <= 4 and not x.shape]
        blocks.append(Block(say("before_and_after"), heights, [], verdict))
        note = say("update_note", lr=number(self.update.lr, 10)) + f" {say('rate_chosen')}" * chosen
        return Step("update", root, say("one_step"), blocks, note)


def _detour(formulas: Formulas) -> str:
    return say("from_logits") if formulas.from_logits() else ""


def _close(a: Array, b: Array) -> bool:
    return np.shape(a) == np.shape(b) and np.allclose(a, b, 1e-5, 0, equal_nan=True)


def _reached_twice(view: View) -> set[tuple[Value, int]]:
    """The ports whose parent also reaches that unit through another of its ports."""
    graph, ports = view.graph, view.ports
    parents = {p.parent for listed in ports.values() for p in listed if p.parent is not None}
    bit = {x: 1 << i for i, x in enumerate(x for x in parents if len(graph.users[x]) > 1)}
    behind: dict[Value | None, int] = dict(bit.items())  # for each node, those that it came from
    for node in graph.order if bit else ():
        for parent in node.inputs:
            behind[node] = behind.get(node, 0) | behind.get(parent, 0)
    return {
        (node, i)
        for node, listed in ports.items()
        for i, port in enumerate(listed)
        if port.parent in bit
        and any(bit[port.parent] & behind.get(p.parent, 0) for p in listed if p is not port)
    }
