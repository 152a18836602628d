"""Records each step when it is first due, runs it as machine code, and carries the state."""

import contextlib
import ctypes
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from ..engine import Array, Stream, Value
from ..engine import state as bulk
from . import machine
from .lock import COMPILING
from .lowering import Lowering, Sources, kind_of
from .program import BYTES, OUTPUTS, SOURCES, Program
from .recording import Outcome, Recording, RecordingError, Step, rehearsed
from .safety import (
    Changed,
    check_streams,
    doubt,
    is_all_ours,
    refuse_aliases,
    rehearsal,
    snapshot_of,
)
from .snapshot import Code
from .traced import Traced

_POINTER = ctypes.c_void_p
_DRIVER = ctypes.CFUNCTYPE(ctypes.c_int64, _POINTER, _POINTER, ctypes.c_int64, _POINTER)
_STREAM_BYTES = 1 << 20  # read ahead no more than stays in the cache


class _Ready(NamedTuple):
    code: machine.Compiled
    advances: dict[int, int]  # bytes, by slot
    drawn: Counter[Stream]


class CompiledRunner:
    """Runs `steps`. If they call a user's `code`, its Python side is checked as well."""

    def __init__(self, steps: Sequence[Step], code: Code | None, vouched: bool = True) -> None:
        self.vouched = vouched
        self.steps, self.code, self.target = steps, code, machine.host()
        self.driver, self.cautious = machine.driver(self.target), False
        self.written: dict[Value, None] = {}
        self.forget()

    def forget(self) -> None:
        """Drop what was recorded."""
        self.ready: dict[int, _Ready] = {}
        self.sources: Sources = {}
        self.buffers: dict[Value, list[Array]] = {}
        self.constant: set[Value] = set()  # leaves whose numbers are part of a program
        self.scratch = machine.aligned(0)

    def _prepare(self, which: int) -> None:
        if self.code is None:
            recording = Recording(self.steps[which], self.cautious)
            program = self._lower(recording)
        else:
            with contextlib.nullcontext() if self.vouched else rehearsed():
                recording = self._watch(self.steps[which], self.code)
                program = self._lower(recording)
                if self.vouched:
                    self._check_repeats(self._watch(self.steps[which], self.code), program)
        with COMPILING:
            compiled = machine.compile_step(program, self.target)
        self.ready[which] = _Ready(compiled, dict(program.advances), recording.drawn)
        self.scratch = machine.aligned(max(step.code.scratch_bytes for step in self.ready.values()))
        for leaf in self.written.keys() - self.buffers.keys():
            kind = kind_of(leaf.dtype)
            pair = (machine.aligned(leaf.size * BYTES[kind]) for _ in ("now", "next"))
            self.buffers[leaf] = [memory.view(kind).reshape(leaf.shape) for memory in pair]

    def _lower(self, recording: Recording) -> Program:
        self.written |= dict.fromkeys(recording.writes)
        if not self.constant.isdisjoint(self.written):
            self.forget()
        self.constant |= recording.leaves.keys() - self.written.keys()
        self.before = dict(self.sources)
        return Lowering(recording, self.written, self.sources, self.target).program()

    def _watch(self, step: Step, code: Code) -> Recording:
        """Record a step that runs a user's code, under the conditions of `safety.py`."""
        snapshot = snapshot_of(code, self.vouched)
        if not self.vouched and (problem := doubt(snapshot)):
            raise RecordingError(problem)
        # Machine code leaves no gradients behind, so a step must not use those of the last.
        leaves = [x for x in snapshot.values if x.op is None and x.requires_grad]
        old, kept = Value(0, requires_grad=False), list[Array]()

        def with_old_gradients() -> Outcome:
            slopes = (np.broadcast_to(old.array.astype(x.dtype), x.shape).copy() for x in leaves)
            bulk.set_gradients(leaves, slopes, [True] * len(leaves))
            marks = [getattr(x.grad, "node", None) for x in leaves]
            outcome = step()
            kept.extend(
                x.grad
                for x, mark in zip(leaves, marks)
                if getattr(x.grad, "node", mark) is not mark
            )
            return outcome

        with rehearsal(snapshot), bulk.gradients_kept(leaves):
            recording = Recording(with_old_gradients, self.cautious)
        results = [
            *recording.writes.values(),
            *recording.outputs,
            *(look.node for look in recording.tape.looks),
        ]
        results += [cast(Traced, slope).node for slope in kept]
        if leaves and any(
            getattr(x, "depends", 0) & recording.leaves[old].depends for x in results
        ):
            raise RecordingError("a step uses the gradients of the step before: clear them first")
        check_streams(snapshot, recording.drawn, self.vouched)
        refuse_aliases(snapshot, {*self.written, *recording.writes})
        return recording

    def _check_repeats(self, again: Recording, program: Program) -> None:
        """Where the user has vouched, a second recording must give the same program."""
        if Lowering(again, self.written, self.before, self.target).program() != program or not all(
            a is b or (type(a) is type(b) is np.ndarray and a.tobytes() == b.tobytes())
            for (_, a), (_, b) in zip(self.before.values(), self.sources.values())
        ):
            raise RecordingError(
                "two recordings of a step differ: take out what depends on the clock or on chance"
            )

    def _rows(self, stream: Stream, count: int) -> Array:
        """A user's rate runs ahead of the steps, so it is watched, and Python raises its errors."""
        if self.code is None or is_all_ours(
            own := snapshot_of({"the rate": getattr(stream, "lr", None)}, self.vouched)
        ):
            return stream.rows(stream.position, count)
        try:
            with contextlib.nullcontext() if self.vouched else rehearsed(), rehearsal(own):
                return stream.rows(stream.position, count)
        except Changed as error:  # and it would again
            raise RecordingError(error.reason) from None

    def run(self, plan: Array) -> tuple[int, Array]:
        """Run the steps that `plan` numbers, or the first few. Gives how many, and their outputs.

        A count of 0 means that the first step is not finite, or that one of its checks failed.
        """
        if (first := int(plan[0])) not in self.ready:
            self._prepare(first)
        plan = plan[: max(1, _STREAM_BYTES // max(8, sum(self.ready[first].advances.values())))]
        for which in set(range(len(self.steps))) - self.ready.keys():
            plan = plan[: np.append(plan == which, True).argmax()]
        done, outputs = self._run(np.ascontiguousarray(plan, np.int8))
        if done or self.cautious:
            return done, outputs
        self.cautious = True  # perhaps numbers that were assumed to be rare have come
        self.forget()
        return self.run(plan)

    def _totals(self, plan: Array) -> tuple[int, Counter[Stream]]:
        """How many numbers these steps put out, and how many rows they draw."""
        size, drawn = 0, Counter[Stream]()
        for which, step in self.ready.items():
            times = int(np.count_nonzero(plan == which))
            size += times * step.advances[OUTPUTS] // 8
            drawn.update({stream: times * rows for stream, rows in step.drawn.items()})
        return size, drawn

    def _run(self, plan: Array) -> tuple[int, Array]:
        size, drawn = self._totals(plan)
        memory = [self.scratch, outputs := np.empty(size)]
        for _, source in self.sources.values():
            if isinstance(source, Stream) and drawn[source]:
                rows = self._rows(source, drawn[source])
                memory += [np.ascontiguousarray(rows, kind_of(rows.dtype))] * 2
            elif isinstance(source, Value):
                memory += self.buffers[source]
                memory[-2][...] = source.array
            else:
                memory += [outputs if isinstance(source, Stream) else source] * 2
        pointers = np.array([array.ctypes.data for array in memory], np.uintp)
        done = self._drive(plan, table := pointers.copy())

        swapped = (table != pointers)[SOURCES::2].tolist()
        for (_, leaf), side in zip(self.sources.values(), swapped):
            if isinstance(leaf, Value):
                leaf.assign(self.buffers[leaf][side].astype(leaf.dtype)[()])
        size, drawn = (size, drawn) if done == len(plan) else self._totals(plan[:done])
        for stream, count in drawn.items():
            stream.position += count
        return done, outputs[:size]

    def _drive(self, plan: Array, table: Array) -> int:
        parts = {which: step.code.parts for which, step in self.ready.items()}
        if all(len(pieces) == 1 for pieces in parts.values()):
            steps = np.zeros(len(self.steps), np.uintp)
            steps[list(parts)] = [
                cast(machine.MachineCode, pieces[0]).address for pieces in parts.values()
            ]
            driver = _DRIVER(self.driver.address)
            return int(driver(steps.ctypes.data, plan.ctypes.data, len(plan), table.ctypes.data))
        bound = {which: step.code.bound(table) for which, step in self.ready.items()}
        return next((i for i, which in enumerate(plan.tolist()) if not bound[which]()), len(plan))
