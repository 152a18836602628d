"""The column to predict: its task, its classes, and which of them is yes."""

import difflib
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..engine import Array
from ..locales import mistake
from .kinds import MOST_OPTIONS
from .reading import Column
from .scales import in_order
from .words import NO, YES, answer_key, is_negative


class Target(NamedTuple):
    name: str
    task: str  # "binary", "multiclass" or "regression"
    classes: Sequence[str] = ()  # as the user spelled them; for "binary", no and then yes
    text: str = ""  # if the name is only a code


def read_target(
    column: Column, kind: str | None, rows: Array, yes: str | None
) -> tuple[Target, Array]:
    """The target, and its class number or its own number for each of `rows`."""
    name, table, asked = column.name, column.table, column.text
    if not len(rows):
        raise mistake("target_empty", name=name)
    texts = [column.raw[code] for code in column.codes[rows].tolist()]
    if kind == "number" or (kind is None and column.is_numeric()):
        y = column.numbers("typo_predict")[rows]
        values = np.unique(y)
        few = len(values) <= 2 or (len(values) <= min(10, len(y) / 4) and not (values % 1).any())
        if len(values) > 1 and (kind == "number" or not few) and yes is None:
            return Target(name, "regression", (), asked), y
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
    scale = in_order(sorted(counts))
    classes = scale + sorted(counts.keys() - set(scale))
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
    return Target(name, task, [spellings[key] for key in classes], asked), y


def _stray_class(counts: Counter[str], kind: str | None) -> str | None:
    """A rare answer beside yes and no, or one that is nearly a common answer: likely a typo."""
    common = [key for key, count in counts.items() if count > 2]
    for key in sorted(counts.keys() - {"0", "1"}):
        rare = key not in common and 20 * counts[key] < counts.total() and not key.isdigit()
        near = difflib.get_close_matches(key, common, cutoff=0.8) and not key[-1].isdigit()
        if kind == "yes_no" or (rare and (near or set(common) == {"0", "1"})):
            return key
    return None
