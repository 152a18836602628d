"""The result of a gradient check, and how it reads in a terminal and a notebook."""

import html
import math
from typing import Any, NamedTuple

from ..engine import Operation
from ..locales import say
from ..text import printable, table
from .flattened import Comparison
from .nan import Origin

_MOST_ROWS = 20


class Fault(NamedTuple):
    operation: Operation
    position: int
    factor: float | None


class Report:
    """`status` is "pass", "fail" or "inconclusive", and only a pass is true.

    `culprit` names the operation whose rule is wrong, and `factor` is its constant error if it
    has one. `rows` holds the worst comparison for each input.

    >>> report = tg.gradcheck(lambda x: x.relu(), 0)
    >>> report.status, report.reason, bool(report)
    ('inconclusive', 'kink', False)
    """

    def __init__(
        self,
        comparisons: list[Comparison],
        reason: str,
        fault: Fault | None = None,
        origin: Origin | None = None,
    ) -> None:
        self.reason, self._fault, self.origin = reason, fault, origin
        self.status = reason if reason in ("pass", "fail") else "inconclusive"
        self.culprit = fault.operation.name if fault else None
        self.factor = fault.factor if fault else None
        worst = {c.name: c for c in comparisons}
        worst.update({c.name: c for c in sorted(comparisons, key=Comparison.severity)})
        self.rows = list(worst.values())
        self.random_directions = any(None in (c.element, c.output) for c in comparisons)

    def __bool__(self) -> bool:
        return self.status == "pass"

    def cells(self) -> tuple[list[str], list[list[str]]]:
        """The header and the rows of the table; of many inputs, the worst."""
        shown = sorted(self.rows, key=Comparison.severity, reverse=True)[:_MOST_ROWS]
        keys = "worst_element", "analytic", "numeric", "error", "tolerance", "verdict"
        return [say(key) for key in keys], [_cells(c) for c in self.rows if c in shown]

    def sentences(self) -> list[str]:
        """The verdict, and what lies behind it."""
        lines = [say("check_verdict", status=say(self.status))]
        if self._fault:
            operation, position, factor = self._fault
            lines.append(
                say("check_culprit", operation=printable(operation.name), input=position + 1)
            )
            if operation.place not in operation.name:
                lines.append(say("check_place", place=printable(operation.place)))
            if factor is not None and math.isclose(factor, -1, rel_tol=1e-4):
                lines.append(say("check_sign"))
            elif factor is not None:
                lines.append(say("check_factor", factor=factor))
        elif self.reason == "kink":
            c = max((c for c in self.rows if c.verdict == "kink"), key=Comparison.severity)
            sides = (c.numeric - c.gap / 2, c.numeric + c.gap / 2)
            left, right = (0 if abs(side) < 1e-6 * abs(c.gap) else side for side in sides)
            lines.append(say("check_kink", where=printable(_where(c)), left=left, right=right))
        elif not self:
            lines.append(say(f"check_{self.reason}"))
        lines += [repr(self.origin)] if self.origin else []
        if self.random_directions:
            lines.append(say("check_directions"))
        if len(self.rows) > _MOST_ROWS:
            lines.append(say("check_more", shown=_MOST_ROWS, total=len(self.rows)))
        return lines

    def as_dict(self) -> dict[str, Any]:
        """The same facts, for JSON."""
        facts = {key: getattr(self, key) for key in ("status", "reason", "culprit", "factor")}
        rows = [c._asdict() for c in self.rows]
        return facts | {"random_directions": self.random_directions, "inputs": rows}

    def __repr__(self) -> str:
        return "\n".join([table(*self.cells())] * bool(self.rows) + self.sentences())

    def _repr_html_(self) -> str:
        def row(cells: list[str], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(c)}</{tag}>" for c in cells) + "</tr>"

        header, rows = self.cells()
        grid = f"<table>{row(header, 'th')}{''.join(row(cells, 'td') for cells in rows)}</table>"
        return grid * bool(rows) + "".join(f"<p>{html.escape(s)}</p>" for s in self.sentences())


def _cells(c: Comparison) -> list[str]:
    errors = f"{abs(c.analytic - c.numeric):.1e}", f"{c.tolerance:.1e}"
    verdict = say(c.verdict if c.verdict in ("pass", "fail") else "inconclusive")
    return [_where(c), f"{c.analytic:.10g}", f"{c.numeric:.10g}", *errors, verdict]


def _where(c: Comparison) -> str:
    name = f"{c.name} ({say('direction')})" if c.element is None else c.name
    name += str(list(c.element)) if c.element else ""
    return f"{name} -> {say('output')}{list(c.output)}" if c.output else name
