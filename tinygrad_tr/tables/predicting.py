"""`predict`: a model's answers for a file of prospects, and that file written back out."""

import csv
import datetime
import difflib
import io
import re
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..engine import Array
from ..files import Where, check_suffix, refuse_to_overwrite, write
from ..locales import current_language, mistake, say
from ..text import printable
from .headers import free_name
from .predictor import Predictor, load
from .questions import Question
from .reading import Table
from .rows import Cell, as_text
from .sheets import Cells
from .words import YES, answer_key, find, find_text, fold

SUFFIXES = ".csv", ".tsv", ".txt", ".xlsx"

_AT_ONCE = 20_000  # rows
_CELL_LENGTH = 32_767
_WORKBOOK_ROWS = 1_048_575


class Predictions:
    """One entry for each row, in the file's order; `order` ranks them, likeliest yes first.

    `probability` is that of yes, or else of the predicted class, and `chances` has a column
    for each class; a regression has neither.
    `spread` is the members' standard deviation. `unseen` lists questions with new answers, and
    `notes` has sentences on the model and on how the file was read.
    """

    def __init__(self, model: Predictor, table: Table) -> None:
        self.model, self.table, self._input = model, table, table.sheet.path.resolve()
        found = {q.name: _header(q, table) for q in model.questions}
        if lacking := [f'"{name}"' for name, header in found.items() if header is None]:
            raise mistake("missing_questions", path=table.sheet.path, names=", ".join(lacking))
        headers = self.asked = list(filter(None, found.values()))
        table.number_columns = [h for h, q in zip(headers, model.questions) if q.kind == "number"]
        encoders, new = zip(*(q.encoder(table[h]) for q, h in zip(model.questions, headers)))
        self.notes = [say("model_learned_nothing")] * (model.learned is False) + table.notes(
            headers
        )
        for question, header, flags in zip(model.questions, headers, new):
            answered = table[header].answered[table[header].codes]
            if question.kind == "category" and answered.sum() >= 10 and flags[answered].all():
                if table[header].could_be_numbers():
                    raise mistake("answers_coded", name=header)
                self.notes.append(say("answers_unknown", name=printable(header)))
        n, target = len(table.sheet.rows), model.target
        mean, self.spread, choice = np.empty(n), np.empty(n), np.zeros(n, int)
        chances = np.empty((n, len(target.classes) or 1))
        for start in range(0, n, _AT_ONCE):
            rows = slice(start, start + _AT_ONCE)
            x = np.hstack([encode(rows) for encode in encoders], dtype=float)
            with np.errstate(all="ignore"):
                each = np.stack([member(x).array for member in model.members])
            for i in np.flatnonzero(~np.isfinite(each).all((0, 2)))[:1]:
                raise mistake("no_prediction", row=table.sheet.rows[start + i])
            chances[rows] = each.mean(0)
            choice[rows] = chances[rows].argmax(1)
            shown = each[:, np.arange(len(x)), 1 if target.task == "binary" else choice[rows]]
            mean[rows], self.spread[rows] = shown.mean(0), shown.std(0)
        self.prediction = np.array(target.classes, object)[choice] if target.classes else mean
        self.probability = mean if target.classes else None
        self.chances = chances if target.classes else None
        self.order = np.argsort(-mean, kind="stable") if target.task == "binary" else np.arange(n)
        self.unseen: list[tuple[str, ...]] = [()] * n
        for header, flags in zip(headers, new):
            for i in np.flatnonzero(flags).tolist():
                self.unseen[i] += (header,)

    def added(self) -> dict[str, list[Any]]:
        """The new columns, under their English keys."""
        columns = {key: getattr(self, key) for key in ("prediction", "probability", "spread")}
        numbers = {key: c.tolist() for key, c in columns.items() if c is not None}
        return numbers | {"unseen": self.unseen}

    def titles(self) -> list[str]:
        """The new columns' headers, which differ from all of the user's."""
        target, taken = self.model.target, set(map(fold, self.table.headers))
        titles = []
        for key in ["prediction", "probability", "spread", "unseen"]:
            title = say(key)
            if key == "probability" and not target.classes:
                continue
            if (
                key == "probability"
                and target.task == "binary"
                and answer_key(target.classes[1]) not in YES
            ):
                title += f" ({target.classes[1]})"
            titles.append(free_name(title, taken))
        return titles

    def save(self, path: Where) -> None:
        """Write the user's columns and the new ones, as .xlsx or in the input's own CSV dialect."""
        sheet = self.table.sheet
        refuse_to_overwrite(path, self._input, *self.model.learned_from)
        suffix = check_suffix(path, SUFFIXES)
        header, added = [*sheet.columns, *self.titles()], self.added()
        added["unseen"] = [" | ".join(names) for names in self.unseen]
        digits = 4 if self.probability is not None else _decimals(self.prediction)
        for key, column in added.items():
            if isinstance(column[0], float):
                added[key] = np.round(column, digits).tolist()
        columns = [*map(Cells.spelled_out, sheet.columns.values()), *added.values()]
        if suffix == ".xlsx":
            for i, name in enumerate(sheet.columns):
                columns[i] = self._typed(name, columns[i])
            write(path, _workbook(self._ranked(header, columns), len(self.order)))
        else:
            write(path, self._text(header, columns, tabs=suffix == ".tsv"))

    def _ranked(self, header: Sequence[str], columns: list[Any]) -> Iterator[Sequence[Any]]:
        yield header
        yield from map(list(zip(*columns)).__getitem__, self.order.tolist())

    def _typed(self, name: str, cells: list[Cell]) -> list[Cell]:
        """The numbers that the model read go into a workbook as numbers; all else as it came."""
        if name not in self.table.number_columns:
            return cells
        return [
            cell if x != x else x for cell, x in zip(cells, self.table[name].numbers().tolist())
        ]

    def _text(self, header: list[str], columns: list[Any], tabs: bool) -> bytes:
        sheet = self.table.sheet
        # A workbook does not say which Excel wrote it, so its language has to.
        turkish = current_language() == "tr" or bool(re.search("[ıİğĞşŞ]", "".join(sheet.columns)))
        separator = sheet.separator or (";" if turkish else ",")
        mark = sheet.separator and self.table.decimal_mark()
        mark = mark or ("," if separator == ";" or (separator == "\t" and turkish) else ".")
        file = io.StringIO()
        rows = self._ranked(_cells(header, mark), [_cells(column, mark) for column in columns])
        csv.writer(file, delimiter="\t" if tabs else separator).writerows(rows)
        # Excel needs the byte-order mark to recognise either encoding.
        return file.getvalue().encode("utf-16" if "16" in sheet.encoding else "utf-8-sig")


