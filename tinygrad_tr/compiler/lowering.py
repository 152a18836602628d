"""From a recorded graph to a Program, without its dead, repeated or constant work."""

import math
import os
from collections.abc import Collection, Hashable, Sequence
from typing import TypeAlias, cast

import numpy as np

from ..engine import Array, Operation, Stream, Value
from ..engine import operations as ops
from . import program
from .elementwise import LOWERINGS
from .program import (
    BYTES,
    OUTPUTS,
    SOURCES,
    Address,
    Assembler,
    Given,
    Program,
    Target,
    View,
    literal,
)
from .recording import Recording, RecordingError
from .traced import Node, Tape, Traced

Source: TypeAlias = Value | Stream | Array
Sources: TypeAlias = dict[Hashable, tuple[int, Source]]  # each with its slot
Argument: TypeAlias = Node | Array

# Multiplications in one product. Beyond this, BLAS's blocking and threads pay; and ten times sooner
# on a processor with narrower vectors than AVX-512's, whose registers hold smaller tiles.
_BLAS_WINS = 100_000_000 // max(os.cpu_count() or 1, 2)
_FEW = 64  # elements of a constant that goes by its contents, and not by its address
_REDUCTIONS = {ops.total: ops.add, ops.largest: ops.maximum, ops.smallest: ops.minimum}
_CHECKS = {ops.forbid, ops.rarely, ops.any_nan}
_MAY_WRAP = {ops.astype, ops.add, ops.subtract, ops.negative, ops.multiply, ops.power, ops.matmul}
_MAY_WRAP |= {ops.fmod}  # by 0, NumPy gives 0
_LOGIC = {ops.bitwise_and, ops.bitwise_or, ops.bitwise_xor, ops.invert}


def kind_of(dtype: np.dtype[np.generic]) -> str:
    """The machine's type for a dtype. Whole numbers, such as counts, are exact in float64."""
    if dtype.kind not in "iu" and dtype.char not in BYTES:
        raise RecordingError(f"{dtype} cannot be compiled: use float32 or float64")
    return dtype.char if dtype.char in BYTES else "d"


def _numbers(x: Argument) -> Array:
    return x.array if isinstance(x, Node) else x


