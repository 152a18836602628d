"""The steps of a walkthrough: what each says, in symbols and then in numbers."""

from typing import NamedTuple

import numpy as np

from ..engine import Array, Value
from ..engine import operations as ops
from ..locales import catalogue, say
from .formulas import Formulas
from .subgraph import Backward, Port, Share, View
from .symbols import (
    MOST_SYMBOLS,
    Opaque,
    Symbol,
    element,
    indexed,
    parts_of,
    simplified,
    summed,
    value_of,
    worked,
)
from .symbols import text as in_symbols
from .tensors import number

_MOST_LISTED = 8  # inputs or shares in one step
_LONGEST = 220  # characters of arithmetic


class Equation(NamedTuple):
    """A caption, and what it equals: in symbols, in numbers, and as a result. Any may be empty."""

    caption: str
    symbols: str = ""
    numbers: str = ""
    result: str = ""
    exact: bool = True  # the numbers give the result, to its last digit
    reason: str = ""
    parts: tuple[Symbol, ...] = ()  # of its formula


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


@np.errstate(all="ignore")
def equations(
    caption: str,
    formula: object,
    value: Array,
    symbols: bool = True,
    at: tuple[int, ...] | None = None,
) -> list[Equation]:
    """`caption = formula = value`. Of a tensor, one element is worked out: `at`, or the largest."""
    reasons: list[str] = []
    short = formula is not None and getattr(formula, "length", 0) <= 4 * MOST_SYMBOLS
    simple = simplified(formula, reasons) if short else None
    if getattr(simple, "length", 0) > MOST_SYMBOLS:
        simple = None
    written = in_symbols(simple, elementwise=True) if simple is not None and symbols else ""
    general = Equation(
        caption,
        written,
        reason=reasons[0] if reasons and written else "",
        parts=(*parts_of(simple),),
    )
    if not np.size(value):
        return [general._replace(result="∅")]
    at = at or _largest(value)
    result, numbers, exact = np.asarray(value)[at], "", True
    try:
        if simple is not None:
            formula = ops.broadcast_to(formula, *np.shape(value))
            numbers, exact = worked(simplified(element(formula, at), []), result)
    except Opaque:
        pass
    numbers, exact = ("", True) if len(numbers) > _LONGEST else (numbers, exact)
    shown = number(result)
    numbers = "" if numbers == shown or (np.ndim(value) == 0 and numbers == written) else numbers
    if np.ndim(value):
        example = Equation(indexed(caption, at), "", numbers, shown, exact)
        return [general, example] if written else [example]
    written = "" if written == shown else written
    return [Equation(caption, written, numbers, shown, exact, general.reason, general.parts)]


def _largest(x: Array) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(np.argmax(np.abs(x)), np.shape(x))))


def _glossary(lines: list[Equation]) -> str:
    """What the less familiar functions in these lines mean."""
    keys = dict.fromkeys(f"means_{x.op.name}" for line in lines for x in line.parts if x.op)
    return " ".join(say(key) for key in keys if key in catalogue("en"))


def _tensors(*symbols: Symbol) -> list[Symbol]:
    return list({x.name: x for x in symbols if x.ndim}.values())


