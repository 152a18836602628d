"""The computation graph, with each node's value and gradient."""

import numpy as np

from ..checking import find_nan
from ..engine import Array, Value
from ..locales import say
from .picture import ALARM, NEUTRAL, Picture, digraph, escape, stroke
from .subgraph import Subgraph, grid, local_derivative, number

# The walkthrough's style sheet tells values, gradients and local derivatives apart by these.
VALUE, GRADIENT, LOCAL = "#111111", "#6a1b9a", "#333333"
_FILLS = {"input": "#e9ebee", "parameter": "#d9f0dc", "inner": "#e3eefa", "result": "#ffe9a8"}


def graph(value: Value, limit: int = 80) -> Picture:
    """Draw how `value` was computed, and how its gradient flows back.

    Of a larger graph, the `limit` nodes nearest to the result are drawn.

    >>> x = Value(3, label="x")
    >>> graph(x * x).source.count("->")
    2
    """
    return draw(Subgraph(value, limit))


def draw(part: Subgraph) -> Picture:
    """The picture of a subgraph. Node i of `part.nodes` has the id "n{i}"."""
    scalar = all(node.size == 1 for node in part.nodes)
    legend = [say("legend_edges")] + [say("legend_local" if scalar else "legend_norm")]
    legend += [say("legend_sum")] if part.root.size != 1 else []
    legend += [say("left_out", count=part.left_out)] if part.left_out else []
    origin = find_nan(part.root)
    legend += [say("legend_nan")] if origin else []
    dot = digraph(
        legend,
        rankdir="LR" if scalar and len(part.nodes) <= 30 else "TB",
        ranksep="0.3",
        nodesep="0.35",
    )
    ids = {node: f"n{i}" for i, node in enumerate(part.nodes)}
    shares = {(e.node, e.position): e.share for edges in part.shares.values() for e in edges}
    sizes = {key: _size(share) for key, share in shares.items()}
    largest = max((abs(size) for size in sizes.values() if np.isfinite(size)), default=0)
    for node, name in ids.items():
        alarm = say(f"nan_starts_{origin.phase}") if origin and origin.node is node else ""
        dot.node(name, _table(part, node, alarm), shape="plain", id=name)
        for position, parent in enumerate(node.inputs):
            if parent is None:
                continue
            if parent not in ids:
                dot.node("rest", "…", shape="plain", fontsize="24")
                dot.edge("rest", name, color=NEUTRAL, style="dotted")
                continue
            style = {"color": NEUTRAL, "penwidth": "0.6"}
            if (share := shares.get((node, position))) is not None:
                one_sign = bool(np.all(share >= 0) or np.all(share <= 0))
                style = stroke(sizes[node, position], largest, one_sign)
                if node.size == parent.size == 1:
                    text = f"∂ = {number(np.ravel(local_derivative(node, position))[0])}"
                else:
                    text = f"‖∇‖ = {number(abs(sizes[node, position]))}"
                style |= {"label": f"  {text}  ", "fontcolor": LOCAL}
            dot.edge(ids[parent], name, id=f"e{name}_{position}", **style)
    return Picture(dot.source)


@np.errstate(all="ignore")
def _size(share: Array) -> float:
    """The norm; negative if no element is positive."""
    return float(np.linalg.norm(np.ravel(share))) * (-1 if np.all(share <= 0) else 1)


def _table(part: Subgraph, node: Value, alarm: str) -> str:
    role = part.role(node)
    notes = [] if role == "inner" else [say(role)]
    notes += ["×".join(map(str, node.shape))] if node.shape else []
    titles = [f"<b>{escape(part.title(node), 100)}</b>"] + [_small(", ".join(notes))] * bool(notes)
    parts = [(say("value"), _grid(part.values[node], VALUE))]
    if node in part.gradients:
        parts.append((say("gradient"), _grid(part.gradients[node], GRADIENT)))
    if node.size == 1:
        rows = [f'<td align="left">{_small(name)}</td><td>{body}</td>' for name, body in parts]
    else:
        rows = ["".join(f"<td>{_small(name)}</td>" for name, _ in parts)]
        rows.append("<vr/>".join(f"<td>{body}</td>" for _, body in parts))
    span = 2 if node.size == 1 else len(parts)
    rows[:0] = [f'<td colspan="{span}" bgcolor="{_FILLS[role]}"> {title} </td>' for title in titles]
    if alarm:
        rows.append(
            f'<td colspan="{span}"><font color="{ALARM}"><b>{escape(alarm)}</b></font></td>'
        )
    border = (
        f'border="{2 if alarm or role == "result" else 1}" color="{ALARM if alarm else NEUTRAL}"'
    )
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<<table {border} bgcolor="white" cellborder="0" cellspacing="0">{body}</table>>'


def _small(text: str) -> str:
    return f'<font color="#555555" point-size="9">{escape(text)}</font>'


def _grid(x: Array, color: str) -> str:
    cell = f'<td align="right"><font color="{color}">{{}}</font></td>'
    rows = ("".join(map(cell.format, row)) for row in grid(x))
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table border="0" cellspacing="0" cellpadding="3">{body}</table>'
