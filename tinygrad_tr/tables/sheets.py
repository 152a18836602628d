"""A file's rows as columns, each of which keeps its different cells once."""

import functools
import itertools
import operator
import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..engine import Array
from ..files import Where
from ..locales import mistake
from .delimited import text_rows
from .headers import find_header, told_apart
from .rows import (
    MOST_CELLS,
    MOST_COLUMNS,
    MOST_MEGABYTES,
    SAMPLE,
    Cell,
    as_text,
    check_size,
    is_filled,
    is_number,
)
from .words import fold
from .workbooks import SIGNATURES, workbook_rows

_SUMMARIES = {"total", "totals", "grand total", "sum", "toplam", "genel toplam"}
_AT_ONCE = 64  # rows; few enough to stay in the cache


class Cells(NamedTuple):
    """Surveys repeat their answers, so all is worked out once for each different one."""

    distinct: list[Cell]
    codes: Array  # which of them each row has

    def spelled_out(self) -> list[Cell]:
        return list(map(self.distinct.__getitem__, self.codes.tolist()))


class Sheet(NamedTuple):
    path: Path
    columns: dict[str, Cells]
    texts: dict[str, str]  # of the questions whose header is a code
    rows: Array  # each row's number, as a spreadsheet shows it
    skipped: dict[int, str]  # why a row that is not blank was: a title, header, total or preview
    service: str | None  # that exported it
    separator: str | None  # None for a workbook
    encoding: str


def open_sheet(path: Where, sheet: str | None, encoding: str | None) -> Sheet:
    """The table in a text file or a workbook, without title, blank rows or a closing total."""
    path = Path(path)
    check_size(path, path.stat().st_size <= MOST_MEGABYTES << 20)
    content = path.read_bytes()
    is_workbook = content.startswith(SIGNATURES)
    file = (
        workbook_rows(path, content, sheet) if is_workbook else text_rows(path, content, encoding)
    )
    rest, head, sample = iter(file.cells), [], []
    for i, row in enumerate(rest):
        head.append(row)
        sample += [(i, row)] * any(map(is_filled, row))
        if len(sample) == SAMPLE:
            break
    if not sample:
        raise mistake("table_empty", path=path)
    header = find_header([row for _, row in sample])
    width, start = len(header.names), sample[header.start][0]
    check_size(path, sum(map(bool, header.names)) <= MOST_COLUMNS)
    check_size(path, (file.height - SAMPLE) * width <= MOST_CELLS)
    if all(map(is_number, header.names)):
        raise mistake("no_header", path=path, row=file.first + start)
    cells, grid = _grid(path, itertools.chain(head[start:], rest), width, file.first + start)
    used = np.fromiter(map(is_filled, cells), bool, len(cells))
    kept = np.flatnonzero(used.take(grid).any(1))

    skipped = {file.first + i: "title" for i, _ in sample[: header.start]}
    heads, kept = np.split(kept, [header.stop - header.start])
    for title in grid[heads]:  # files that were pasted together repeat it
        alike = kept[grid[kept, at := used[title].argmax()] == title[at]]
        repeats = alike[(grid[alike] == title).all(1)]
        skipped |= dict.fromkeys((repeats + file.first + start).tolist(), "header")
        kept = kept[~np.isin(kept, repeats)] if len(repeats) else kept
    if header.service and "DistributionChannel" in header.names and "preview" in cells:
        trial = grid[kept, header.names.index("DistributionChannel")] == cells.index("preview")
        trial &= not trial.all()  # then it is a trial of this program too
        skipped |= dict.fromkeys((kept[trial] + file.first + start).tolist(), "preview")
        kept = kept[~trial]
    while len(kept) and _is_total([cells[code] for code in grid[kept[-1]] if used[code]]):
        skipped[int(kept[-1]) + file.first + start], kept = "total", kept[:-1]
    if not len(kept):
        raise mistake("table_no_rows", path=path)

    across, slots = np.ascontiguousarray(grid.take(kept, 0).T), np.empty(len(cells), np.int32)
    names = {i: name for i, name in enumerate(header.names) if name or used[across[i]].any()}
    places = dict(zip(told_apart(names), names))
    columns = {name: _cells(cells, across[i], slots) for name, i in places.items()}
    texts = {name: text for name, i in places.items() for text in header.texts[i : i + 1]}
    texts = {name: text for name, text in texts.items() if text not in ("", name)}
    rows = kept + file.first + start
    return Sheet(path, columns, texts, rows, skipped, header.service, *file[3:])


def _grid(
    path: Path, lines: Iterator[Sequence[Cell]], width: int, first: int
) -> tuple[list[Cell], Array]:
    """The different cells of all rows, and a matrix of positions among them."""
    places: dict[Cell, int] = defaultdict(itertools.count().__next__)
    pieces = []
    while rows := list(itertools.islice(lines, _AT_ONCE)):
        for i, row in enumerate(rows) if set(map(len, rows)) != {width} else ():
            if any(map(is_filled, row[width:])):
                raise mistake("row_too_long", path=path, row=first + i, cells=len(row), width=width)
            rows[i] = [*row[:width], *[""] * (width - len(row))]
        # Each of these three loops over the cells in C. The extra "" makes even one cell a tuple.
        cells: list[Cell] = functools.reduce(operator.iadd, rows, [])
        codes = operator.itemgetter(*cells, "")(places)
        pieces.append(struct.pack(f"{len(codes)}i", *codes)[:-4])
        first += len(rows)
    return list(places), np.frombuffer(b"".join(pieces), np.int32).reshape(-1, width)


def _cells(cells: list[Cell], codes: Array, slots: Array) -> Cells:
    """One column's own cells, found without sorting. `slots` is room for a number for each cell."""
    codes = codes.astype(np.intp)
    slots[codes] = rows = np.arange(len(codes), dtype=np.int32)
    own = codes[slots.take(codes) == rows]  # one row with each cell has kept the slot
    slots[own] = rows[: len(own)]
    return Cells(list(map(cells.__getitem__, own.tolist())), slots.take(codes))


def _is_total(row: list[Cell]) -> bool:
    """A word for a sum, and then numbers. A firm called Total has answers in words too."""
    label, *rest = map(as_text, row)
    numbers = all(any(map(str.isdigit, text)) or text[0] in "=#-" for text in rest)
    return fold(label).rstrip(":") in _SUMMARIES and numbers
