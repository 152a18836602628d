"""The computation graph, with each node's value and gradient."""

import numpy as np

from ..arrays import whole
from ..engine import Array, Value
from ..locales import say
from .formulas import Formulas
from .picture import ALARM, NEUTRAL, Picture, digraph, escape, stroke
from .subgraph import Backward, View, name_all
from .symbols import name_of, value_of
from .tensors import grid, heat, largest, number, shape_text

# The page's style sheet tells values, gradients and local derivatives apart by these.
VALUE, GRADIENT, LOCAL = "#111111", "#6a1b9a", "#333333"
_FILLS = {"input": "#e9ebee", "parameter": "#d9f0dc", "inner": "#e3eefa", "result": "#ffe9a8"}


def graph(value: Value, limit: int = 80, boxes: bool = True) -> Picture:
    """Draw how `value` was computed, and how its gradient flows back.

    A layer, a loss or a function such as softmax is one box, unless `boxes=False`. Of a larger
    graph, the `limit` nodes nearest to the result are drawn, with as many parameters again, and
    with any node at which a NaN starts or whose rule is wrong.

    >>> x = Value(3, label="x")
    >>> graph(x * x).source.count("->")
    2
    """
    name_all([view := View(Backward(value), None, whole("limit", limit), limit, boxes)])
    formulas = {node: Formulas(view.graph, unit) for node, unit in view.units.items()}
    return Drawing(view, formulas, for_page=False).picture()


def legend(view: View, for_page: bool) -> list[str]:
    """What the reader needs to know about this drawing."""
    shown = [view.graph.values[node] for node in view.nodes]
    lines = [say("legend_edges")]
    lines += [say("legend_local")] * any(not np.ndim(x) for x in shown[:-1])
    lines += [say("legend_norm")] * any(np.ndim(x) for x in shown)
    lines += [say("legend_heat")] * any(grid(x) is None for x in shown)
    lines += [say("legend_sum")] * (view.graph.root.size != 1)
    boxed = any(unit.maker for unit in view.units.values())
    lines += [say("legend_open" if for_page else "legend_boxes")] * boxed
    lines += [say("left_out", count=view.left_out)] * bool(view.left_out)
    lines += [say("parameters_left_out", count=view.parameters_left_out)] * bool(
        view.parameters_left_out
    )
    return lines + [say("legend_nan")] * bool(view.graph.origin)