def _header(question: Question, table: Table) -> str | None:
    """By its text or its code; but the same code in another survey is another question."""
    texts, names = table.sheet.texts, filter(None, [question.text, question.name])
    by_text = (find_text(name, texts) or find(name, table.headers) for name in names)
    found = next(filter(None, by_text), None)
    ours, theirs = fold(question.text), fold(texts.get(found or "", ""))
    reworded = ours and theirs and difflib.SequenceMatcher(None, ours, theirs).ratio() < 0.9
    return None if reworded else found


def _decimals(numbers: Array) -> int:
    """Enough for six significant digits of the largest."""
    return 5 - int(np.floor(np.log10(np.nan_to_num(abs(numbers)).max() or 1)))


_LIKE_A_FORMULA = re.compile(r"(?![-+]?[\d.,]*\d([eE][-+]?\d+)?%?\Z|-\Z)(\s*[-+=@]|[\t\r])")


def _cells(column: Sequence[Any], mark: str) -> list[str]:
    """Text for a CSV file. An apostrophe keeps a spreadsheet from running it as a formula."""
    texts = (
        c if type(c) is str else as_text(c).replace(".", mark) if type(c) is float else str(c)
        for c in column
    )
    return [
        f"'{text}" if text[:1] < "A" and _LIKE_A_FORMULA.match(text) else text for text in texts
    ]


def _fitting(text: str) -> str:
    """As much as an Excel cell holds, where an emoji counts twice."""
    return text.encode("utf-16-le", "replace")[: 2 * _CELL_LENGTH].decode("utf-16-le", "ignore")


def _workbook(rows: Iterator[Sequence[Any]], count: int) -> bytes:
    import xlsxwriter

    if count > _WORKBOOK_ROWS:
        raise mistake("workbook_full", most=_WORKBOOK_ROWS)
    file, cut = io.BytesIO(), []
    with xlsxwriter.Workbook(file, {"constant_memory": True, "nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet()
        patterns = {datetime.datetime: "yyyy-mm-dd hh:mm:ss", datetime.date: "yyyy-mm-dd"}
        patterns |= {datetime.time: "hh:mm:ss", datetime.timedelta: "[h]:mm:ss"}  # type: ignore[dict-item]
        formats = {kind: book.add_format({"num_format": text}) for kind, text in patterns.items()}
        sheet.freeze_panes(1, 0)
        for r, row in enumerate(rows):
            if r == 0:
                sheet.set_column(0, len(row) - 1, 20)
            for c, cell in enumerate(row):
                if not isinstance(cell, str):
                    sheet.write(r, c, cell, formats.get(type(cell)))
                elif cell:
                    if 2 * len(cell) > _CELL_LENGTH and (fitting := _fitting(cell)) != cell:
                        cell = fitting
                        cut.append({"row": r + 1, "column": xlsxwriter.utility.xl_col_to_name(c)})
                    sheet.write_string(r, c, cell)  # never as a formula or a link
    if cut:
        warnings.warn(say("cells_cut", most=_CELL_LENGTH, count=len(cut), **cut[0]), stacklevel=3)
    return file.getvalue()


def predict(
    model: Predictor | Where,
    path: Where,
    *,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Predictions:
    """Apply a model, or a model file, to each row of a table. Columns are matched by name.

    >>> predictions = predict(tables.train(answers, "buys").model, answers)
    >>> predictions.prediction[predictions.order[0]]
    'yes'
    >>> predictions.save(folder / "ranked.csv")
    """
    model = model if isinstance(model, Predictor) else load(model)
    return Predictions(model, Table(path, decimal, sheet, encoding))
