"""Comparing what people type, in Turkish and English."""

import difflib
import functools
import re
import unicodedata
from collections.abc import Iterable, Mapping

from ..locales import mistake

_DOTS = str.maketrans(
    {"İ": "i", "ı": "i", "\u0307": None, "\u200b": None, "\ufeff": None, "’": "'"}
)


@functools.lru_cache(maxsize=4096)
def fold(text: str) -> str:
    """Text without its case and extra spaces. Dotted and dotless i become one letter.

    >>> fold(" HAYIR") == fold("Hayır") == fold("hayir")
    True
    """
    return " ".join(unicodedata.normalize("NFKC", text).translate(_DOTS).casefold().split())


YES = set(fold("evet e var doğru yes y true 1").split())
NO = set(fold("hayır h yok yanlış no n false 0").split())


def answer_key(text: str) -> str:
    """What all spellings of one answer share: "Evet." is "evet", and 1.0 is 1."""
    return re.sub(r"^(-?\d+)[.,]00?$", r"\1", fold(text).removesuffix(".")) or text


def is_negative(answer: str) -> bool:
    """Whether a folded answer reads as the "no" of a pair, as "almadı" or "not bought" do."""
    turkish = r"^hayir|^kaldi|^vazgeç|^iptal|m[ae](d[iu]|z|m\b|y[ae]c)|m[iuü]yor|değil|s[iuü]z$"
    return bool(re.search(rf"^(not?\b|non|un|didn|fail)|{turkish}", answer))


NUMBERED_BOXES = re.compile(r"[1-9]\d?(,[1-9]\d?)*")


def parts(answer: str, numbered: bool = False) -> list[str]:
    """The ticked boxes of an answer. A comma within brackets parts nothing; nor does one before a
    digit, unless the boxes are `numbered`.

    >>> parts("Cat, Fish (carp, koi); 1,000 bees")
    ['Cat', 'Fish (carp, koi)', '1,000 bees']
    """
    piece = r"[^,;]+" if numbered else r"(?:\([^()]*\)|,(?=\d)|[^,;])+"
    return [text for text in map(str.strip, re.findall(piece, answer)) if text]


def find(name: str, headers: Iterable[str]) -> str | None:
    """The header that equals `name`, apart from case and spacing."""
    headers = list(headers)
    for key in fold, lambda text: re.sub(r"[\s_]", "", fold(text)):
        wanted = key(name)
        if found := [header for header in headers if key(header) == wanted]:
            return found[0] if len(found) == 1 else None
    return None


def find_text(text: str, texts: Mapping[str, str]) -> str | None:
    """The header of the one question with this text."""
    found = find(text, texts.values())
    return next((header for header in texts if texts[header] == found), None)


def require(name: str, headers: Iterable[str], texts: Mapping[str, str]) -> str:
    """The column with this header or text, or an error that suggests the nearest."""
    headers = list(headers)
    if found := find(name, headers) or find_text(name, texts):
        return found
    folded = {fold(text): text for text in [*headers, *texts.values()]}
    containing = [header for header in folded if fold(name) in header]
    nearest = (containing or difflib.get_close_matches(fold(name), folded, 1, 0))[:1]
    raise mistake("no_column", name=name, nearest=folded[nearest[0]] if nearest else "")
