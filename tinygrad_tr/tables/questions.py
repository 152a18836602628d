"""How a question's answers become numbers for a network."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..engine import Array
from .kinds import EMAIL, MOST_OPTIONS
from .reading import Table
from .words import NO, YES, answer_key, parts


class Question(NamedTuple):
    """A column that the networks read."""

    name: str
    kind: str
    options: Sequence[str] = ()  # of a category or a list
    has_missing: bool = False
    low: float = 0.0  # a number outside these is far from all that training saw
    high: float = 0.0

    @property
    def width(self) -> int:
        return (len(self.options) if self.kind in ("category", "list") else 1) + self.has_missing

    def encoder(self, table: Table, header: str) -> tuple[Callable[[Array], Array], Array]:
        """A function from rows to features, NaN where unknown; and which rows have new answers."""
        if self.kind == "number":
            x = table.numbers(header, "typo_predict")
            features: Array = np.column_stack([x, np.isnan(x)])[:, : self.width]
            new = (x < self.low) | (x > self.high) | (np.isnan(x) & (not self.has_missing))
            return features.__getitem__, new
        answers, codes = distinct(table, header)
        features = np.zeros((len(answers), self.width), np.float32)
        new = np.zeros(len(answers), bool)
        places = {answer_key(option): i for i, option in enumerate(self.options)}
        for i, answer in enumerate(answers):
            if self.kind == "yes_no":
                features[i, 0] = 1 if answer in YES else 0 if answer in NO else np.nan
                new[i] = np.isnan(features[i, 0])
            elif answer is not None:
                ticked = [*map(answer_key, parts(answer))] if self.kind == "list" else [answer]
                features[i, [places[box] for box in ticked if box in places]] = 1
                new[i] = not all(box in places for box in ticked)
            if answer is None:
                features[i, self.width - self.has_missing :], new[i] = 1, not self.has_missing
        return lambda rows: features[codes[rows]], new[codes]


def distinct(table: Table, name: str) -> tuple[list[str | None], Array]:
    """A column's different answers, folded, and which of them each row gave."""
    _, texts, codes = table.answers(name)
    numbers: dict[str | None, int] = {}
    merged = [numbers.setdefault(text and answer_key(text), len(numbers)) for text in texts]
    return list(numbers), np.array(merged)[codes]


def learn(table: Table, name: str, kind: str, rows: Array, people: Array) -> Question | None:
    """The question as these rows answered it; None if its answers tell no rows apart."""
    if kind == "number":
        x = table.numbers(name)[rows]
        known = x[~np.isnan(x)]
        if not len(known) or not (margin := np.ptp(known) / 4):
            return None
        low, high = (float(f"{end:.3g}") for end in (known.min() - margin, known.max() + margin))
        low, high = min(low, known.min()), max(high, known.max())
        return Question(name, kind, (), len(known) < len(x), low, high)
    answers, codes = distinct(table, name)
    if (
        kind == "yes_no"
        and len({answers[c] and answers[c] in YES for c in set(codes[rows].tolist())}) < 2
    ):
        return None
    # An answer that only one person gave teaches nothing, and could identify them.
    givers: dict[str, set[int]] = {}
    has_missing = False
    for code, person in set(zip(codes[rows].tolist(), people.tolist())):
        if (answer := answers[code]) is None:
            has_missing = True
        elif kind != "yes_no":
            for box in parts(answer) if kind == "list" else [answer]:
                givers.setdefault(box, set()).add(person)
    common = sorted(
        (-len(who), box) for box, who in givers.items() if len(who) > 1 and not EMAIL.search(box)
    )
    texts = sorted(filter(None, set(table.answers(name)[1])), key=lambda t: (t.istitle(), t))
    boxes = [box for text in texts for box in (parts(text) if kind == "list" else [text])]
    spellings = {answer_key(box): box for box in boxes}
    options = [spellings.get(box, box) for box in sorted(box for _, box in common[:MOST_OPTIONS])]
    useful = kind == "yes_no" or (options and len(set(codes[rows].tolist())) > 1)
    return Question(name, kind, options, has_missing) if useful else None
