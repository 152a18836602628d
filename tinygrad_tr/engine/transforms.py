"""Derivatives as functions: `grad` and its kin."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from . import operations as ops
from .conversion import shaped_like, snapshot
from .mode import MODE, switch
from .operations import Array
from .severed import Mark, severed
from .stacks import points_at_once, rerun
from .tensor import leaves_of
from .trees import flatten, pairs, unflatten
from .value import Value, as_value, counter
from .walk import ancestors, chain_rule, walk

Function: TypeAlias = Callable[..., object]
Derivative: TypeAlias = Callable[..., Any]  # gives arrays or Values, by what it is called with
Argnums: TypeAlias = int | Sequence[int]
Wrt: TypeAlias = Value | Iterable[Value] | None


class Edge(NamedTuple):
    """The share of its gradient that `node` hands to its input at `position`."""

    node: Value
    position: int
    share: Array


def trace(root: Value) -> tuple[dict[Value, Array], list[Edge]]:
    """The gradients of the sum of `root`, and every share on the way, in order."""
    edges: list[Edge] = []

    def step(node: Value, position: int, g: Array) -> Array:
        edges.append(Edge(node, position, chain_rule(node, position, g)))
        return edges[-1].share

    return walk(root, shaped_like(root, 1, "gradient"), step), edges


def as_seen(value: Value, seen: Array) -> Value:
    """`value` with the numbers that it once had, in case a leaf has been changed since."""
    if value.array is seen:
        return value
    alias = Value(seen, requires_grad=value.requires_grad, op=ops.identity)
    alias.inputs, alias.seen = (value,), (seen,)
    return alias


def _chain_rule_on_values(node: Value, position: int, g: Array) -> Array:
    """The same rule, run on Values, so that the share has a graph of its own."""
    assert node.op is not None
    inputs = [seen if x is None else as_seen(x, seen) for x, seen in zip(node.inputs, node.seen)]
    return node.op.share(position, g, node, cast(list[Array], inputs))


def gradients(
    result: Value, leaves: Sequence[Value], seed: ArrayLike = 1, since: int = 0, graph: bool = False
) -> list[Array]:
    """The gradient of `result` at each leaf, leaving every `.grad` alone; with `graph`, Values."""
    step = _chain_rule_on_values if graph else chain_rule
    found = walk(result, shaped_like(result, seed, "gradient"), step, since)
    return [found[x] if x in found else shaped_like(x, 0, "gradient") for x in leaves]


def result_of(f: Function, *args: object, **kwargs: object) -> Value:
    """Call `f`, and make one Value of whatever it returns."""
    return one_value(f(*args, **kwargs))


def one_value(result: object) -> Value:
    """What a function returned, with a list of results stacked."""
    if result is None:
        raise TypeError("the function returned None; it must return its result")
    if isinstance(result, dict):
        raise TypeError(
            "the function returned a dict; it must return one array: pick or stack them"
        )
    return as_value(np.stack(result) if isinstance(result, list | tuple) else cast(Array, result))


def leaves_in(wrt: Value | Iterable[Value]) -> list[Value]:
    """What a `wrt=` argument lists."""
    leaves = [wrt] if isinstance(wrt, Value) or not np.iterable(wrt) else list(wrt)
    if not all(isinstance(x, Value) and x.op is None and x.requires_grad for x in leaves):
        raise ValueError("wrt must list leaves that need a gradient, like model.parameters()")
    return leaves


def _closed_over(y: Value, since: int) -> list[Value]:
    """The older Values that need a gradient, and that `y` was computed from."""
    met = [y, *(x for node in ancestors(y, since=since) for x in node.inputs)]
    return [x for x in met if x is not None and x.requires_grad and x.number < since]


def _refuse_if_bypassed(given: object, point: Value, y: Value, since: int) -> None:
    """A function that ignores its argument, but uses the same weight by itself, has slope 0."""
    used = ancestors(y, since=since)
    direct = any(x is given or x._array is given for x in _closed_over(y, since))
    if direct and not any(node is point for node in used):
        raise ValueError(
            "the function ignores its argument and uses that weight by itself, so the slope would "
            "be 0: write tg.grad(lambda: cost, wrt=weight)(), or wrt=model.parameters()"
        )


def _refuse_if_cut(f: Function, points: list[Value], y: Value) -> None:
    """A bare number may be a constant. If it follows each nudge of the points, it is not."""
    results = [
        result_of(f, [Value(x.array + h * (1 + abs(x.array))) for x in points])
        for h in (0, 1e-4, 2e-4)
    ]
    same = [np.array_equal(a.array, b.array, True) for a, b in zip([y, *results], results)]
    # Noise differs with no nudge at all, and a branch that begins nearby has a graph.
    if same == [True, False, False] and not any(x.requires_grad for x in results):
        raise ValueError(
            "the function's result follows its argument but has no graph back to it, so the slope "
            "would be 0: compute it from the Value itself, without .data or .item()"
        )


def _gradient(y: Value, points: list[Value], since: int, graph: bool) -> list[Array]:
    if y.size != 1:
        raise ValueError(
            f"a gradient needs one number, but the function returned shape {y.shape}: "
            "sum it, or use jacobian"
        )
    return gradients(y, points, 1, since, graph)


def _rows(y: Value, points: list[Value], since: int, graph: bool) -> list[Array]:
    """Jacobians, by one backward pass for each element of `y`."""
    if graph or not (blocks := _stacked_rows(y, points, since)):
        seeds = (np.arange(y.size).reshape(y.shape) == i for i in range(y.size))
        rows = [gradients(y, points, seed, since, graph) for seed in seeds]
        blocks = [np.stack(each) for each in zip(*rows)] or [np.zeros(0, x.dtype) for x in points]
    return [block.reshape(y.shape + x.shape) for block, x in zip(blocks, points)]


def _pulled_back(y: Value, points: list[Value], since: int) -> tuple[Value, list[Value]]:
    """A seed for `y`, and the gradients that it gives, with a graph that leads back to it."""
    seed = Value(np.ones(y.shape), dtype=np.result_type(y.dtype, 1.0))
    return seed, [*map(as_value, gradients((y * seed).sum(), points, 1, since, graph=True))]


def _stacked_rows(y: Value, points: list[Value], since: int) -> list[Array]:
    """The same passes, many at once. It gives none where that would not pay, or might differ."""
    if y.size < 8 or MODE.get().observer or not points_at_once(ancestors(y, since=since)):
        return []
    (seed, pulled), blocks = _pulled_back(y, points, since), []
    flat = np.concatenate([x.ravel() for x in pulled])
    nodes = ancestors(cast(Value, flat), since=seed.number)
    if seed not in set(nodes) or not (count := points_at_once(nodes)):
        return []
    for start in range(0, y.size, count):
        seeds = np.eye(y.size, min(count, y.size - start), -start, seed.dtype)
        blocks.append(rerun(nodes, {seed: seeds.reshape(*y.shape, -1)}).T)
    # A pass by itself knows that 0 * inf, on a path that its seed does not take, is 0.
    if not np.isfinite(rows := np.concatenate(blocks)).all():
        return []
    parts = np.split(rows, np.cumsum([x.size for x in points])[:-1], axis=1)
    return [part.astype(x.dtype) for part, x in zip(parts, points)]


def _column(y: Value, points: list[Value], since: int, graph: bool) -> list[Array]:
    """The slopes along one number, by two passes: the first is linear in its seed."""
    seed, [pulled] = _pulled_back(y, points, since)
    return gradients(pulled, [seed], 1, since, graph)


Slopes: TypeAlias = Callable[[Value, list[Value], int, bool], list[Array]]


def _with_slopes(f: Function, argnums: Argnums, wrt: Wrt, slopes_of: Slopes) -> Derivative:
    positions = [argnums] if isinstance(argnums, int) else list(argnums)
    if not callable(f):
        raise TypeError("give a function, as in tg.grad(lambda: loss(net(x), y), wrt=...)()")
    leaves = None if wrt is None else leaves_in(wrt)
    if leaves is not None and (argnums != 0 or not leaves):
        raise ValueError("give either argnums=, or wrt= with one or more leaves")

    def differentiate(*args: object, **kwargs: object) -> tuple[object, object]:
        if not (leaves or all(-len(args) <= i < len(args) for i in positions)):
            raise TypeError(
                f"argnums={argnums}, but {len(args)} arguments came by position; for weights that "
                "the function uses by itself, give wrt=model.parameters()"
            )
        mode, since = MODE.get(), 0 if leaves else next(counter)
        keep = mode.nested or any(isinstance(x, Value) for x in leaves_of([args, kwargs]))
        trees = {} if leaves else {i % len(args): args[i] for i in positions}

        def call(points: list[Value]) -> object:
            given = cast(dict[int, object], unflatten(trees, points))
            return f(*(given.get(i, x) for i, x in enumerate(args)), **kwargs)

        with switch(grad=True, nested=True, in_place=False):
            # A new node for each argument keeps this derivative apart from those around it.
            points = leaves or [*map(_point, flatten(trees))]
            y = one_value(result := call(points))
            if trees and not (mode.nested or y.requires_grad or isinstance(result, Value)):
                _refuse_if_cut(call, points, y)
            slopes = slopes_of(y, points, since, keep)
        weights = [] if mode.nested else leaves or _closed_over(y, since)
        for given, point in zip(flatten(trees), points) if weights else ():
            _refuse_if_bypassed(given, point, y, since)
        results: list[object] = [y, *map(as_value, slopes)] if keep else []
        results = results or [snapshot(x).copy() for x in (y, *slopes)]
        if weights and mode.grad and not keep:
            results = [severed(x, Mark(weights[0], points[0].array)) for x in results]
        for leaf in leaves or ():
            leaf._grad_unused = True
        value, *found = results
        if leaves:
            return value, found[0] if isinstance(wrt, Value) else found
        shaped = cast(dict[int, object], unflatten(trees, found))
        each = tuple(shaped[i % len(args)] for i in positions)
        return value, each[0] if isinstance(argnums, int) else each

    return differentiate


def _point(x: object) -> Value:
    return +x if isinstance(x, Value) and x.requires_grad else Value(cast(Array, x))


def value_and_grad(f: Function, argnums: Argnums = 0, *, wrt: Wrt = None) -> Derivative:
    """A function that gives both `f` and its gradient, from one pass.

    >>> print(*value_and_grad(lambda x: x**2)(3.0))
    9.0 6.0
    """
    return _with_slopes(f, argnums, wrt, _gradient)


def grad(f: Function, argnums: Argnums = 0, *, wrt: Wrt = None) -> Derivative:
    """The gradient of `f`, as a function: along the arguments at `argnums`, or the leaves in `wrt`.

    It returns Values if it is given one or is nested in another derivative, and NumPy otherwise.

    >>> print(grad(grad(lambda x: x**3))(2.0))
    12.0
    >>> w, bias = Value(2), Value(1)
    >>> print(*grad(lambda x: (w * x + bias) ** 2, wrt=[w, bias])(3.0))
    42.0 14.0
    >>> grad(lambda p: p["c"] * p["w"].sum())({"w": [1, 2], "c": 5})
    {'w': array([5., 5.]), 'c': np.float64(3.0)}
    """
    both = value_and_grad(f, argnums, wrt=wrt)
    return lambda *args, **kwargs: both(*args, **kwargs)[1]


def jacobian(f: Function, argnums: Argnums = 0, *, wrt: Wrt = None) -> Derivative:
    """Every output's slope along every input, in the shape `output.shape + input.shape`.

    >>> jacobian(lambda x: x * x[0])([2.0, 3.0]).tolist()
    [[4.0, 0.0], [3.0, 2.0]]
    """
    both = _with_slopes(f, argnums, wrt, _rows)
    return lambda *args, **kwargs: both(*args, **kwargs)[1]


def hessian(f: Function, argnums: Argnums = 0, *, wrt: Wrt = None) -> Derivative:
    """The second derivatives of `f`; for several arguments or leaves, a table of blocks.

    >>> hessian(lambda x: x[0] ** 2 * x[1])([1.0, 3.0]).tolist()
    [[6.0, 2.0], [2.0, 0.0]]
    """
    leaves = None if wrt is None else leaves_in(wrt)
    wrt = wrt if isinstance(wrt, Value) else leaves
    first = grad(f, argnums, wrt=wrt)

    def second(*args: object, **kwargs: object) -> object:
        slopes: list[object] = []  # as the first derivative last gave them

        def part(i: int, /, *args: object, **kwargs: object) -> object:
            slopes[:] = [first(*args, **kwargs)]
            return flatten(slopes)[i]

        rows: list[object] = []
        while not rows or len(rows) < len(flatten(slopes)):
            row = jacobian(functools.partial(part, len(rows)), argnums, wrt=wrt)
            rows.append(row(*args, **kwargs))
        table = unflatten(slopes[0], rows)
        return tuple(table) if isinstance(wrt, list) else table  # type: ignore[arg-type]

    return second


def jvp(f: Function, x: object, v: object) -> tuple[Any, Any]:
    """`f(x)`, and its slope along the direction `v`: the Jacobian times `v`, without the Jacobian.

    `v` has the shape of `x`. As with `grad`, Values in give Values out.

    >>> print(*jvp(lambda x: x * x[0], [2.0, 3.0], [1.0, 0.0]))
    [4. 6.] [4. 3.]
    """
    given = [(as_value(cast(Array, a)), as_value(cast(Array, b))) for a, b in pairs(x, v)]
    for a, b in given:
        if a.shape != b.shape:
            raise ValueError(f"v must have the shape of x: {a.shape}, not {b.shape}")

    def line(t: Value, *_: object) -> object:
        kinds = (np.result_type(a.dtype, 1.0) for a, _ in given)
        return f(unflatten(x, (a + (t * b).astype(k) for (a, b), k in zip(given, kinds))))

    return _with_slopes(line, 0, None, _column)(0.0, x, v)  # type: ignore[no-any-return]
