"""How a question's answers become numbers for a model."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..engine import Array
from .kinds import EMAIL, MOST_OPTIONS
from .reading import MISSING, Column
from .scales import in_order
from .words import NO, YES, answer_key, parts


def digest(option: str) -> str:
    """What a model keeps of an option: enough to match it, and not its text."""
    return hashlib.sha256(answer_key(option).encode(errors="replace")).hexdigest()[:10]


class Question(NamedTuple):
    """A column that the model reads.

    Its features are: a number and a ramp from each knot to the next; or a flag for each option and
    its place on a scale; or yes. Last comes a flag for a missing answer.
    """

    name: str
    kind: str
    options: Sequence[str] = ()  # of a category or a list, as digests
    has_missing: bool = False
    low: float = 0.0  # a number outside these is far from all that training saw
    high: float = 0.0
    text: str = ""  # if the name is only a code
    knots: Sequence[float] = ()
    ranked: int = 0  # how many of the first options lie on a scale, lowest first
    numbered: bool = False  # tick boxes are written as 1,2
    ranking: bool = False  # everyone lists all options, and their order is the answer

    @property
    def roles(self) -> list[str]:
        """Of each feature: "amount", "flag", or "bend" for what a straight line leaves out."""
        own = ["bend"] * self.ranked + ["flag"] * (len(self.options) - self.ranked)
        own += ["amount"] * (self.ranked > 0 or self.kind == "number") + ["flag"] * (
            self.kind == "yes_no"
        )
        return own + ["bend"] * len(self.knots[1:]) + ["flag"] * self.has_missing

    @property
    def width(self) -> int:
        return len(self.roles)

    def of_numbers(self, x: Array) -> Array:
        """The features of these answers to a question of the kind "number"."""
        ramps = ((x[:, None] - np.array(self.knots[:-1])) / np.diff(self.knots)).clip(0, 1)
        return np.column_stack([x, ramps, np.isnan(x)])[:, : self.width]

    def of_flags(self, flags: Array, missing: Array) -> Array:
        """The features of other answers, from a column for each option, or one for yes."""
        on_scale = flags[:, : self.ranked]
        place = np.where(on_scale.any(1), on_scale @ np.arange(self.ranked), np.nan)
        return np.column_stack([flags, *[place] * (self.ranked > 0), missing])[:, : self.width]

    def encoder(self, column: Column) -> tuple[Callable[[Array | slice], Array], Array]:
        """A function from rows to features, NaN where unknown; and which rows have new answers."""
        if self.kind == "number":
            x = column.numbers("typo_predict")
            new = (x < self.low) | (x > self.high) | (np.isnan(x) & (not self.has_missing))
            return lambda rows: self.of_numbers(x[rows]), new
        places = {option: i for i, option in enumerate(self.options)}
        flags = np.zeros((len(column.raw), len(places) or 1), np.float32)
        missing, new = np.zeros((2, len(flags)), bool)
        for i, answer in enumerate(column.raw):
            # Whether NA is an answer was settled in training.
            unanswered = answer in MISSING or not column.answered[i]
            missing[i] = unanswered and digest(answer) not in places
            if self.kind == "yes_no":
                key = answer_key(answer)
                flags[i] = 1 if key in YES else 0 if key in NO else np.nan
                new[i] = np.isnan(flags[i, 0])
            elif not missing[i]:
                ticked = [*map(digest, self.boxes(answer))]
                for place, box in enumerate(ticked):
                    if box in places:
                        flags[i, places[box]] = 1 - self.ranking * place / len(ticked)
                new[i] = not all(box in places for box in ticked)
        new[missing] = not self.has_missing
        codes = column.codes
        return lambda rows: self.of_flags(flags[codes[rows]], missing[codes[rows]]), new[codes]

    def boxes(self, answer: str) -> list[str]:
        """The options that an answer chooses."""
        return parts(answer, self.numbered) if self.kind == "list" else [answer]


def distinct(column: Column) -> tuple[list[str | None], Array]:
    """A column's different answers, folded, and which of them each row gave."""
    numbers: dict[str | None, int] = {}
    merged = [numbers.setdefault(text and answer_key(text), len(numbers)) for text in column.texts]
    return list(numbers), np.array(merged)[column.codes]


def learn(
    column: Column, kind: str, rows: Array, people: Array, ramps: int, scales: bool
) -> tuple[Question, dict[str, int]] | None:
    """The question as these rows answered it, and how many people gave each of its options.

    None if its answers tell no rows apart. The target plays no part in this.
    """
    question = Question(column.name, kind, text=column.text)
    if kind == "number":
        x = column.numbers()[rows]
        known = x[~np.isnan(x)]
        if not len(known) or not (margin := np.ptp(known) / 4):
            return None
        digits = -int(np.floor(np.log10(margin))) + 1
        low, high = (round(float(x), digits) for x in (known.min() - margin, known.max() + margin))
        question = question._replace(has_missing=len(known) < len(x), low=low, high=high)
        return question._replace(knots=_knots(known, ramps)), {}
    answers, codes = distinct(column)
    given = [answers[code] for code in np.unique(codes[rows])]
    question = question._replace(
        has_missing=None in given, numbered=kind == "list" and bool(column.ticked)
    )
    if kind == "yes_no":
        return (question, {}) if len({a and a in YES for a in given}) > 1 else None
    # An answer that only one person gave teaches nothing, and could identify them.
    pairs = np.unique(column.codes[rows].astype(np.int64) * len(rows) + people)
    ends = np.flatnonzero(np.diff(pairs // len(rows))) + 1
    givers: dict[str, set[int]] = {}
    uses = Counter[str]()
    for code, who in zip(np.unique(pairs // len(rows)), np.split(pairs % len(rows), ends)):
        for box in question.boxes(text) if (text := column.texts[code]) else ():
            givers.setdefault(answer_key(box), set()).update(who.tolist())
            uses[box] += len(who)
    common = sorted((-len(who), box) for box, who in givers.items() if len(who) > 1)
    keys = [box for _, box in common if not EMAIL.search(box)][:MOST_OPTIONS]
    if not keys or len(given) < 2:
        return None
    spellings = {answer_key(box): box for box in sorted(uses, key=lambda box: (uses[box], box))}
    options = [spellings[key] for key in sorted(keys)]
    scale = in_order(options) if scales and kind == "category" else []
    options = scale + [option for option in options if option not in scale]
    counts = {option: len(givers[answer_key(option)]) for option in options}
    ranking = kind == "list" and len({frozenset(question.boxes(a)) for a in given if a}) == 1
    question = question._replace(ranking=ranking)
    return question._replace(options=[*map(digest, options)], ranked=len(scale)), counts


def _knots(x: Array, ramps: int) -> list[float]:
    """Rounded quantiles. A value that very many rows share does not take up all of them."""
    values, counts = np.unique(x, return_counts=True)
    mass = np.sqrt(counts).cumsum()
    knots = np.unique(values[mass.searchsorted(np.linspace(0.01, 0.99, ramps + 1) * mass[-1])])
    if len(knots) < 3:
        return []
    digits = 1 - int(np.floor(np.log10(np.diff(knots).min())))
    return [round(float(knot), digits) for knot in knots]
