"""What kind of question a column is, or why it is left out."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from .reading import Table
from .words import NO, YES, answer_key, fold, parts

KINDS = "yes_no", "number", "category", "list"
MOST_OPTIONS = 100  # of one question; rarer answers count as unknown
EMAIL = re.compile(r"[^@\s]+@[^@\s]+")

_SAMPLE = 2000  # answers that decide whether a column is left out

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
    r"^(#|index|row|sira|satir|unnamed: 0|column \d+|sütun \d+)$|\b(id|no|numarasi)\.?$"
)
_TIMESTAMP = re.compile(r"zaman damgasi|timestamp|^(tarih|date|(start|completion) time)$")

# Cells.
_DATE = re.compile(
    r"(\w+,? )?(\d{1,4}([-./])\d{1,2}\3\d{2,4}|\d{1,2}[ -][^\W\d]{3,}\.?[ -]\d{2,4}"
    r"|[^\W\d]{3,}\.? \d{1,2},? \d{4}|\d{1,2}:\d\d(?=(:\d\d)?( ?[^\W\d]{2})?$))([ T,].*|:\d\d)?"
)
_CLOCK = re.compile(r"[012]\d\.[0-5]\d")  # as Turkish writes 14:30
_PHONE = re.compile(r"\+?(?:[ ()-]*[0-9]){10,13}")


def _mostly(pattern: re.Pattern[str], answers: Sequence[str]) -> bool:
    return 2 * sum(bool(pattern.fullmatch(answer)) for answer in answers) > len(answers)


def _is_yes_no(answers: Sequence[str]) -> bool:
    return bool(answers) and set(map(answer_key, set(answers))) <= YES | NO


def kind_of(table: Table, name: str) -> str:
    """One of `KINDS`, or the reason to leave the column out. "number" still has to be read."""
    answers = [text for text in table.texts(name) if text is not None]
    sample, header = answers[:: len(answers) // _SAMPLE + 1], fold(name).replace("_", " ")
    if _is_yes_no(sample) and _is_yes_no(answers):
        return "yes_no"
    if _mostly(EMAIL, sample):
        return "email"
    is_clock = header in ("saat", "time") and _mostly(_CLOCK, sample)
    if is_clock or _TIMESTAMP.search(header) or _mostly(_DATE, sample):
        return "timestamp"
    if _mostly(_PHONE, sample) and len({len(re.sub(r"\D", "", a)) for a in sample}) <= 3:
        return "identifier"
    if _ROW_NUMBER.search(header) and len(set(answers)) > min(max(len(answers) / 2, 2), 15):
        return "identifier"
    if table.is_numeric(name):
        x = np.sort(table.readings(name).point)
        counts_rows = len(x) >= 10 and x[0] in (0, 1) and (np.diff(x) == 1).all()
        return "identifier" if counts_rows else "number"
    if _NAME.search(header) and not _THING.search(header):
        return "name"
    if _ADDRESS.search(header):
        return "address"
    return _kind_of_text(answers, sample)


def _kind_of_text(answers: list[str], sample: list[str]) -> str:
    counts = Counter[str]()
    for answer, count in Counter(answers).items():
        counts[fold(answer)] += count
    # Tick boxes: answers whose every part also turns up in some other answer.
    boxes = Counter(box for answer in counts for box in set(parts(answer)))
    combined = [answer for answer in counts if all(boxes[box] > 1 for box in parts(answer))]
    few_boxes = len(boxes) <= min(MOST_OPTIONS, max(len(answers) / 3, 5))
    usual = 4 * sum(counts[answer] for answer in combined) > len(answers)
    if few_boxes and usual and any(len(parts(answer)) > 1 for answer in combined):
        return "list"
    like_names = sum(answer.istitle() and 1 <= answer.count(" ") <= 3 for answer in sample)
    if len(counts) > 20 and like_names > 0.8 * len(sample):
        return "name"
    return "text" if len(counts) > max(len(answers) / 2, 2) else "category"
