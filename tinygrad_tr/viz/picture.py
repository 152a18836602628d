"""`Picture`: DOT source that renders itself, and the colours that all pictures share."""

import base64
import html
import os
import re
import textwrap
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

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


def digraph(legend: Sequence[str], **attributes: str) -> graphviz.Digraph:
    """An empty graph in the common style, with lines of explanation beneath it."""
    font = {"fontname": "DejaVu Sans", "fontsize": "12"}
    cell = '<tr><td><font color="#555555">{}</font></td></tr>'
    lines = [part for line in legend for part in textwrap.wrap(line, 64)]
    rows = "".join(cell.format(escape(line, 200)) for line in ["", *lines])
    label = f'<<table border="0" cellspacing="0" cellpadding="1">{rows}</table>>' if lines else ""
    style = {**font, "label": label, "pad": "0.1", **attributes}
    return graphviz.Digraph(
        graph_attr=style, node_attr=font, edge_attr={**font, "arrowsize": "0.6"}
    )


def stroke(number: float, largest: float, signed: bool = True) -> dict[str, str]:
    """An edge whose thickness shows a number's size, and whose colour and dashes show its sign."""
    if not abs(number) < float("inf"):
        return {"color": ALARM, "style": "dotted", "penwidth": "2"}
    color = NEUTRAL if number == 0 or not signed else POSITIVE if number > 0 else NEGATIVE
    width = 0.6 + 3.4 * min(1, abs(number) / (largest or 1))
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

    def svg(self) -> str:
        """The picture as an element for a page."""
        svg = self.render().decode()
        return re.sub(r"<!--.*?-->\n|<title>.*?</title>\n", "", svg[svg.index("<svg") :])

    def image(self) -> str:
        """The picture as an element that fits a notebook's width, and shows in an untrusted one."""
        png = self.render("png")
        width = int.from_bytes(png[16:20]) * 2 // 3  # drawn at 144 dots an inch, and shown at 96
        source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
        return f'<img src="{source}" width="{width}" style="max-width: 100%; height: auto">'

    def _repr_svg_(self) -> str:
        return self.svg()

    def _repr_html_(self) -> str:
        return self.image()
