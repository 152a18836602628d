"""Which instructions share a loop, and where their results are kept."""

import math
from collections import defaultdict
from typing import NamedTuple

from ..engine import operations as ops
from .program import BYTES, SCRATCH, Address, Given, Map, Move, Program, Reduce, dense

# Too much code to repeat for each result in a tile of a product.
LONG = {ops.exp, ops.expm1, ops.log, ops.log1p, ops.logaddexp, ops.sigmoid, ops.tanh}
LONG |= {ops.sqrt, ops.root, ops.sin, ops.cos}
# If one of so many first arguments is not finite, neither is the result.
_SPREADING = {ops.add: 2, ops.subtract: 2, ops.multiply: 2}
_SPREADING |= {ops.negative: 1, ops.identity: 1, ops.divide: 1}


class Schedule(NamedTuple):
    loops: list[list[int]]  # the instructions of each, in running order
    homes: dict[int, Address]  # of the results that are in memory; the rest live in registers
    scratch_bytes: int


def without_implied_checks(program: Program) -> Program:
    """A result needs no check of its own if its NaN or infinity would reach one that has one."""
    instructions, checks, implied = program.instructions, set(program.checks), set[int]()
    copies: list[tuple[int, list[int]]] = []  # made only to be checked: they stand or fall last
    for i, x in reversed([*enumerate(instructions)]):
        if i in checks or i in implied:
            scatter = isinstance(x, Move) and not x.gather
            count = _SPREADING.get(x.op, 0) if isinstance(x, Map | Reduce) else int(scatter)
            views = [view.compact() for view in x.arguments[:count]]
            whole = [
                view.source
                for view in views
                if math.prod(view.shape) == math.prod(instructions[view.source].shape)
            ]
            if isinstance(x, Map) and x.op is ops.identity and i not in implied:
                copies.append((i, whole))
            else:
                implied.update(whole)
    implied.update(i for i, whole in copies if whole and whole[0] in implied)
    return program._replace(checks=tuple(i for i in program.checks if i not in implied))


def schedule(program: Program) -> Schedule:
    """Fuse each elementwise instruction into the first loop that needs it, if shapes allow.

    A loop may also take in one reduction, whose results then never leave the registers.
    """
    instructions, writes = program.instructions, dict(program.writes)
    wanted = {*writes, *program.checks}
    readers: dict[int, list[tuple[int, bool]]] = defaultdict(list)  # loop; element by element?
    loop_of: dict[int, int] = {}  # a loop goes by the number of its last instruction
    loops: dict[int, list[int]] = defaultdict(list)
    for i in reversed(range(len(instructions))):
        instruction = instructions[i]
        if isinstance(instruction, Given) or not (readers[i] or i in wanted):
            continue
        first = min((loop for loop, _ in readers[i]), default=i)
        fusible = all(isinstance(instructions[j], Map) for j in (i, first))
        if isinstance(instruction, Reduce) and not instruction.along_sum and first != i:
            others = [instructions[j] for j in loops[first]]
            fusible = all(isinstance(x, Map) and x.op not in LONG for x in others)
        in_step = all(in_step for loop, in_step in readers[i] if loop == first)
        loop_of[i] = first if fusible and in_step else i
        loops[loop_of[i]].append(i)
        for view in instruction.arguments:
            whole = view == dense(view.source, instructions[view.source].shape)
            readers[view.source].append((loop_of[i], whole and isinstance(instruction, Map)))

    loops = {loop: loops[loop][::-1] for loop in sorted(loops)}

    given = {i: x.home for i, x in enumerate(instructions) if isinstance(x, Given)}
    homes = {i: home for i, home in given.items() if isinstance(home, Address)} | writes
    free: dict[int, list[Address]] = defaultdict(list)  # by size: reuse keeps the cache warm
    ending: dict[int, list[tuple[int, Address]]] = defaultdict(list)
    used = 0
    for loop, members in loops.items():
        for i in members:
            last = max((reader for reader, _ in readers[i]), default=loop)
            if last > loop and i not in homes:
                size = -(-math.prod(instructions[i].shape) * BYTES[instructions[i].kind] // 64) * 64
                if not free[size]:
                    free[size].append(Address(SCRATCH, used))
                    used += size
                homes[i] = free[size].pop()
                ending[last].append((size, homes[i]))
        for size, address in ending[loop]:
            free[size].append(address)
    return Schedule(list(loops.values()), homes, used)
