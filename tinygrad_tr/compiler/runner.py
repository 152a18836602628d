"""Runs recorded steps as machine code, and carries the state in and out."""

import ctypes
import math
from collections.abc import Sequence

import numpy as np

from ..engine import Array, RecordingError, Step, Stream, Value, assign
from . import machine
from .lowering import OUTPUTS, STATE, Lowering
from .program import Program

_POINTER = ctypes.c_void_p
_DRIVER = ctypes.CFUNCTYPE(ctypes.c_int64, _POINTER, _POINTER, ctypes.c_int64, _POINTER)
_STREAM_BYTES = 1 << 20  # read ahead no more than stays in the cache


def _aligned(size: int) -> Array:
    """Bytes that start on a cache line."""
    memory = np.empty(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size]


class CompiledRunner:
    """Runs `steps`, which may change only `state`. With `verify`, each is recorded twice."""

    def __init__(self, steps: Sequence[Step], state: Sequence[Value], verify: bool) -> None:
        self.steps, self.state, self.target = steps, state, machine.host()
        programs, self.streams, constants, self.reads = recorded = self._record()
        if verify and self._record()[:3] != recorded[:3]:
            raise RecordingError(
                "two recordings of a step differ, so the code depends on Python state, such as a "
                "counter or np.random: use nn.Dropout for random draws, or compile=False"
            )
        self.codes = [machine.machine_code(program, self.target) for program in programs]
        self.drive = _DRIVER(machine.driver(self.target).address)
        self.constants = _aligned(len(constants))
        self.constants[:] = np.frombuffer(constants, np.uint8)
        self.scratch = _aligned(max(code.scratch_bytes for code in self.codes))
        self.buffers = [
            _aligned(value._data.nbytes).view(value.dtype).reshape(value.shape)
            for value in state
            for _ in ("now", "next")
        ]
        self.addresses = [x.ctypes.data for x in (self.constants, self.scratch, *self.buffers)]
        self.output_sizes = np.array([dict(p.advances)[OUTPUTS] // 8 for p in programs])
        self.most = max(1, _STREAM_BYTES // max(8, sum(size for _, size in programs[0].advances)))
        work = sum(
            math.prod(i.arguments[0].shape) for p in programs for i in p.instructions if i.arguments
        )
        self.first = max(1, 10**7 // work)  # safely under a tenth of a second

    def _record(self) -> tuple[list[Program], list[Stream], bytearray, Array]:
        streams: list[Stream] = []
        constants = bytearray()
        lowerings = [Lowering(self.target, self.state, streams, constants) for _ in self.steps]
        programs = [lowering.program(step) for lowering, step in zip(lowerings, self.steps)]
        reads = np.zeros((len(programs), len(streams)), np.int64)  # rows, by step and stream
        for row, lowering in zip(reads, lowerings):
            for stream, value in lowering.recording.reads:
                row[streams.index(stream)] += len(value)
        return programs, streams, constants, reads

    def _counts(self, plan: Array) -> Array:
        return np.array([np.count_nonzero(plan == i) for i in range(len(self.steps))])

    def run(self, plan: Array) -> tuple[int, Array]:
        """Run the steps that `plan` numbers. Gives how many succeeded, and their outputs."""
        plan = np.ascontiguousarray(plan, np.int8)
        counts = self._counts(plan)
        tapes = [
            np.ascontiguousarray(stream.rows(stream.position, rows)) if rows else np.empty(0)
            for stream, rows in zip(self.streams, (counts @ self.reads).tolist())
        ]
        outputs = np.empty(counts @ self.output_sizes)
        for value, buffer in zip(self.state, self.buffers[::2]):
            buffer[...] = value._data
        start = [*self.addresses[:OUTPUTS], outputs.ctypes.data, *self.addresses[OUTPUTS:]]
        table = np.array(start + [tape.ctypes.data for tape in tapes], np.uintp)
        steps = np.array([code.address for code in self.codes], np.uintp)
        done = self.drive(steps.ctypes.data, plan.ctypes.data, len(plan), table.ctypes.data)

        swapped = (table[: len(start)] != start)[STATE::2].tolist()
        assign({v: self.buffers[2 * i + swapped[i]].copy()[()] for i, v in enumerate(self.state)})
        counts = counts if done == len(plan) else self._counts(plan[:done])
        for stream, rows in zip(self.streams, (counts @ self.reads).tolist()):
            stream.position += rows
        return done, outputs[: counts @ self.output_sizes]
