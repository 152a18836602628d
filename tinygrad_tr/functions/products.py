"""Products of arrays, beyond `@`."""

import functools
import itertools
import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from ..engine import Array
from ..engine import operations as ops
from ..engine.operations import NUMPY
from .dispatch import axes_of, composes, only, operand


@composes(np.dot)
def dot(a: Array, b: Array) -> Array:
    """NumPy's dot: sum over the last axis of `a` and the second to last of `b`."""
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        return ops.multiply(a, b)
    if np.ndim(a) == 1 or np.ndim(b) <= 2:
        return ops.matmul(a, b)
    return ops.matmul(np.expand_dims(a, tuple(range(-np.ndim(b), -1))), b).squeeze(-2)


@composes(np.outer, np.linalg.outer)
def outer(a: Array, b: Array) -> Array:
    """The table of all products a[i] * b[j]."""
    return ops.multiply(operand(a).reshape(-1, 1), operand(b).ravel())


class _Factor(NamedTuple):
    """An array with a letter for each axis."""

    array: Array
    letters: str

    def size(self, letters: str) -> int:
        return math.prod(self.array.shape[self.letters.index(c)] for c in letters)

    def arranged(self, *groups: str) -> Array:
        """With one axis for each group of letters, and summed over the letters in none."""
        kept = "".join(groups)
        rest = [i for i, c in enumerate(self.letters) if c not in kept]
        x, letters = self.array, [c for c in self.letters if c in kept]
        x = x.sum((*rest,)) if rest else x
        x = x if letters == [*kept] else x.transpose([*map(letters.index, kept)])
        return x if x.shape == (shape := (*map(self.size, groups),)) else x.reshape(shape)


def _contract(a: _Factor, b: _Factor, needed: str) -> _Factor:
    """One stack of matrix products, which sums over the shared letters that are not `needed`."""
    shared = [c for c in a.letters if c in b.letters]
    stack, inner = ("".join(c for c in shared if (c in needed) == keep) for keep in (True, False))
    rows, columns = (
        "".join(c for c in x.letters if c in needed and c not in shared) for x in (a, b)
    )
    left, right = a.arranged(*stack, rows, inner), b.arranged(*stack, inner, columns)
    shape = *map(a.size, stack + rows), *map(b.size, columns)
    return _Factor((left @ right if inner else left * right).reshape(shape), stack + rows + columns)


