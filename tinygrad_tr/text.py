"""Plain-text tables and progress bars, with users' text kept as text."""

import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager


def printable(text: object) -> str:
    """One line in which control characters show as escapes instead of acting."""
    hidden = "Cc", "Cf", "Cs", "Cn"
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in hidden else c for c in str(text))


def shorten(text: str, width: int) -> str:
    """At most `width` characters, ending in an ellipsis if any were cut."""
    return text if len(text) <= width else text[: width - 1] + "…"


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


@contextmanager
def progress_bar(total: int, unit: str, show: bool | None) -> Iterator[Callable[[int], object]]:
    """A function that reports work done on stderr. With `show=None`, only on a terminal."""
    if show is False or (show is None and not (sys.stderr and sys.stderr.isatty())):
        yield lambda done: None
        return
    try:
        from tqdm import tqdm
    except ImportError:  # training needs NumPy alone
        yield lambda done: None
        return
    with tqdm(total=total, unit=f" {unit}", delay=0 if show else 0.3, leave=False) as bar:
        yield bar.update
