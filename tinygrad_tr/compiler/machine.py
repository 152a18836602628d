"""From LLVM's text to functions that this process can call."""

import functools
from typing import NamedTuple

import llvmlite.binding as llvm

from .kernels import Kernels
from .program import Address, Product, Program, Target, View, dense
from .schedule import schedule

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
  %fine = call i1 %step(ptr %table)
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


class MachineCode(NamedTuple):
    address: int
    owner: object  # the code lives as long as this does


class Blas(NamedTuple):
    """A matrix product for NumPy: where its two factors and its result lie."""

    kind: str
    matrices: list[tuple[Address, View]]


class Compiled(NamedTuple):
    """One step: usually a single piece of machine code."""

    parts: list[MachineCode | Blas]
    scratch_bytes: int


@functools.cache
def host() -> Target:
    """This processor."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return Target(llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())


def _assemble(text: str, target: Target, effort: int) -> MachineCode:
    # The text is already vectorised and tiled, so no optimisation passes run: they cost seconds.
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        target.cpu, target.features, opt=effort, jit=True
    )
    module = llvm.parse_assembly(text)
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
    whole = schedule(program)
    parts: list[MachineCode | Blas] = []
    waiting: list[list[int]] = []

    def flush(last: bool) -> None:
        if waiting or last:
            kernels = Kernels(program, whole._replace(loops=waiting), last, target)
            parts.append(_assemble(kernels.text(), target, effort=2))
            waiting.clear()

    for loop in whole.loops:
        if isinstance(product := program.instructions[loop[0]], Product):
            flush(last=False)
            views = *product.arguments, dense(loop[0], product.shape)
            parts.append(Blas(product.kind, [(whole.homes[v.source], v) for v in views]))
        else:
            waiting.append(loop)
    flush(last=True)
    return Compiled(parts, whole.scratch_bytes)
