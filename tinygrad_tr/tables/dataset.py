"""A table as features, targets and people, ready for training."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..engine import Array
from ..messages import mistake
from .predictor import Target
from .questions import KINDS, MOST_OPTIONS, Question, distinct, kind_of, learn
from .reading import Table
from .words import NO, YES, require

MOST_FEATURES, MOST_NUMBERS = 2000, 100_000_000  # the latter is rows times features


class Dataset(NamedTuple):
    x: Array
    y: Array  # class numbers, or the target's own numbers
    people: Array  # the same number for rows from the same person
    questions: list[Question]
    target: Target
    columns: dict[str, str]  # how each column was read, or why it was left out
    group: str | None
    skipped: int  # rows with no target


def dataset(table: Table, target: str, kinds: Mapping[str, str], group: str | None) -> Dataset:
    """`kinds` overrides how columns are read."""
    if wrong := set(kinds.values()) - {*KINDS, "ignore"}:
        raise ValueError(f"a column's kind is one of {(*KINDS, 'ignore')}, not {wrong.pop()!r}")
    target, group = require(target, table.headers), group and require(group, table.headers)
    kinds = {require(name, table.headers): kind for name, kind in kinds.items()}
    if target == group or kinds.get(target) in ("ignore", "list"):
        raise mistake("target_taken", name=target)
    rows = np.flatnonzero([text is not None for text in table.texts(target)])
    goal, y = _target(table, target, kinds.get(target), rows)
    fixed = {**kinds, target: "target", **({group: "group"} if group else {})}
    columns = {name: fixed.get(name) or kind_of(table, name) for name in table.headers}

    people = np.arange(len(rows))
    if by := group or _email_column(table, columns):
        names, codes = distinct(table.texts(by))
        anonymous = codes[rows] == (names.index(None) if None in names else -1)
        people = np.where(anonymous, len(names) + people, codes[rows])

    questions, encoders = [], {}
    for name in [name for name, kind in columns.items() if kind in KINDS]:
        if (question := learn(table, name, columns[name], rows, people)) is None:
            columns[name] = "constant"
        else:
            questions.append(question)
            encoders[name] = question.encoder(table, name)[0]
    if not questions:
        raise mistake("no_questions")
    width = sum(question.width for question in questions)
    if width > MOST_FEATURES or width * len(rows) > MOST_NUMBERS:
        raise mistake("too_many_features", width=width, most=MOST_FEATURES, numbers=MOST_NUMBERS)

    # A fixed order of columns and rows, so that sorting the file does not change the model.
    questions.sort(key=lambda question: distinct([question.name])[0][0] or "")
    x = np.hstack([encoders[question.name](rows) for question in questions], dtype=np.float64)
    order = np.lexsort([*x.T, y])
    first, inverse = np.unique(people[order], return_index=True, return_inverse=True)[1:]
    people = first.argsort().argsort()[inverse]
    return Dataset(
        x[order], y[order], people, questions, goal, columns, by, len(table.sheet.rows) - len(rows)
    )


def _email_column(table: Table, columns: dict[str, str]) -> str | None:
    """Of several, the one with the most addresses: the others may be a salesperson's."""
    emails = [name for name, kind in columns.items() if kind == "email"]
    return max(emails, key=lambda name: len(set(table.texts(name))), default=None)


def _target(table: Table, name: str, kind: str | None, rows: Array) -> tuple[Target, Array]:
    if not len(rows):
        raise mistake("target_empty", name=name)
    texts = [table.texts(name)[i] or "" for i in rows.tolist()]
    if kind == "number" or (kind is None and table.is_numeric(name)):
        y = table.numbers(name)[rows]
        values = np.unique(y)
        few = len(values) <= 2 or (len(values) <= min(10, len(y) / 4) and not (values % 1).any())
        if len(values) > 1 and (kind == "number" or not few):
            return Target(name, "regression"), y
        texts = [f"{number:.15g}" for number in y]
    answers, codes = distinct(texts)
    if set(answers) <= YES | NO:
        keys = [str(int(answer in YES)) for answer in answers]
    elif kind == "yes_no":
        raise mistake("not_yes_no", name=name, text=next(a for a in answers if a not in YES | NO))
    else:
        keys = [answer or "" for answer in answers]
    classes, inverse = np.unique(keys, return_inverse=True)
    if len(classes) < 2:
        raise mistake("target_constant", name=name, text=texts[0])
    if len(classes) > min(MOST_OPTIONS, max(len(rows) / 2, 3)):
        raise mistake("target_many", name=name, count=len(classes))
    y, spellings = inverse[codes], {}
    for (number, text), _ in sorted(
        Counter(zip(y.tolist(), texts)).items(), key=lambda c: (c[1], c[0])
    ):
        spellings[number] = text  # the most common comes last
    task = "binary" if len(classes) == 2 else "multiclass"
    return Target(name, task, [spellings[i] for i in range(len(classes))]), y
