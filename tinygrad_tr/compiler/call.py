"""One recorded call of a function: what goes into its machine code, and what comes out."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, cast

import numpy as np

from ..engine import Array, Value, switch
from ..engine import operations as ops
from ..engine import state as bulk
from ..engine.mode import MODE
from ..engine.severed import severed
from ..engine.state import constant
from . import machine
from .arguments import describe, parts, replace, varies
from .kinds import ATOMS
from .lock import COMPILING
from .lowering import Lowering, Sources, kind_of
from .program import OUTPUTS, SCRATCH, SOURCES
from .recording import Outcome, Recording, RecordingError, rehearsed
from .replay import Replay
from .safety import Changed, check_streams, doubt, refuse_aliases, rehearsal, snapshot_of
from .traced import Node, Traced

Builder: TypeAlias = Callable[[list[Array]], object]  # a part of the result, from the outputs

_MOST_AHEAD, _BYTES_AHEAD = 512, 1 << 20  # calls for which streams are read at once


def _layout(arrays: Sequence[Array]) -> "np.dtype[Any]":
    """A record with a field for each array."""
    formats = [(kind_of(x.dtype), x.shape or (1,)) for x in arrays]
    sizes = [-(-np.dtype(each).itemsize // 8) * 8 for each in formats]
    names, starts = [*map(str, range(len(arrays)))], np.cumsum([0, *sizes]).tolist()
    return np.dtype(
        {"names": names, "formats": formats, "offsets": starts[:-1], "itemsize": starts[-1] + 8}
    )


def _fields(memory: Array, layout: "np.dtype[Any]") -> tuple[Array, ...]:
    """Views of all the arrays in a block, which one call of NumPy's makes."""
    return cast(tuple[Array, ...], np.ndarray((), layout, memory).item())


