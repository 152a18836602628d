"""Formulas for the pages. They come from running the table's own rules on symbols."""

import math
import re
from collections.abc import Callable, Iterator
from typing import Self, cast

import numpy as np

from ..engine import Array, Operation, Tensor, matrices
from ..engine import operations as ops
from ..engine.notes import REARRANGING
from ..locales import catalogue, say
from .tensors import number, shape_text

# Each sign, and how tightly it binds.
_SIGNS = {ops.add: ("+", 2), ops.subtract: ("−", 2), ops.multiply: ("×", 3), ops.divide: ("÷", 3)}
_SIGNS |= {ops.matmul: ("@", 3), ops.bitwise_and: ("∧", 0), ops.bitwise_or: ("∨", 0)}
_TESTS = {ops.less: "<≥", ops.greater: ">≤", ops.less_equal: "≤>", ops.greater_equal: "≥<"}
_TESTS |= {ops.equal: "=≠", ops.not_equal: "≠="}  # what is written if it holds, and if not
_SIGNS |= {op: (signs[0], 1) for op, signs in _TESTS.items()}
_UNSEEN = {ops.identity, ops.detach, ops.astype}
_LINEAR = {*REARRANGING, ops.total, ops.scatter_add, ops.join, ops.cumsum}
_EXTREMES = {ops.largest: ops.maximum, ops.smallest: ops.minimum}
_ATOM, _MOST_TERMS, MOST_SYMBOLS = 9, 6, 48


class Opaque(Exception):
    """A rule did something that has no formula."""


class Symbol(Tensor):
    """Numbers with a name, or with the operation that gave them. With neither, a plain number."""

    requires_grad = False

    def __init__(
        self, value: object, name: str = "", op: Operation | None = None, *arguments: object
    ) -> None:
        self._array = self.value = np.asarray(value)[()]
        self.name, self.op, self.arguments = name, op, arguments
        self.length: int = 1 + sum(x.length for x in arguments if isinstance(x, Symbol))

    @property
    def array(self) -> Array:
        return cast(Array, self)

    def apply(self, op: Operation, *arguments: object) -> Self:
        result = op.forward(*map(value_of, arguments))
        if op in (ops.rarely, ops.any_nan, ops.forbid):
            return cast(Self, result)
        return cast(Self, Symbol(result, "", op, *arguments))

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *args: object, **kwargs: object
    ) -> object:
        if ufunc.__name__ in (*ops.OPERATIONS, "square") or method != "__call__" or kwargs:
            return super().__array_ufunc__(ufunc, method, *args, **kwargs)
        return self.apply(Operation(ufunc.__name__, ufunc), *args)  # in a rule of the user's

    def _bare(self) -> Array:
        raise Opaque


def value_of(x: object) -> Array:
    return x.value if isinstance(x, Symbol) else cast(Array, x)


def is_elementwise(op: Operation) -> bool:
    """Whether each element of the result comes from the same element of each input."""
    if op.built_in:
        return op not in {*_LINEAR, *_EXTREMES, ops.matmul} and not _is_of_matrices(op)
    return isinstance(op.forward, np.ufunc)


def _is_of_matrices(op: Operation) -> bool:
    return getattr(matrices, op.name, None) is op


def name_of(maker: str) -> str:
    """An operation's or a box's name in the reader's language."""
    return say(key) if (key := f"op_{maker}") in catalogue("en") else maker


def _operands(x: Symbol) -> tuple[object, ...]:
    """The arguments, without settings such as axes."""
    return x.arguments[: len(x.op.rules)] if x.op and x.op.rules else x.arguments


def _plain(x: object) -> float | None:
    """The one number that `x` is, if it has no name and no formula."""
    while isinstance(x, Symbol) and x.op is ops.broadcast_to:
        x = x.arguments[0]
    if isinstance(x, Symbol) and (x.name or x.op):
        return None
    flat = np.ravel(value_of(x))
    return float(flat[0]) if flat.size and np.all(flat == flat[0]) else None


