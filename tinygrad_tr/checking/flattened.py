"""A function under test, seen as a map from one flat float64 vector to a few numbers."""

import bisect
import functools
import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from ..engine import Array, Checkpoint, Value, ancestors, result_of, switch, walk
from ..engine.stacks import points_at_once, rerun
from ..engine.transforms import leaves_in
from ..engine.trees import flatten, map_tree
from .differences import FIRST_STEPS, Estimate, Noise, judge

Rises: TypeAlias = dict[float, list[float]]  # for each step, how far each output moved

_MOST_OUTPUTS = 32  # beyond this, two random combinations of the outputs stand for them all
_DIRECTIONS = 6


class Comparison(NamedTuple):
    """One analytic slope beside its numeric estimate."""

    name: str  # of the input
    element: tuple[int, ...] | None  # its index; None for a random direction
    output: tuple[int, ...] | None  # the same, for the result
    verdict: str
    analytic: float
    numeric: float
    tolerance: float
    gap: float  # between the one-sided slopes

    def severity(self) -> tuple[int, float]:
        rank = {"pass": 0, "fail": 2}.get(self.verdict, 1)
        miss = abs(self.analytic - self.numeric) / (self.tolerance or 1e-300)
        return rank, miss if miss == miss else 0


class FlatFunction:
    """`f()` as a function of `leaves`, which hold float64 numbers.

    The backward pass starts from `gain` instead of 1; a right rule passes that factor on.
    """

    def __init__(
        self, f: Callable[[], object], leaves: Sequence[Value], names: Sequence[str], gain: float
    ) -> None:
        self.f, self.leaves, self.names, self.gain = f, leaves, names, gain
        self.x = np.concatenate([leaf.array for leaf in leaves], axis=None)
        self.scale = np.maximum(abs(self.x), 1)
        self.ends = np.cumsum([leaf.size for leaf in leaves]).tolist()
        self.spans = [range(end - leaf.size, end) for leaf, end in zip(leaves, self.ends)]
        self.random = np.random.default_rng(0)
        self.result = result_of(f)
        self.nodes = ancestors(self.result)
        self.y = np.ravel(self.result.array).astype(float)
        self.every_output = len(self.y) <= _MOST_OUTPUTS
        self.seeds = np.eye(len(self.y)) if self.every_output else self._signs((2, len(self.y)))
        slopes, noise = zip(*map(self._backward, self.seeds))
        self.slopes, self.noise = np.array(slopes), list(noise)
        self.floor = 1e-8 * np.nanmax(abs(self.slopes * self.scale), initial=1)

    def _signs(self, shape: int | tuple[int, int]) -> Array:
        """Random numbers, none so near zero that it would hide an element."""
        return np.asarray(self.random.choice([-1, 1], shape) * self.random.uniform(0.5, 1, shape))

    def _backward(self, seed: Array) -> tuple[Array, Noise]:
        """The gradient, and how far rounding at every node could move the result."""
        seed = (self.gain * seed).reshape(self.result.shape).astype(self.result.dtype)
        found = walk(self.result, seed[()])
        slopes = [found.get(leaf, np.zeros(leaf.shape)) for leaf in self.leaves]
        noise = coarsest = 0.0
        for node, g in found.items():
            effect = np.abs(g * node.array)
            if node.dtype.kind == "f":
                coarsest = max(coarsest, eps := float(np.finfo(node.array.dtype).eps))
                noise += eps * effect[np.isfinite(effect)].sum(dtype=float)
        rounding = Noise(float(noise) / abs(self.gain), coarsest)
        return np.concatenate(slopes, axis=None) / self.gain, rounding

    def _split(self, x: Array) -> dict[Value, Array]:
        """Each leaf's part of a point, or of a stack of points."""
        parts = (x[span.start : span.stop] for span in self.spans)
        return {v: part.reshape(v.shape + x.shape[1:])[()] for v, part in zip(self.leaves, parts)}

    def at(self, x: Array) -> Array:
        """The flat result at another point."""
        before = Checkpoint(self.leaves)
        for leaf, numbers in self._split(x).items():
            leaf.assign(numbers)
        try:
            y = np.ravel(result_of(self.f).array).astype(float)
        except ValueError:  # a step may leave the function's domain
            y = np.empty(0)
        before.restore()
        return y if y.shape == self.y.shape else np.full(self.y.shape, np.nan)

    def element_behind(self, node: Value, bad: Array) -> tuple[str, tuple[int, ...]] | None:
        """The first input element that the `bad` elements of a node were computed from."""
        found = walk(node, np.where(bad, np.nan, 0)[()]) if node.dtype.kind == "f" else {}
        for leaf, name in zip(self.leaves, self.names):
            for flat in np.flatnonzero(np.isnan(found.get(leaf, 0)))[:1]:
                return name, _index(flat, leaf.shape)
        return None

    def is_repeatable(self) -> bool:
        return all(np.array_equal(self.at(self.x), self.y, equal_nan=True) for _ in range(3))

    @functools.cached_property
    def _graph_is_all(self) -> bool:
        """Whether the graph gives the function's very bits nearby: no cut, no branch is near."""
        if set(self.leaves).isdisjoint(self.nodes):
            return False
        signs = np.sign(np.random.default_rng(1).normal(size=(2, len(self.x))))
        points = [self.x + t * self.scale * side for t in FIRST_STEPS[2:] for side in signs]
        return all(
            np.array_equal(np.ravel(rerun(self.nodes, self._split(x), False)), self.at(x))
            for x in points
        )

    def _first_changes(self, span: range) -> Iterator[Rises]:
        """For each element, how the result changes over the first steps, if the graph can tell."""
        count = points_at_once(self.nodes) // len(FIRST_STEPS)
        for start in range(0, len(span), count or len(span)):
            part = np.array(span[start : start + (count or len(span))])
            stack = None
            with suppress(ValueError):  # a step may leave the function's domain
                if count and len(self.x) > _DIRECTIONS and self._graph_is_all:
                    # The last point stays put: a stack may round in its own way.
                    points = np.tile(self.x[:, None], len(FIRST_STEPS) * len(part) + 1)
                    moves = np.outer(self.scale[part], FIRST_STEPS).ravel()
                    points[part.repeat(len(FIRST_STEPS)), np.arange(len(moves))] += moves
                    stack = rerun(self.nodes, self._split(points)).reshape(len(self.y), -1).T
            if stack is None:
                yield from ({} for _ in part)
            else:
                changes = self._combined(stack[:-1] - stack[-1])
                changes = changes.reshape(len(part), len(FIRST_STEPS), -1)
                yield from (dict(zip(FIRST_STEPS, each)) for each in changes.tolist())

    def _combined(self, change: Array) -> Array:
        return change if self.every_output else change @ self.seeds.T

    def compare(self, span: range, name: str, known: Rises | None = None) -> list[Comparison]:
        """The slopes along one element, or along a random direction within several."""
        part, single = slice(span.start, span.stop), len(span) == 1
        direction = self.scale[part] * (1 if single else self._signs(len(span)))
        # Steps go down to an element's last digits: a pole or a period may lie that close.
        smallest = max(5e-16 * min(abs(self.x[span.start]) or 1, 1), 1e-45) if single else 1e-12

        rises = known or {}

        def rise(j: int, t: float) -> float:
            if t not in rises:
                x = self.x.copy()
                x[part] += t * direction
                rises[t] = self._combined(self.at(x) - self.y).tolist()
            return rises[t][j]

        element, unit = None, 1.0
        if single:
            k = bisect.bisect(self.ends, span.start)
            element = _index(span.start - self.spans[k].start, self.leaves[k].shape)
            name, unit = self.names[k], float(direction[0])
        comparisons = []
        for j, analytic in enumerate((self.slopes[:, part] @ direction).tolist()):
            along = functools.partial(rise, j)
            verdict, found = judge(analytic, along, smallest, self.noise[j], self.floor)
            verdict = "imprecise" if self._is_swamped(j, found) else verdict
            output = _index(j, self.result.shape) if self.every_output else None
            numbers = (n / unit for n in (analytic, found.slope, found.error, found.gap))
            comparisons.append(Comparison(name, element, output, verdict, *numbers))
        return comparisons

    def _is_swamped(self, j: int, found: Estimate) -> bool:
        size = abs(self.y[j]) if self.every_output else abs(self.y).sum()
        return bool(self.noise[j].absolute > 1e-3 * max(size, found.swing, 1))

    def compare_all(self, seconds: float) -> list[Comparison]:
        """Every element if that takes about `seconds` or less; otherwise random directions."""
        each = 6 * sum(4e-6 + 5e-9 * node.size for node in self.nodes) + 2e-5 * len(self.seeds)
        affordable = max(seconds / each, 4 * _DIRECTIONS)
        groups = [(span, name) for span, name in zip(self.spans, self.names) if span]
        if sum(min(len(span), _DIRECTIONS) for span, _ in groups) > 4 * affordable:
            groups = [(range(len(self.x)), f"{self.names[0]} … {self.names[-1]}")] * 2
        comparisons = []
        for span, name in groups:
            if len(self.x) <= affordable or len(span) <= max(_DIRECTIONS, affordable / len(groups)):
                for i, known in zip(span, self._first_changes(span)):
                    comparisons += self.compare(range(i, i + 1), name, known)
                continue
            for _ in range(_DIRECTIONS):
                found = self.compare(span, name)
                comparisons += self._narrow(span, name, found) if _worst(found)[0] else found
                if _worst(found)[0]:
                    break
        return comparisons

    def _narrow(self, span: range, name: str, found: list[Comparison]) -> list[Comparison]:
        """Follow the worse half of a direction that did not pass, down to one element."""
        while len(span) > 1:
            halves = span[: len(span) // 2], span[len(span) // 2 :]
            compared = {half: self.compare(half, name) for half in halves}
            span, worse = max(compared.items(), key=lambda pair: _worst(pair[1]))
            if _worst(worse)[0] < _worst(found)[0]:
                break
            found = worse
        return found


def _worst(comparisons: list[Comparison]) -> tuple[int, float]:
    return max(c.severity() for c in comparisons)


def _index(flat: int, shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(flat, shape))) if shape else ()


