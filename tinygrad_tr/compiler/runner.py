"""Runs recorded steps as machine code, and carries the state in and out."""

import ctypes
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..engine import Array, RecordingError, Step, Stream, Value, assign
from . import machine
from .lowering import OUTPUTS, STATE, Lowering, Sources, kind_of
from .program import BYTES, Address, Program, View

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


class CompiledRunner:
    """Runs `steps`, which may change only `state`. With `verify`, each is recorded twice."""

    def __init__(self, steps: Sequence[Step], state: Sequence[Value], verify: bool) -> None:
        self.steps, self.state, self.target = steps, state, machine.host()
        programs, self.sources, self.reads = self._record()
        if verify and not self._repeats(programs):
            raise RecordingError(
                "two recordings of a step differ, so the code depends on Python state, such as a "
                "counter or np.random: use nn.Dropout for random draws, or compile=False"
            )
        self.compiled = [machine.compile_step(program, self.target) for program in programs]
        self.scratch = _aligned(max(step.scratch_bytes for step in self.compiled))
        self.buffers = [
            _aligned(value._data.nbytes).view(value.dtype).reshape(value.shape)
            for value in state
            for _ in ("now", "next")
        ]
        self.output_sizes = np.array([dict(p.advances)[OUTPUTS] // 8 for p in programs])
        self.most = max(1, _STREAM_BYTES // max(8, sum(size for _, size in programs[0].advances)))
        work = sum(
            math.prod(i.shape) * i.arguments[0].shape[-1]
            if i.op == "product"
            else math.prod(i.arguments[-1].shape)
            for program in programs
            for i in program.instructions
            if i.arguments
        )
        self.first = max(1, 10**7 // work)  # safely under a tenth of a second

    def _record(self) -> tuple[list[Program], list[Any], Array]:
        sources: Sources = {}
        lowerings = [Lowering(self.target, self.state, sources) for _ in self.steps]
        programs = [lowering.program(step) for lowering, step in zip(lowerings, self.steps)]
        reads = np.zeros((len(programs), len(sources)), np.int64)  # rows, by step and source
        for row, lowering in zip(reads, lowerings):
            for stream, value in lowering.recording.reads:
                row[list(sources).index(stream)] += len(value)
        return programs, list(sources.values()), reads

    def _repeats(self, programs: list[Program]) -> bool:
        again, sources, _ = self._record()
        return again == programs and all(
            a is b or (not isinstance(a, Stream) and np.array_equal(a, b, equal_nan=True))
            for a, b in zip(sources, self.sources)
        )

    def _counts(self, plan: Array) -> Array:
        return np.array([np.count_nonzero(plan == i) for i in range(len(self.steps))])

    def run(self, plan: Array) -> tuple[int, Array]:
        """Run the steps that `plan` numbers. Gives how many succeeded, and their outputs."""
        plan = np.ascontiguousarray(plan, np.int8)
        counts = self._counts(plan)
        outputs = np.empty(counts @ self.output_sizes)
        memory = [self.scratch, outputs, *self.buffers]
        for source, count in zip(self.sources, (counts @ self.reads).tolist()):
            if isinstance(source, Stream):
                rows = source.rows(source.position, count) if count else np.empty(0)
                source = np.ascontiguousarray(rows, kind_of(rows.dtype))
            memory.append(source)
        for value, buffer in zip(self.state, self.buffers[::2]):
            buffer[...] = value._data
        start = np.array([array.ctypes.data for array in memory], np.uintp)
        done = self._drive(plan, table := start.copy())

        swapped = (table != start)[STATE::2].tolist()
        assign({v: self.buffers[2 * i + swapped[i]].copy()[()] for i, v in enumerate(self.state)})
        counts = counts if done == len(plan) else self._counts(plan[:done])
        for source, count in zip(self.sources, (counts @ self.reads).tolist()):
            if count:
                source.position += count
        return done, outputs[: counts @ self.output_sizes]

    def _drive(self, plan: Array, table: Array) -> int:
        parts = [part for step in self.compiled for part in step.parts]
        if all(isinstance(part, machine.Code) for part in parts):
            steps = np.array([part[0] for part in parts], np.uintp)
            driver = _DRIVER(machine.driver(self.target).address)
            return int(driver(steps.ctypes.data, plan.ctypes.data, len(plan), table.ctypes.data))
        for done, which in enumerate(plan.tolist()):
            for part in self.compiled[which].parts:
                if isinstance(part, machine.Product):
                    np.matmul(*(_matrix(table, part.kind, *matrix) for matrix in part.matrices))
                elif not _PART(part.address)(table.ctypes.data) & 1:
                    return done
        return len(plan)
