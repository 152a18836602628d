"""What kind of question each column is, and how its answers become numbers for a network."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..engine import Array
from .reading import Table
from .words import NO, YES, fold, parts

KINDS = "yes_no", "number", "category", "list"
MOST_OPTIONS = 100  # of one question; rarer answers count as unknown

_SAMPLE = 2000  # answers that decide whether a column is left out
_NAME_WORDS = set(
    fold("ad adı adınız soyad soyadı soyadınız isim ismi isminiz soyisim adsoyad").split()
)
_NAME_WORDS |= {"name", "names", "surname", "firstname", "lastname", "fullname", "username"}
_FILLERS = set(fold("ve nedir ne tam lütfen yazınız müşteri kişi katılımcı kullanıcı").split())
_FILLERS |= set("what is s your the and full first last given family please enter optional".split())  # noqa: SIM905
_FILLERS |= {"customer", "client", "respondent", "contact", "person", "user"}
_IDENTIFIER = re.compile(
    r"^(#|index|row|sira|satir|unnamed: 0|column \d+|sütun \d+)$|(\b|_)(id|no|numarasi)\.?$"
)
_TIME_HEADER = re.compile(r"zaman damgasi|timestamp|^(tarih|date|(start|completion) time)$")
_DATE = re.compile(
    r"(\w+,? )?(\d{1,4}([-./])\d{1,2}\3\d{2,4}|\d{1,2}[ -][^\W\d]{3,}\.?[ -]\d{2,4}"
    r"|[^\W\d]{3,}\.? \d{1,2},? \d{4}|\d{1,2}:\d\d(?=(:\d\d)?( ?[^\W\d]{2})?$))([ T,].*|:\d\d)?"
)
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+")
_LONG_DIGITS = re.compile(r"\+?(?:[ ()-]*[0-9]){10,13}")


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
        answers, codes = distinct(table.texts(header))
        features, new = (
            np.zeros((len(answers), self.width), np.float32),
            np.zeros(len(answers), bool),
        )
        places = {_plain(option): i for i, option in enumerate(self.options)}
        for i, answer in enumerate(answers):
            if self.kind == "yes_no":
                features[i, 0] = 1 if answer in YES else 0 if answer in NO else np.nan
                new[i] = np.isnan(features[i, 0])
            elif answer is not None:
                ticked = [*map(_plain, parts(answer))] if self.kind == "list" else [answer]
                features[i, [places[box] for box in ticked if box in places]] = 1
                new[i] = not all(box in places for box in ticked)
            if answer is None:
                features[i, self.width - self.has_missing :], new[i] = 1, not self.has_missing
        return lambda rows: features[codes[rows]], new[codes]


def distinct(texts: Sequence[str | None]) -> tuple[list[str | None], Array]:
    """The different answers, folded, and which of them each row gave."""
    numbers: dict[str | None, int] = {}
    codes = {t: numbers.setdefault(t and _plain(t), len(numbers)) for t in dict.fromkeys(texts)}
    return list(numbers), np.fromiter(map(codes.__getitem__, texts), np.intp, len(texts))


def _plain(text: str) -> str:
    return re.sub(r"^(-?\d+)[.,]00?$", r"\1", fold(text).removesuffix("."))  # 1.0 is 1


def _mostly(pattern: re.Pattern[str], answers: Sequence[str]) -> bool:
    return 2 * sum(bool(pattern.fullmatch(answer)) for answer in answers) > len(answers)


def kind_of(table: Table, name: str) -> str:
    """One of `KINDS`, or the reason to leave the column out."""
    answers = [text for text in table.texts(name) if text is not None]
    sample, header = answers[:: len(answers) // _SAMPLE + 1], fold(name)
    words = set(re.findall(r"[^\W_]+", header))
    if _mostly(_EMAIL, sample):
        return "email"
    if _TIME_HEADER.search(header) or _mostly(_DATE, sample):
        return "timestamp"
    if words & _NAME_WORDS and words <= _NAME_WORDS | _FILLERS and not _is_yes_no(sample):
        return "name"
    if _mostly(_LONG_DIGITS, sample) and len({len(re.sub(r"\D", "", a)) for a in sample}) <= 3:
        return "identifier"
    if _IDENTIFIER.search(header) and len(set(answers)) > max(len(answers) / 2, 2):
        return "identifier"
    if _is_yes_no(sample) and _is_yes_no(answers):
        return "yes_no"
    if table.is_numeric(name):
        x = np.sort(table.numbers(name))
        counts_rows = (
            len(x) >= 10 and x[0] in (0, 1) and np.array_equal(x, x[0] + np.arange(len(x)))
        )
        return "identifier" if counts_rows else "number"
    counts = Counter(map(fold, answers))
    boxes = Counter(box for answer in counts for box in set(parts(answer)))
    shared = sum(n for a, n in counts.items() if all(boxes[box] > 1 for box in parts(a)))
    several = any(len(parts(a)) > 1 and all(boxes[box] > 1 for box in parts(a)) for a in counts)
    if (
        several
        and len(boxes) <= min(MOST_OPTIONS, max(len(answers) / 3, 5))
        and 4 * shared > len(answers)
    ):
        return "list"
    if len(counts) > 20 and 5 * sum(
        a.istitle() and 1 <= a.count(" ") <= 3 for a in sample
    ) > 4 * len(sample):
        return "name"
    if len(counts) > max(len(answers) / 2, 2) or (words & _NAME_WORDS and len(counts) > 20):
        return "text"
    return "category"


def _is_yes_no(answers: Sequence[str]) -> bool:
    return bool(answers) and set(map(_plain, set(answers))) <= YES | NO


def learn(table: Table, name: str, kind: str, rows: Array, people: Array) -> Question | None:
    """The question as these rows answered it; None if its answers tell no rows apart."""
    if kind == "number":
        x = table.numbers(name)[rows]
        known = x[~np.isnan(x)]
        if not len(known) or not (margin := np.ptp(known) / 4):
            return None
        low, high = (float(f"{end:.3g}") for end in (known.min() - margin, known.max() + margin))
        return Question(
            name, kind, (), len(known) < len(x), min(low, known.min()), max(high, known.max())
        )
    answers, codes = distinct(table.texts(name))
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
        (-len(who), box) for box, who in givers.items() if len(who) > 1 and not _EMAIL.search(box)
    )
    spellings = {
        _plain(box): box
        for text in sorted(filter(None, set(table.texts(name))), key=lambda t: (t.istitle(), t))
        for box in (parts(text) if kind == "list" else [text])
    }
    options = [spellings.get(box, box) for box in sorted(box for _, box in common[:MOST_OPTIONS])]
    useful = kind == "yes_no" or (options and len(set(codes[rows].tolist())) > 1)
    return Question(name, kind, options, has_missing) if useful else None
