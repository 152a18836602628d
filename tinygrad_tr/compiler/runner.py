"""Records each step when it is first due, runs it as machine code, and carries the state."""

import ctypes
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..engine import Array, Stream, Value
from . import machine
from .lock import COMPILING
from .lowering import Lowering, Sources, kind_of
from .program import BYTES, OUTPUTS, SOURCES, Address, Program, View
from .recording import Outcome, Recording, RecordingError, Step
from .safety import ANEW, Code, ahead_of, refuse_aliases, unchanged

_POINTER = ctypes.c_void_p
_DRIVER = ctypes.CFUNCTYPE(ctypes.c_int64, _POINTER, _POINTER, ctypes.c_int64, _POINTER)
_PART = ctypes.CFUNCTYPE(ctypes.c_int8, _POINTER)
_STREAM_BYTES = 1 << 20  # read ahead no more than stays in the cache


def _aligned(size: int) -> Array:
    """Bytes that start on a cache line."""
    memory = np.empty(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size]


def _matrix(table: Array, kind: str, address: Address, view: View) -> Array:
    """An array over memory that the table points to."""
    size = BYTES[kind]
    start = int(table[address.slot]) + address.offset + view.offset * size
    first = np.frombuffer(memoryview((ctypes.c_char * size).from_address(start)), kind)
    return np.lib.stride_tricks.as_strided(first, view.shape, [n * size for n in view.strides])


class _Ready(NamedTuple):
    code: machine.Compiled
    advances: dict[int, int]  # bytes, by slot
    drawn: Counter[Stream]


class CompiledRunner:
    """Runs `steps`. If they call a user's `code`, its Python side is checked as well."""

    def __init__(self, steps: Sequence[Step], code: Code | None = None) -> None:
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
        self.scratch = _aligned(0)

    def _prepare(self, which: int) -> None:
        recording = Recording(self.steps[which], self.cautious)
        self.written |= dict.fromkeys(recording.writes)
        if not self.constant.isdisjoint(self.written):
            self.forget()
        self.constant |= recording.leaves.keys() - self.written.keys()
        before = dict(self.sources)
        program = Lowering(recording, self.written, self.sources, self.target).program()
        if self.code is not None:
            self._check_repeats(self.steps[which], self.code, program, before)
        with COMPILING:
            compiled = machine.compile_step(program, self.target)
        self.ready[which] = _Ready(compiled, dict(program.advances), recording.drawn)
        self.scratch = _aligned(max(step.code.scratch_bytes for step in self.ready.values()))
        for leaf in self.written.keys() - self.buffers.keys():
            kind = kind_of(leaf.dtype)
            pair = (_aligned(leaf.size * BYTES[kind]) for _ in ("now", "next"))
            self.buffers[leaf] = [memory.view(kind).reshape(leaf.shape) for memory in pair]

    def _check_repeats(self, step: Step, code: Code, program: Program, sources: Sources) -> None:
        """A second call must leave Python's state as it found it, and give the same program."""
        refuse_aliases(code, self.written)

        def watched() -> Outcome:
            with unchanged(code):
                return step()

        again = Lowering(Recording(watched, self.cautious), self.written, sources, self.target)
        if again.program() != program or not all(
            a is b or (type(a) is type(b) is np.ndarray and a.tobytes() == b.tobytes())
            for (_, a), (_, b) in zip(sources.values(), self.sources.values())
        ):
            raise RecordingError(
                "two recordings of a step differ: take out what depends on the clock, on chance, "
                f"on being the first call, or on the gradients of the step before{ANEW}"
            )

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
                with ahead_of(self.code, source):
                    rows = source.rows(source.position, drawn[source])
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
            steps[list(parts)] = [pieces[0][0] for pieces in parts.values()]
            driver = _DRIVER(self.driver.address)
            return int(driver(steps.ctypes.data, plan.ctypes.data, len(plan), table.ctypes.data))
        for done, which in enumerate(plan.tolist()):
            for part in parts[which]:
                if isinstance(part, machine.Blas):
                    np.matmul(*(_matrix(table, part.kind, *matrix) for matrix in part.matrices))
                elif not _PART(part.address)(table.ctypes.data) & 1:
                    return done
        return len(plan)
