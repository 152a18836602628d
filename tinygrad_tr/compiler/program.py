"""Instructions over flat buffers: what a recorded step becomes before any code is written."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from ..engine import Array, Operation
from ..engine import operations as ops

BYTES = {"d": 8, "f": 4, "?": 1}  # NumPy's letters for float64, float32 and bool

# The table of pointers starts with these. Two slots for each source follow: a constant array, a
# stream's rows, or a leaf's numbers, which use the second for their next values.
SCRATCH, OUTPUTS, SOURCES = range(3)

# Every call of fit lowers its step anew, and meets the same layouts as the last.
_remembered = functools.lru_cache(maxsize=8192)


class Target(NamedTuple):
    """The processor to write code for."""

    cpu: str
    features: str

    def lanes(self, kind: str) -> int:
        """How many numbers fit in one vector register."""
        features = self.features.split(",")
        size = 64 if "+avx512f" in features else 32 if "+avx" in features else 16
        return size // max(BYTES[kind], 4)


class View(NamedTuple):
    """An array that lies within an instruction's result. Strides count elements."""

    source: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0

    def pick(self, axes: Sequence[int]) -> "View":
        """These axes, in this order."""
        shape, strides = (tuple(side[i] for i in axes) for side in (self.shape, self.strides))
        return self._replace(shape=shape, strides=strides)

    def compact(self) -> "View":
        """Each element once, in the order of memory."""
        axes = [i for i, stride in enumerate(self.strides) if stride]
        return self.pick(sorted(axes, key=lambda i: -self.strides[i]))

    def stretch(self, shape: tuple[int, ...]) -> "View":
        """Broadcast to `shape`."""
        strides = [0 if n == 1 else stride for n, stride in zip(self.shape, self.strides)]
        return self._replace(shape=shape, strides=(0,) * (len(shape) - len(strides)) + (*strides,))


class Address(NamedTuple):
    """So many bytes past the pointer in one slot of the table that machine code is given."""

    slot: int
    offset: int = 0


# An instruction fills one dense buffer: `shape` elements of a `kind` in BYTES, from `arguments`.


class Given(NamedTuple):
    """Numbers that are in memory already, or one number that is written into the code."""

    kind: str
    shape: tuple[int, ...]
    home: Address | str
    arguments: tuple[()] = ()


def literal(instruction: "Instruction") -> str | None:
    """The text of a number that is written into the code, and so has no place in memory."""
    home = instruction.home if isinstance(instruction, Given) else None
    return home if isinstance(home, str) else None


class Map(NamedTuple):
    """An elementwise operation. A `tag` keeps two equal copies from being merged."""

    kind: str
    shape: tuple[int, ...]
    arguments: tuple[View, ...]
    op: Operation
    tag: int = 0


class Reduce(NamedTuple):
    """`op` over the axes of the arguments beyond `shape`. Two arguments are multiplied first."""

    kind: str
    shape: tuple[int, ...]
    arguments: tuple[View, ...]
    along_sum: bool  # a vector holds terms of one result, rather than one term of several
    op: Operation


class Move(NamedTuple):
    """A gather or a scatter-add, of the first argument by the second's positions."""

    kind: str
    shape: tuple[int, ...]
    arguments: tuple[View, ...]
    gather: bool
    block: int  # elements that move together


class Callout(NamedTuple):
    """An operation that is left to its own function: to BLAS, to LAPACK, or to the user's."""

    kind: str
    shape: tuple[int, ...]
    arguments: tuple[View, ...]
    op: Operation
    # For each of the operation's arguments: the dtype of the next view, or a setting in a tuple.
    settings: tuple[str | tuple[object], ...]


Instruction: TypeAlias = Given | Map | Reduce | Move | Callout


class Program(NamedTuple):
    """One step. It holds no weights or data, so it serves as the key to its machine code."""

    instructions: tuple[Instruction, ...]
    writes: tuple[tuple[int, Address], ...]  # results that outlive the step
    checks: tuple[int, ...]  # results that must be finite; only then does the rest take effect:
    swaps: tuple[int, ...]  # these slots trade pointers with the next,
    advances: tuple[Address, ...]  # and these move on by so many bytes


@_remembered
def dense(source: int, shape: tuple[int, ...]) -> View:
    """All of a result, in row-major order."""
    return View(source, shape, tuple(math.prod(shape[i + 1 :]) for i in range(len(shape))))


def merge_axes(views: Sequence[View], start: int = 0) -> list[View]:
    """From `start` on, join neighbouring axes that every view steps through evenly."""
    views = list(views)
    for i in range(len(views[0].shape) - 1, start, -1):
        if all(v.strides[i - 1] == v.strides[i] * v.shape[i] for v in views):
            shape = views[0].shape
            shape = (*shape[: i - 1], shape[i - 1] * shape[i], *shape[i + 1 :])
            views = [
                v._replace(shape=shape, strides=v.strides[: i - 1] + v.strides[i:]) for v in views
            ]
    return views