class Drawing:
    """Node i of the view has the id "{prefix}n{i}". On a page, tensors are left to the steps."""

    def __init__(
        self, view: View, formulas: dict[Value, Formulas], for_page: bool, prefix: str = ""
    ) -> None:
        self.view, self.graph, self.formulas, self.for_page = view, view.graph, formulas, for_page
        self.ids = {node: f"{prefix}n{i}" for i, node in enumerate(view.nodes)}

    def picture(self) -> Picture:
        view, graph = self.view, self.graph
        scalar = not any(node.shape for node in view.nodes)
        sideways = scalar and (len(view.nodes) > 40 or (len(view.nodes) <= 5 and not self.for_page))
        layout = {"rankdir": "LR" if sideways else "TB", "ranksep": "0.25", "nodesep": "0.25"}
        if crowded := len(view.nodes) > 150:  # a tidy layout, with room for labels, takes too long
            layout |= {"nslimit": "2", "ranksep": "1.1", "outputorder": "edgesfirst"}
        if crowded and view.tangle() > 10_000:
            layout |= {"splines": "line", "nslimit": "0.1", "mclimit": "0.02"}
        dot = digraph([] if self.for_page else legend(view, False), **layout)
        for node, name in self.ids.items():
            dot.node(name, self._table(node), shape="plain", id=name)
        if view.model:
            frame = {"label": f"<{escape(name_of(view.model.title))}>", "labeljust": "l"}
            with dot.subgraph(
                name="cluster", graph_attr=frame | {"color": NEUTRAL, "style": "rounded"}
            ) as inside:
                for node in filter(self.ids.__contains__, view.model.members):
                    inside.node(self.ids[node])
        shares = {
            (node, i): graph.share(p)
            for node, ports in view.ports.items()
            for i, p in enumerate(ports)
        }
        sizes = {key: _size(share.amount) for key, share in shares.items() if share}
        thickest = largest(np.array(list(sizes.values())))
        loose = dict.fromkeys(view.nodes[:-1])
        for (node, i), share in shares.items():
            parent, style = view.ports[node][i].parent, {"color": NEUTRAL, "penwidth": "0.6"}
            if parent is None:
                continue
            loose.pop(parent, None)
            if parent not in self.ids:
                dot.edge("rest", self.ids[node], color=NEUTRAL, style="dotted")
                continue
            if share:
                one_sign = bool(np.all(share.amount >= 0) or np.all(share.amount <= 0))
                style = stroke(sizes[node, i], thickest, one_sign)
                label = "xlabel" if crowded else "label"
                style |= {label: f" {self._label(node, i, sizes[node, i])} ", "fontcolor": LOCAL}
            dot.edge(self.ids[parent], self.ids[node], id=f"{self.ids[node]}e{i}", **style)
        for node in loose:
            dot.edge(self.ids[node], "rest", color=NEUTRAL, style="dotted")
        if view.left_out:
            dot.node("rest", "…", shape="plain", fontsize="24")
        return Picture(dot.source)

    def _label(self, node: Value, i: int, size: float) -> str:
        port = self.view.ports[node][i]
        slope = None if node.shape or np.ndim(port.seen) else self.formulas[node].slope(port)
        return f"‖∇‖ = {number(abs(size))}" if slope is None else f"∂ = {number(value_of(slope))}"

    def _table(self, node: Value) -> str:
        graph, unit = self.graph, self.view.units.get(node)
        role, boxed = graph.role(node), bool(unit and unit.maker)
        title = self.formulas[node].title() if unit else graph.names[node]
        notes = [] if role == "inner" else [say(role)]
        notes += [shape_text(graph.values[node])] * bool(node.shape)
        notes += [say("box_of", count=len(unit.members))] if unit and boxed else []
        titles = [f"<b>{escape(title, 36 if self.for_page else 100)}</b>"]
        titles += [_small(", ".join(notes))] * bool(notes)
        parts = [(say("value"), graph.values[node], VALUE)]
        if node.requires_grad:
            gradient = graph.gradients.get(node, np.zeros(node.shape))
            parts.append((say("gradient"), gradient, GRADIENT))
        rows = [f'<td colspan="2" bgcolor="{_FILLS[role]}"> {title} </td>' for title in titles]
        if not node.shape:
            rows += [
                f'<td align="left">{_small(k)}</td><td>{_grid(x, c)}</td>' for k, x, c in parts
            ]
        elif not self.for_page:
            cell = f'<td colspan="{3 - len(parts)}">{{}}</td>'
            rows.append("".join(cell.format(_small(name)) for name, _, _ in parts))
            rows.append("<vr/>".join(cell.format(_grid(x, color)) for _, x, color in parts))
        alarms = self._alarms(node)
        rows += [
            f'<td colspan="2"><font color="{ALARM}"><b>{escape(a)}</b></font></td>' for a in alarms
        ]
        border = f'border="{3 if boxed or alarms else 1}" color="{ALARM if alarms else NEUTRAL}"'
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        return f'<<table {border} bgcolor="white" cellborder="0" cellspacing="0">{body}</table>>'

    def _alarms(self, node: Value) -> list[str]:
        origin, fault, alarms = self.graph.origin, self.graph.wrong.get(node), []
        if origin and origin.node is node:
            alarms += [say(f"nan_starts_{origin.phase}")]
            alarms += [f"({origin.operation})"] * (node.op is None and bool(origin.inputs))
        if fault:
            alarms += [f"g = {fault.gain}"] * (fault.gain != 1)
            alarms += [say("wrong_rule_gives", slope=number(fault.analytic))]
            alarms += [say("wrong_rule_should", slope=number(fault.numeric))]
        return alarms


@np.errstate(all="ignore")
def _size(share: Array) -> float:
    """The norm; negative if no element is positive."""
    unit = largest(share) or 1
    return unit * float(np.linalg.norm(np.ravel(share) / unit)) * (-1 if np.all(share <= 0) else 1)


def _small(text: str) -> str:
    return f'<font color="#555555">{escape(text)}</font>'


def _grid(x: Array, color: str) -> str:
    if (numbers := grid(x)) is not None:
        cell = f'<td align="right"><font color="{color}">{{}}</font></td>'
        body = "".join(f"<tr>{''.join(map(cell.format, row))}</tr>" for row in numbers)
        return f'<table border="0" cellspacing="0" cellpadding="3">{body}</table>'
    cell = '<td width="8" height="8" fixedsize="true" bgcolor="#{:02x}{:02x}{:02x}"></td>'
    body = "".join(f"<tr>{''.join(cell.format(*rgb) for rgb in row)}</tr>" for row in heat(x, 16))
    cells = f'<table border="0" cellspacing="0" cellpadding="0">{body}</table>'
    scale = f'<font color="{color}">±{number(largest(x))}</font>'
    framed = f'<td></td><td border="1" color="{NEUTRAL}" cellpadding="1">{cells}</td><td></td>'
    rows = f'<tr>{framed}</tr><tr><td colspan="3">{scale}</td></tr>'
    return f'<table border="0" cellspacing="0">{rows}</table>'
