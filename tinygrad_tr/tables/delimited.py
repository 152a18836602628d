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

_UNICODE = "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"
_ENCODINGS = *_UNICODE, "cp1254", "cp857", "mac-turkish"


def text_rows(path: Path, content: bytes, encoding: str | None) -> Rows:
    """Rows cut at the separator that the file names, or else at the likeliest one."""
    height = content.count(b"\n" if b"\n" in content[:1_000_000] else b"\r")
    check_size(path, height <= MOST_ROWS + SAMPLE)
    import chardet

    sure = {"max_bytes": len(content) or 1, "include_encodings": _ENCODINGS}
    found = encoding or chardet.detect(content, **sure)["encoding"] or ""  # type: ignore[arg-type]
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
