"""`Picture`: DOT source that renders itself, and the colours that all pictures share."""

import html
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import graphviz

from ..files import Where, check_suffix, write
from ..locales import say
from ..text import printable, shorten

# Blue and orange stay apart for colour-blind readers; a dash or a sign always says it too.
POSITIVE, NEGATIVE, NEUTRAL, ALARM = "#1f6fb2", "#c8550a", "#7a7f87", "#c4161c"
FORMATS = (".svg", ".png", ".pdf", ".dot")

_rendering = threading.Lock()  # Graphviz keeps global state


def escape(text: object, width: int = 48) -> str:
    """Text for an HTML-like label, where Graphviz would otherwise act on \\N and its kin."""
    return html.escape(shorten(printable(text), width)).replace("\\", "\\\\") or " "


def digraph(legend: Sequence[str], **attributes: str) -> Any:
    """An empty graph in the common style, with lines of explanation beneath it."""
    font = {"fontname": "DejaVu Sans", "fontsize": "11"}
    cell = '<tr><td><font color="#555555" point-size="10">{}</font></td></tr>'
    lines = "".join(cell.format(escape(line, 200)) for line in ["", *legend])
    label = f'<<table border="0" cellspacing="0" cellpadding="1">{lines}</table>>'
    return graphviz.Digraph(
        graph_attr={**font, "label": label, "pad": "0.15", **attributes},
        node_attr=font,
        edge_attr={**font, "fontsize": "10", "arrowsize": "0.6"},
    )


def stroke(number: float, largest: float, signed: bool = True) -> dict[str, str]:
    """An edge whose thickness shows a number's size, and whose colour and dashes show its sign."""
    if not abs(number) < float("inf"):
        return {"color": ALARM, "style": "dotted", "penwidth": "2"}
    color = NEUTRAL if number == 0 or not signed else POSITIVE if number > 0 else NEGATIVE
    width = 0.6 + 3.4 * abs(number) / (largest or 1)
    return {
        "color": color,
        "style": "dashed" if number < 0 else "solid",
        "penwidth": f"{width:.2f}",
    }


@contextmanager
def _without_stderr() -> Iterator[None]:
    """The bundled Fontconfig complains, from C, about settings that it does not know."""
    try:
        saved = os.dup(2)
    except OSError:  # it is closed, so nothing would show
        yield
        return
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


class Picture:
    """A Graphviz picture. `source` is its DOT text, and a notebook shows it inline.

    >>> viz.graph(Value(2) * 3).source.startswith("digraph")
    True
    """

    def __init__(self, source: str) -> None:
        self.source = source

    def render(self, format: str = "svg") -> bytes:
        """The picture as "svg", "png", "pdf" or "dot"."""
        if format == "dot":
            return self.source.encode()
        try:
            import pygraphviz
        except ImportError as error:
            raise ImportError(say("no_renderer", reason=error)) from error
        with _rendering, _without_stderr():
            drawing = pygraphviz.AGraph(string=self.source)
            if format == "png":
                drawing.graph_attr.update(dpi=144, size="60,60")
            return bytes(drawing.draw(format=format, prog="dot"))

    def save(self, path: Where) -> None:
        """Write a .svg, .png, .pdf or .dot file."""
        write(path, self.render(check_suffix(path, FORMATS)[1:]))

    def _repr_svg_(self) -> str:
        svg = self.render().decode()
        return svg[svg.index("<svg") :]
