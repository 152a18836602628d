"""The rows of an .xlsx, .xls or .ods file."""

import html
import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree import ElementTree

from ..locales import mistake
from ..text import printable
from .rows import MOST_CELLS, MOST_MEGABYTES, Cell, Rows, check_size
from .words import fold

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

SIGNATURES = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # how such files begin

_MOST_EMPTY = 2_000_000  # cells of a grid, beyond what the size of its XML explains


def workbook_rows(path: Path, content: bytes, name: str | None) -> Rows:
    """Those of the sheet with this name, or of the only one that holds a table."""
    import python_calamine as calamine

    try:
        parts = _unpacked(path, content) if content.startswith(b"PK") else {}
        book = calamine.load_workbook(io.BytesIO(content))
        visible = calamine.SheetVisibleEnum.Visible
        names = [s.name for s in book.sheets_metadata if s.visible == visible]
        chosen = [n for n in book.sheet_names if fold(n) == fold(name)] if name else names
        sheets = [book.get_sheet_by_name(n, load_merged_cells=False) for n in chosen]
        tables = [s for s in sheets if min(s.height, s.width) > 1] or sheets[:1]
        if len(tables) != 1:
            raise mistake("which_sheet", path=path, names=", ".join(names))
        sheet, (top, left) = tables[0], tables[0].start or (0, 0)
        check_size(path, sheet.height * sheet.width <= MOST_CELLS)
        # As text, an error reads as it does in a text file, and TRUE is not the number 1.
        spelled = {calamine.CellError: lambda x: x.value, bool: lambda x: str(x).upper()}
        rows: list[list[Cell]] = [
            [spelled[type(x)](x) if type(x) in spelled else x for x in row]  # type: ignore[no-untyped-call,misc]
            for row in _cells(path, sheet)
        ]
        for letters, number, formula in _UNCALCULATED.findall(_sheet_part(parts, sheet.name)):
            r, c = int(number) - 1 - top, _column_number(letters) - 1 - left
            if 0 <= r < len(rows) and 0 <= c < sheet.width:
                rows[r][c] = "=" + (html.unescape(formula.decode()) or "FORMULA()")
        return Rows(rows, len(rows), top + 1)
    except (calamine.CalamineError, *_BROKEN):
        raise mistake("not_a_table", path=path) from None


def _cells(path: Path, sheet: "CalamineSheet") -> Sequence[Sequence[object]]:
    try:
        return sheet.to_python(preserve_errors=True)
    except BaseException as error:  # a huge negative one is a panic, whose class cannot be imported
        if isinstance(error, OverflowError) or "TimeDelta" in str(error):
            raise mistake("huge_duration", path=path, sheet=printable(sheet.name)) from None
        raise


_BROKEN = zipfile.BadZipFile, zlib.error, RuntimeError, ElementTree.ParseError, UnicodeError
_PLACE = rb"""<(?:\w+:)?c\s(?:[^<>]*\s)?r=["']([A-Za-z]{1,3})(\d{1,10})["']"""
_FILLED = re.compile(_PLACE + rb"[^<>]*(?<!/)>\s*<(?!/)")
# A formula with no value. An empty one counts only where the cell says that it is text.
_UNCALCULATED = re.compile(
    _PLACE + rb'(?![^<>]*t="str"[^<>]*><f[^<]*(?:</f>)?<v)[^<>]*>'
    rb"<f[^<>]*>([^<]*)(?:</f>)?(?:<v ?/>|<v></v>)?</c>"
)
_ODS_TAG = re.compile(rb"<table:(?:covered-)?table(-row|-cell|)([\s/][^<>]*)?>")


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**i for i, letter in enumerate(letters.upper()[::-1]))


def _unpacked(path: Path, content: bytes) -> dict[str, bytes]:
    """A workbook's XML. It is refused if a few cells would be blown up to a huge grid."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    check_size(path, sum(part.file_size for part in archive.infolist()) <= 2 * MOST_MEGABYTES << 20)
    parts = {name: archive.read(name) for name in archive.namelist()}
    for xml in parts.values():
        rows, columns = _extent(xml)
        if rows * columns > _MOST_EMPTY + len(xml):
            raise mistake("workbook_sprawls", path=path, rows=rows, columns=columns)
    return parts


def _extent(xml: bytes) -> tuple[int, int]:
    """The last row and the last column that hold anything."""
    if places := _FILLED.findall(xml):
        letters, numbers = map(set, zip(*places))
        return max(map(int, numbers)), max(map(_column_number, letters))
    rows = columns = r = c = 0
    for tag, attributes in _ODS_TAG.findall(xml):
        repeated = re.search(rb"-repeated\s*=\s*.(\d{1,18})", attributes)
        count = int(repeated[1]) if repeated else 1
        r, c = (r, c + count) if tag == b"-cell" else (r + count if tag else 0, 0)
        if b"value" in attributes or b"formula" in attributes:
            rows, columns = max(rows, r), max(columns, c)
    return rows, columns


def _sheet_part(parts: dict[str, bytes], name: str) -> bytes:
    """The XML of one sheet of an .xlsx file, if it has formulas."""
    book, links = (
        parts.get(f"xl/{n}", b"<x/>") for n in ("workbook.xml", "_rels/workbook.xml.rels")
    )
    sheets = ElementTree.fromstring(book).iterfind(".//{*}sheet")
    ids = [v for s in sheets if s.get("name") == name for k, v in s.items() if k.endswith("}id")]
    targets = [x.get("Target", "") for x in ElementTree.fromstring(links) if x.get("Id") in ids]
    xml = b"".join(parts.get(t[1:] if t.startswith("/") else f"xl/{t}", b"") for t in targets)
    return xml if b"<f" in xml else b""
