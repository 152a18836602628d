"""Backpropagation: the chain rule, applied from the newest node to the oldest."""

from __future__ import annotations

import math
from heapq import heappop, heappush
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy import float64

from .mode import MODE
from .operations import Array

if TYPE_CHECKING:
    from .value import Value


class Edge(NamedTuple):
    """The share of its gradient that `node` hands to its input at `position`."""

    node: Value
    position: int
    share: Array


@np.errstate(all="ignore")
def walk(
    root: Value,
    seed: Array,
    since: int = 0,
    differentiable: bool = False,
    edges: list[Edge] | None = None,
) -> dict[Value, Array]:
    """The gradient of each node that `root` depends on, given that its own is `seed`.

    Nodes numbered below `since` count as constants. A `differentiable` walk runs the rules on
    Values, so its results have a graph of their own. `edges` collects each share, in order.
    """
    gradients = {root: seed}
    # A node is newer than its inputs. Newest first, each has all its shares before its turn.
    waiting = [(-root.number, root)] if root.requires_grad and root.op else []
    while waiting:
        node = heappop(waiting)[1]
        op, g = node.op, gradients[node]
        assert op is not None
        arguments = (g, node, *node._operands()) if differentiable else (g, node._data) + node.seen
        parents, position = (node._a, node._b) + node._more, -1
        for rule in op.rules:
            parent = parents[position := position + 1]
            if parent is None or not parent.requires_grad or parent.number < since or not rule:
                continue
            share, like = rule(*arguments), parent._data
            if not (type(share) is type(like) is float64 and share == share):
                if op.masked:
                    share = _mask(share, g)
                if share.shape != like.shape or share.dtype is not like.dtype:
                    share = _fit_to(like, share)
                if type(share) is np.ndarray and not share.shape:
                    share = share[()]  # back on the quick path for scalars
            if edges is not None:
                edges.append(Edge(node, position, share))
            if parent in gradients:
                gradients[parent] = gradients[parent] + share
            else:
                gradients[parent] = share
                if parent.op is not None:
                    heappush(waiting, (-parent.number, parent))
    return gradients


def trace(root: Value) -> tuple[dict[Value, Array], list[Edge]]:
    """The gradients of the sum of `root`, and every share on the way, in order."""
    edges: list[Edge] = []
    return walk(root, np.ones_like(root._data)[()], edges=edges), edges


def _mask(share: Array, g: Array) -> Array:
    """Let a branch that was not chosen contribute 0, even if its local derivative is NaN."""
    if MODE.get().recording is None:
        numbers: Array = getattr(share, "_data", share)
        if not math.isnan(np.vdot(numbers, numbers)):
            return share
    # Zeroing wherever g is 0 would also cut the paths that second derivatives need.
    return np.where((g == 0) & (share != share), 0, share) if share.shape == g.shape else share


def _fit_to(like: Array, share: Array) -> Array:
    """Undo broadcasting and promotion: an element that was used many times gets the sum."""
    shape, dtype = like.shape, like.dtype
    if share.shape != shape:
        added = share.ndim - len(shape)
        stretched = [added + i for i, n in enumerate(shape) if n != share.shape[added + i]]
        share = share.sum((*range(added), *stretched), keepdims=added == 0)
        share = share if share.shape == shape else share.reshape(shape)
    return share if share.dtype == dtype else share.astype(dtype)


def ancestors(*roots: Value) -> list[Value]:
    """The roots and all that they were computed from, oldest first."""
    found, waiting = set(roots), list(roots)
    while waiting:
        for parent in waiting.pop().inputs:
            if parent is not None and parent not in found:
                found.add(parent)
                waiting.append(parent)
    return sorted(found, key=lambda node: node.number)