def simplified(x: object, reasons: list[str], needed: Array | bool = True) -> object:
    """`x` without factors of 1 and branches that are not taken; `reasons` gets why they are not.

    It equals `x` in the elements that are `needed`.
    """
    if not isinstance(x, Symbol) or x.op is None:
        return x
    op, needed = x.op, needed if is_elementwise(x.op) else True
    if op is ops.where:
        test, *branches = x.arguments
        chosen, needed, _ = np.broadcast_arrays(value_of(test), needed, x.value)
        parts = [needed & (chosen != 0), needed & (chosen == 0)]
        if not (parts[0].any() and parts[1].any()):
            taken = int(parts[1].any())
            if isinstance(test, Symbol) and test.op in _TESTS and needed.all():
                sides = [text(simplified(side, [])) for side in test.arguments]
                reasons[:] = [f" {_TESTS[test.op][taken]} ".join(sides)]
            return _in_shape(simplified(branches[taken], reasons, needed), x)
        kept = [simplified(branch, reasons, part) for branch, part in zip(branches, parts)]
        return Symbol(x.value, "", op, simplified(test, []), *kept)
    if op is ops.detach and not np.any((x.value != 0) & needed):
        simplified(x.arguments[0], reasons, needed)  # for its reasons
        return Symbol(np.zeros(x.shape))
    arguments = [simplified(a, reasons, needed) for a in x.arguments]
    a, b = [*arguments, None][:2]
    if op in _UNSEEN or (
        op in (ops.reshape, ops.broadcast_to) and np.shape(value_of(a)) == x.shape
    ):
        return a
    if op in (ops.multiply, ops.divide, ops.power) and _plain(b) == 1:
        return _in_shape(a, x)
    if op is ops.multiply and _plain(a) in (1, -1):
        return _in_shape(b if _plain(a) == 1 else Symbol(-value_of(b), "", ops.negative, b), x)
    if op is ops.add and np.result_type(value_of(b)).kind == "b" and not np.any(value_of(b)):
        return _in_shape(a, x)  # a guard against 0, with nothing to guard against
    if op is ops.subtract and _plain(b) == 0:
        return _in_shape(a, x)
    if op is ops.negative and isinstance(a, Symbol) and a.op is ops.negative:
        return a.arguments[0]
    if op is ops.multiply and a is b:
        return Symbol(x.value, "", ops.power, a, 2)
    result = Symbol(x.value, "", op, *arguments)
    folds = op in _SIGNS or op is ops.negative
    return Symbol(x.value) if folds and None not in map(_plain, _operands(result)) else result


def _in_shape(x: object, like: Symbol) -> object:
    same = np.shape(value_of(x)) == like.shape
    return x if same else Symbol(like.value, "", ops.broadcast_to, x)


def element(x: object, at: tuple[int, ...]) -> Symbol:
    """How one element of `x` is computed from single numbers."""
    value = np.asarray(value_of(x))[at]
    if not isinstance(x, Symbol) or (op := x.op) is None:
        name = x.name if isinstance(x, Symbol) else "" if _plain(x) is not None else "…"
        return Symbol(value, name and indexed(name, at))
    if x.dtype == bool:
        return Symbol(value)  # a test counts as 1 or 0
    if is_elementwise(op) or (
        not op.built_in and not any(np.ndim(value_of(a)) for a in x.arguments)
    ):
        found = {id(a): element(a, _within(at, np.shape(value_of(a)))) for a in _operands(x)}
        parts = [found[id(a)] for a in _operands(x)]
        return Symbol(value, "", op, *parts, *x.arguments[len(parts) :])
    if not op.built_in or _is_of_matrices(op):
        raise Opaque
    # The rule itself tells which elements took part: those that would get a share.
    (seed := np.zeros(x.shape))[at] = 1
    count, linear = len(op.rules), ops.total if op in _EXTREMES else op
    inputs = [np.ones(np.shape(value_of(a))) for a in x.arguments[:count]]
    inputs += map(value_of, x.arguments[count:])
    taking_part = [
        [
            (x.arguments[i], tuple(map(int, j)))
            for j in np.argwhere(linear.share(i, seed, None, inputs))
        ]
        for i in range(count)
        if op.rules[i]
    ]
    if op is ops.matmul:
        total = len(taking_part[0])
        terms = [element(*a) * element(*b) for a, b, _ in zip(*taking_part, range(_MOST_TERMS))]
    else:
        total = len(places := [place for side in taking_part for place in side])
        terms = [element(*place) for place in places[:_MOST_TERMS]]
    if op in _EXTREMES and total > _MOST_TERMS:
        raise Opaque
    return summed(terms, value, total, _EXTREMES.get(op, ops.add))


def summed(terms: list[Symbol], value: Array, count: int, op: Operation = ops.add) -> Symbol:
    """The first few of `count` terms that come to `value`, and one more for all the others."""
    if count > len(terms):
        rest = value - sum(term.value for term in terms[:-1])
        terms = [
            *terms[:-1],
            Symbol(rest, _OTHERS + say("other_terms", count=count - len(terms) + 1)),
        ]
    result = terms[0] if terms else Symbol(value)
    for term in terms[1:]:
        result = result.apply(op, result, term)
    return result


_OTHERS = "\0"  # begins a name that is shown beside its number


