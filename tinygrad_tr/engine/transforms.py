"""Derivatives as functions: `grad` and its kin, and `primitive` for rules of your own."""

import functools
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from . import operations as ops
from .conversion import floats, shaped_like, snapshot
from .mode import MODE, switch
from .operations import Array, Operation, Rule
from .severed import Mark, severed
from .value import Value, as_value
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
    return _one_value(f(*args, **kwargs))


def _one_value(result: object) -> Value:
    if result is None:
        raise TypeError("the function returned None; it must return its result")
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


def _refuse_if_cut(f: Function, args: Sequence[object], points: dict[int, Value], y: Value) -> None:
    """A bare number may be a constant. If it follows each nudge of the point, it is not."""
    results = []
    for h in 0, 1e-4, 2e-4:
        moved = {i: Value(x.array + h * (1 + abs(x.array))) for i, x in points.items()}
        results.append(result_of(f, *(moved.get(i, x) for i, x in enumerate(args))))
    same = [np.array_equal(a.array, b.array, True) for a, b in zip([y, *results], results)]
    # Noise differs with no nudge at all, and a branch that begins nearby has a graph.
    if same == [True, False, False] and not any(x.requires_grad for x in results):
        raise ValueError(
            "the function's result follows its argument but has no graph back to it, so the slope "
            "would be 0: compute it from the Value itself, without .data or .item()"
        )


def _value_and_jacobian(f: Function, argnums: Argnums, wrt: Wrt, scalar: bool) -> Derivative:
    positions = [argnums] if isinstance(argnums, int) else list(argnums)
    if not callable(f):
        raise TypeError("give a function, as in tg.grad(lambda: loss(net(x), y), wrt=...)()")
    leaves = None if wrt is None else leaves_in(wrt)
    if leaves is not None and (argnums != 0 or not leaves):
        raise ValueError("give either argnums=, or wrt= with one or more leaves")

    def differentiate(*args: ArrayLike, **kwargs: object) -> tuple[object, object]:
        if not (leaves or all(-len(args) <= i < len(args) for i in positions)):
            raise TypeError(
                f"argnums={argnums}, but {len(args)} arguments came by position; for weights that "
                "the function uses by itself, give wrt=model.parameters()"
            )
        mode, since = MODE.get(), 0 if leaves else Value(0).number
        keep = mode.nested or any(isinstance(x, Value) for x in (*args, *kwargs.values()))
        with switch(grad=True, nested=True, in_place=False):
            # A new node for each argument keeps this derivative apart from those around it.
            fresh = {} if leaves else {i % len(args): _point(args[i]) for i in positions}
            points = leaves or [fresh[i % len(args)] for i in positions]
            y = _one_value(result := f(*(fresh.get(i, x) for i, x in enumerate(args)), **kwargs))
            if fresh and not (mode.nested or y.requires_grad or isinstance(result, Value)):
                _refuse_if_cut(functools.partial(f, **kwargs), args, fresh, y)
            if scalar and y.size != 1:
                raise ValueError(
                    f"a gradient needs one number, but the function returned shape {y.shape}: "
                    "sum it, or use jacobian"
                )
            seeds = (np.arange(y.size).reshape(y.shape) == i for i in range(y.size))
            rows = [gradients(y, points, seed, since, keep) for seed in seeds]
            slopes = [_stacked([r[i] for r in rows], y, x, scalar) for i, x in enumerate(points)]
        weights = [] if mode.nested else leaves or _closed_over(y, since)
        for i, point in fresh.items() if weights else ():
            _refuse_if_bypassed(args[i], point, y, since)
        results: list[object] = [y, *map(as_value, slopes)] if keep else []
        results = results or [snapshot(x).copy() for x in (y, *slopes)]
        if weights and mode.grad and not keep:
            results = [severed(x, Mark(weights[0], points[0].array)) for x in results]
        for leaf in leaves or ():
            leaf._grad_unused = True
        value, *found = results
        single = isinstance(wrt, Value) if leaves else isinstance(argnums, int)
        return value, found[0] if single else found if leaves else tuple(found)

    return differentiate


def _point(x: ArrayLike) -> Value:
    return +x if isinstance(x, Value) and x.requires_grad else Value(x)


def _stacked(rows: list[Array], y: Value, x: Value, scalar: bool) -> Array:
    if scalar or not rows:
        return rows[0] if rows else np.zeros(y.shape + x.shape, x.dtype)
    return np.stack(rows).reshape(y.shape + x.shape)


