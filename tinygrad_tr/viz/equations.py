"""A line of a walkthrough: a caption, and what it equals in symbols and in numbers."""

from typing import NamedTuple

import numpy as np

from ..engine import Array
from ..engine import operations as ops
from ..locales import catalogue, say
from . import symbols
from .symbols import MOST_SYMBOLS, Opaque, Symbol, element, indexed, parts_of, simplified, worked
from .tensors import number

_LONGEST = 220  # characters of arithmetic


class Equation(NamedTuple):
    """A caption, and what it equals: in symbols, in numbers, and as a result. Any may be empty."""

    caption: str
    symbols: str = ""
    numbers: str = ""
    result: str = ""
    exact: bool = True  # the numbers give the result, to its last digit
    reason: str = ""
    parts: tuple[Symbol, ...] = ()  # of its formula


@np.errstate(all="ignore")
def equations(
    caption: str,
    formula: object,
    value: Array,
    named: bool = True,
    at: tuple[int, ...] | None = None,
) -> list[Equation]:
    """`caption = formula = value`. Of a tensor, one element is worked out: `at`, or the largest."""
    reasons: list[str] = []
    simple = simplified_if_short(formula, reasons)
    written = symbols.text(simple, elementwise=True) if simple is not None and named else ""
    reason = reasons[0] if reasons and written else ""
    general = Equation(caption, written, reason=reason, parts=(*parts_of(simple),))
    if not np.size(value):
        return [general._replace(result="∅")]
    at = at or largest_at(value)
    result, numbers, exact = np.asarray(value)[at], "", True
    try:
        if simple is not None:
            formula = ops.broadcast_to(formula, *np.shape(value))
            numbers, exact = worked(simplified(element(formula, at), []), result)
    except Opaque:
        pass
    numbers, exact = ("", True) if len(numbers) > _LONGEST else (numbers, exact)
    shown = number(result)
    numbers = "" if numbers == shown or (np.ndim(value) == 0 and numbers == written) else numbers
    if np.ndim(value):
        example = Equation(indexed(caption, at), "", numbers, shown, exact)
        return [general, example] if written else [example]
    written = "" if written == shown else written
    return [Equation(caption, written, numbers, shown, exact, general.reason, general.parts)]


def simplified_if_short(formula: object, reasons: list[str] | None = None) -> object:
    """None if it is too long to read."""
    if formula is None or getattr(formula, "length", 0) > 4 * MOST_SYMBOLS:
        return None
    simple = simplified(formula, [] if reasons is None else reasons)
    return simple if getattr(simple, "length", 0) <= MOST_SYMBOLS else None


def largest_at(x: Array) -> tuple[int, ...]:
    """Which element of a tensor is worked out."""
    flat = np.argmax(np.abs(x)) if np.size(x) else None
    return () if flat is None else tuple(map(int, np.unravel_index(flat, np.shape(x))))


def glossary(lines: list[Equation]) -> str:
    """What the less familiar functions in these lines mean."""
    keys = dict.fromkeys(f"means_{x.op.name}" for line in lines for x in line.parts if x.op)
    return " ".join(say(key) for key in keys if key in catalogue("en"))
