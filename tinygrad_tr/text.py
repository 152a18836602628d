"""Plain-text tables and progress bars, with users' text kept as text."""

import contextlib
import sys
import time
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from importlib.util import find_spec
from itertools import takewhile

# Called between the chunks of a long job that shows no bar. It may raise, to abandon the job.
heartbeat = ContextVar[Callable[[], None]]("heartbeat", default=lambda: None)


def printable(text: object) -> str:
    """One line in which control characters show as escapes instead of acting."""
    hidden = "Cc", "Cf", "Cs", "Cn"
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in hidden else c for c in str(text))


def shorten(text: str, width: int) -> str:
    """At most `width` characters, ending in an ellipsis if any were cut."""
    return text if len(text) <= width else text[: width - 1] + "…"


def shorten_all(texts: Iterable[str], width: int) -> dict[str, str]:
    """Each text, shortened. Those that begin alike keep the part in which they differ.

    >>> list(shorten_all(["How do you rate the food?", "How do you rate the staff?"], 16).values())
    ['How d…food?', 'How d…staff?']
    """
    alike = defaultdict[str, list[str]](list)
    for text in (texts := list(dict.fromkeys(texts))):
        alike[shorten(text, width)].append(text)
    short = {group[0]: key for key, group in alike.items()}
    for group in (group for group in alike.values() if len(group) > 1):
        same = "".join(c for c, *_ in takewhile(lambda cs: len(set(cs)) == 1, zip(*group)))
        cut = max(same.rfind(" ") + 1, len(same) - width // 4)
        head = same[: width // 3]
        tails = shorten_all([text[cut:] for text in group], max(width - len(head) - 1, 8))
        short |= {text: f"{head}…{tails[text[cut:]]}" for text in group}
    return {text: short[text] for text in texts}


def table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> str:
    """Aligned columns: the first `left` to the left, the others to the right."""
    cells = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells)]
    cells.insert(1, ["-" * width for width in widths])
    sides = "<" * left + ">" * len(widths)
    return "\n".join(
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths)).rstrip()
        for row in cells
    )


@contextlib.contextmanager
def progress_bar(total: int, unit: str, show: bool | None) -> Iterator[Callable[[int], object]]:
    """A function that reports work done. With `show=None`, only on a terminal or in a notebook."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    if show is not False and hasattr(shell, "kernel"):
        with contextlib.closing(_NotebookBar(total, unit, delay=0 if show else 0.3)) as bar:
            yield bar.update
    elif (show or (show is None and sys.stderr and sys.stderr.isatty())) and find_spec("tqdm"):
        from tqdm import tqdm  # training needs NumPy alone

        with tqdm(total=total, unit=f" {unit}", delay=0 if show else 0.3, leave=False) as line:
            yield line.update
    else:
        yield lambda done: heartbeat.get()()


class _NotebookBar:
    """A bar among a cell's outputs. tqdm's own needs ipywidgets, which a kernel often lacks."""

    def __init__(self, total: int, unit: str, delay: float) -> None:
        self.total, self.unit, self.done, self.due = total, unit, 0, time.monotonic() + delay
        self.handle = sys.modules["IPython.display"].DisplayHandle()
        self.show = self.handle.display

    def update(self, done: int) -> None:
        self.done += done
        if time.monotonic() >= self.due:
            bar = f'<progress value="{self.done}" max="{self.total}"></progress>'
            self.show({"text/html": f"{bar} {self.unit} {self.done} / {self.total}"}, raw=True)
            self.show, self.due = self.handle.update, time.monotonic() + 0.1

    def close(self) -> None:
        if self.show == self.handle.update:
            self.show({"text/html": ""}, raw=True)
