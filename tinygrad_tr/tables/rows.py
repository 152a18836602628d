"""What both kinds of file give, and how large that may be."""

import datetime
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from ..locales import mistake

MOST_MEGABYTES, MOST_ROWS, MOST_COLUMNS, MOST_CELLS = 512, 2_000_000, 1000, 50_000_000
SAMPLE = 100  # rows that decide the separator and the header

Cell: TypeAlias = str | float | datetime.date | datetime.time | datetime.timedelta


class Rows(NamedTuple):
    cells: Iterable[Sequence[Cell]]
    height: int  # about how many there are
    first: int = 1  # the number of the first, as a spreadsheet shows it
    separator: str | None = None  # None for a workbook
    encoding: str = "utf-8"


def check_size(path: Path, small_enough: bool) -> None:
    if not small_enough:
        limits = {"rows": MOST_ROWS, "columns": MOST_COLUMNS, "cells": MOST_CELLS}
        raise mistake("table_too_large", path=path, megabytes=MOST_MEGABYTES, **limits)


def is_number(cell: Cell) -> bool:
    return bool(re.fullmatch(r"[-+\d.,\s]*", str(cell)))


def is_filled(cell: Cell) -> bool:
    return bool(str(cell).strip())


def as_text(cell: Cell) -> str:
    """A workbook's cell as a text file would have it."""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
