"""The rows of a text file."""

import contextlib
import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ..locales import mistake
from .rows import MOST_ROWS, SAMPLE, Rows, check_size, is_number

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1254", "cp857", "mac_turkish"]


def text_rows(path: Path, content: bytes, encoding: str | None) -> Rows:
    """Rows cut at the separator that the file names, or else at the likeliest one."""
    height = content.count(b"\n" if b"\n" in content[:1_000_000] else b"\r")
    check_size(path, height <= MOST_ROWS + SAMPLE)
    found = encoding or _encoding(content)
    try:
        text = content.decode(found).removeprefix("\ufeff")
    except (LookupError, UnicodeError):
        raise mistake(
            "wrong_encoding" if encoding else "not_a_table", path=path, name=found
        ) from None
    if hint := re.match(r'"?sep=([^"\r\n])[^\r\n]*(\r\n?|\n)', text, re.IGNORECASE):
        return Rows(_split(path, text[hint.end() :], hint[1]), height, 1, hint[1], found)
    separator = _separator(text[:1_000_000])
    return Rows(_split(path, text, separator), height, 1, separator, found)


def _encoding(content: bytes) -> str:
    from charset_normalizer import from_bytes

    # A table has more digits and signs than the prose that the usual threshold is meant for.
    fits = from_bytes(content, threshold=2, cp_isolation=_ENCODINGS, preemptive_behaviour=False)
    best = max(fits, key=lambda fit: "utf_8" in fit.could_be_from_charset, default=None)
    return best.encoding if best else ""


def _split(path: Path, text: str, separator: str) -> Iterator[list[str]]:
    # With tabs, programs differ on quoting, so a stray quote is no error there.
    style = csv.reader((), delimiter=separator, skipinitialspace=True, strict=separator != "\t")
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    lines, most = iter(text.split("\n")), csv.field_size_limit()
    for row, line in enumerate(lines, 1):
        if '"' not in line and len(line) <= most:  # this takes half the time
            yield line.split(separator)
            continue
        try:  # a quoted cell may take more lines
            yield next(
                csv.reader(map("{}\n".format, itertools.chain([line], lines)), style.dialect)
            )
        except csv.Error as error:
            key = "cell_too_long" if "limit" in str(error) else "open_quote"
            raise mistake(key, path=path, row=row, most=most) from None


def _separator(text: str) -> str:
    """The one that cuts the most rows into the same number of cells, beginning the earliest."""

    def score(separator: str) -> tuple[int, int]:
        lines, rows = io.StringIO(text, newline=""), list[list[str]]()
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        with contextlib.suppress(csv.Error):
            rows += (row for row in itertools.islice(reader, SAMPLE) if len(row) > 1)
        if not rows or all(map(is_number, rows[0])):  # those were decimal commas
            return 0, 0
        lines_before = text.count("\n", 0, text.find(separator))
        return Counter(map(len, rows)).most_common(1)[0][1], -lines_before

    scores = {separator: score(separator) for separator in "\t;,|"}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best][0] else ";" if "\t" not in text else "\t"
