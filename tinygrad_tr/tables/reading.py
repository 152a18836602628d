"""Cells as numbers or text: missing answers, decimal marks, and typos."""

import functools
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from ..engine import Array
from ..files import Where
from ..locales import InputError, mistake, say
from ..text import printable, shorten
from .rows import as_text
from .sheets import Sheet, open_sheet
from .words import NUMBERED_BOXES, require

DECIMALS = {"point": ".", "comma": ",", ".": ".", ",": ","}
MISSING = {"", "-", "–", "—", "?", "n/a", "na", "n.a.", "nan", "null", "#n/a", "#yok", "\\n"}
MISSING |= {spelling(word) for word in MISSING for spelling in (str.upper, str.title)} | {"NaN"}

_LARGEST = 1e100  # that a model takes: its square must be finite, with room to spare
_MOST_TYPOS = 10  # different ones; a column with more holds codes such as "PC 17599"
# A spreadsheet's error, in English or Turkish, or a formula that was never calculated.
_FAILED = re.compile(r"#[A-ZÇĞİÖŞÜ/0]{2,12}[!?]|(Err|Hata):\d{3}|=.{0,99}([A-Z]\(|[A-Z]\$?\d).*")
_UNIT = re.compile(r"^(-?)(?:[₺$€£%]|TL) ?| ?(?:[₺$€£%]|TL|tl)$", re.MULTILINE)
_FIRST_UNIT = re.compile(r"\n+[-\d., ]*\d( ?[^\W\d]{1,6}\n)")
_SPACES = str.maketrans({"\xa0": " ", "\u202f": " ", "\u2009": " ", "−": "-", "’": "'"})


def _other_than_number(mark: str, group: str) -> re.Pattern[str]:
    whole = rf"[1-9][0-9]{{0,2}}(?:[{group} '][0-9]{{3}})+|[0-9]+"
    number = rf"[+-]?(?:(?:{whole})(?:[{mark}][0-9]+)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]{{1,3}})?"
    return re.compile(rf"\n(?!{number}\n)[^\n]*(?=\n)")


_NOT_NUMBER = {".": _other_than_number(".", ","), ",": _other_than_number(",", ".")}


class _Readings(NamedTuple):
    """A column read with each decimal mark; NaN where a cell is no number that way."""

    point: Array
    comma: Array

    def marks(self) -> set[str]:
        """The decimal marks that some cell can only be read with."""
        point, comma = np.isnan(self.point), np.isnan(self.comma)
        return {m for m, only in ((".", comma & ~point), (",", point & ~comma)) if only.any()}


def _read_both_ways(texts: Sequence[str | None]) -> _Readings:
    # The column goes through each pattern as one string: far quicker than cell by cell.
    joined = "\n".join(["", *(text.replace("\n", " ") if text else "" for text in texts), ""])
    joined = joined if joined.isascii() else joined.translate(_SPACES)
    units = [unit for unit in ("₺", "$", "€", "£", "%", "TL", "tl") if unit in joined]
    if len({"₺" if unit.isalpha() else unit for unit in units}) == 1:
        joined = _UNIT.sub(r"\1", joined)
    elif (unit := _FIRST_UNIT.match(joined)) and joined.count(unit[1]) == sum(map(bool, texts)):
        joined = joined.replace(unit[1], "\n")  # as in "12 km"; in one cell alone it is a typo
    if not re.search("[0-9]", joined):
        return _Readings(*np.full((2, len(texts)), np.nan))
    readings = []
    for mark, group in ".,", ",.":
        text = _NOT_NUMBER[mark].sub("\nnan", joined)
        text = text.replace(group, "").replace(" ", "").replace("'", "").replace(",", ".")
        numbers = np.array(text.split(), float)
        if units == ["%"]:
            numbers = np.array([float(f"{x / 100:.15g}") for x in numbers])
        readings.append(np.where(np.isinf(numbers), np.nan, numbers))
    return _Readings(*readings)


