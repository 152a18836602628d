"""Putting the options of a scale in order, in Turkish and English."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from .words import answer_key, fold


def _levels(levels: dict[float, str]) -> dict[str, float]:
    return {fold(word): level for level, words in levels.items() for word in words.split(",")}


# Answers that have a place of their own.
_RUNGS = _levels(
    {
        -4: "never,none,not at all,none at all,hiç,hiçbir zaman,asla,yok",
        -3: "almost never,neredeyse hiç,terrible,awful,berbat",
        -1.5: "rarely,seldom,once in a while,yearly,a little,nadiren,seyrek,yılda bir",
        -0.2: "occasionally,monthly,once a month,below average,arada sırada,ayda bir",
        -0.1: "sometimes,a few times a month,bazen,ara sıra,ayda birkaç kez",
        0: "neutral,undecided,average,fair,moderate,a moderate amount,medium,ok,okay,maybe"
        ",about half the time,about the same,about right,might or might not,kararsızım,kararsız"
        ",orta,normal,nötr,belki,idare eder,fena değil",
        0.2: "above average",
        1: "often,frequently,weekly,once a week,a lot,sık,sık sık,sıklıkla,haftada bir",
        1.5: "usually,mostly,most of the time,very often,a few times a week,genellikle,çoğunlukla"
        ",çoğu zaman,çok sık,haftada birkaç kez",
        3: "almost always,a great deal,neredeyse her zaman",
        4: "always,daily,every day,excellent,her zaman,daima,her gün,mükemmel,harika",
    }
)
# The others are a quality, with a strength and perhaps a negation.
_STRENGTHS = _levels(
    {
        0.5: "slightly,little,biraz,pek,so",
        0.6: "somewhat,partly,probably,kısmen,muhtemelen",
        0.7: "moderately,fairly,orta",
        1.5: "quite,oldukça",
        2: "very,strongly,much,definitely,çok,kesinlikle",
        3: "extremely,completely,totally,all,hiç,tamamen,derece",
    }
)
_SIDES = _levels(
    {
        1: "good,high,easy,large,better,more,iyi,yüksek,kolay,büyük,fazla,expensive,pahalı",
        -1: "bad,poor,low,hard,difficult,small,worse,less,kötü,düşük,zor,küçük,az,cheap,ucuz",
    }
)
_FILLERS = {"yes", "no", "evet", "hayir", "a", "at", "i", "am", "son", "düzeyde"}
_NEGATED = re.compile(r"^(?:dis|un)(.+)|(.+?)(?:m[iuü]yor|m[ae](?:z|m$)|s[iuü]z).*")

# Answers that may stand beside a scale. Any other that has no place would leave a gap in it.
_ASIDE = re.compile(
    r"know|sure|opinion|prefer|rather|appl[iy]|other|answer|fikr|bilmiyor|emin|istemiyor|diğer"
)
_UNITS = re.compile(
    r"(?<![^\W\d])(min|dakika|hour|saat|day|gün|week|hafta|month|ay|year|yil|k\b|bin\b|mil[ly]|m\b)"
)
_LINKS = re.compile(r"\b(to|and|or|ve|veya|ile|daha|arasi)\b")
_BELOW = re.compile(r"<|\b(under|less|fewer|below|younger|up to|alti|altinda|az|küçük)\b")
_ABOVE = re.compile(r"[>+]|\b(over|more|above|older|üstü|üzeri|üzerinde|fazla|çok|büyük)\b")


def in_order(options: Sequence[str]) -> list[str]:
    """The options that lie on one scale, lowest first; none, if they are no scale.

    >>> in_order(["Agree", "Don't know", "Strongly disagree", "Neutral", "Disagree"])
    ['Strongly disagree', 'Disagree', 'Neutral', 'Agree']
    >>> in_order(["45+", "18-29", "18 altı", "30-44"]), in_order(["Film 1", "Film 2", "Film 3"])
    (['18 altı', '18-29', '30-44', '45+'], [])
    """
    keys = [answer_key(option)[:200] for option in options]
    for places in _by_number(keys), _by_word(keys):
        placed = {option: place for option, place in zip(options, places) if place is not None}
        others = (key for key, option in zip(keys, options) if option not in placed)
        if len(set(placed.values())) == len(placed) >= 3 and all(map(_ASIDE.search, others)):
            return sorted(placed, key=placed.__getitem__)
    return []


def _by_number(keys: list[str]) -> list[tuple[float, ...] | None]:
    numbered = [key for key in keys if re.search(r"\d", key)]
    if not _are_amounts(numbered):
        return []
    places: list[tuple[float, ...] | None] = []
    for key in keys:
        plain = re.sub(r"(?<=\d)[.,](?=\d{3}\b)", "", key).replace(",", ".")
        numbers = [*map(float, re.findall(r"(?:^-)?\d+(?:\.\d+)?", plain))]
        side = -math.inf if _BELOW.search(key) else math.inf if _ABOVE.search(key) else 0
        lowest = (-math.inf,) if _RUNGS.get(key) == -4 else None
        places.append((*numbers, side) if numbers else lowest)
    return places


def _are_amounts(keys: list[str]) -> bool:
    """Not if they are names, as "Store 1" is; or if their units differ, as in 500 g and 2 kg."""
    units = {frozenset(found) for key in keys if (found := _UNITS.findall(key))}
    thousands = {bool(re.search(r"\d ?(k|m|bin|mil[ly]\w*)\b", key)) for key in keys}
    if len(units) > 1 or len(thousands) > 1 or (len(keys) > 12 and all(map(str.isdigit, keys))):
        return False
    if all(re.fullmatch(r"\d\d? ?[-=.:)]?( \D*)?|\D*\(\d\d?\)", key) for key in keys):
        numbers = sorted(int(re.sub(r"\D", "", key)) for key in keys)
        if len(keys) > 3 and numbers == [*range(numbers[0], numbers[-1] + 1)]:
            return True  # points with labels
    openings = {re.split(r"\d", key)[0] for key in keys if not _BELOW.search(key)}
    ranges = any(re.search(r"\d ?[-–] ?\D?\d", key) for key in keys)
    named = all(re.search(r"[^\W\d]", opening) for opening in openings)
    bare = (_LINKS.sub("", _ABOVE.sub("", _BELOW.sub("", key))) for key in keys)
    following = {word for key in bare for word in re.findall(r"\d\+? ?([^\W\d]{1,2})", key)}
    return (not named or (ranges and len(openings) == 1)) and len(following) < 2


def _by_word(keys: list[str]) -> list[tuple[float, ...] | None]:
    found = [_quality(key) for key in keys]
    # One quality must run through the scale: "very tall" has no place beside "happy".
    qualities = Counter(quality for quality, _ in found if quality)
    shared = [quality for quality, count in qualities.most_common(1) if count > 1]
    return [(level,) if quality in ("", *shared) else None for quality, level in found]


def _quality(key: str) -> tuple[str, float]:
    """The start of the word that an answer turns on, or "" for a known one; and how much of it."""
    if key in _RUNGS or re.search(r"\bneither\b|\bne\b.*\bne\b", key):
        return "", _RUNGS.get(key, 0)
    words = re.findall(r"\w+", key)
    denied = any(word == "not" or word.startswith("değil") for word in words)
    strength = max((_STRENGTHS[word] for word in words if word in _STRENGTHS), default=1)
    strength = 0.5 if denied and {"very", "çok"} & set(words) else strength  # "not very"
    ignored = {*_STRENGTHS, *_FILLERS, "not", "değil", "değilim"}
    if not (rest := [word for word in words if word not in ignored]):  # as in "probably not"
        return ("" if denied or {*words} & {*_STRENGTHS} else key), strength * (
            -1 if denied or "hayir" in words else 1
        )
    negated = _NEGATED.fullmatch(rest[-1])
    side = _SIDES.get(rest[0], 1) * (-1 if denied != bool(negated) else 1)
    stem = negated[1] or negated[2] if negated else rest[-1]
    if rest[0] in _SIDES and len(rest) == 1:
        return "", side * strength
    return " ".join(
        [*(word for word in rest[:-1] if word not in _SIDES), stem[:2]]
    ), side * strength