class Call:
    """Every leaf in reach is an input, as the user may change it between calls.

    Machine code reads one block of memory and fills another. Only if it succeeds do the leaves get
    their new numbers, as copies, so nothing that was handed out is ever overwritten.
    """

    def __init__(
        self, f: Callable[..., object], args: tuple[object, ...], kwargs: dict[str, object]
    ) -> None:
        fixed = [x for x in parts([args, kwargs]) if not varies(x)]
        self.snapshot = snapshot_of(
            {getattr(f, "__name__", "f"): f, "an argument": (*fixed,)}, every_call=True
        )
        if problem := doubt(self.snapshot):
            raise RecordingError(problem)
        for x in self.snapshot.values:
            if x.op is not None:
                path = self.snapshot.reached[id(x)][0]
                raise RecordingError(
                    f"{path} is a result with a graph, from another call: keep only leaves"
                )
        self.leaves = self.snapshot.values
        self.flags = bulk.gradient_flags(self.leaves)
        describe([args, kwargs], arrays := list[Array]())
        self.given = [
            constant(np.array(x)[()] if type(x) is not np.ndarray else x.copy()) for x in arrays
        ]
        self.slopes = {
            x: constant(x.grad.copy()) for x, (_, none) in zip(self.leaves, self.flags) if not none
        }
        self.outputs: list[Array] = []
        with rehearsed(), rehearsal(self.snapshot), bulk.gradients_kept(self.leaves):
            recording = Recording(
                functools.partial(self._rehearse, f, args, kwargs, MODE.get().grad)
            )
        if not recording.writes.keys().isdisjoint(self.given):
            raise RecordingError("the function changes an argument in place: return a new array")
        if recording.leaves.keys() - {*self.leaves, *self.given, *self.slopes.values()}:
            raise RecordingError("the function uses a Value from elsewhere: pass it as an argument")
        check_streams(self.snapshot, recording.drawn, vouched=False)
        refuse_aliases(self.snapshot, recording.writes)
        with rehearsed():
            self._assemble(recording)

    def _rehearse(
        self,
        f: Callable[..., object],
        args: tuple[object, ...],
        kwargs: dict[str, object],
        grad: bool,
    ) -> Outcome:
        """Call `f` on stand-ins, and note where each part of what it did will come from."""
        bulk.set_gradients(
            [*self.slopes],
            [x.array for x in self.slopes.values()],
            [x.has_grad for x in self.slopes],
        )
        before = [x.grad if x in self.slopes else None for x in self.leaves]
        nodes = [getattr(slope, "node", None) for slope in before]
        lent, given = [x.data for x in self.leaves], iter(self.given)
        for x in self.given:
            if x.dtype.kind in "iu":  # machine code holds whole numbers as floats
                ops.forbid(
                    (x.array >= 2**53) | (x.array <= -(2**53)),
                    lambda at: RecordingError("an argument is beyond 2**53"),
                )

        def stand_in(x: object) -> object:
            return x if not varies(x) else next(given) if type(x) is Value else next(given).data

        arguments = replace((args, kwargs), stand_in)
        shape = describe(replace(arguments, id), [])
        with switch(grad=grad):
            result = f(*arguments[0], **arguments[1])
        if describe(replace(arguments, id), []) != shape:
            raise Changed("the function changes a list or a dict that it is given: return new ones")
        self.in_place = {x for x, held in zip(self.leaves, lent) if x.shape and x.data is held}
        self.lent = {
            x: cast(Traced, held) for x, held in zip(self.leaves, lent) if x not in self.in_place
        }
        self.after: list[tuple[Value, int, bool]] = []  # each gradient that changed; -1 for none
        flags = bulk.gradient_flags(self.leaves)
        for x, node, was, (has, none) in zip(self.leaves, nodes, self.flags, flags):
            if was != (has, none) or not (none or getattr(x.grad, "node", 0) is node):
                self.after.append((x, -1 if none else self._output(x.grad), has))
        self.graphs: list[Value] = []  # the results that have one
        self.shared = [x for x in [*lent, *parts(arguments)] if isinstance(x, Traced) and x.shape]
        self.build = self._builder(result)
        return Outcome(self.outputs, [])

    def _output(self, x: Array) -> int:
        self.outputs.append(x)
        return len(self.outputs) - 1

    def _numbers(self, x: Array) -> Builder:
        pick = operator.itemgetter(self._output(x))
        no_axes = isinstance(x, np.ndarray) and not x.shape
        return (lambda found: np.array(pick(found))) if no_axes else pick

    def _builder(self, x: Any) -> Builder:
        if type(x) in ATOMS or id(x) in self.snapshot.reached:
            return lambda found: x
        if isinstance(x, np.ndarray | np.generic):  # as a stand-in claims to be
            if isinstance(x, Traced) and any(x.overlaps(other) for other in self.shared):
                raise RecordingError(
                    "the function returns a part of an argument or of a .data: .copy() it"
                )
            numbers = self._numbers(cast(Array, x))
            if (mark := getattr(x, "mark", None)) is None:
                return numbers
            point = self._numbers(mark.point)
            return lambda found: severed(numbers(found), mark._replace(point=point(found)))
        if isinstance(x, Value) and not (x.requires_grad and x.op is None):
            numbers = self._numbers(x.array)
            if not x.requires_grad:
                return lambda found: constant(cast(Array, numbers(found)))
            slope = self._numbers(x.grad) if x.has_grad else lambda found: None
            self.graphs.append(x)
            return lambda found: self.replay.result(x, numbers(found), slope(found))
        if type(x) is dict:
            entries = {key: self._builder(item) for key, item in x.items()}
            return lambda found: {key: build(found) for key, build in entries.items()}
        if type(x) in (list, tuple) or hasattr(x, "_make"):
            make, items = getattr(type(x), "_make", type(x)), [*map(self._builder, x)]
            return lambda found: make([build(found) for build in items])
        raise RecordingError(
            f"the function returns a new {type(x).__name__}: return arrays, or results"
        )

    def _assemble(self, recording: Recording) -> None:
        """Lay out the memory. The leaves that are written come first, in both blocks alike."""
        self.recording, self.written, sources = recording, [*recording.writes], Sources()
        if any(held.node is not recording.leaves[x] for x, held in self.lent.items() if x.shape):
            raise RecordingError("the function changes a .data in place, and then replaces it")
        count = len(self.outputs)
        self.outputs = [*(x.array for x in self.written), *self.outputs]
        recording.outputs[:0], recording.writes = recording.writes.values(), {}
        target = machine.host()
        program = Lowering(recording, recording.leaves, sources, target, as_doubles=False).program()
        with COMPILING:
            moves = tuple(move for move in program.advances if move.slot != OUTPUTS)
            self.code = machine.compile_step(program._replace(advances=moves), target)
        self.read = [x for x in self.leaves if id(x) in sources and x not in set(self.written)]
        self.slopes = {x: shadow for x, shadow in self.slopes.items() if id(shadow) in sources}
        self.inputs = [*self.written, *self.read, *self.given, *self.slopes.values()]
        self.layouts = _layout([x.array for x in self.inputs]), _layout(self.outputs)
        self.block, self.filled = (machine.aligned(layout.itemsize) for layout in self.layouts)
        self.views = dict(zip(self.inputs, _fields(self.block, self.layouts[0])))
        self.output_views = _fields(self.filled, self.layouts[1])
        self.argument_views = [self.views[x] for x in self.given]
        size = _layout(self.outputs[: len(self.written)]).itemsize - 8
        self.carried = self.block[:size], self.filled[:size]
        self.recast = [(i, x.dtype, not x.shape) for i, x in enumerate(self.outputs)]
        self.recast = [(i, d, scalar) for i, d, scalar in self.recast if scalar or d.kind in "iu"]
        self.first_result, self.sources = len(self.outputs) - count, sources
        self.slope_targets = [x for x, _, _ in self.after], [has for _, _, has in self.after]
        self.slope_places = [at if at < 0 else at + self.first_result for _, at, _ in self.after]

        self.scratch = machine.aligned(self.code.scratch_bytes)
        self.table = np.zeros(SOURCES + 2 * len(sources), np.uintp)
        self.table[[SCRATCH, OUTPUTS]] = self.scratch.ctypes.data, self.filled.ctypes.data
        for slot, source in sources.values():
            memory = self.views[source] if isinstance(source, Value) else source
            self.table[slot] = memory.ctypes.data if isinstance(memory, np.ndarray) else 0
        self.execute = self.code.bound(self.table)
        self.streams, self.counts = [*recording.drawn], [*recording.drawn.values()]
        self.positions, self.ahead, self.used, self.room = [-1], list[Array](), 0, 0
        self.held, self.last = [*self.written, *self.read], list[object]()

    def fits(self) -> bool:
        """Whether all is as it was when the call was recorded."""
        same = self.snapshot.holds() or self.snapshot.changed() is None
        return same and (not self.leaves or bulk.gradient_flags(self.leaves) == self.flags)

    def difference(self) -> str:
        return self.snapshot.changed() or "which leaves have a gradient"

    def run(self, arrays: list[Array]) -> tuple[bool, object]:
        """Whether machine code could do it, and the result. If not, nothing has changed."""
        lent: list[tuple[Value, Array]] = []
        if self.held and not bulk.hold(self.held, self.last):
            for leaf, (array, is_lent) in zip(self.held, bulk.arrays_of(self.held)):
                self.views[leaf][...] = array
                lent += [(leaf, array)] * (is_lent and leaf in self.in_place)
            if any(np.may_share_memory(x, array) for _, array in lent for x in arrays):
                return False, None
        for view, x in zip(self.argument_views, arrays):
            view[...] = x
        for leaf, shadow in self.slopes.items():
            self.views[shadow][...] = leaf.grad
        if self.streams and not self._draw():
            return False, None
        if self.graphs:
            inputs = functools.partial(self._inputs, self.block.copy(), self.ahead, self.used)
            self.replay = Replay(self.recording, self.graphs, inputs)
        if not self.execute():
            return False, None

        found = [*map(np.ndarray.copy, self.output_views)]
        for i, dtype, scalar in self.recast:
            found[i] = dtype.type(found[i][0]) if scalar else found[i].astype(dtype)
        if self.written:
            self.carried[0][...] = self.carried[1]
            bulk.set_arrays(self.written, found, lent)
        if self.held:
            self.last = bulk.arrays_held(self.held)
        if self.after:
            slopes = [None if at < 0 else found[at] for at in self.slope_places]
            bulk.set_gradients(self.slope_targets[0], slopes, self.slope_targets[1])
        if self.streams:
            self.used, self.positions = self.used + 1, bulk.advance(self.streams, self.counts)
        return True, self.build(found[self.first_result :])

    def _inputs(self, block: Array, ahead: list[Array], used: int) -> dict[Node, Array]:
        """The numbers that the tape's inputs had in one call."""
        recording, known = self.recording, {}
        for leaf, view in zip(self.inputs, _fields(block, self.layouts[0])):
            known[recording.leaves[leaf]] = view.astype(leaf.dtype).reshape(leaf.shape)[()]
        for node, (stream, before) in recording.draws.items():
            start = used * recording.drawn[stream] + before
            rows = ahead[self.streams.index(stream)][start : start + len(node.array)]
            known[node] = rows.astype(node.array.dtype)
        return known

    def _draw(self) -> bool:
        """Have the streams' rows ready. Machine code moves its pointers along them by itself."""
        if (moved := bulk.positions(self.streams) != self.positions) or self.used == self.room:
            most = min(_MOST_AHEAD, _BYTES_AHEAD // (8 * sum(self.counts) + 8) + 1)
            self.used, self.room, self.ahead = 0, 1 if moved else min(4 * self.room, most), []
            self.positions = [-1]
            try:
                for stream, count in zip(self.streams, self.counts):
                    rows = stream.rows(stream.position, count * self.room)
                    self.ahead.append(np.ascontiguousarray(rows, kind_of(rows.dtype)))
                    if id(stream) in self.sources:
                        self.table[self.sources[id(stream)][0]] = self.ahead[-1].ctypes.data
            except Exception:  # a user's rate may fail at a step that never comes
                return False
        return True
