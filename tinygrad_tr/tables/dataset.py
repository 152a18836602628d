"""A table as features, targets and people, ready for training."""

import difflib
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..engine import Array
from ..locales import mistake
from .kinds import KINDS, MOST_OPTIONS, kind_of
from .predictor import Target
from .questions import Question, distinct, learn
from .reading import Table
from .words import NO, YES, answer_key, is_negative, require

MOST_FEATURES, MOST_NUMBERS = 2000, 100_000_000  # the latter is rows times features

_PERSONAL = "email", "identifier", "name"


class Dataset(NamedTuple):
    x: Array
    y: Array  # class numbers, or the target's own numbers
    people: Array  # the same number for rows from the same person
    questions: list[Question]
    target: Target
    columns: dict[str, str]  # how each column was read, or why it was left out
    ranges: dict[str, tuple[float, float]]  # of the numbers, so that a misreading shows
    group: str | None
    skipped: int  # rows with no target


def dataset(
    table: Table, target: str, kinds: Mapping[str, str], group: str | None, yes: str | None = None
) -> Dataset:
    """`kinds` overrides how columns are read, and `yes` which of two answers counts as yes."""
    if wrong := set(kinds.values()) - {*KINDS, "ignore"}:
        raise ValueError(f"a column's kind is one of {(*KINDS, 'ignore')}, not {wrong.pop()!r}")
    target, group = require(target, table.headers), group and require(group, table.headers)
    kinds = {require(name, table.headers): kind for name, kind in kinds.items()}
    if target == group or kinds.get(target) in ("ignore", "list"):
        raise mistake("target_taken", name=target)
    rows = np.flatnonzero([text is not None for text in table.texts(target)])
    fixed = {**kinds, target: "target", **({group: "group"} if group else {})}
    columns = {name: fixed.get(name) or kind_of(table, name) for name in table.headers}
    table.number_columns = [name for name, kind in columns.items() if kind in ("number", "target")]
    goal, y = _target(table, target, kinds.get(target), rows, yes)
    ranges = {} if goal.classes else {target: (float(y.min()), float(y.max()))}

    people = np.arange(len(rows))
    if by := group or _person_column(table, columns):
        names, codes = distinct(table, by)
        anonymous = codes[rows] == (names.index(None) if None in names else -1)
        people = np.where(anonymous, len(names) + people, codes[rows])

    questions, encoders = [], {}
    for name in [name for name, kind in columns.items() if kind in KINDS]:
        if (question := learn(table, name, columns[name], rows, people)) is None:
            columns[name] = "constant"
        else:
            questions.append(question)
            encoders[name] = question.encoder(table, name)[0]
            if question.kind == "number":
                numbers = table.numbers(name)[rows]
                ranges[name] = float(np.nanmin(numbers)), float(np.nanmax(numbers))
    if not questions:
        raise mistake("no_questions")
    width = sum(question.width for question in questions)
    if width > MOST_FEATURES or width * len(rows) > MOST_NUMBERS:
        raise mistake("too_many_features", width=width, most=MOST_FEATURES, numbers=MOST_NUMBERS)

    # A fixed order of columns and rows, so that sorting the file does not change the model.
    questions.sort(key=lambda question: answer_key(question.name))
    x = np.hstack([encoders[question.name](rows) for question in questions], dtype=np.float64)
    order = np.lexsort([*x.T, y])
    first, inverse = np.unique(people[order], return_index=True, return_inverse=True)[1:]
    people = first.argsort().argsort()[inverse]
    skipped = len(table.sheet.rows) - len(rows)
    return Dataset(x[order], y[order], people, questions, goal, columns, ranges, by, skipped)


def _person_column(table: Table, columns: dict[str, str]) -> str | None:
    """The e-mail address; failing that, a phone number, ID or full name that some rows share."""
    personal = [name for name, kind in columns.items() if kind in _PERSONAL]
    sizes = {name: len(set(table.answers(name)[1])) for name in personal}
    for kind in _PERSONAL:
        found = [name for name in sizes if columns[name] == kind]
        if kind != "email":
            found = [name for name in found if 20 <= sizes[name] < len(table.sheet.rows)]
        if found:
            return max(found, key=sizes.__getitem__)  # a column with fewer may be the staff's
    return None


def _target(
    table: Table, name: str, kind: str | None, rows: Array, yes: str | None
) -> tuple[Target, Array]:
    if not len(rows):
        raise mistake("target_empty", name=name)
    texts = [text for text in table.texts(name) if text is not None]
    if kind == "number" or (kind is None and table.is_numeric(name)):
        y = table.numbers(name, "typo_predict")[rows]
        values = np.unique(y)
        few = len(values) <= 2 or (len(values) <= min(10, len(y) / 4) and not (values % 1).any())
        if len(values) > 1 and (kind == "number" or not few) and yes is None:
            return Target(name, "regression"), y
        texts = [f"{number:.15g}" for number in y]

    keys = {text: answer_key(text) for text in set(texts)}
    # Beside other answers, such as grades from A to E, a word for yes is just a word.
    if sum(keys[text] in YES | NO for text in texts) > 0.9 * len(texts):
        keys = {
            text: "1" if key in YES else "0" if key in NO else key for text, key in keys.items()
        }
    counts = Counter(map(keys.__getitem__, texts))
    if len(counts) < 2:
        blank = len(table.sheet.rows) - len(rows)
        raise mistake("target_constant", name=name, text=texts[0], blank=blank)
    if len(counts) > min(MOST_OPTIONS, max(len(rows) / 2, 3)):
        raise mistake("target_many", name=name, count=len(counts))
    if kind != "category" and (stray := _stray_class(counts, kind)):
        i = next(i for i, text in enumerate(texts) if keys[text] == stray)
        raise mistake("target_typo", name=name, row=table.sheet.rows[rows[i]], text=texts[i])
    classes = sorted(counts)
    matches = (key for text, key in keys.items() if yes and answer_key(text) == answer_key(yes))
    chosen = next(matches, None)
    if yes is not None and (len(classes) > 2 or chosen is None):
        raise mistake("no_such_answer", name=name, text=yes)
    if len(classes) == 2:
        classes.sort(key=lambda key: key == chosen if yes else not is_negative(key))
    by_use = sorted(Counter(texts).items(), key=lambda pair: pair[::-1])
    spellings = {keys[text]: text for text, _ in by_use}  # the most common comes last
    numbers = {text: classes.index(key) for text, key in keys.items()}
    task = "binary" if len(classes) == 2 else "multiclass"
    y = np.array([numbers[text] for text in texts])
    return Target(name, task, [spellings[key] for key in classes]), y


def _stray_class(counts: Counter[str], kind: str | None) -> str | None:
    """A rare answer beside yes and no, or one that is nearly a common answer: likely a typo."""
    common = [key for key, count in counts.items() if count > 2]
    for key in sorted(counts.keys() - {"0", "1"}):
        rare = key not in common and 20 * counts[key] < counts.total() and not key.isdigit()
        near = difflib.get_close_matches(key, common, cutoff=0.8) and not key[-1].isdigit()
        if kind == "yes_no" or (rare and (near or set(common) == {"0", "1"})):
            return key
    return None
