"""Getting around rounding, by looking at what a Value was computed from.

sigmoid(40) rounds to 1, and log(1 - 1) is -inf; but from the 40, the answer is plain. Likewise
the square of a root has a slope at 0, although the root has none.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias, cast

import numpy as np

from ..engine import Array, Tensor, Value, as_value
from ..engine import operations as ops
from ..engine.calls import noted
from ..engine.notes import REARRANGING
from ..engine.transforms import as_seen
from .dispatch import composes, implements

Later: TypeAlias = Callable[[], Value]


class Probability(NamedTuple):
    """How to get log(p) and log(1 - p) without p."""

    kind: str  # "sigmoid" or "softmax"
    log: Later
    log_of_rest: Later
    flipped: bool = False  # p is 1 minus that

    def rest(self) -> "Probability":
        return Probability(self.kind, self.log_of_rest, self.log, not self.flipped)


def _history(x: object) -> Value | None:
    return x.history() if isinstance(x, Value) else None


def _input(node: Value, position: int) -> Value:
    parent, seen = node.inputs[position], node.seen[position]
    return as_value(seen) if parent is None else as_seen(parent, seen)


def _then(first: Later, node: Value) -> Later:
    return lambda: cast(ops.Operation, node.op)(first(), *node.seen[1:])


def probability(x: object, depth: int = 8) -> Probability | None:
    """What is known of `x`, if it is a sigmoid or a softmax, a part of one, or 1 minus one."""
    if not depth or (node := _history(x)) is None:
        return None
    if node.op is ops.sigmoid:
        z = _input(node, 0)
        return Probability("sigmoid", lambda: -(-z).softplus(), lambda: -z.softplus())
    if node.op in REARRANGING and (p := probability(node.inputs[0], depth - 1)):
        return p._replace(log=_then(p.log, node), log_of_rest=_then(p.log_of_rest, node))
    if node.op is ops.subtract and type(one := cast(object, node.seen[0])) in (int, float):
        return p.rest() if one == 1 and (p := probability(node.inputs[1], depth - 1)) else None
    return _softmax(*node.inputs) if node.op is ops.divide else None


def _softmax(powers: Value | None, total: Value | None) -> Probability | None:
    """exp(x) over its own sum, whoever wrote it out."""
    if powers is None or total is None or (powers.op, total.op) != (ops.exp, ops.total):
        return None
    if total.inputs[0] is not powers or total.ndim not in (0, powers.ndim):
        return None

    def log() -> Value:
        return _input(powers, 0).log_softmax(total.seen[2:])

    def log_of_rest() -> Value:  # right where p is near 1, which is where it is needed
        others = ops.where((log_p := log()) > -0.5, -math.inf, log_p)
        return ops.broadcast_to(others.logsumexp(total.seen[2:], keepdims=True), *powers.shape)

    return Probability("softmax", log, log_of_rest)


def exact_log(
    x: Value, plain: Callable[[Value], Value], of_rest: bool = False, matters: Array | bool = True
) -> Value:
    """`plain(x)`, which is log(x) or log(1 - x); mended where rounding has spoiled it."""
    if not (p := probability(x)):
        return plain(x)
    p, argument = (p.rest(), 1 - x.array) if of_rest else (p, x.array)
    if not ops.rarely(coarse := (argument < np.finfo(argument.dtype).eps ** 0.25) & matters):
        return plain(x)
    return noted("from_logits", _from_logits, (x, plain, p, argument, coarse), {}, pure=False)


def _from_logits(
    x: Value, plain: Callable[[Value], Value], p: Probability, argument: Array, coarse: Array
) -> Value:
    # The gradient still passes through x where it can, so that x.grad stays true. Near 1, a
    # softmax's slope is a difference of near equals, so there it cannot.
    lost = coarse & (
        (p.flipped and p.kind == "softmax") or argument < np.finfo(argument.dtype).tiny ** 0.5
    )
    exact, rough = p.log(), plain(ops.where(lost, 0.5, x))
    mended: Value = rough + ops.where(coarse, exact.array - rough.array, 0)
    return ops.where(lost, exact, mended)


@composes(np.log)
def log(x: Tensor) -> Tensor:
    """The natural logarithm."""
    return exact_log(x, ops.log) if isinstance(x, Value) else ops.log(x)


@composes(np.log2)
def log2(x: Tensor) -> Tensor:
    """The logarithm to the base 2."""
    return log(x) / math.log(2) if probability(x) else ops.log2(x)


@composes(np.log1p)
def log1p(x: Tensor) -> Tensor:
    """log(1 + x)."""
    if (
        (node := _history(x)) is None
        or node.op is not ops.negative
        or not probability(node.inputs[0])
    ):
        return ops.log1p(x)
    return exact_log(
        _input(node, 0), lambda p: ops.log1p(cast(Value, x) if p is node.inputs[0] else -p), True
    )


def _square_of(node: object, depth: int = 8) -> Later | None:
    """How to get the square of a root, of a part of one or of a multiple, without the root."""
    if not depth or not isinstance(node, Value):
        return None
    if node.op is ops.sqrt or node.op is ops.root:
        return lambda: _input(node, 0)
    if node.op in REARRANGING and (square := _square_of(node.inputs[0], depth - 1)):
        return _then(square, node)
    for i in (0, 1) if node.op is ops.multiply else (0,) if node.op is ops.divide else ():
        other = node.inputs[1 - i]
        if (other is None or not other.requires_grad) and (
            inner := _square_of(node.inputs[i], depth - 1)
        ):
            scale, by = cast(ops.Operation, node.op), node.seen[1 - i]
            return lambda: scale(scale(inner(), by), by)
    return None


@implements()
def mend_square(square: Tensor, x: Tensor) -> Tensor:
    """`square`, which is x * x; with the right slopes where x is a root that is 0."""
    if (exact := _square_of(x)) and square.requires_grad and ops.rarely(zero := x == 0):
        return ops.where(zero, exact(), square)
    return square