class Steps:
    """All steps of one drawing: the forward pass, the backward pass and, at the top, an update."""

    def __init__(self, view: View, formulas: dict[Value, Formulas], lr: float | None) -> None:
        self.view, self.graph, self.formulas = view, view.graph, formulas
        self.names, graph = view.graph.names, view.graph
        self.shared = _reached_twice(view)
        self.all = [self._given(), *map(self._forward, view.units)]
        if view.root in graph.gradients:
            self.all.append(self._seed())
            self.all += [self._backward(x) for x in reversed(view.units) if x in graph.gradients]
        if view.box is None and graph.parameters and graph.root.op:
            self.lr, after = _descend(graph, lr)
            parameters = [x for x in view.nodes if graph.role(x) == "parameter"]
            self.all += map(self._parameter, parameters)
            self.all.append(self._update(parameters, after, chosen=lr is None))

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
        return Step(
            "forward",
            given[0] if given else self.view.nodes[0],
            say("given"),
            blocks,
            alarm=alarm,
            finished=(*given,),
        )

    def _alarm(self, node: Value, phase: str = "forward") -> str:
        origin, fault = self.graph.origin, self.graph.wrong.get(node)
        if fault and phase == "backward":
            return say("wrong_rule", rule=number(fault.analytic), numeric=number(fault.numeric))
        return repr(origin) if origin and origin.node is node and origin.phase == phase else ""

    def _forward(self, node: Value) -> Step:
        formulas, ports = self.formulas[node], self.view.ports[node]
        inputs = [Symbol(p.seen, self.names[p.parent]) for p in ports if p.parent is not None]
        inputs = formulas.given() if formulas.spelled else inputs
        lines = equations(formulas.name, formulas.result if formulas.spelled else None, node.array)
        tensors = _tensors(*inputs[:_MOST_LISTED], self.value(node))
        block = Block(
            "", lines, tensors, _glossary(lines) if formulas.spelled else say("open_for_more")
        )
        edges, alarm = (*range(len(ports)),), self._alarm(node)
        return Step("forward", node, formulas.title(), [block], "", alarm, edges, (node,))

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
        note = say("open_for_more_shares", count=len(shares) - len(listed)) * (
            len(shares) > len(listed)
        )
        parents = (ports[i].parent for i, share in shares.items() if share.last)
        finished = tuple(parent for parent in parents if parent is not None)
        alarm = self._alarm(node, "backward")
        return Step("backward", node, formulas.title(), blocks, note, alarm, (*shares,), finished)

    @np.errstate(all="ignore")
    def _edge(self, formulas: Formulas, port: Port, share: Share, shared: bool) -> Block:
        """The local rule, the share that it gives, and the sum so far."""
        assert port.parent is not None
        name, g, total = (
            self.names[port.parent],
            self.gradient(formulas.unit.node),
            self.gradient(port.parent),
        )
        at, note = _largest(share.amount) if np.size(share.amount) else None, ""
        lines: list[Equation] = []
        tensors: list[Symbol] = []
        formula: object = None
        if (slope := formulas.slope(port)) is not None:
            # If the parent also acts through another input, this is not the whole of ∂out/∂parent.
            caption = (
                say("local_slope")
                if shared or formulas.unit.node is self.graph.root
                else f"∂{formulas.name}/∂{name}"
            )
            local = Symbol(np.broadcast_to(value_of(slope), g.shape), caption)
            formula = ops.identity.share(0, (g * local).array, None, [port.seen])
            lines = equations(
                caption, slope, local.value, at=at if g.shape == total.shape else None
            )
            tensors, note = [local], say("held_fixed", name=name) * shared
        if formula is None or not _close(value_of(formula), share.amount):
            note = (
                say("nothing_passes")
                * bool(formula is not None and np.isnan(value_of(formula)).any())
                or note
            )
            formula = formulas.share(port, g)
        whole = share.before is None and share.last
        amount = Symbol(share.amount, total.name if whole else say("share"))
        lines += equations(amount.name, formula, share.amount, at=at)
        if not any(line.symbols or line.numbers for line in lines) and formulas.unit.maker:
            note = say("open_for_more")
        if not whole:
            running = (
                amount
                if share.before is None
                else Symbol(share.before, say("earlier_shares")) + amount
            )
            caption = total.name if share.last else say("sum_so_far")
            lines += equations(caption, running, running.value, at=at)
            tensors += (
                [Symbol(share.before, say("earlier_shares"))] if share.before is not None else []
            )
            tensors += [amount, Symbol(running.value, caption)][: 1 + (share.before is not None)]
        used = [x for line in lines for x in line.parts if x.name and x.name != g.name]
        tensors = _tensors(*used, *tensors, *[amount] * whole)
        return Block(
            say("back_to", name=name), lines, tensors, f"{note} {_glossary(lines)}".strip()
        )

    def _new(self, node: Value) -> Block:
        old, g = self.value(node), self.gradient(node)
        new = old - Symbol(self.lr) * g
        at, name = _largest(g.value) if g.size else None, f"{old.name}′"
        return Block(
            "", equations(name, new, new.value, at=at), _tensors(old, Symbol(new.value, name))
        )

    def _parameter(self, node: Value) -> Step:
        shares, g = self.graph.received[node], self.gradient(node)
        at = _largest(g.value) if g.size else ()
        terms = [Symbol(share[at], say("share")) for share in shares[:_MOST_LISTED] if g.size]
        formula = summed(terms, g.value[at], len(shares)) if terms else None
        lines = (
            equations(indexed(g.name, at), formula, g.value[at], symbols=False) if g.size else []
        )
        blocks = [Block(say("all_shares", count=len(shares)), lines, _tensors(g))]
        blocks.append(
            self._new(node)._replace(heading=say("moves_against", lr=number(self.lr, 10)))
        )
        return Step("update", node, self.names[node], blocks, finished=(node,))

    def _update(self, parameters: list[Value], after: Array, chosen: bool) -> Step:
        root, name = self.graph.root, self.names[self.graph.root]
        before, name = root.array.sum(), name if root.size == 1 else f"Σ{name}"
        digits = next((d for d in range(4, 17) if number(before, d) != number(after, d)), 4)
        heights = [
            Equation(name, result=number(before, digits)),
            Equation(f"{name}′", result=number(after, digits)),
        ]
        verdict = "went_down" if after < before else "stayed" if after == before else "went_up"
        verdict = verdict if np.isfinite([before, after]).all() else "went_wrong"
        blocks = [self._new(x) for x in parameters[:4] if len(parameters) <= 4 and not x.shape]
        choices = any(node.op is ops.where for node in self.graph.order)
        blocks.append(
            Block(
                say("before_and_after"),
                heights,
                [],
                f"{say(verdict)} {say('same_choices') * choices}",
            )
        )
        note = say("update_note", lr=number(self.lr, 10)) + f" {say('rate_chosen')}" * chosen
        return Step("update", root, say("one_step"), blocks, note)


_LEAVES = "input", "parameter"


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


@np.errstate(all="ignore")
def _descend(graph: Backward, lr: float | None) -> tuple[float, Array]:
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
