"""Cells as numbers or text: missing answers, decimal marks, and typos."""

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..engine import Array
from ..files import Where
from ..locales import mistake
from .sheets import Sheet, as_text, open_sheet
from .words import require

DECIMALS = {"point": ".", "comma": ",", ".": ".", ",": ","}

_LARGEST = 1e100  # that a model takes: its square must be finite, with room to spare
_MISSING = {"", "-", "–", "—", "?", "n/a", "na", "n.a.", "nan", "null", "#n/a", "#yok", "\\n"}
_MISSING |= {spelling(word) for word in _MISSING for spelling in (str.upper, str.title)} | {"NaN"}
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


class Table:
    """A sheet whose columns are read when they are asked for."""

    def __init__(self, path: Where, decimal: str | None = None, sheet: str | None = None) -> None:
        if decimal is not None and decimal not in DECIMALS:
            raise ValueError(f'decimal must be "point" or "comma", not {decimal!r}')
        self.decimal = decimal and DECIMALS[decimal]
        self.sheet: Sheet = open_sheet(path, sheet)
        self.headers = list(self.sheet.columns)
        self.number_columns = self.headers  # the columns that may settle another's decimal mark
        self.answers = functools.cache(self._answers)
        self.readings = functools.cache(self._read)

    def _answers(self, name: str) -> tuple[list[Any], list[str | None], Array]:
        """A column's different cells, their text, and which of them each row has.

        Surveys repeat their answers, so all else is worked out once for each different one.
        """
        places: dict[Any, int] = defaultdict(itertools.count().__next__)
        codes = np.fromiter(map(places.__getitem__, self.sheet.columns[name]), np.int32)
        texts = map(str.strip, places if self.sheet.separator else map(as_text, places))
        return list(places), [None if text in _MISSING else text for text in texts], codes

    def texts(self, name: str) -> list[str | None]:
        """A column's cells without outer spaces, and None for a missing answer."""
        _, texts, codes = self.answers(name)
        return list(map(texts.__getitem__, codes.tolist()))

    def _read(self, name: str) -> _Readings:
        cells, texts, codes = self.answers(name)
        sides = list(_read_both_ways(texts))
        if self.sheet.separator is None:  # a workbook knows which cells are numbers
            typed = np.array([cell if type(cell) in (int, float) else np.nan for cell in cells])
            sides = [np.where(np.isnan(typed), side, typed) for side in sides]
        return _Readings(*(side[codes] for side in sides))

    def _words(self, name: str) -> Array:
        """Which rows have an answer that is no number."""
        _, texts, codes = self.answers(name)
        answered = np.array(list(map(bool, texts)))[codes]
        return np.asarray(answered & np.isnan(np.fmax(*self.readings(name))))

    def is_numeric(self, name: str) -> bool:
        """Whether half or more of a column's answers are numbers, and the rest look like typos."""
        _, texts, codes = self.answers(name)
        words = np.unique(codes[self._words(name)], return_counts=True)[1]
        if not 0 < np.count_nonzero(~np.isnan(np.fmax(*self.readings(name)))) >= words.sum():
            return False
        # In a short list of choices such as 1, 2, 3 and "4+", words that recur are choices too.
        return not (len(words) and words.min() > 1 and len(texts) <= 12)

    def decimal_mark(self) -> str | None:
        """The one that was asked for, or that all columns of numbers agree on."""
        if self.decimal:
            return self.decimal
        numeric = filter(self.is_numeric, self.number_columns)
        marks = {mark for name in numeric for mark in self.readings(name).marks()}
        return marks.pop() if len(marks) == 1 else None

    def numbers(self, name: str, remedy: str = "typo_train") -> Array:
        """A column as float64, with NaN for missing answers. Nothing is guessed."""
        point, comma = readings = self.readings(name)
        either, (_, texts, codes) = np.fmax(point, comma), self.answers(name)
        for i in np.flatnonzero(self._words(name))[:1]:
            raise mistake(remedy, name=name, row=self.sheet.rows[i], text=texts[codes[i]])
        for i in np.flatnonzero(abs(either) > _LARGEST)[:1] if remedy != "typo_read" else ():
            raise mistake("huge_number", name=name, row=self.sheet.rows[i], text=texts[codes[i]])
        if not (unsettled := np.flatnonzero(abs(point - comma) > 0)).size:
            return either
        marks = readings.marks()
        mark = self.decimal or (
            marks.pop() if len(marks) == 1 else None if marks else self.decimal_mark()
        )
        if mark is None:
            i = unsettled[0]
            both = {"point": f"{point[i]:.15g}", "comma": f"{comma[i]:.15g}"}
            raise mistake(
                "ambiguous_number", name=name, row=self.sheet.rows[i], text=texts[codes[i]], **both
            )
        preferred = point if mark == "." else comma
        return np.where(np.isnan(preferred), either, preferred)


def read(
    path: Where, decimal: str | None = None, sheet: str | None = None, text: Collection[str] = ()
) -> dict[str, Any]:
    """A CSV, TSV or workbook as header -> column.

    Numbers come as float64 with NaN where missing, and text as str or None. `decimal` is "point"
    or "comma", for files that do not settle it. Columns listed in `text` are never numbers.

    >>> _ = (folder / "t.csv").write_text("yaş;gelir\\n40;65.500,5\\n;17.250\\n", encoding="utf-8")
    >>> {name: column.tolist() for name, column in read(folder / "t.csv").items()}
    {'yaş': [40.0, nan], 'gelir': [65500.5, 17250.0]}
    """
    table = Table(path, decimal, sheet)
    text = {require(name, table.headers) for name in text}
    return {
        name: table.numbers(name, "typo_read")
        if name not in text and table.is_numeric(name)
        else np.array(table.texts(name), object)
        for name in table.headers
    }