class Assembler:
    """Collects instructions, each distinct one once, and chooses their layout in memory."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.instructions: list[Instruction] = []
        self._known: dict[Instruction, int] = {}

    def add(self, instruction: Instruction) -> View:
        number = self._known.setdefault(instruction, len(self.instructions))
        if number == len(self.instructions):
            self.instructions.append(instruction)
        return dense(number, instruction.shape)

    def kind(self, view: View) -> str:
        return self.instructions[view.source].kind

    def map(self, op: Operation, kind: str, *arguments: View) -> View:
        """An elementwise result, computed only along axes where some argument varies."""
        picked, axes, shape = _align(arguments)
        return _place_axes(self.add(Map(kind, picked[0].shape, picked, op)), axes, shape)

    def cast(self, view: View, kind: str) -> View:
        return view if self.kind(view) == kind else self.map(ops.astype, kind, view)

    def copy(self, view: View, axes: Sequence[int] | None = None, tag: int = 0) -> View:
        """The same elements in a dense buffer, whose axes may be stored in another order."""
        axes = tuple(axes or (i for i, n in enumerate(view.shape) if n > 1))
        result = Map(self.kind(view), view.pick(axes).shape, (view.pick(axes),), ops.identity, tag)
        return _place_axes(self.add(result), axes, view.shape)

    def is_whole(self, view: View) -> bool:
        """Whether a view is all of a buffer, in order."""
        view = view.pick([i for i, n in enumerate(view.shape) if n > 1])
        source = self.instructions[view.source]
        if literal(source):
            return False
        whole = math.prod(view.shape) == math.prod(source.shape)
        return whole and view == dense(view.source, view.shape)

    def rearrange(self, view: View, how: Callable[[Array], Array]) -> View:
        """Let NumPy work out the strides of a reshape, a transpose or a slice."""
        memory = np.empty(math.prod(self.instructions[view.source].shape), np.int8)
        result = how(np.ndarray(view.shape, np.int8, memory, view.offset, view.strides))
        if not np.may_share_memory(result, memory):
            return self.rearrange(self.copy(view), how)
        offset = result.ctypes.data - memory.ctypes.data
        return View(view.source, result.shape, result.strides, offset)

    def reduce(self, op: Operation, factors: list[View], axes: Sequence[int]) -> View:
        """Combine one view, or the product of two, over `axes`; those keep length one."""
        shape, kind = np.broadcast_shapes(*(f.shape for f in factors)), self.kind(factors[0])
        factors = [f.stretch(shape) for f in factors]
        kept = [i for i, n in enumerate(shape) if n > 1 and i not in axes]
        summed = [i for i in sorted(axes) if shape[i] > 1]
        if not summed:
            return self.map(ops.multiply, kind, *factors) if len(factors) == 2 else factors[0]
        lanes = self.target.lanes(kind)
        along = min([*kept[::-1], summed[-1]], key=lambda i: _cost((*factors,), (*kept,), i, lanes))
        for i, factor in enumerate(factors):
            used = [j for j in range(len(shape)) if factor.strides[j]]
            if factor.strides[along] not in (0, 1) and len(used) < len(kept + summed):
                order = sorted(used, key=along.__eq__)  # read many times: worth laying out anew
                factors[i] = self.copy(factor, order)
        kept.sort(key=along.__eq__)
        views = merge_axes([f.pick(kept + summed) for f in factors], start=len(kept))
        result = self.add(Reduce(kind, views[0].shape[: len(kept)], (*views,), along in summed, op))
        shape = tuple(1 if i in axes else n for i, n in enumerate(shape))
        return _place_axes(result, tuple(kept), shape)


@_remembered
def _align(views: tuple[View, ...]) -> tuple[tuple[View, ...], tuple[int, ...], tuple[int, ...]]:
    """Broadcast views, cut down to the axes along which any varies; those axes; the full shape."""
    shape = np.broadcast_shapes(*(view.shape for view in views))
    stretched = [view.stretch(shape) for view in views]
    axes = tuple(i for i in range(len(shape)) if any(view.strides[i] for view in stretched))
    # As in NumPy, a result is laid out like its arguments, if those that have every axis agree.
    full = (view.strides for view in stretched if all(view.strides[i] for i in axes))
    orders = {tuple(sorted(axes, key=lambda i: -abs(strides[i]))) for strides in full}
    axes = orders.pop() if len(orders) == 1 else axes
    return tuple(view.pick(axes) for view in stretched), axes, shape


@_remembered
def _place_axes(view: View, axes: tuple[int, ...], shape: tuple[int, ...]) -> View:
    """Undo `pick`: put the view's axes at `axes` of `shape`, and broadcast along the others."""
    strides = dict(zip(axes, view.strides))
    return View(view.source, shape, tuple(strides.get(i, 0) for i in range(len(shape))))


@_remembered
def _cost(factors: tuple[View, ...], kept: tuple[int, ...], along: int, lanes: int) -> float:
    """Roughly, the cycles that a reduction takes if its vectors run along one axis."""
    shape = factors[0].shape
    results = math.prod(shape[i] for i in kept)
    cost = math.prod(shape) / shape[along] * math.ceil(shape[along] / lanes)
    for factor in factors:
        if (stride := abs(factor.strides[along])) > 1:
            size = math.prod(n for n, step in zip(shape, factor.strides) if step)
            cost += size * min(1, stride / lanes)
    if along not in kept:
        return cost + results * 1.5 * math.log2(min(shape[along], lanes))  # adding up the lanes
    return cost + (along != kept[-1]) * results  # whoever reads it finds it transposed
