"""Which rows are the header, and what each column is called."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..locales import say
from .rows import Cell, as_text, is_filled
from .words import fold

# What Qualtrics and SurveyMonkey add to the answers, without spaces and signs.
_SERVICE = re.compile(
    "(start|end|recorded)date|status|ipaddress|progress|durationinseconds|finished"
    "|(response|respondent|collector)id|(recipient)?(lastname|firstname|email(address)?)"
    "|external(data)?reference|location(latitude|longitude)|distributionchannel|userlanguage"
    r"|q(recaptcha|relevantid|duplicate|ballot).*|customdata\d*"
)
_NO_LABEL = "", "Response", "Open-Ended Response"


class Header(NamedTuple):
    start: int  # among the rows that are not blank
    stop: int
    names: list[str]  # "" where there is none
    texts: list[str]  # of the questions, where the names are only their codes
    service: str | None = None  # the one that exported it


def _squeezed(text: str) -> str:
    return re.sub(r"[\W_]", "", fold(text))


def is_services_own(name: str) -> bool:
    """Whether a column of an export is the service's record, and not a question."""
    timing_or_order = re.search(
        r"_(First Click|Last Click|Page Submit|Click Count|DO(_.*)?)$", name
    )
    return bool(timing_or_order or _SERVICE.fullmatch(_squeezed(name)))


def find_header(sample: Sequence[Sequence[Cell]]) -> Header:
    """An export's two or three rows; or else the first that is about as full as the table."""
    rows = [[" ".join(as_text(cell).split()) for cell in row] for row in sample[:12]]
    for i, (first, second, third) in enumerate(zip(rows, rows[1:], [*rows[2:], []])):
        second = (second + [""] * len(first))[: len(first)]
        own = [(a, b) for a, b in zip(first, second) if is_services_own(a)]
        ids = any(cell.startswith('{"ImportId"') for cell in third)
        if (ids and len(third) == len(first)) or any(
            a != b and _squeezed(a) == _squeezed(b) for a, b in own
        ):
            return Header(i, i + 2 + ids, first, second, "Qualtrics")
        unlabelled = own and not any(b for _, b in own)
        labelled = any(b in _NO_LABEL[1:] or (b and not a) for a, b in zip(first, second))
        if unlabelled and labelled and any(_squeezed(a) == "respondentid" for a, _ in own):
            width = max(len(first), len(rows[i + 1]))
            return Header(i, i + 2, _joined(first, rows[i + 1], width), [], "SurveyMonkey")
    # An export's column of row numbers often has no header, so a first cell always counts.
    counts = [1 + sum(map(is_filled, row[1:])) for row in sample]
    usual = sorted(counts)[len(counts) * 3 // 4]
    i = next(i for i, count in enumerate(counts) if count >= 0.75 * usual)
    return Header(i, i + 1, [" ".join(as_text(cell).split()) for cell in sample[i]], [])


def _joined(questions: list[str], labels: list[str], width: int) -> list[str]:
    """A question with several columns stands over the first, and each has its label beneath."""
    names, question = [], ""
    for above, label in zip(*(row + [""] * (width - len(row)) for row in (questions, labels))):
        question = above or question
        names.append(above if label in _NO_LABEL else f"{question} - {label}")
    return names


def told_apart(names: dict[int, str]) -> list[str]:
    """A name for the column at each position. One that recurs, such as "Other", gets that of the
    question before it, so that it cannot be taken for its twin in a file of another order."""
    counts, taken, before = Counter(map(fold, names.values())), dict[str, str](), ""
    for position, name in names.items():
        if not name:
            name = say("unnamed_column", position=position + 1)
        elif counts[fold(name)] == 1:
            before = name
        elif before:
            name = f"{name} [{before}]"
        name = free_name(name, taken)
        taken[fold(name)] = name
    return list(taken.values())


def free_name(name: str, taken: Collection[str]) -> str:
    """`name`, or else "name (2)" and so on: the first that is not among the folded names."""
    numbered = (name + f" ({k})" * (k > 1) for k in range(1, len(taken) + 2))
    return next(n for n in numbered if fold(n) not in taken)
