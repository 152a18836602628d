"""Pages that work offline. Python computes every number; their script only shows them."""

import base64
import functools
import html
import io
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..arrays import positive, whole
from ..engine import Array, Value
from ..files import Where, check_suffix, write
from ..locales import current_language, say
from ..text import table
from . import graphs, tensors
from .formulas import Formulas
from .picture import Picture
from .steps import Step, Steps
from .subgraph import Backward, View, name_all

if TYPE_CHECKING:
    import jinja2

_WHOLE_GRAPH, _NEAREST = 800, 80  # nodes: up to the first all are shown, and beyond it the second
_MOST_PARAMETERS, _MOST_BOXES, _MOST_TANGLE = 500, 150, 100_000
_MOST_NUMBERS, _MOST_ACROSS = 150_000, 128  # that can be opened: on a page, and along an axis


class Page:
    """One self-contained HTML file. `source` is its text, and a notebook shows it inline.

    >>> Page("<p>hello").save(folder / "hello.html")
    """

    def __init__(self, source: str, still: Callable[[], Picture] | None = None) -> None:
        self.source, self.still = source, still

    def save(self, path: Where) -> None:
        """Write the .html file."""
        check_suffix(path, (".html", ".htm"))
        write(path, self.source.encode())

    def _repr_html_(self) -> str:
        frame = '<iframe sandbox="allow-scripts" style="width:100%;height:640px;border:0"'
        frame += f' srcdoc="{html.escape(self.source)}"></iframe>'
        if self.still is None:
            return frame
        # A notebook that is not trusted drops the frame and the style, and so shows the picture.
        still = f"<p>{html.escape(say('untrusted'))}</p>{self.still().image()}"
        return (
            f'{frame}<style>.tg-still {{display: none}}</style><div class="tg-still">{still}</div>'
        )


def fill(template: str, package: str = __package__, /, **fields: object) -> str:
    """One of a package's templates, which may build on ours, with all text escaped."""
    return _environment(package).get_template(template).render(fields)


@functools.cache
def _environment(package: str) -> "jinja2.Environment":
    import jinja2

    tidy = {"trim_blocks": True, "lstrip_blocks": True, "undefined": jinja2.StrictUndefined}
    loader = jinja2.ChoiceLoader([*map(jinja2.PackageLoader, (package, __package__))])
    environment = jinja2.Environment(loader=loader, autoescape=True, **tidy)  # type: ignore[arg-type]
    environment.globals.update(say=say, language=current_language, colors=graphs, show=tensors)
    return environment


def walkthrough(value: Value, limit: int | None = None, lr: float | None = None) -> Page:
    """A page that steps through the forward pass, the backward pass and one update at rate `lr`.

    A graph of up to 800 nodes is shown whole; of a larger or very tangled one, the 80 nearest to
    the result and 500 parameters. `limit` sets how many nodes.
    By default, `lr` is the first of 0.1, 0.01, ... that does not raise the result.

    >>> x = Value(3, label="x")
    >>> walkthrough(x * x).save(folder / "square.html")
    """
    source = fill("walkthrough.html", tour=Tour(value, limit, lr))
    return Page(source, lambda: graphs.graph(value))


class Level(NamedTuple):
    """The top of the graph or the inside of one box, with its drawing and its steps."""

    view: View
    svg: str
    ids: dict[Value, str]
    steps: list[Step]
    legend: list[str]
    path: list[tuple[int, str]]  # the levels that lead here, and this one
    opens: dict[Value, int]  # the level inside each box


class Tour:
    """All that the walkthrough's template shows."""

    def __init__(self, value: Value, limit: int | None = None, lr: float | None = None) -> None:
        self.graph = graph = Backward(value)
        lr = None if lr is None else positive("lr", lr)
        whole_graph, nearest = (
            (_WHOLE_GRAPH, _NEAREST) if limit is None else [whole("limit", limit)] * 2
        )
        views = [View(graph, None, whole_graph, _MOST_PARAMETERS)]
        if limit is None and (views[0].left_out or views[0].tangle() > _MOST_TANGLE):
            views = [View(graph, None, nearest, _MOST_PARAMETERS)]
        outer, room = [0], max(whole_graph, _WHOLE_GRAPH)
        for i, view in enumerate(views):  # which grows as we go
            for unit in reversed(view.units.values()):
                if unit.maker and room > 0 and len(views) <= _MOST_BOXES:
                    views.append(View(graph, unit, min(whole_graph, max(room, _NEAREST)), 0))
                    outer.append(i)
                    room -= len(views[-1].nodes)
        name_all(views)
        self.levels: list[Level] = []
        for i, view in enumerate(views):
            formulas = {node: Formulas(graph, unit) for node, unit in view.units.items()}
            drawing = graphs.Drawing(view, formulas, for_page=True, prefix=f"l{i}")
            path = [(0, say("whole_graph"))]
            if view.box:
                path = [*self.levels[outer[i]].path, (i, Formulas(graph, view.box).title())]
                self.levels[outer[i]].opens[view.root] = i
            steps, legend = Steps(view, formulas, lr).all, graphs.legend(view, for_page=True)
            self.levels.append(
                Level(view, drawing.picture().svg(), drawing.ids, steps, legend, path, {})
            )
        self.sheets: dict[bytes, tuple[int, str, str]] = {}  # each large tensor: number, map, text
        self._room = _MOST_NUMBERS

    def sheet(self, x: Array) -> tuple[int, str, str]:
        """A large tensor's number on this page, its heat map, and its numbers as text."""
        from PIL import Image

        rows = tensors.as_rows(x)
        if (key := repr(np.shape(x)).encode() + rows.tobytes()) not in self.sheets:
            Image.fromarray(tensors.heat(rows, 32)).save(file := io.BytesIO(), "png")
            part = rows[:_MOST_ACROSS, :_MOST_ACROSS]
            part = part if part.size <= self._room else part[:8, :8]
            self._room -= part.size
            header = ["", *map(str, range(part.shape[1]))]
            places = np.ndindex(np.shape(x)[:-1])
            text = table(
                header,
                ([str(list(at))[1:-1], *map(tensors.number, row)] for row, at in zip(part, places)),
            )
            if part.size < rows.size:
                text = f"{say('numbers_cut', part=tensors.shape_text(part))}\n\n{text}"
            self.sheets[key] = len(self.sheets), base64.b64encode(file.getvalue()).decode(), text
        return self.sheets[key]