class Lowering(Assembler):
    """Lowers one recording, and adds what it reads to `sources`.

    Whatever follows neither from a stream nor from a leaf in `written` is a constant.
    """

    def __init__(
        self,
        recording: Recording,
        written: Collection[Value],
        sources: Sources,
        target: Target,
        as_doubles: bool = True,
    ) -> None:
        super().__init__(target)
        self.as_doubles = as_doubles  # whether outputs are, or keep their kinds
        self.recording, self.sources, self.varying = recording, sources, recording.varying(written)
        self.leaves = {node: leaf for leaf, node in recording.leaves.items()}
        self.views: dict[Node, View] = {}
        self.advances = {OUTPUTS: 0}
        self.tape = Tape()  # for operations that are lowered by writing them with others

    def program(self) -> Program:
        """Lower all that the step writes, reports and checks."""
        recording = self.recording
        checks = [node for node in recording.tape.nodes if node.op in _CHECKS]
        roots = [*recording.writes.values(), *recording.outputs, *recording.finite, *checks]
        live = set(filter(self.varies, roots))
        for node in reversed(recording.tape.nodes):
            live.update(filter(self.varies, node.arguments) if node in live else ())
        for node in recording.tape.nodes:  # in order, so that `view` never recurses far
            if node in live and node.op not in _CHECKS:
                self.view(node)
                if node.array.dtype.kind in "iu" and node.op in _MAY_WRAP:
                    self.keep_whole(node)
        writes: dict[int, Address] = {}
        for leaf, new in recording.writes.items():
            view = self.view(new, kind_of(leaf.dtype))
            writes[self.own(view, writes)] = Address(self.slot(id(leaf), leaf) + 1)
        for output in recording.outputs:
            address = Address(OUTPUTS, self.advances[OUTPUTS])
            kind = "d" if self.as_doubles else kind_of(_numbers(output).dtype)
            writes[self.own(self.view(output, kind), writes)] = address
            self.advances[OUTPUTS] += -(-BYTES[kind] * _numbers(output).size // 8) * 8
        checks += [node for node in self.tape.nodes if node.op in _CHECKS]
        tested = [self.tested(node) for node in checks if self.varies(node)] + recording.finite
        finite = dict.fromkeys(self.own(self.view(x).compact(), {}) for x in tested)
        swaps = tuple(self.slot(id(leaf), leaf) for leaf in recording.writes)
        moves = tuple(Address(*advance) for advance in self.advances.items())
        return Program((*self.instructions,), (*writes.items(),), (*finite,), swaps, moves)

    def keep_whole(self, node: Node) -> None:
        """Whole numbers are held as floats. Those have a -0, and do not wrap around."""
        limits, x = np.iinfo(node.array.dtype), self.traced(node)
        self.views[node] = self.map(ops.add, "d", self.views[node], self.view(0.0, "d"))
        inside = (x >= max(limits.min, -(2**53))) & (x <= min(limits.max, 2**53))
        if ops.rarely(~inside):
            raise RecordingError("a whole number is beyond 2**53: compute it as a float")

    def tested(self, check: Node) -> Argument:
        """Numbers that are finite as long as the check comes out as it did."""
        if check.op is ops.any_nan:
            return check.arguments[0]
        return self.tape.argument(ops.where(self.traced(check.arguments[0]), np.nan, 0))

    def varies(self, x: Argument) -> bool:
        return isinstance(x, Node) and bool(x.depends & self.varying)

    def traced(self, x: Argument) -> Array:
        return cast(Array, Traced(self.tape, x)) if isinstance(x, Node) else x

    def slot(self, key: Hashable, source: Source) -> int:
        return self.sources.setdefault(key, (SOURCES + 2 * len(self.sources), source))[0]

    def own(self, view: View, taken: dict[int, Address]) -> int:
        """An elementwise instruction that gives just this view, and has no other place to go."""
        computed = isinstance(self.instructions[view.source], program.Map)
        if computed and self.is_whole(view) and view.source not in taken:
            return view.source
        return self.copy(view, tag=len(taken)).source

    def view(self, x: Argument | float, kind: str | None = None) -> View:
        """Where to find a node or a constant, as numbers of the given kind."""
        x = x.node if isinstance(x, Traced) else x
        if isinstance(x, Node) and self.varies(x):
            if x not in self.views:
                self.views[x] = self.cast(self.translate(x), kind_of(x.array.dtype))
            return self.cast(self.views[x], kind) if kind else self.views[x]
        if kind and type(x) in (int, float) and _is_plain(number := cast(float, x)):
            return self.add(Given(kind, (), repr(float(number != 0 if kind == "?" else number))))
        data = np.asarray(x.array if isinstance(x, Node) else x)
        data = np.asarray(data, kind := kind or kind_of(data.dtype), order="C")
        bits = data.ravel().view(f"u{data.itemsize}")  # which tell 0 from -0
        uniform = data.size and bits[0] == bits[-1] and (bits == bits[0]).all()
        if uniform and (data.size > 1 or _is_plain(float(data.flat[0]))):
            return self.view(float(data.flat[0]), kind).stretch(data.shape)
        return self.in_memory(data, data.shape)

    def in_memory(self, data: Array, shape: tuple[int, ...]) -> View:
        key = (data.tobytes() if data.size <= _FEW else data.ctypes.data, data.size, data.dtype)
        return self.add(Given(data.dtype.char, shape, Address(self.slot(key, data))))

    def load(self, node: Node) -> View:
        kind, shape = kind_of(node.array.dtype), node.array.shape
        if node in self.leaves:
            leaf = self.leaves[node]
            return self.add(Given(kind, shape, Address(self.slot(id(leaf), leaf))))
        stream, before = self.recording.draws[node]
        slot, row = self.slot(id(stream), stream), BYTES[kind] * math.prod(shape[1:])
        self.advances[slot] = row * self.recording.drawn[stream]
        return self.add(Given(kind, shape, Address(slot, row * before)))

    def translate(self, node: Node) -> View:
        """One node that varies."""
        if (op := node.op) is None:
            return self.load(node)
        dtype, shape, kind = node.array.dtype, node.array.shape, kind_of(node.array.dtype)
        x, *rest = inputs = [x if self.varies(x) else _numbers(x) for x in node.arguments]
        if op in (ops.identity, ops.detach):
            return self.view(x)
        if op is ops.astype:
            view = self.view(x, kind)
            return self.map(ops.astype, "d", view) if dtype.kind in "iu" else view
        if op is ops.broadcast_to:
            return self.view(x).stretch(shape)
        if op in (ops.reshape, ops.transpose):
            return self.rearrange(self.view(x), lambda array: op.forward(array, *rest))
        if op is ops.index and not any(isinstance(i, Node | np.ndarray | bool) for i in rest):
            index = (*rest,) if _has_ellipsis(rest) else (*rest, ...)  # so, always a view
            return self.rearrange(self.view(x), lambda array: op.forward(array, *index))
        if op is ops.index:
            return self.move(True, x, _numbers(x).shape, rest, shape)
        if op is ops.scatter_add and not _numbers(x).size:
            return self.view(np.zeros(shape, dtype))
        if op is ops.scatter_add:
            return self.move(False, x, shape, rest[1:], shape)
        if op is ops.join:
            return self.view(_join(self.traced(x), self.traced(rest[0]), cast(int, rest[1])))
        if op in _REDUCTIONS:
            axes = cast(list[int], rest[1:])
            view = self.terms(x, kind, math.prod(_numbers(x).shape[axis] for axis in axes))
            return self.shaped(self.reduce(_REDUCTIONS[op], [view], axes), shape)
        if op is ops.matmul:
            a, b = (self.terms(factor, kind, _numbers(x).shape[-1]) for factor in inputs)
            return self.matmul(a, b, shape)
        if op is ops.cumsum and _numbers(x).shape[cast(int, rest[0])] <= _FEW:
            return self.view(_running_sums(self.traced(x), cast(int, rest[0])))
        whole_power = op is ops.power and dtype.kind in "iu" and self.varies(rest[0])  # may raise
        if op not in LOWERINGS or (op in _LOGIC and kind != "?") or whole_power:
            return self.call_out(op, inputs, kind, shape)
        if op in _LOGIC or op is ops.where:
            kinds = "?" + kind * 2
        else:
            common = kind_of(np.result_type(*map(_numbers, inputs))) if kind == "?" else kind
            kinds = common.replace("?", "d") * len(inputs)
            kind = kinds[0] if op.rules else kind  # arithmetic on booleans is done on numbers
        return self.map(op, kind, *map(self.view, inputs, kinds))

    def call_out(
        self, op: Operation, inputs: list[Argument], kind: str, shape: tuple[int, ...]
    ) -> View:
        arrays = [isinstance(x, Node | np.ndarray | np.generic) for x in inputs]
        views = (self.stored(self.view(x)) for x, array in zip(inputs, arrays) if array)
        settings = (_numbers(x).dtype.char if array else (x,) for x, array in zip(inputs, arrays))
        return self.add(program.Callout(kind, shape, (*views,), op, (*settings,)))

    def stored(self, view: View) -> View:
        """With every element in memory, for a function that is called out to."""
        written_in = literal(self.instructions[view.source])
        return self.copy(view) if written_in or 0 in view.strides else view

    def terms(self, x: Argument, kind: str, count: int) -> View:
        """`x` in the kind of number in which so many of its elements are added up."""
        return self.view(x, "d" if kind == "?" or ops.is_long(np.empty(0, kind), count) else kind)

    def matmul(self, a: View, b: View, shape: tuple[int, ...]) -> View:
        most = _BLAS_WINS if self.target.lanes("d") == 8 else _BLAS_WINS // 10
        if len(a.shape) == len(b.shape) == 2 and math.prod(shape) * b.shape[0] > most:
            kind, views = self.kind(a), (self.stored(a), self.stored(b))
            return self.add(program.Callout(kind, shape, views, ops.matmul, (kind, kind)))
        # As (..., rows, inner, 1) times (..., 1, inner, columns), summed over the inner axis.
        a = self.rearrange(a, lambda a: np.atleast_2d(a)[..., None])
        b = self.rearrange(b, lambda b: (b[:, None] if b.ndim == 1 else b)[..., None, :, :])
        inner = max(len(a.shape), len(b.shape)) - 2
        return self.shaped(self.reduce(ops.add, [a, b], [inner]), shape)

    def shaped(self, view: View, shape: tuple[int, ...]) -> View:
        return self.rearrange(view, lambda array: array.reshape(shape))

    def move(
        self,
        gather: bool,
        x: Argument,
        whole: tuple[int, ...],
        parts: list[Argument],
        shape: tuple[int, ...],
    ) -> View:
        """Fetch from, or add to, an array of shape `whole`. Axes past the index move as blocks."""
        index = list(map(self.traced, parts))
        used = len(whole) if _has_ellipsis(index) else _axes_used(index)
        block = math.prod(whole[used:])
        positions, kind = _positions(whole[:used], index) * block, kind_of(_numbers(x).dtype)
        if gather and not self.varies(x) and _numbers(x).size > _FEW:
            # Only its address enters the program, so data of any length shares the machine code.
            values = self.in_memory(np.asarray(_numbers(x), kind, order="C"), (1,))
        else:
            values = self.view(x) if gather else self.terms(x, kind, positions.size)
        views = [values, self.view(positions, "d")]
        views = [view if self.is_whole(view) else self.copy(view) for view in views]
        flat = tuple(program.dense(view.source, (math.prod(view.shape),)) for view in views)
        return self.add(program.Move(self.kind(views[0]), shape, flat, gather, block))


def _positions(shape: tuple[int, ...], index: list[Array]) -> Array:
    """The flat position of each element that `index` picks: always inside the array."""
    fixed = [np.zeros(i.shape, np.intp) if isinstance(i, Traced) else i for i in index]
    positions: Array = np.arange(math.prod(shape)).reshape(shape)[(*fixed,)]
    for k, part in enumerate(index):
        if part is fixed[k]:
            continue
        from_end = _has_ellipsis(index[:k])
        axis = len(shape) - _axes_used(fixed[k:]) if from_end else _axes_used(fixed[:k])
        part = np.where(part < 0, part + shape[axis], part)
        inside = (part >= 0) & (part < shape[axis])
        ops.forbid(~inside, IndexError)
        # Index a stand-in whose elements say which element of `part` led to them.
        which, after = np.arange(part.size), shape[axis + 1 :]
        stand_in = which.reshape(-1, *[1] * len(after))
        stand_in = np.broadcast_to(stand_in, (*shape[:axis], part.size, *after))
        which = stand_in[(*fixed[:k], which.reshape(part.shape), *fixed[k + 1 :])]
        steps = np.where(inside, part, 0)
        steps = steps if len(index) == 1 else steps.ravel()[which]
        positions = positions + steps * math.prod(after)
    return positions


def _is_plain(number: float) -> bool:
    """Only such numbers enter the code itself, so that a new setting needs no new code."""
    return abs(number) == math.inf or (abs(number) <= 4 and 2 * number % 1 == 0)


def _has_ellipsis(index: Sequence[object]) -> bool:
    return any(part is ... for part in index)


def _axes_used(index: Sequence[object]) -> int:
    parts = [part for part in index if part is not None and part is not ...]
    masks = [isinstance(part, bool) or getattr(part, "dtype", None) == "?" for part in parts]
    return sum(np.ndim(cast(Array, part)) if is_mask else 1 for part, is_mask in zip(parts, masks))


def _running_sums(x: Array, axis: int) -> Array:
    """Each is the sum of a copy of the line, with the later elements left out."""
    lines, earlier = np.moveaxis(x, axis, -1)[..., None], np.tri(x.shape[axis], dtype=bool).T
    return cast(Array, np.moveaxis(ops.where(earlier, lines, False).sum(-2), -1, axis))


def _join(a: Array, b: Array, axis: int) -> Array:
    """Concatenation, as a choice between two gathers."""
    if not (a.size and b.size):
        return a if a.size else b
    left, right = (np.arange(x.size).reshape(x.shape) for x in (a, b))
    at = np.concatenate([left, ~right], axis)
    return cast(Array, np.where(at >= 0, a.ravel()[at.clip(0)], b.ravel()[(~at).clip(0)]))
