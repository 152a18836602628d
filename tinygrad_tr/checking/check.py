"""`gradcheck`: compare backpropagation with finite differences, and find the faulty rule."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..engine import Array, Operation, Value
from .flattened import Comparison, flattened
from .nan import find_nan
from .report import Fault, Report

_USES_CHECKED = 50  # of each operation


def gradcheck(
    f: Callable[..., object], *inputs: ArrayLike, wrt: Iterable[Value] | None = None
) -> Report:
    """Check the gradient of `f(*inputs)` along its inputs, or along the leaves in `wrt`.

    It works on float64 copies, and leaves all data and gradients as they were.

    >>> gradcheck(lambda x, y: x * y + x.tanh(), 2, -3).status
    'pass'
    >>> cube = tg.primitive(lambda x: x**3, lambda g, out, x: g * x**2, name="cube")
    >>> gradcheck(lambda x: cube(x).sin(), 0.5).culprit
    'cube'
    """
    with flattened(f, inputs, wrt) as whole:
        if not whole.is_repeatable():
            return Report([], "not_repeatable")
        comparisons = whole.compare_all(seconds=1)
        reason = max(comparisons, key=Comparison.severity).verdict
        if reason == "not_finite" and (origin := find_nan(whole.result)):
            bad = ~np.isfinite(origin.result)
            node = origin.node if origin.phase == "forward" else origin.node.inputs[origin.position]
            blamed = node is not None and whole.element_behind(node, bad)
            # A result that is NaN spoils every difference, so show the element that began it.
            first = [c for c in comparisons if (c.name, c.element) == blamed]
            others = [c for c in comparisons if not (first and c.name == first[0].name)]
            comparisons = first + others
        else:
            origin = None
        suspects = whole.nodes
        if reason == "pass":
            if wrt is not None and set(whole.leaves).isdisjoint(whole.nodes):
                raise ValueError("the result depends on nothing in wrt: is it the same model?")
            # A rule of one's own that ignores g is still right wherever g happens to be 1.
            suspects = [n for n in suspects if n.op and _is_users(n.op)]
        for node, position in _uses(suspects):
            local = _check_rule(node, position, node.seen[position], gain=-0.5)
            if any(c.verdict == "fail" for c in local):
                # One point cannot show that a factor is constant.
                local += _check_rule(node, position, node.seen[position] * 0.93, gain=2)
                assert node.op is not None
                return Report(comparisons, "fail", Fault(node.op, position, _factor(local)))
            if reason == "fail" and any(c.verdict == "kink" for c in local):
                reason = "inner_kink"
        return Report(comparisons, reason, origin=origin)


class WrongRule(NamedTuple):
    """What a rule gives for an incoming gradient of `gain`, and what finite differences give."""

    gain: float
    analytic: float
    numeric: float


def wrong_rules(nodes: list[Value]) -> dict[Value, WrongRule]:
    """The nodes whose rule, if it is not this library's, fails against finite differences.

    >>> cube = tg.primitive(lambda x: x**3, lambda g, out, x: g * x**2)
    >>> [list(map(round, wrong)) for wrong in wrong_rules([cube(Value(2))]).values()]
    [[1, 4, 12]]
    """
    found: dict[Value, WrongRule] = {}
    for node, i in _uses([node for node in nodes if node.op and _is_users(node.op)]):
        for gain in 1, 2:  # a rule that ignores g is right for 1
            worst = max(_check_rule(node, i, node.seen[i], gain), key=Comparison.severity)
            if worst.verdict == "fail":
                found.setdefault(node, WrongRule(gain, gain * worst.analytic, gain * worst.numeric))
    return found


@functools.lru_cache(maxsize=256)
def _is_users(op: Operation) -> bool:
    homes = [getattr(rule, "__module__", "") for rule in op.rules if rule]
    return not op.built_in or not all(home.startswith("tinygrad_tr.") for home in homes)


def _uses(nodes: list[Value]) -> Iterator[tuple[Value, int]]:
    """Each rule that the backward pass ran, as a node and the position of an input."""
    checked: Counter[object] = Counter()
    for node in nodes:
        for position, (parent, rule) in enumerate(
            zip(node.inputs, node.op.rules if node.op else ())
        ):
            if rule and parent is not None and parent.requires_grad:
                checked[node.op, position] += 1
                if checked[node.op, position] <= _USES_CHECKED:
                    yield node, position


def _check_rule(node: Value, position: int, at: Array, gain: float) -> list[Comparison]:
    """One operation alone, with its other inputs as they really were."""
    op, before, after = node.op, node.seen[:position], node.seen[position + 1 :]
    assert op is not None
    with flattened(lambda x: op(*before, x, *after), [at], gain=gain) as single:
        return single.compare_all(seconds=0.005)


def _factor(comparisons: list[Comparison]) -> float | None:
    """The number by which the rule's slopes exceed the true ones, if it is always the same."""
    clear = [c for c in comparisons if abs(c.numeric) > 1e4 * c.tolerance]
    ratios = np.array([c.analytic / c.numeric for c in clear])
    constant = len(ratios) > 1 and np.allclose(ratios, ratios[0], rtol=1e-3, atol=0)
    return float(np.median(ratios)) if constant and abs(ratios[0] - 1) > 1e-6 else None
