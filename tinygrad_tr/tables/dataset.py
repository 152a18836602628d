"""A table as features, targets and groups of rows, ready for training."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..engine import Array
from ..locales import mistake
from .kinds import FEW_OPTIONS, KINDS, kind_of
from .people import copies, is_identity, merged, numbered, people_by, repeats
from .questions import Question, distinct, learn
from .reading import Column, Table
from .target import Target, read_target
from .words import answer_key

MOST_FEATURES, MOST_NUMBERS = 2000, 100_000_000  # the latter is rows times features

_PERSONAL = "email", "identifier", "name"
_MOST_RAMPS = 12  # of one number


class Dataset(NamedTuple):
    x: Array
    y: Array  # class numbers, or the target's own numbers
    groups: Array  # the same number for rows from one person, and for copies
    questions: list[Question]
    options: dict[str, dict[str, int]]  # as the file spells them, with how many people gave each
    target: Target
    columns: dict[str, str]  # how each column was read, or why it was left out
    ranges: dict[str, tuple[float, float]]  # of the numbers, so that a misreading shows
    group: str | None  # the columns that told people apart
    people: int
    copies: int  # rows that repeat another
    skipped: int  # rows with no target

    def parts(self) -> list[slice]:
        """Each question's features."""
        ends = np.cumsum([question.width for question in self.questions]).tolist()
        return [*map(slice, [0, *ends], ends)]


def dataset(
    table: Table, target: str, kinds: Mapping[str, str], group: str | None, yes: str | None = None
) -> Dataset:
    """`kinds` overrides how columns are read, and `yes` which of two answers counts as yes."""
    if wrong := set(kinds.values()) - {*KINDS, "ignore"}:
        raise ValueError(f"a column's kind is one of {(*KINDS, 'ignore')}, not {wrong.pop()!r}")
    target, group = table.header(target), group and table.header(group)
    kinds = {table.header(name): kind for name, kind in kinds.items()}
    if target == group or kinds.get(target) in ("ignore", "list"):
        raise mistake("target_taken", name=target)
    rows = np.flatnonzero(table[target].answered[table[target].codes])
    fixed = {**kinds, target: "target", **({group: "group"} if group else {})}
    columns = {name: fixed.get(name) or kind_of(table[name]) for name in table.headers}
    table.number_columns = [name for name, kind in columns.items() if kind in ("number", "target")]
    goal, y = read_target(table[target], kinds.get(target), rows, yes)

    # From here on, columns and rows have a fixed order, so that sorting the file changes nothing.
    asked = sorted((name for name in columns if columns[name] in KINDS), key=answer_key)
    keys = {name: _ranks(table[name], columns[name], rows) for name in asked}
    order = np.lexsort([*keys.values(), y])
    rows, y, keys = rows[order], y[order], {name: key[order] for name, key in keys.items()}

    by, people = (
        ([group], people_by(table[group], rows)) if group else _people(table, columns, rows)
    )
    for name in sorted(keys.keys() - fixed.keys(), key=lambda n: (columns[n] == "number", n)):
        if _could_name(table[name], columns[name]) and is_identity(keys[name], y, people):
            by, columns[name] = [*by, name], "identity"
            people = merged(people, people_by(table[name], rows))

    room = min(MOST_FEATURES, MOST_NUMBERS // len(rows))
    questions, options = _questions(table, columns, asked, rows, people, kinds, room)
    answers = np.column_stack([keys[question.name] + 1 for question in questions])
    equal = merged(copies(answers), repeats(np.column_stack([answers, numbered(y)])))
    x = np.hstack([q.encoder(table[q.name])[0](rows) for q in questions], dtype=np.float64)
    amounts = {q.name: table[q.name].numbers()[rows] for q in questions if q.kind == "number"}
    amounts |= {} if goal.classes else {target: y}
    ranges = {name: (float(np.nanmin(a)), float(np.nanmax(a))) for name, a in amounts.items()}
    counts = int(people.max()) + 1, len(y) - int(equal.max()) - 1, len(table.sheet.rows) - len(y)
    return Dataset(
        x,
        y,
        merged(people, equal),
        questions,
        options,
        goal,
        columns,
        ranges,
        " + ".join(by) or None,
        *counts,
    )


def _ranks(column: Column, kind: str, rows: Array) -> Array:
    """Each row's answer as its place among the sorted answers; -1 if it is missing."""
    if kind == "number":
        x = column.numbers()[rows]
        return np.where(np.isnan(x), -1, np.unique(x, return_inverse=True)[1])
    answers, codes = distinct(column)
    places = {answer: i for i, answer in enumerate(sorted(filter(None, answers)))}
    return np.array([places.get(answer or "", -1) for answer in answers])[codes[rows]]


def _could_name(column: Column, kind: str) -> bool:
    return kind == "category" or (kind == "number" and not (column.numbers() % 1 > 0).any())


def _people(table: Table, columns: dict[str, str], rows: Array) -> tuple[list[str], Array]:
    """Rows that share an e-mail address, a phone number, an ID or a name; and those columns."""
    found = {n: people_by(table[n], rows) for n in sorted(columns) if columns[n] in _PERSONAL}
    by, people = list[str](), np.arange(len(rows))
    for name in sorted(found, key=lambda n: (_PERSONAL.index(columns[n]), -found[n].max())):
        before, after = people.max() + 1, (joined := merged(people, found[name])).max() + 1
        if by and columns[name] == "name" and not any(" " in text for text in table[name].raw):
            continue  # many people share a first name
        # A column that would leave very few people is the staff's.
        fewest = max(20, before / 4) if by else 1 if columns[name] == "email" else 20
        if fewest <= after < before or (columns[name] == "email" and not by):
            by, people = [*by, name], joined
    return by, people


def _questions(
    table: Table,
    columns: dict[str, str],
    asked: list[str],
    rows: Array,
    people: Array,
    forced: Mapping[str, str],
    room: int,
) -> tuple[list[Question], dict[str, dict[str, int]]]:
    """The columns that tell rows apart, in at most `room` features. It notes what else it finds."""
    found: dict[str, tuple[Question, dict[str, int]]] = {}
    numbers = [name for name in asked if columns[name] == "number"]
    ramps = 0
    for name in [
        name for name in asked if columns[name] in KINDS and name not in numbers
    ] + numbers:
        if name in numbers[:1]:  # they share what room is left
            left = room - sum(question.width for question, _ in found.values())
            ramps = max(0, min(_MOST_RAMPS, len(rows) // 30, left // len(numbers) - 2))
        if not (pair := learn(table[name], columns[name], rows, people, ramps, name not in forced)):
            many = len(table[name].texts) > FEW_OPTIONS  # then each came from one person
            columns[name] = "identity" if many and columns[name] == "category" else "constant"
        else:
            found[name] = pair
            columns[name] = (
                "scale" if pair[0].ranked else "ranking" if pair[0].ranking else columns[name]
            )
    questions = [found[name][0] for name in asked if name in found]
    if not questions:
        raise mistake("no_questions")
    if (width := sum(question.width for question in questions)) > room:
        raise mistake("too_many_features", width=width, most=MOST_FEATURES, numbers=MOST_NUMBERS)
    return questions, {name: options for name, (_, options) in found.items() if options}
