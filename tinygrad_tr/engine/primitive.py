"""`primitive`: an operation with derivative rules of your own."""

import functools
import os
import sys
from collections.abc import Callable

import numpy as np

from . import operations as ops
from .conversion import floats
from .operations import Array, Operation, Rule
from .value import Value


def primitive(
    forward: Callable[..., object], *rules: Rule | None, name: str | None = None
) -> Operation:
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
