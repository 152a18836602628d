"""Derivatives as functions: `grad` and its kin, and `primitive` for rules of your own."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from . import operations as ops
from .mode import MODE, switch
from .operations import Array, Operation, Rule
from .value import Value, as_value, read_only
from .walk import walk

Function: TypeAlias = Callable[..., Any]
Argnums: TypeAlias = int | Sequence[int]


def gradients(
    result: Value,
    leaves: Sequence[Value],
    seed: Array = 1,
    since: int = 0,
    differentiable: bool = False,
) -> list[Array]:
    """The gradient of `result` at each leaf, leaving every `.grad` alone."""
    differentiable = differentiable or MODE.get().recording is not None
    found = walk(result, result._shaped(seed, "gradient"), since, differentiable)
    return [found[leaf] if leaf in found else np.zeros_like(leaf._data) for leaf in leaves]


def result_of(f: Function, *args: Any, **kwargs: Any) -> Value:
    """Call `f`, and make one Value of whatever it returns."""
    result = f(*args, **kwargs)
    if result is None:
        raise TypeError("the function returned None; it must return its result")
    return as_value(np.stack(result) if isinstance(result, list | tuple) else result)


def _value_and_jacobian(f: Function, argnums: Argnums, scalar: bool) -> Function:
    positions = [argnums] if isinstance(argnums, int) else list(argnums)

    def differentiate(*args: Any, **kwargs: Any) -> tuple[Array, Any]:
        if not all(-len(args) <= i < len(args) for i in positions):
            raise TypeError(f"argnums={argnums}, but {len(args)} arguments came by position")
        mode, given = MODE.get(), (*args, *kwargs.values())
        keep = mode.nested or bool(mode.recording) or any(isinstance(x, Value) for x in given)
        with switch(grad=True, nested=True):
            # A new node for each argument keeps this derivative apart from those around it.
            fresh = {i % len(args): ops.identity(as_value(args[i])) for i in positions}
            for point in fresh.values():
                point.requires_grad = True
            points = [fresh[i % len(args)] for i in positions]
            y = result_of(f, *(fresh.get(i, x) for i, x in enumerate(args)), **kwargs)
            if scalar and y.size != 1:
                raise ValueError(
                    f"a gradient needs one number, but the function returned shape {y.shape}: "
                    "sum it, or use jacobian"
                )
            since = min(point.number for point in points)
            seeds = (np.arange(y.size).reshape(y.shape) == i for i in range(y.size))
            rows = [gradients(y, points, seed, since, keep) for seed in seeds]
            slopes = [
                column[0] if scalar else np.stack(column).reshape(y.shape + point.shape)
                for point, column in zip(points, zip(*rows))
            ]
        value, *slopes = (as_value(x) if keep else _numpy(x) for x in (y, *slopes))
        return value, slopes[0] if isinstance(argnums, int) else tuple(slopes)

    return differentiate


def _numpy(x: Array) -> Array:
    return np.array(x._data if isinstance(x, Value) else x)[()]


def value_and_grad(f: Function, argnums: Argnums = 0) -> Function:
    """A function that gives both `f` and its gradient, from one pass.

    >>> print(*value_and_grad(lambda x: x**2)(3.0))
    9.0 6.0
    """
    return _value_and_jacobian(f, argnums, scalar=True)


def grad(f: Function, argnums: Argnums = 0) -> Function:
    """The gradient of `f` along the arguments at `argnums`, as a function.

    It returns Values if it is given one or is nested in another derivative, and NumPy otherwise.

    >>> print(grad(grad(lambda x: x**3))(2.0))
    12.0
    """
    both = value_and_grad(f, argnums)
    return lambda *args, **kwargs: both(*args, **kwargs)[1]


def jacobian(f: Function, argnums: Argnums = 0) -> Function:
    """Every output's slope along every input, in the shape `output.shape + input.shape`.

    >>> jacobian(lambda x: x * x[0])([2.0, 3.0]).tolist()
    [[4.0, 0.0], [3.0, 2.0]]
    """
    both = _value_and_jacobian(f, argnums, scalar=False)
    return lambda *args, **kwargs: both(*args, **kwargs)[1]


def hessian(f: Function, argnums: Argnums = 0) -> Function:
    """The second derivatives of `f`; for several arguments, a table of blocks.

    >>> hessian(lambda x: x[0] ** 2 * x[1])([1.0, 3.0]).tolist()
    [[6.0, 2.0], [2.0, 0.0]]
    """
    if isinstance(argnums, int):
        return jacobian(grad(f, argnums), argnums)
    rows = [jacobian(grad(f, i), argnums) for i in argnums]
    return lambda *args, **kwargs: tuple(row(*args, **kwargs) for row in rows)


def primitive(forward: Function, *rules: Rule | None, name: str | None = None) -> Operation:
    """An operation of your own, with one `rule(g, out, *inputs)` per input.

    `forward` gets arrays. A rule of None means that no gradient flows to that input. Rules that
    are written in NumPy also give higher derivatives.

    >>> cube = primitive(lambda x: x**3, lambda g, out, x: g * 3 * x**2, name="cube")
    >>> print(grad(cube)(2.0))
    12.0
    """
    name = name or forward.__name__
    if not rules:
        raise TypeError(f"{name} needs one derivative rule per input")

    def checked_forward(*inputs: Array) -> Array:
        if len(inputs) != len(rules):
            raise TypeError(f"{name} got {len(inputs)} inputs, but has rules for {len(rules)}")
        return Value(forward(*map(read_only, inputs)))._data

    def checked_rule(position: int, rule: Rule, g: Array, out: Array, *inputs: Array) -> Array:
        share = rule(*map(read_only, (g, out, *inputs)))
        if share is None:
            raise TypeError(f"a rule of {name} returned None; it must return the gradient")
        share = share if isinstance(share, Value) else Value(share)._data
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
    return Operation(name, checked_forward, *checked, masked=True)
