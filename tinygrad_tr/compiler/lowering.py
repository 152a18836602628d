"""From a recorded graph to a Program, without its dead, repeated or constant work."""

import math
from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np

from ..engine import (
    Array,
    Operation,
    Recording,
    RecordingError,
    Step,
    Stream,
    Value,
    ancestors,
    forbid,
    switch,
)
from ..engine import operations as ops
from .elementwise import LOWERINGS
from .program import BYTES, Address, Assembler, Instruction, Program, Target, View, dense

# The table of pointers starts with these. Two slots for each Value of the state follow (its
# numbers now and next), and then one for each source: a stream or a constant array.
SCRATCH, OUTPUTS, STATE = range(3)

Sources: TypeAlias = dict[Hashable, Stream | Array]

_BLAS_WINS = 3_000_000  # multiplications in one product; beyond this, blocking and threads pay
_REDUCTIONS = {ops.total: ops.add, ops.largest: ops.maximum, ops.smallest: ops.minimum}


def kind_of(dtype: np.dtype[Any]) -> str:
    """The machine's type for a dtype. Whole numbers, such as counts, are exact in float64."""
    if dtype.kind not in "iu" and dtype.char not in BYTES:
        raise RecordingError(f"{dtype} cannot be compiled: use float32, float64 or compile=False")
    return dtype.char if dtype.char in BYTES else "d"