@contextmanager
def flattened(
    f: Callable[..., object],
    inputs: Sequence[ArrayLike],
    wrt: Iterable[Value] | None = None,
    gain: float = 1,
) -> Iterator[FlatFunction]:
    """Put float64 copies in place for the length of a block, and the originals back after."""
    arguments: list[object] = list(inputs)
    if wrt is None:
        for i, (x, name) in enumerate(zip(inputs, _argument_names(f, len(inputs)))):
            arguments[i] = map_tree(x, functools.partial(_fresh, name))
        leaves = [x for x in flatten(arguments) if isinstance(x, Value) and x.requires_grad]
    else:
        leaves = list(dict.fromkeys(leaves_in(wrt)))
    if not sum(leaf.size for leaf in leaves):
        raise ValueError("nothing to check: give the function's inputs, or wrt=model.parameters()")
    labels = [leaf.label or "input" for leaf in leaves]
    distinct = len(set(labels)) == len(labels)
    names = [str(label) if distinct else f"{label} #{i}" for i, label in enumerate(labels)]
    originals = Checkpoint(leaves)
    try:
        for leaf in leaves:
            leaf.assign(leaf.array.astype(np.float64))
        with np.errstate(all="ignore"), switch(grad=True, in_place=False, exact=True):
            yield FlatFunction(lambda: f(*arguments), leaves, names, gain)
    finally:
        originals.restore()


def _fresh(name: str, x: object) -> Value:
    if not isinstance(x, Value):
        return Value(cast(Array, x), name)
    return Value(x.array, x.label or name) if x.requires_grad else x


def _argument_names(f: Callable[..., object], count: int) -> list[str]:
    parameters = inspect.signature(f).parameters.values() if inspect.isfunction(f) else ()
    names = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
    return names + [f"x{i}" for i in range(len(names), count)]
