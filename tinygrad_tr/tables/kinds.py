"""What kind of question a column is, or why it is left out. The answers decide; a header hints."""

import re
from collections import Counter
from collections.abc import Callable

import numpy as np

from .headers import is_services_own
from .reading import Column
from .words import NO, YES, answer_key, fold, parts

KINDS = "yes_no", "number", "category", "list"
MOST_OPTIONS = 100  # of one question; rarer answers count as unknown
FEW_OPTIONS = 12  # a question with no more is a choice, whatever its header says
EMAIL = re.compile(r"[^@\s]{1,64}@[^@\s]+")

_SAMPLE = 2000  # different answers that decide the form of a column

# Headers, as `fold` leaves them.
_NAME = re.compile(
    r"\b((soy)?ad(i|iniz)?|(soy)?isim|ismi(niz)?|adsoyad|(sur|first|last|full|user)?names?)\b"
)
_THING = re.compile(
    r"\b(ürün|marka|şehir|il\b|ilçe|mağaza|şube|okul|bölüm|ders|kampanya|product|brand|city|country"
    r"|store|branch|school|department|course|campaign|species|category|class|group|plan)"
)
_ADDRESS = re.compile(r"\b(adres|address)")
_ROW_NUMBER = re.compile(
    r"^(#|index|row|sira|satir|unnamed: 0|column \d+|sütun \d+)$|\b(id|no|number|numarasi)\.?$"
)
_TIMESTAMP = re.compile(r"zaman damgasi|timestamp|^(tarih|date|saat|(start |completion |)time)$")

# Cells.
_DATE = re.compile(
    r"(\w{1,12},? )?(\d{1,4}([-./])\d{1,2}\3\d{2,4}|\d{1,2}[ -][^\W\d]{3,}\.?[ -]\d{2,4}"
    r"|[^\W\d]{3,}\.? \d{1,2},? \d{4})([ T,].*|:\d\d)?"
)
_CLOCK = re.compile(r"\d{1,2}:\d\d(:\d\d)?( ?[^\W\d]{2})?")
_DOTTED_TIME = re.compile(r"[012]\d\.[0-5]\d|\d{9,13}")  # as Turkish writes 14:30, or Unix a date
PHONE = re.compile(r"\+?(?:[ ()-]{0,3}[0-9]){10,14}")
_IP = re.compile(r"(\d{1,3}\.){3}(\d{1,2}|[12]\d\d)|([\da-f]{0,4}:){3,7}[\da-f]{1,4}")


def kind_of(column: Column) -> str:
    """One of `KINDS`, or the reason to leave the column out. "number" still has to be read."""
    places = np.flatnonzero(column.answered)
    rows, different = column.counts[places].sum(), len(places)
    sample = {
        column.raw[i]: int(column.counts[i]) for i in places[:: different // _SAMPLE + 1].tolist()
    }

    def mostly(test: Callable[[str], object]) -> bool:
        return 2 * sum(count for text, count in sample.items() if test(text)) > sum(sample.values())

    spaced = re.sub(r"_|(?<=[a-z])(?=ID|Id)", " ", column.text or column.name)
    header, many = fold(spaced), different > min(FEW_OPTIONS, max(rows / 2, 2))
    if mostly(EMAIL.fullmatch):
        return "email"
    if column.table.sheet.service and is_services_own(column.name):
        return "service"
    if sample and all(answer_key(column.raw[i]) in YES | NO for i in places):
        return "yes_no"
    if mostly(_DATE.fullmatch) or (many and mostly(_CLOCK.fullmatch)):
        return "timestamp"
    if mostly(_IP.fullmatch) and not column.could_be_numbers():
        return "identifier"
    if column.ticked and not column.is_numeric():
        return "list"
    numeric = column.could_be_numbers()
    if many and _TIMESTAMP.search(header) and (not numeric or mostly(_DOTTED_TIME.fullmatch)):
        return "timestamp"
    if mostly(PHONE.fullmatch) and len({len(re.sub(r"\D", "", a)) for a in sample}) <= 4:
        return "identifier"
    hinted = many and bool(_ROW_NUMBER.search(header))
    if hinted and _THING.search(header) and 2 * different <= rows:
        return "category"  # the number of a store is no person's
    if numeric:
        return "identifier" if _labels_rows(column, hinted) else "number"
    if hinted:
        return "identifier"
    capitalised = mostly(lambda text: " " in text and (text.istitle() or text.isupper()))
    if (many or capitalised) and _NAME.search(header) and not _THING.search(header):
        return "name"
    if many and _ADDRESS.search(header):
        return "address"
    counts = Counter[str]()
    for i in places.tolist():
        counts[answer_key(column.raw[i])] += int(column.counts[i])
    if _are_tick_boxes(counts):
        return "list"
    return "text" if len(counts) > max(rows / 2, 2) else "category"


def _labels_rows(column: Column, hinted: bool) -> bool:
    """Whether numbers count the rows; or, under a header that says so, look given out in turn."""
    x = np.fmax(*column.readings)
    x, repeats = np.unique(x[known := ~np.isnan(x)]), column.counts[known].max() > 1
    in_turn = bool((np.diff(x) == 1).all())
    if not hinted:
        return len(x) >= 10 and x[0] in (0, 1) and in_turn and not repeats
    # A count of something starts near 0 and thins out.
    return not (x % 1).any() and (not repeats or x[0] >= 100 or (in_turn and x[0] == 1))


def _are_tick_boxes(counts: Counter[str]) -> bool:
    """Whether answers are made of parts that turn up in other answers too, write-ins aside."""
    ticks = {answer: set(parts(answer)) for answer in counts}
    boxes = Counter(box for ticked in ticks.values() for box in ticked)
    recurring = {answer: sum(boxes[box] > 1 for box in ticked) for answer, ticked in ticks.items()}
    everything = sum(counts[answer] * len(ticked) for answer, ticked in ticks.items())
    usual = sum(counts[answer] * count for answer, count in recurring.items())
    return max(recurring.values(), default=0) > 1 and 2 * usual > everything