class Column:
    """One column. Its arrays have an entry for each different cell, but `codes` for each row."""

    def __init__(self, table: "Table", name: str) -> None:
        self.table, self.name, self.text = table, name, table.sheet.texts.get(name, "")
        self.cells, self.codes = table.sheet.columns[name]
        self.counts = np.bincount(self.codes)
        is_text = table.sheet.separator is not None
        self.raw: list[str] = [*map(str.strip, self.cells if is_text else map(as_text, self.cells))]  # type: ignore[arg-type]
        self.failed = np.fromiter(map(bool, map(_FAILED.fullmatch, self.raw)), bool)
        self.texts = [None if text in MISSING else text for text in self.raw]
        if table.sheet.service == "Qualtrics":  # its code for seen, but not answered
            self.texts = [None if text == "-99" else text for text in self.texts]
        for i in np.flatnonzero(self.failed):
            self.texts[i] = None
        if "NA" in self.raw:  # among EU and AS, it is North America
            others = set(filter(None, self.texts))
            if len(others) > 1 and all(re.fullmatch("[A-Z]{2}", text) for text in others):
                self.texts = [raw if raw == "NA" else t for raw, t in zip(self.raw, self.texts)]
        self.answered = np.fromiter(map(bool, self.texts), bool)

    def first(self, which: Array) -> dict[str, object]:
        """The first row with one of these cells, as fields of a message."""
        i = which[self.codes].argmax()
        text = shorten(printable(self.raw[self.codes[i]][:99]), 60)
        return {"name": printable(self.name), "row": self.table.sheet.rows[i], "text": text}

    @functools.cached_property
    def readings(self) -> _Readings:
        sides = _read_both_ways(self.texts)
        if self.table.sheet.separator is None:  # a workbook knows which cells are numbers
            typed = np.array([c if type(c) in (int, float) else np.nan for c in self.cells])
            return _Readings(
                *(np.where(np.isnan(typed) | ~self.answered, side, typed) for side in sides)
            )
        return sides

    @functools.cached_property
    def _words(self) -> Array:
        """Which cells are answers, but no numbers."""
        return np.asarray(self.answered & np.isnan(np.fmax(*self.readings)))

    @functools.cached_property
    def ticked(self) -> list[list[int]]:
        """If the answers could be tick boxes that go by numbers, as in 1,2: each one's boxes."""
        if not all(map(NUMBERED_BOXES.fullmatch, filter(None, self.texts))):
            return []
        lists = [[*map(int, text.split(","))] for text in filter(None, self.texts)]
        firsts, later = {boxes[0] for boxes in lists}, {b for boxes in lists for b in boxes[1:]}
        rising = all(boxes == sorted(set(boxes)) for boxes in lists)
        longer = any(len(boxes) > 2 for boxes in lists)
        return lists if longer or (rising and later != {5} and firsts & later) else []

    def could_be_numbers(self) -> bool:
        """Whether half or more of the answers are numbers, and the rest look like typos."""
        words = self.counts[self._words]
        if not 0 < self.counts[self.answered & ~self._words].sum() >= words.sum():
            return False
        if len(words) > _MOST_TYPOS and 10 * words.sum() > len(self.codes):
            return False
        # In a short list of choices such as 1, 2, 3 and "4+", words that recur are choices too.
        return not (len(words) and words.min() > 1 and len(self.texts) <= 12)

    def is_numeric(self) -> bool:
        """`could_be_numbers`, unless they are tick boxes. Nothing is guessed."""
        if not self.ticked:
            return self.could_be_numbers()
        if max(map(len, self.ticked)) > 2 or self.table.sheet.service == "Qualtrics":
            return False
        if self.table.decimal is None and self.table.decimal_mark() != ".":
            raise self._mistake("ambiguous_boxes", np.array(["," in text for text in self.raw]))
        return self.table.decimal == ","

    def _mistake(self, key: str, which: Array, **fields: object) -> InputError:
        return mistake(key, **self.first(which), **fields)

    def numbers(self, remedy: str = "typo_train") -> Array:
        """Each row's number, or NaN for a missing answer. Nothing is guessed."""
        point, comma = self.readings
        either, unsettled = np.fmax(point, comma), abs(point - comma) > 0
        if self._words.any():
            raise self._mistake(remedy, self._words)
        if remedy != "typo_read" and (huge := abs(either) > _LARGEST).any():
            raise self._mistake("huge_number", huge)
        if unsettled.any():
            marks = self.readings.marks()
            own = marks.pop() if len(marks) == 1 else None if marks else self.table.decimal_mark()
            if (mark := self.table.decimal or own) is None:
                i = self.codes[unsettled[self.codes].argmax()]
                both = {"point": f"{point[i]:.15g}", "comma": f"{comma[i]:.15g}"}
                raise self._mistake("ambiguous_number", unsettled, **both)
            either = np.where(unsettled, point if mark == "." else comma, either)
        return np.asarray(either[self.codes])