def _factors(subscripts: str, arrays: list[Array]) -> tuple[list[_Factor], str]:
    """Each array with its letters, none of them twice; and the result's letters."""
    left, arrow, output = subscripts.replace(" ", "").partition("->")
    terms = left.split(",")
    if not all(re.fullmatch(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*", term) for term in [*terms, output]):
        raise ValueError(f"einsum's subscripts are letters, as in 'ij,jk->ik', not {subscripts!r}")
    spare = [(x.ndim - len(t) + 3) * ("." in t) for t, x in zip(terms, arrays)]
    dots = "".join(map(chr, range(0x3B1, 0x3B1 + max(spare))))  # Greek, for the axes in "..."
    terms = [t.replace("...", dots[len(dots) - n :]) for t, n in zip(terms, spare)] + terms[
        len(arrays) :
    ]
    once = "".join(sorted(c for c, n in Counter(left).items() if n == 1 and c.isalpha()))
    output = output.replace("...", dots) if arrow else dots + once
    sizes = {(c, n) for term, x in zip(terms, arrays) for c, n in zip(term, x.shape)}
    lengths = dict(sorted(sizes, key=lambda pair: pair[1] != 1))
    if (
        [*map(len, terms)] != [x.ndim for x in arrays]
        or any(n not in (1, lengths[c]) for c, n in sizes)
        or not {*dots} <= {*output} <= lengths.keys()
        or len(output) > len({*output})
    ):
        raise ValueError(f"{subscripts!r} does not fit the shapes {[x.shape for x in arrays]}")
    factors = []
    for term, x in zip(terms, arrays):
        while twice := [c for c in term if term.count(c) > 1]:
            i, j = term.index(twice[0]), term.rindex(twice[0])
            x, term = np.diagonal(x, 0, i, j), term[:i] + term[i + 1 : j] + term[j + 1 :] + twice[0]
        shape = tuple(map(lengths.__getitem__, term))
        factors.append(_Factor(x if x.shape == shape else np.broadcast_to(x, shape), term))
    return factors, output


@composes(np.einsum)
def einsum(subscripts: str, *operands: ArrayLike, optimize: object = False) -> Array:
    """Einstein's summation. Whatever `optimize` says, the smallest product goes first."""
    if not isinstance(subscripts, str):
        raise TypeError("give einsum its subscripts as text, as in 'ij,jk->ik'")
    factors, output = _factors(subscripts, [*map(operand, operands)])
    lengths = {c: x.size(c) for x in factors for c in x.letters}

    def needed(pair: tuple[int, int]) -> str:
        return output + "".join(x.letters for i, x in enumerate(factors) if i not in pair)

    def size(pair: tuple[int, int]) -> int:
        letters = {c for i in pair for c in factors[i].letters} & {*needed(pair)}
        return math.prod(map(lengths.__getitem__, letters))

    while len(factors) > 1:
        i, j = pair = min(itertools.combinations(range(len(factors)), 2), key=size)
        factors[i] = _contract(factors[i], factors[j], needed(pair))
        del factors[j]
    return factors[0].arranged(*output)


@composes(np.tensordot, np.linalg.tensordot)
def tensordot(a: Array, b: Array, axes: int | Sequence[int | Sequence[int]] = 2) -> Array:
    """Sum products over the last `axes` of `a` and the first of `b`, or over two lists of axes."""
    a, b = operand(a), operand(b)
    pair = axes if isinstance(axes, Sequence) else (range(-axes, 0), range(axes))
    ours, theirs = axes_of(a, pair[0]), axes_of(b, pair[1])
    if [a.shape[i] for i in ours] != [b.shape[i] for i in theirs]:
        raise ValueError(f"shapes {a.shape} and {b.shape} differ along the axes {axes}")
    partner = dict(zip(theirs, ours))
    left = "".join(map(chr, range(a.ndim)))
    right = "".join(chr(partner.get(i, a.ndim + i)) for i in range(b.ndim))
    return _contract(_Factor(a, left), _Factor(b, right), "".join({*left} ^ {*right})).array


@composes(np.inner)
def inner(a: Array, b: Array) -> Array:
    """Sum products over the last axis of each."""
    a, b = operand(a), operand(b)
    return tensordot(a, b, (-1, -1)) if a.ndim and b.ndim else a * b


@composes(np.vecdot, np.linalg.vecdot)
def vecdot(a: Array, b: Array, /, *, axis: int = -1) -> Array:
    """The dot product of each pair of vectors along an axis."""
    a, b = (np.moveaxis(operand(x), axis, -1) for x in (a, b))
    return (a[..., None, :] @ b[..., None])[..., 0, 0]


@composes(np.kron)
def kron(a: Array, b: Array) -> Array:
    """A block of a[i, j] * b in the place of each element of `a`."""
    a, b = operand(a), operand(b)
    ours, theirs = ((1,) * (max(a.ndim, b.ndim) - x.ndim) + x.shape for x in (a, b))
    a, b = (
        a.reshape([k for n in ours for k in (n, 1)]),
        b.reshape([k for n in theirs for k in (1, n)]),
    )
    return cast(Array, (a * b).reshape([m * n for m, n in zip(ours, theirs)]))


@composes(np.cross, np.linalg.cross)
def cross(a: Array, b: Array, *, axis: int = -1) -> Array:
    """The cross product of vectors of three elements."""
    a, b = (np.moveaxis(operand(x), axis, -1) for x in (a, b))
    for x in a, b:
        only("a vector's length", x.shape[-1], 3)
    ahead, behind = (..., [1, 2, 0]), (..., [2, 0, 1])
    return cast(Array, np.moveaxis(a[ahead] * b[behind] - a[behind] * b[ahead], -1, axis))


@composes(np.trace)
def trace(a: Array, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """The sum of a diagonal."""
    return cast(Array, np.diagonal(a, offset, axis1, axis2).sum(-1))


NUMPY[np.linalg.trace] = lambda x, *, offset=0: trace(x, offset, -2, -1)
NUMPY[np.vdot] = lambda a, b: operand(a).ravel() @ operand(b).ravel()
NUMPY[np.linalg.matmul] = ops.matmul
NUMPY[np.linalg.multi_dot] = lambda arrays: functools.reduce(ops.matmul, arrays)
