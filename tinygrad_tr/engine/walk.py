"""Backpropagation: the chain rule, applied from the newest node to the oldest."""

from collections.abc import Callable
from operator import attrgetter
from typing import Protocol, Self, TypeVar

import numpy as np

from .operations import Array, Operation

N = TypeVar("N", bound="Node")  # read "Value"


def ancestors(root: N, since: int = 0) -> list[N]:
    """The root and all that it was computed from, oldest first: micrograd's topological order."""
    found, known = [root], {root}
    for node in found:  # which grows as we go
        for parent in node.inputs:
            if parent is not None and parent not in known and parent.number >= since:
                found.append(parent)
                known.add(parent)
    return sorted(found, key=attrgetter("number"))


def chain_rule(node: "Node", position: int, g: Array) -> Array:
    """The share of a node's gradient `g` that goes to one of its inputs.

    The operation has a rule for each input. For a * b they are g * b and g * a.
    """
    assert node.op is not None
    return node.op.share(position, g, node.array, node.seen)


@np.errstate(all="ignore")
def walk(
    root: N, seed: Array, step: Callable[[N, int, Array], Array] = chain_rule, since: int = 0
) -> dict[N, Array]:
    """The gradient of each node that `root` depends on, given that its own is `seed`.

    `backward` leaves the last two alone. Pictures pass a `step` that also notes each share, and
    `grad` passes `since`: nodes with lower numbers, made before its function ran, are constants.
    """
    gradients = {root: seed}
    # A node is newer than its inputs. So newest first, each has all its shares before its turn.
    for node in reversed(ancestors(root, since=since)):
        if node.op is None or node not in gradients:
            continue
        for position, rule in enumerate(node.op.rules):
            parent = node.inputs[position]
            # An input with no rule, such as the condition of `where`, gets no gradient.
            if rule and parent is not None and parent.requires_grad and parent.number >= since:
                share = step(node, position, gradients[node])
                # Where paths meet, their shares add up.
                gradients[parent] = gradients[parent] + share if parent in gradients else share
    return gradients


class Node(Protocol):
    """What the walk needs to know of a Value. `value.py` imports this file, and not the reverse."""

    op: Operation | None
    inputs: tuple[Self | None, ...]
    seen: tuple[Array, ...]
    number: int
    requires_grad: bool

    @property
    def array(self) -> Array: ...
