"""Pages that work offline. Python computes every number; their script only shows them."""

import html
from typing import Any, NamedTuple

import numpy as np

from ..engine import Array, Edge, Value
from ..engine import operations as ops
from ..files import Where, check_suffix, write
from ..locales import current_language, say
from . import graphs
from .subgraph import Subgraph, bracketed, grid, local_derivative

# Their rules multiply the incoming gradient by something of its own shape.
_SELECTING = {ops.add, ops.subtract, ops.negative, ops.relu, ops.maximum, ops.minimum, ops.where}


class Page:
    """One self-contained HTML file. `source` is its text, and a notebook shows it inline.

    >>> Page("<p>hello").save(folder / "hello.html")
    """

    def __init__(self, source: str) -> None:
        self.source = source

    def save(self, path: Where) -> None:
        """Write the .html file."""
        check_suffix(path, (".html", ".htm"))
        write(path, self.source.encode())

    def _repr_html_(self) -> str:
        frame = '<iframe sandbox="allow-scripts" style="width:100%;height:680px;border:0"'
        return f'{frame} srcdoc="{html.escape(self.source)}"></iframe>'


def fill(template: str, **fields: Any) -> Page:
    """A page from one of the templates, with all text escaped."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(say=say, language=current_language(), colors=graphs)
    return Page(environment.get_template(template).render(fields))


class Term(NamedTuple):
    """Numbers in a line of arithmetic, the sign before them, and what they are."""

    sign: str
    caption: str
    grid: list[list[str]]


class Step(NamedTuple):
    phase: str
    node: int
    edges: list[str]
    heading: str
    lines: list[list[Term]]
    note: str = ""


def walkthrough(value: Value, limit: int = 80) -> Page:
    """A page that steps through the forward pass and then the backward pass, a node at a time.

    >>> x = Value(3, label="x")
    >>> walkthrough(x * x).save(folder / "square.html")
    """
    return fill("walkthrough.html", **walkthrough_fields(value, limit))


def walkthrough_fields(value: Value, limit: int = 80) -> dict[str, Any]:
    """What the walkthrough's template shows."""
    part = Subgraph(value, limit)
    ids = {node: i for i, node in enumerate(part.nodes)}
    steps = [_forward(part, node, i) for node, i in ids.items()]
    steps += [_backward(part, node, ids) for node in part.nodes[::-1] if node in part.gradients]
    return {"steps": steps, "graph": graphs.draw(part)._repr_svg_()}


def _term(sign: str, caption: str, x: Array) -> Term:
    cells = grid(x)
    if np.ndim(x) == 0 and sign.strip() in ("+", "−", "×", "÷", "^"):
        cells = [[bracketed(cells[0][0])]]
    return Term(sign, caption, cells)


def _forward(part: Subgraph, node: Value, i: int) -> Step:
    name = part.names[node]
    if node.op is None:
        lines = [[_term("", name, part.values[node])]]
        return Step("forward", i, [], name, lines, say(f"given_{part.role(node)}"))
    operands = node.seen[: len(node.op.rules)]
    # Written with a marker for each operand, the expression gives the signs around them.
    *signs, closing = part.expression(node, ["\0"] * len(operands)).split("\0")
    line = [
        _term(sign, part.operand(node, k) if node.inputs[k] is not None else "", x)
        for k, (sign, x) in enumerate(zip(signs, operands))
    ]
    line.append(_term(f"{closing} =", name, node.array))
    edges = [f"en{i}_{k}" for k in range(len(operands))]
    return Step("forward", i, edges, part.title(node), [line])


def _backward(part: Subgraph, node: Value, ids: dict[Value, int]) -> Step:
    name, edges = part.names[node], part.shares[node]
    heading, total = _partial(part.names[part.root], name), part.gradients[node]
    if node is part.root:
        note = say("seed_note" if node.size == 1 else "legend_sum")
        return Step("backward", ids[node], [], heading, [[_term("", heading, total)]], note)
    lines = [
        _chain_rule(part, edge, name, heading if len(edges) == 1 else say("share"))
        for edge in edges[:8]
    ]
    if len(edges) != 1:
        terms = [_term("+" * bool(k), say("share"), edge.share) for k, edge in enumerate(edges[:8])]
        terms += [Term("+", say("more_shares", count=len(edges) - 8), [["…"]])] * (len(edges) > 8)
        lines.append([*terms, _term("=" * bool(terms), heading, total)])
    used = [f"en{ids[edge.node]}_{edge.position}" for edge in edges if edge.node in ids]
    return Step(
        "backward",
        ids[node],
        used,
        heading,
        lines,
        say("paths_meet" if len(edges) > 1 else "chain_rule"),
    )


def _partial(above: str, below: str) -> str:
    return f"∂{above} / ∂{below}"


def _chain_rule(part: Subgraph, edge: Edge, name: str, caption: str) -> list[Term]:
    """Incoming gradient times local derivative, as far as that can be written out."""
    node, position, share = edge
    if node not in part.gradients or node.op is None:
        return [_term("", say("from_left_out"), share)]
    incoming = _term("", _partial(part.names[part.root], part.names[node]), part.gradients[node])
    if node.op is ops.matmul and all(np.ndim(x) == 2 for x in node.seen):
        other = _term("", f"{part.operand(node, 1 - position)}ᵀ", node.seen[1 - position].T)
        left, right = (other, incoming) if position else (incoming, other)
        return [left, right._replace(sign="@"), _term("=", caption, share)]
    if node.size == 1 or node.op in _SELECTING or (node.op.built_in and node.op.masked):
        local = _term("×", _partial(part.names[node], name), local_derivative(node, position))
        summed = node.size > np.size(share)
        return [incoming, local, _term(say("summed_to") if summed else "=", caption, share)]
    return [incoming, _term(say("back_through", operation=node.op.name), caption, share)]