def value_and_grad(f: Function, argnums: Argnums = 0, *, wrt: Wrt = None) -> Derivative:
    """A function that gives both `f` and its gradient, from one pass.

    >>> print(*value_and_grad(lambda x: x**2)(3.0))
    9.0 6.0
    """
    return _value_and_jacobian(f, argnums, wrt, scalar=True)


def grad(f: Function, argnums: Argnums = 0, *, wrt: Wrt = None) -> Derivative:
    """The gradient of `f`, as a function: along the arguments at `argnums`, or the leaves in `wrt`.

    It returns Values if it is given one or is nested in another derivative, and NumPy otherwise.

    >>> print(grad(grad(lambda x: x**3))(2.0))
    12.0
    >>> w, bias = Value(2), Value(1)
    >>> print(*grad(lambda x: (w * x + bias) ** 2, wrt=[w, bias])(3.0))
    42.0 14.0
    """
    both = value_and_grad(f, argnums, wrt=wrt)
    return lambda *args, **kwargs: both(*args, **kwargs)[1]


def jacobian(f: Function, argnums: Argnums = 0, *, wrt: Wrt = None) -> Derivative:
    """Every output's slope along every input, in the shape `output.shape + input.shape`.

    >>> jacobian(lambda x: x * x[0])([2.0, 3.0]).tolist()
    [[4.0, 0.0], [3.0, 2.0]]
    """
    both = _value_and_jacobian(f, argnums, wrt, scalar=False)
    return lambda *args, **kwargs: both(*args, **kwargs)[1]


def hessian(f: Function, argnums: Argnums = 0, *, wrt: Wrt = None) -> Derivative:
    """The second derivatives of `f`; for several arguments or leaves, a table of blocks.

    >>> hessian(lambda x: x[0] ** 2 * x[1])([1.0, 3.0]).tolist()
    [[6.0, 2.0], [2.0, 0.0]]
    """
    if wrt is not None and not isinstance(wrt, Value):
        leaves = leaves_in(wrt)
        rows = [jacobian(grad(f, wrt=leaf), argnums, wrt=leaves) for leaf in leaves]
    elif isinstance(argnums, int):
        return jacobian(grad(f, argnums, wrt=wrt), argnums, wrt=wrt)
    else:
        rows = [jacobian(grad(f, i), argnums, wrt=wrt) for i in argnums]
    return lambda *args, **kwargs: tuple(row(*args, **kwargs) for row in rows)


def primitive(forward: Function, *rules: Rule | None, name: str | None = None) -> Operation:
    """An operation of your own, with one `rule(g, out, *inputs)` per input.

    `forward` gets arrays. A rule of None means that no gradient flows to that input. Rules that
    are written in NumPy also give higher derivatives.

    >>> cube = primitive(lambda x: x**3, lambda g, out, x: g * 3 * x**2, name="cube")
    >>> print(grad(cube)(2.0))
    12.0
    """
    name, caller = name or getattr(forward, "__name__", "primitive"), sys._getframe(1)
    place = f"{os.path.basename(caller.f_code.co_filename)}:{caller.f_lineno}"  # noqa: PTH119
    name = f"{name} ({place})" if name in (*ops.OPERATIONS, "<lambda>", "primitive") else name
    if not rules:
        raise TypeError(f"{name} needs one derivative rule per input")

    def checked_forward(*inputs: Array) -> Array:
        if len(inputs) != len(rules):
            raise TypeError(f"{name} got {len(inputs)} inputs, but has rules for {len(rules)}")
        return floats(forward(*map(ops.detach, inputs)))

    def checked_rule(position: int, rule: Rule, g: Array, out: Array, *inputs: Array) -> Array:
        share = rule(*map(ops.detach, (g, out, *inputs)))
        if share is None:
            raise TypeError(f"a rule of {name} returned None; it must return the gradient")
        share = share if isinstance(share, Value) else floats(share)
        shape = inputs[position].shape
        stretched = len(shape) <= out.ndim and all(
            n in (1, m) for n, m in zip(shape[::-1], out.shape[::-1])
        )
        if share.shape == shape or (share.shape == out.shape and stretched):
            return share
        if share.shape == ():
            return np.broadcast_to(share, out.shape if stretched else shape)
        raise ValueError(f"a rule of {name} gave shape {share.shape} for an input of shape {shape}")

    checked = [rule and functools.partial(checked_rule, i, rule) for i, rule in enumerate(rules)]
    return Operation(name, checked_forward, *checked, masked=True, place=place)