class Table:
    """A sheet whose columns are read when they are asked for."""

    def __init__(
        self,
        path: Where,
        decimal: str | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
    ) -> None:
        if decimal is not None and decimal not in DECIMALS:
            raise ValueError(f'decimal must be "point" or "comma", not {decimal!r}')
        self.decimal = decimal and DECIMALS[decimal]
        self.sheet: Sheet = open_sheet(path, sheet, encoding)
        self.headers = list(self.sheet.columns)
        self.number_columns = self.headers  # the columns that may settle another's decimal mark
        self._columns: dict[str, Column] = {}

    def __getitem__(self, header: str) -> Column:
        if header not in self._columns:
            self._columns[header] = Column(self, header)
        return self._columns[header]

    def header(self, name: str) -> str:
        """The column that a user means by a header or by a question's text."""
        return require(name, self.headers, self.sheet.texts)

    def decimal_mark(self) -> str | None:
        """The one that was asked for, or that all columns of numbers agree on."""
        if self.decimal:
            return self.decimal
        columns = map(self.__getitem__, self.number_columns)
        numeric = (column for column in columns if column.could_be_numbers() and not column.ticked)
        marks = {mark for column in numeric for mark in column.readings.marks()}
        return marks.pop() if len(marks) == 1 else None

    def notes(self, used: Collection[str]) -> list[str]:
        """What a reader should know of how the file was read, and the `used` columns in it."""
        sheet, notes = self.sheet, []
        if not sheet.encoding.lower().startswith(("utf", "ascii")):
            notes.append(say("read_encoding", name=printable(sheet.encoding)))
        if sheet.service:
            notes.append(say("read_export", service=sheet.service))
        for reason in dict.fromkeys(sheet.skipped.values()):
            rows = [str(row) for row in sorted(sheet.skipped) if sheet.skipped[row] == reason]
            notes.append(say(f"skipped_{reason}", rows=", ".join(rows)))
        for column in map(self.__getitem__, used):
            if count := column.counts[column.failed].sum():
                notes.append(say("read_failed", count=count, **column.first(column.failed)))
        return notes


def read(
    path: Where,
    decimal: str | None = None,
    sheet: str | None = None,
    text: Collection[str] = (),
    encoding: str | None = None,
) -> dict[str, Array]:
    """A CSV, TSV or workbook as header -> column.

    Numbers come as float64 with NaN where missing, and text as str or None. `decimal` is "point"
    or "comma", for files that do not settle it. Columns listed in `text` are never numbers.

    >>> _ = (folder / "t.csv").write_text("yaş;gelir\\n40;65.500,5\\n;17.250\\n", encoding="utf-8")
    >>> {name: column.tolist() for name, column in read(folder / "t.csv").items()}
    {'yaş': [40.0, nan], 'gelir': [65500.5, 17250.0]}
    """
    table = Table(path, decimal, sheet, encoding)
    text = set(map(table.header, text))
    return {
        column.name: column.numbers("typo_read")
        if column.name not in text and column.is_numeric()
        else np.array(column.texts, object).take(column.codes)
        for column in map(table.__getitem__, table.headers)
    }