def _within(at: tuple[int, ...], shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(0 if n == 1 else i for i, n in zip(at[len(at) - len(shape) :], shape))


def indexed(name: str, at: tuple[int, ...]) -> str:
    if not at:
        return name
    return f"{f'({name})' if '/' in name else name}[{', '.join(map(str, at))}]"


def text(x: object, digits: int | None = None, elementwise: bool = False) -> str:
    """The formula in names; or, with `digits`, in numbers."""
    return _written(x, digits, elementwise)[0]


def _written(x: object, digits: int | None, elementwise: bool) -> tuple[str, int]:
    """Text, and how tightly it binds."""
    if not isinstance(x, Symbol) or x.op is None:
        name = x.name if isinstance(x, Symbol) else ""
        if name and digits is None:
            return name, _ATOM
        if not name and _plain(x) is None and np.size(value_of(x)) != 1:
            return say("array", shape=shape_text(value_of(x))), _ATOM
        shown = number(np.ravel(value_of(x))[0], (digits or 5) if _is_rounded(x) else 10)
        if name.startswith(_OTHERS):
            return f"⟨{name[1:]}: {shown}⟩", _ATOM
        return shown, 2 if shown.startswith("−") else _ATOM
    op, operands = x.op, _operands(x)

    def part(i: int, tightness: int = 0) -> str:
        shown, binds = _written(operands[i], digits, is_elementwise(op))
        signed = bool(i and tightness and shown.startswith("−"))
        return f"({shown})" if binds < tightness or signed else shown

    if op in _UNSEEN or (op is ops.broadcast_to and elementwise):
        return _written(operands[0], digits, elementwise)
    if op in _SIGNS:
        sign, binds = _SIGNS[op]
        associative = op is ops.multiply and getattr(operands[1], "op", None) is op
        return f"{part(0, binds)} {sign} {part(1, binds + (not associative))}", binds
    if op is ops.negative:
        return f"−{part(0, 3)}", 2
    if op is ops.power:
        base = part(0, _ATOM)
        raised = {2: "²", 3: "³"}.get(cast(int, _plain(operands[1])))
        if raised and (call := re.fullmatch(r"(sin|cos|tan|tanh)(\([^()]*\))", base)):
            return f"{call[1]}{raised}{call[2]}", 8
        return base + (raised or f"^{part(1, _ATOM)}"), 8
    if op is ops.transpose and x.arguments[1:] == (*range(x.ndim - 2), x.ndim - 1, x.ndim - 2):
        return (f"({part(0)})" if "/" in part(0) else part(0, _ATOM)) + "ᵀ", _ATOM
    if op is ops.index:
        base = f"({part(0)})" if "/" in part(0) else part(0, _ATOM)
        return f"{base}[{', '.join(map(_index_text, x.arguments[1:]))}]", _ATOM
    if op is ops.scatter_add:
        return say("placed", what=part(0), at=", ".join(map(_index_text, x.arguments[2:]))), 1
    return (
        f"{name_of(op.name)}({', '.join([*map(part, range(len(operands))), *_settings(x)])})",
        _ATOM,
    )


def _settings(x: Symbol) -> list[str]:
    assert x.op is not None
    rest = x.arguments[len(x.op.rules) :]
    if x.op in (ops.reshape, ops.broadcast_to):
        return ["×".join(map(str, x.shape))] * bool(x.shape)
    axes = rest[1:] if x.op is ops.total or x.op in _EXTREMES else rest
    partial = x.op in (ops.transpose, ops.join, ops.cumsum) or len(axes) < np.ndim(
        value_of(x.arguments[0])
    )
    return [f"{say('axis')} {','.join(map(str, axes))}"] if x.op.rules and axes and partial else []


def _index_text(part: object) -> str:
    if isinstance(part, slice):
        bounds = ("" if n is None else str(n) for n in (part.start, part.stop, part.step))
        return ":".join(bounds).removesuffix(":")
    listed = np.asarray(value_of(part))
    return "…" if part is ... or listed.size > 6 else str(listed.tolist())


def _is_rounded(x: object) -> bool:
    """A short constant is shown in full; all other numbers are rounded."""
    if not isinstance(x, Symbol):
        return False
    first = float(np.ravel(x.value)[0])
    return bool(x.name) or float(f"{first:.10g}") != first


def parts_of(x: object) -> Iterator[Symbol]:
    """`x`, and all the symbols in its formula."""
    if isinstance(x, Symbol):
        yield x
        for argument in x.arguments:
            yield from parts_of(argument)


def _evaluated(x: object, rounded: Callable[[Array], float]) -> Array:
    if not isinstance(x, Symbol) or x.op is None:
        return cast(Array, np.float64(rounded(value_of(x)))) if _is_rounded(x) else value_of(x)
    return x.op.forward(*(_evaluated(argument, rounded) for argument in x.arguments))


@np.errstate(all="ignore")
def worked(x: object, result: Array) -> tuple[str, bool]:
    """A scalar formula in numbers, with enough digits to give `result` on a calculator.

    Also says whether they do: rounding inside the computer can leave a trace of its own.
    """
    for digits in (*range(4, 10), 12, 15, 17):
        outcome = _evaluated(x, lambda n: float(f"{float(n):.{digits}g}"))  # noqa: B023
        if number(outcome) == number(result):
            return text(x, digits), True
    return text(x, 4 if math.isnan(result) else 7), False
