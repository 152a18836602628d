"""A file's cells: which sheet or separator, and where the header is."""

import csv
import io
import itertools
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..files import Where
from ..locales import mistake, say
from .words import fold

MOST_MEGABYTES, MOST_ROWS, MOST_COLUMNS, MOST_CELLS = 512, 2_000_000, 1000, 50_000_000

_SAMPLE = 100  # rows that decide the separator and the header
_WORKBOOK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # how .xlsx, .ods and .xls files begin
_SUMMARIES = {"total", "totals", "grand total", "sum", "toplam", "genel toplam"}
_ENCODINGS = "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1254"


class Sheet(NamedTuple):
    path: Path
    columns: dict[str, Sequence[Any]]  # header -> cells, as the file has them
    rows: list[int]  # each row's number, as a spreadsheet shows it
    separator: str | None  # None for a workbook
    encoding: str = "utf-8"


def open_sheet(path: Where, sheet: str | None = None) -> Sheet:
    """The table in a text file or a workbook, without title, blank rows or a closing total."""
    path = Path(path)
    _check_size(path, path.stat().st_size <= MOST_MEGABYTES << 20)
    content = path.read_bytes()
    if content.startswith(_WORKBOOK):
        rows = _workbook_rows(path, content, sheet)
        return Sheet(path, *_table(path, rows, len(rows)), None)
    height = max(content.count(b"\n"), content.count(b"\r"))
    _check_size(path, height <= MOST_ROWS + _SAMPLE)
    import chardet

    found = chardet.detect(content, max_bytes=len(content) or 1, include_encodings=_ENCODINGS)
    try:
        text = content.decode(encoding := found["encoding"] or "")
        separator = _separator(text[:1_000_000])
        lines = _split(path, text, separator)
        return Sheet(path, *_table(path, lines, height), separator, encoding)
    except (LookupError, UnicodeError):
        raise mistake("not_a_table", path=path) from None


def _check_size(path: Path, small_enough: bool) -> None:
    if not small_enough:
        limits = {"rows": MOST_ROWS, "columns": MOST_COLUMNS, "cells": MOST_CELLS}
        raise mistake("table_too_large", path=path, megabytes=MOST_MEGABYTES, **limits)


def _is_modest(archive: zipfile.ZipFile) -> bool:
    """Whether a workbook fits in memory: one stray cell far out would make it a huge grid."""
    for part in archive.infolist():
        with archive.open(part) as file:
            corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', file.read(2000))
        if corner:
            width = sum((letter - 64) * 26**i for i, letter in enumerate(corner[1][::-1]))
            if width * int(corner[2]) > MOST_CELLS:
                return False
    return sum(part.file_size for part in archive.infolist()) <= 2 * MOST_MEGABYTES << 20


def _workbook_rows(path: Path, content: bytes, name: str | None) -> list[list[Any]]:
    import python_calamine as calamine

    try:
        if zipfile.is_zipfile(file := io.BytesIO(content)):
            _check_size(path, _is_modest(zipfile.ZipFile(file)))
        book = calamine.load_workbook(io.BytesIO(content))
        names = [
            s.name for s in book.sheets_metadata if s.visible == calamine.SheetVisibleEnum.Visible
        ]
        chosen = [n for n in book.sheet_names if fold(n) == fold(name)] if name else names
        sheets = [book.get_sheet_by_name(n, load_merged_cells=False) for n in chosen]
        tables = [s for s in sheets if min(s.height, s.width) > 1] or sheets[:1]
        if len(tables) != 1:
            raise mistake("which_sheet", path=path, names=", ".join(names))
        _check_size(path, tables[0].height * tables[0].width <= MOST_CELLS)
        return tables[0].to_python(skip_empty_area=False)
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError):
        raise mistake("not_a_table", path=path) from None


def _split(path: Path, text: str, separator: str) -> Iterator[list[str]]:
    # With tabs, programs differ on quoting, so a stray quote is no error there.
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=separator != "\t")
    count = 0
    try:
        for count, row in enumerate(reader, 1):
            yield [] if count == 1 and re.match(r"sep=.\s", text) else row
    except csv.Error:
        raise mistake("open_quote", path=path, row=count + 1) from None


def _separator(text: str) -> str:
    """The one that cuts the most rows into the same number of cells, beginning the earliest."""

    def score(separator: str) -> tuple[int, int]:
        lines = io.StringIO(text, newline="")
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        try:
            rows = [row for row in itertools.islice(reader, _SAMPLE) if len(row) > 1]
        except csv.Error:
            return 0, 0
        if not rows or all(map(_is_number, rows[0])):  # those were decimal commas
            return 0, 0
        lines_before = text.count("\n", 0, text.find(separator))
        return Counter(map(len, rows)).most_common(1)[0][1], -lines_before

    best = max("\t;,|", key=score)
    return best if score(best)[0] else ";" if "\t" not in text else "\t"


def _is_number(cell: Any) -> bool:
    return bool(re.fullmatch(r"[-+\d.,\s]*", str(cell)))


def _is_filled(cell: Any) -> bool:
    return bool(str(cell).strip())


def _header_position(sample: list[list[Any]]) -> int:
    """The first row that is about as full as the table; a title is not."""
    # An export's column of row numbers often has no header, so a first cell always counts.
    counts = [1 + sum(map(_is_filled, row[1:])) for row in sample]
    usual = sorted(counts)[len(counts) * 3 // 4]
    return next(i for i, count in enumerate(counts) if count >= 0.75 * usual)


def _table(
    path: Path, lines: Iterable[list[Any]], height: int
) -> tuple[dict[str, Sequence[Any]], list[int]]:
    filled = ((number, row) for number, row in enumerate(lines, 1) if any(map(_is_filled, row)))
    if not (sample := list(itertools.islice(filled, _SAMPLE))):
        raise mistake("table_empty", path=path)
    start = _header_position([row for _, row in sample])
    header, width = sample[start][1], len(sample[start][1])
    _check_size(path, sum(map(_is_filled, header)) <= MOST_COLUMNS)
    _check_size(path, (height - _SAMPLE) * width <= MOST_CELLS)
    if all(map(_is_number, header)):
        raise mistake("no_header", path=path, row=sample[start][0])
    numbers, rows = [], []
    for number, row in itertools.chain(sample[start + 1 :], filled):
        if len(row) != width:
            if any(map(_is_filled, row[width:])):
                raise mistake("row_too_long", path=path, row=number, cells=len(row), width=width)
            row = row[:width] + [""] * (width - len(row))
        if row != header:  # files that were pasted together repeat it
            numbers.append(number)
            rows.append(tuple(row))  # tuples of text cost the garbage collector nothing
    while rows and fold(as_text(next(filter(_is_filled, rows[-1])))).rstrip(":") in _SUMMARIES:
        del rows[-1], numbers[-1]
    if not rows:
        raise mistake("table_no_rows", path=path)
    columns: dict[str, Sequence[Any]] = {}
    seen = set()
    for position, (title, cells) in enumerate(zip(header, zip(*rows)), 1):
        name = " ".join(as_text(title).split())
        if name or any(map(_is_filled, cells)):
            name = name or say("unnamed_column", position=position)
            if fold(name) in seen:
                raise mistake("duplicate_header", path=path, name=name)
            seen.add(fold(name))
            columns[name] = cells
    return columns, numbers


def as_text(cell: Any) -> str:
    """A workbook's cell as a text file would have it."""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