class Lowering(Assembler):
    """Records one step, and adds the streams and constants that it reads to `sources`."""

    def __init__(self, target: Target, state: Sequence[Value], sources: Sources) -> None:
        super().__init__(target)
        self.slots = {value: STATE + 2 * i for i, value in enumerate(state)}
        self.sources = sources
        self.recording = Recording(state)
        self.views: dict[Value, View] = {}

    def slot(self, key: Hashable, source: Stream | Array) -> int:
        self.sources.setdefault(key, source)
        return STATE + 2 * len(self.slots) + list(self.sources).index(key)

    def program(self, step: Step) -> Program:
        """Run the step once, and lower all that it asks for."""
        with switch(recording=self.recording, grad=True):
            outputs, updates, finite = step()
            advances = dict.fromkeys([OUTPUTS], 0)
            for value, slot in self.slots.items():
                self.load(value, Address(slot))
            for stream, value in self.recording.reads:
                slot = self.slot(stream, stream)
                self.load(value, Address(slot, advances.setdefault(slot, 0)))
                advances[slot] += value._data.nbytes
            self.lower(*outputs, *updates.values(), *finite)
            writes: dict[int, Address] = {}
            for value, new in updates.items():
                view = self.view(new, kind_of(value.dtype))
                writes[self.own(view, writes)] = Address(self.slots[value] + 1)
            for output in outputs:
                view = self.view(output, "d")
                writes[self.own(view, writes)] = Address(OUTPUTS, advances[OUTPUTS])
                advances[OUTPUTS] += 8 * output.size
            self.lower(*self.recording.finite)
            checks = [self.own(self.view(x), {}) for x in finite + self.recording.finite]
        swaps = tuple(self.slots[value] for value in updates)
        moves = tuple(Address(*advance) for advance in advances.items())
        return Program((*self.instructions,), (*writes.items(),), (*checks,), swaps, moves, SCRATCH)

    def own(self, view: View, taken: dict[int, Address]) -> int:
        """An elementwise instruction that gives just this view, and has no other place to go."""
        computed = isinstance(self.instructions[view.source].op, Operation)
        if computed and self.is_whole(view) and view.source not in taken:
            return view.source
        return self.copy(view, detail=len(taken)).source

    def load(self, value: Value, address: Address) -> None:
        self.views[value] = self.add(
            Instruction("load", kind_of(value.dtype), value.shape, (), address)
        )

    def lower(self, *roots: Array) -> None:
        for node in ancestors(*(root for root in roots if self.recording.varies(root))):
            if node in self.recording.varying and node not in self.views:
                self.views[node] = self.cast(self.translate(node), kind_of(node.dtype))

    def view(self, x: Array, kind: str | None = None) -> View:
        """Where to find a Value or a constant, as numbers of the given kind."""
        if self.recording.varies(x):
            if x not in self.views:
                self.lower(x)
            return self.cast(self.views[x], kind) if kind else self.views[x]
        if kind and type(x) in (int, float) and _is_plain(x):
            number = float(x != 0 if kind == "?" else x)
            return self.add(Instruction("number", kind, (), (), repr(number)))
        data = np.asarray(x._data if isinstance(x, Value) else x)
        data = np.asarray(data, kind := kind or kind_of(data.dtype), order="C")
        uniform = data.size and data.flat[0] == data.flat[-1] and (data == data.flat[0]).all()
        if uniform and (data.size > 1 or _is_plain(float(data.flat[0]))):
            return self.view(float(data.flat[0]), kind).stretch(data.shape)
        key = (data.tobytes() if data.size <= 64 else data.ctypes.data, data.size, kind)
        return self.add(Instruction("load", kind, data.shape, (), Address(self.slot(key, data))))

    def translate(self, node: Value) -> View:
        """One node, whose varying inputs already have their views."""
        op, kind = node.op, kind_of(node.dtype)
        inputs: list[Any] = [
            x if x in self.views else seen for x, seen in zip(node.inputs, node.seen)
        ]
        x, *rest = inputs
        if op in (ops.identity, ops.detach):
            return self.view(x)
        if op is ops.astype:
            view = self.view(x, kind)
            return self.map(ops.astype, "d", view) if node.dtype.kind in "iu" else view
        if op is ops.broadcast_to:
            return self.view(x).stretch(node.shape)
        if op in (ops.reshape, ops.transpose):
            return self.rearrange(self.view(x), lambda array: op.forward(array, *rest))
        if op is ops.index and not any(isinstance(i, Value | np.ndarray | bool) for i in rest):
            index = (*rest,) if ... in rest else (*rest, ...)  # with an ellipsis, always a view
            return self.rearrange(self.view(x), lambda array: array[index])
        if op is ops.index:
            return self.move("gather", x, x.shape, rest, node.shape)
        if op is ops.scatter_add and not x.size:
            return self.view(np.zeros(node.shape, node.dtype))
        if op is ops.scatter_add:
            return self.move("scatter", x, node.shape, rest[1:], node.shape)
        if op is ops.join:
            return self.view(_join(*inputs))
        if op in _REDUCTIONS:
            view = self.view(x, "d" if kind == "?" else kind)
            return self.shaped(self.reduce(_REDUCTIONS[op], [view], rest[1:]), node.shape)
        if op is ops.matmul:
            a, b = (self.view(x, "d" if kind == "?" else kind) for x in inputs)
            return self.matmul(a, b, node.shape)
        return self.elementwise(node, inputs)

    def matmul(self, a: View, b: View, shape: tuple[int, ...]) -> View:
        if len(a.shape) == len(b.shape) == 2 and math.prod(shape) * b.shape[0] > _BLAS_WINS:
            a, b = (self.copy(view) if 0 in view.strides else view for view in (a, b))
            return self.add(Instruction("product", self.kind(a), shape, (a, b)))
        # As (..., rows, inner, 1) times (..., 1, inner, columns), summed over the inner axis.
        a = self.rearrange(a, lambda a: np.atleast_2d(a)[..., None])
        b = self.rearrange(b, lambda b: (b[:, None] if b.ndim == 1 else b)[..., None, :, :])
        inner = max(len(a.shape), len(b.shape)) - 2
        return self.shaped(self.reduce(ops.add, [a, b], [inner]), shape)

    def elementwise(self, node: Value, inputs: list[Any]) -> View:
        op, kind = node.op, kind_of(node.dtype)
        if op not in LOWERINGS:
            raise RecordingError(
                f"the operation {op and op.name} has no lowering to machine code: "
                "write it with other operations, or use compile=False"
            )
        if op in (ops.logical_and, ops.logical_or, ops.logical_not):
            kinds = "??"
        elif op is ops.where:
            kinds = "?" + kind * 2
        else:
            common = kind_of(np.result_type(*node.seen)) if kind == "?" else kind
            kinds = common.replace("?", "d") * len(inputs)
            kind = kinds[0] if op.rules else kind  # arithmetic on booleans is done on numbers
        return self.map(op, kind, *map(self.view, inputs, kinds))

    def shaped(self, view: View, shape: tuple[int, ...]) -> View:
        return self.rearrange(view, lambda array: array.reshape(shape))

    def move(
        self, how: str, x: Array, whole: tuple[int, ...], index: list[Any], shape: tuple[int, ...]
    ) -> View:
        """Fetch from, or add to, an array of shape `whole`. Axes past the index move as blocks."""
        used = len(whole) if any(part is ... for part in index) else _axes_used(index)
        positions = self.positions(whole[:used], index) * math.prod(whole[used:])
        views = [self.view(x), self.view(positions, "d")]
        views = [view if self.is_whole(view) else self.copy(view) for view in views]
        flat = tuple(dense(view.source, (math.prod(view.shape),)) for view in views)
        return self.add(Instruction(how, self.kind(views[0]), shape, flat, math.prod(whole[used:])))

    def positions(self, shape: tuple[int, ...], index: list[Any]) -> Array:
        """The flat position of each element that `index` picks: always inside the array."""
        fixed = [np.zeros(i.shape, np.intp) if isinstance(i, Value) else i for i in index]
        positions = np.arange(math.prod(shape)).reshape(shape)[(*fixed,)]
        for k, part in enumerate(index):
            if not isinstance(part, Value):
                continue
            from_end = any(i is ... for i in index[:k])
            axis = len(shape) - _axes_used(fixed[k:]) if from_end else _axes_used(fixed[:k])
            part = np.where(part < 0, part + shape[axis], part)
            inside = (part >= 0) & (part < shape[axis])
            forbid(~inside, IndexError)
            # Index a stand-in whose elements say which element of `part` led to them.
            which = np.arange(part.size)
            stand_in = np.broadcast_to(
                which.reshape(-1, *[1] * len(shape[axis + 1 :])),
                (*shape[:axis], part.size, *shape[axis + 1 :]),
            )
            which = stand_in[(*fixed[:k], which.reshape(part.shape), *fixed[k + 1 :])]
            steps = np.where(inside, part, 0)
            steps = steps if len(index) == 1 else steps.ravel()[which]
            positions = positions + steps * math.prod(shape[axis + 1 :])
        return positions


def _is_plain(number: float) -> bool:
    """Only such numbers enter the code itself, so that a new setting needs no new code."""
    return abs(number) == math.inf or (abs(number) <= 4 and 2 * number % 1 == 0)


def _axes_used(index: list[Any]) -> int:
    parts = [part for part in index if part is not None and part is not ...]
    masks = [isinstance(part, bool) or getattr(part, "dtype", None) == "?" for part in parts]
    return sum(np.ndim(part) if is_mask else 1 for part, is_mask in zip(parts, masks))


def _join(a: Array, b: Array, axis: int) -> Array:
    """Concatenation, as a choice between two gathers."""
    if not (a.size and b.size):
        return a if a.size else b
    at = np.concatenate(
        [np.arange(a.size).reshape(a.shape), ~np.arange(b.size).reshape(b.shape)], axis
    )
    return np.where(at >= 0, a.ravel()[np.maximum(at, 0)], b.ravel()[np.maximum(~at, 0)])
