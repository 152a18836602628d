"""From LLVM's text to functions that this process can call."""

import ctypes
import functools
import operator
from collections.abc import Callable
from typing import NamedTuple

import llvmlite
import llvmlite.binding as llvm
import numpy as np

from ..engine import Array
from ..engine import operations as ops
from .kernels import Kernels
from .program import BYTES, Address, Callout, Program, Target, View, dense
from .schedule import schedule, without_implied_checks

# Runs steps[plan[0]], steps[plan[1]], ... until one fails, and says how many succeeded.
_DRIVER = """
define i64 @main(ptr %steps, ptr %plan, i64 %count, ptr %table) nounwind {
entry:
  br label %run
run:
  %i = phi i64 [0, %entry], [%next, %succeeded]
  %entry.at = getelementptr i8, ptr %plan, i64 %i
  %which = load i8, ptr %entry.at
  %step.at = getelementptr ptr, ptr %steps, i8 %which
  %step = load ptr, ptr %step.at
  %answer = call i8 %step(ptr %table)
  %fine = trunc i8 %answer to i1
  br i1 %fine, label %succeeded, label %done
succeeded:
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %count
  br i1 %more, label %run, label %done
done:
  %result = phi i64 [%i, %run], [%count, %succeeded]
  ret i64 %result
}
"""


_POINTER = ctypes.c_void_p
_PART = ctypes.CFUNCTYPE(ctypes.c_int8, _POINTER)
_MOST_AT_ONCE = 150  # instructions in one function: LLVM's time grows faster than its length


class MachineCode(NamedTuple):
    address: int
    owner: object  # the code lives as long as this does

    def bound(self, table: Array) -> Callable[[], int]:
        return functools.partial(_PART(self.address), _POINTER(table.ctypes.data))


class Outside(NamedTuple):
    """A `Callout`, with where its arguments and its result lie."""

    instruction: Callout
    places: list[tuple[str, Address, View]]

    def bound(self, table: Array) -> Callable[[], int]:
        return functools.partial(self._run, table)

    def _run(self, table: Array) -> bool:
        starts = (int(table[home.slot]) + home.offset for _, home, _ in self.places)
        *views, out = (
            _array_at(at, kind, view) for at, (kind, _, view) in zip(starts, self.places)
        )
        if self.instruction.op is ops.matmul:
            np.matmul(views[0], views[1], out)
            return True
        given = iter(views)
        settings = self.instruction.settings
        inputs = [next(given).astype(x)[()] if isinstance(x, str) else x[0] for x in settings]
        try:
            result = self.instruction.op.forward(*inputs)
        except Exception:  # Python will run the step, and raise it there
            return False
        if fits := np.shape(result) == out.shape:
            out[...] = result
        return fits


@functools.lru_cache(maxsize=1024)
def _array_at(address: int, kind: str, view: View) -> Array:
    size = BYTES[kind]
    first = np.frombuffer((ctypes.c_char * size).from_address(address + view.offset * size), kind)  # type: ignore[call-overload]
    return np.lib.stride_tricks.as_strided(first, view.shape, [n * size for n in view.strides])


class Compiled(NamedTuple):
    """One step: usually a single piece of machine code."""

    parts: list[MachineCode | Outside]
    scratch_bytes: int

    def bound(self, table: Array) -> Callable[[], int]:
        """A function that runs it on this table of pointers, and says whether it succeeded."""
        parts = [part.bound(table) for part in self.parts]
        return parts[0] if len(parts) == 1 else lambda: all(map(operator.call, parts))


def aligned(size: int) -> Array:
    """Bytes that start on a cache line."""
    memory = np.empty(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size]


@functools.cache
def host() -> Target:
    """This processor."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return Target(llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())


@functools.cache
def _context() -> object:
    """llvmlite 0.44 reads `ptr` only in a context of our own. The shared one is Numba's too."""
    if getattr(llvmlite, "opaque_pointers_enabled", True):
        return llvm.get_global_context()
    return llvm.context.ContextRef(llvm.ffi.lib.LLVMPY_ContextCreate(True))


def _assemble(text: str, target: Target, effort: int) -> MachineCode:
    # The text is already vectorised and tiled, so no optimisation passes run: they cost seconds.
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        target.cpu, target.features, opt=effort, jit=True
    )
    module = llvm.parse_assembly(text, _context())
    module.verify()
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return MachineCode(engine.get_function_address("main"), engine)


@functools.cache
def driver(target: Target) -> MachineCode:
    """The loop over steps."""
    return _assemble(_DRIVER, target, effort=0)


@functools.lru_cache(maxsize=64)
def compile_step(program: Program, target: Target) -> Compiled:
    """Compiled once for each structure."""
    whole = schedule(program := without_implied_checks(program))
    parts: list[MachineCode | Outside] = []
    pieces: list[MachineCode] = []
    waiting: list[list[int]] = []

    def flush(last: bool) -> None:
        if waiting or last:
            kernels = Kernels(program, whole._replace(loops=waiting), last, target)
            pieces.append(_assemble(kernels.text(), target, effort=2))
            waiting.clear()

    for loop in whole.loops:
        if isinstance(callout := program.instructions[loop[0]], Callout):
            flush(last=False)
            views = *callout.arguments, dense(loop[0], callout.shape)
            places = [
                (program.instructions[v.source].kind, whole.homes[v.source], v) for v in views
            ]
            parts += [*_linked(pieces, target), Outside(callout, places)]
            pieces = []
        else:
            waiting.append(loop)
            if sum(map(len, waiting)) > _MOST_AT_ONCE:
                flush(last=False)
    flush(last=True)
    return Compiled([*parts, *_linked(pieces, target)], whole.scratch_bytes)


def _linked(pieces: list[MachineCode], target: Target) -> list[MachineCode]:
    """One function that calls these in turn, for as long as they succeed."""
    if len(pieces) < 2:
        return pieces
    lines = ["define i8 @main(ptr %table) nounwind {"]
    for i, piece in enumerate(pieces):
        lines += [f"%r{i} = call i8 inttoptr (i64 {piece.address} to ptr)(ptr %table)"]
        lines += [
            f"%fine{i} = trunc i8 %r{i} to i1",
            f"br i1 %fine{i}, label %next{i}, label %fail",
        ]
        lines += [f"next{i}:"]
    linked = _assemble("\n".join([*lines, "ret i8 1", "fail:", "ret i8 0", "}"]), target, effort=0)
    return [MachineCode(linked.address, [linked, *pieces])]
