"""The loops of one step, as LLVM's text: maps, reductions, gathers and scatters."""

import math
from collections.abc import Iterator, Sequence

from ..engine import Operation
from ..engine import operations as ops
from .elementwise import LOWERINGS, cast
from .ir import Function, Place, Vector
from .program import Instruction, Program, Target, View, dense, merge_axes
from .schedule import Schedule

_NEUTRAL = {ops.add: -0.0, ops.maximum: -math.inf, ops.minimum: math.inf}


class Kernels(Function):
    """Writes `i1 main(ptr table)` for some loops of a step. It says whether they were finite.

    The `last` part of a step also makes the step take effect.
    """

    def __init__(self, program: Program, part: Schedule, last: bool, target: Target) -> None:
        super().__init__()
        self.instructions, self.checks, self.target = program.instructions, program.checks, target
        loops, self.homes, _ = part
        slots = {home.slot for home in self.homes.values()} | {*program.swaps}
        slots |= {advance.slot for advance in program.advances}
        self.pointers = {slot: self.compute(f"load ptr, ptr {self.slot(slot)}") for slot in slots}
        # x - x has no bit set unless x is NaN or infinite.
        self.faults = [self.number(0, "i32", target.lanes("f"))]
        for members in loops:
            kinds = [self.instructions[i].op for i in members]
            if "reduce" in kinds:
                i = members[kinds.index("reduce")]
                self.reduce(i, self.instructions[i], members)
            elif isinstance(kinds[0], Operation):
                self.map(members)
            else:
                self.move(members[0], self.instructions[members[0]])
        self.commit(program if last else program._replace(swaps=(), advances=()))

    def text(self) -> str:
        wide = '"min-legal-vector-width"="512" "prefer-vector-width"="512"'
        head = f"define i1 @main(ptr %table) nounwind {wide} {{"
        return "\n".join([*self.declarations, head, *self.lines, "}"])

    def slot(self, slot: int) -> str:
        return self.compute(f"getelementptr ptr, ptr %table, i64 {slot}")

    def commit(self, program: Program) -> None:
        faults, bits = self.faults[0].apply("icmp ne", 0, "?"), f"i{self.faults[0].width}"
        fine = self.compute(f"icmp eq {bits} {self.compute(f'bitcast {faults} to {bits}')}, 0")
        self.do(f"br i1 {fine}, label %commit, label %fail")
        self.label("commit")
        for slot in program.swaps:
            self.do(f"store ptr {self.pointers[slot + 1]}, ptr {self.slot(slot)}")
            self.do(f"store ptr {self.pointers[slot]}, ptr {self.slot(slot + 1)}")
        for slot, size in program.advances:
            moved = self.compute(f"getelementptr i8, ptr {self.pointers[slot]}, i64 {size}")
            self.do(f"store ptr {moved}, ptr {self.slot(slot)}")
        self.do("ret i1 true")
        self.label("fail")
        self.do("ret i1 false")

    def place(self, view: View) -> Place:
        source = self.instructions[view.source]
        if source.op == "number":
            return Place(self, source.detail, source.kind, view.strides)
        slot, offset = self.homes[view.source]
        pointer = self.compute(f"getelementptr i8, ptr {self.pointers[slot]}, i64 {offset}")
        return Place(self, pointer, source.kind, view.strides, view.offset)

    def read(self, place: Place, offsets: Sequence[int]) -> Vector:
        if place.pointer.startswith("%"):
            return place.load(offsets)
        return self.number(float(place.pointer), place.kind, len(offsets))

    def over(
        self,
        places: list[Place],
        axes: Sequence[tuple[int, int, int]],
        unroll: int = 1,
        carried: list[Vector] | None = None,
    ) -> Iterator[tuple[list[Place], tuple[int, ...]]]:
        """Nested loops over (axis, length, block size): the places and sizes of each block."""
        if not axes:
            yield places, ()
            return
        axis, length, size = axes[0]
        for start, block in self.blocks(length, size, unroll, carried):
            moved = [place.at(axis, start) for place in places]
            for inner, blocks in self.over(moved, axes[1:], unroll, carried):
                yield inner, (block, *blocks)

    def edges(self, members: list[int]) -> tuple[list[View], list[View]]:
        """What a loop's elementwise instructions read from memory, and what the loop writes."""
        maps = [self.instructions[i] for i in members if self.instructions[i].op != "reduce"]
        inputs = (view for x in maps for view in x.arguments if view.source not in members)
        results = [dense(i, self.instructions[i].shape) for i in members if i in self.homes]
        return list(dict.fromkeys(inputs)), results

    def map(self, members: list[int]) -> None:
        """Elementwise instructions of one shape. A vector spans several rows if they are short."""
        inputs, results = self.edges(members)
        views = [view.stretch((1, 1, *view.shape)) for view in merge_axes(inputs + results)]
        *outer, rows, columns = views[0].shape
        lanes = self.lanes(members)
        sizes = [1] * len(outer) + [max(1, lanes // columns), lanes]
        axes = list(zip(range(len(sizes)), views[0].shape, sizes))
        vectors = math.prod(outer) * math.ceil(rows / sizes[-2]) * math.ceil(columns / lanes)
        unroll = 4 if vectors * len(members) <= 16 or vectors <= 2 else 1
        for places, block in self.over(list(map(self.place, views)), axes, unroll, self.faults):
            self.evaluate(members, {}, places, *block[-2:])

    def lanes(self, members: list[int]) -> int:
        sources = members + [view.source for view in self.edges(members)[0]]
        return min(self.target.lanes(self.instructions[i].kind) for i in sources)

    def evaluate(
        self,
        members: list[int],
        known: dict[View, Vector],
        places: list[Place],
        rows: int,
        columns: int,
    ) -> None:
        """One vector's worth of a loop's elementwise work, at the places of its `edges`."""
        inputs, results = self.edges(members)
        for view, place in zip(inputs, places):
            down, across = place.strides[-2:]
            offsets = [r * down + c * across for r in range(rows) for c in range(columns)]
            known[view] = self.read(place, offsets)
        for i in members:
            op, kind, shape, operands, _ = self.instructions[i]
            if isinstance(op, Operation):
                xs = [known[view] for view in operands]
                known[dense(i, shape)] = (
                    cast(xs[0], kind) if op is ops.astype else LOWERINGS[op](*xs)
                )
            if i in self.checks:
                self.check(known[dense(i, shape)])
        for view, place in zip(results, places[len(inputs) :]):
            place.store(known[view])

    def check(self, x: Vector) -> None:
        width = x.width * (2 if x.kind == "d" else 1)
        bits = x.like(self.compute(f"bitcast {x - x} to <{width} x i32>"), "i32", width)
        self.faults[0] = self.faults[0].apply("or", bits.widen(self.faults[0].width, 0))

    def reduce(self, i: int, instruction: Instruction, members: list[int]) -> None:
        """Sums, extremes and matrix products, a tile of results at a time in registers."""
        op, along_sum = instruction.detail
        lanes = self.lanes(members)
        views = [view.stretch((1, 1, *view.shape)) for view in instruction.arguments]
        kept, shape = (1, 1, *instruction.shape), views[0].shape
        edges = [view.stretch(kept) for side in self.edges(members) for view in side]
        places = list(map(self.place, views + edges))
        row, column, last = len(kept) - 2, len(kept) - 1, len(shape) - 1
        registers = 24 if self.target.lanes("d") == 8 else 12
        if along_sum:
            width = min(lanes, 1 << (shape[last].bit_length() - 1))
            across, registers = min(kept[column], 4), 8
        else:
            width, count = lanes, math.ceil(kept[column] / lanes)
            most = registers // (2 if kept[row] == 1 else 6)
            across = count if count <= most + 1 else most
        step = 1 if along_sum else lanes
        outer = [(axis, kept[axis], 1) for axis in range(row)] + [
            (column, kept[column], across * step)
        ]
        inner = [(axis, shape[axis], 1) for axis in range(len(kept), last)]
        inner.append((last, shape[last], width if along_sum else 1))
        for columns, (*_, n) in self.over(places, outer, 1, self.faults):
            parts = [(c, min(step, n - c)) for c in range(0, n, step)]
            down = _even_block(kept[row], min(8, max(1, registers // len(parts))))
            for corner, (m,) in self.over(columns, [(row, kept[row], down)], 1, self.faults):
                tile = [(r, c, size) for r in range(m) for c, size in parts]
                sums = [
                    self.number(_NEUTRAL[op], instruction.kind, width if along_sum else size)
                    for _, _, size in tile
                ]
                unroll = max(1, 32 // len(tile)) if len(inner) == 1 else 1
                for factors, (*_, depth) in self.over(corner[: len(views)], inner, unroll, sums):
                    for k, (r, c, size) in enumerate(tile):
                        axis, size = (last, depth) if along_sum else (column, size)
                        xs = [
                            self.read(
                                p.at(row, r).at(column, c),
                                [p.strides[axis] * j for j in range(size)],
                            )
                            for p in factors
                        ]
                        sums[k] = _accumulate(op, sums[k], xs)
                for (r, c, size), total in zip(tile, sums):
                    known = {
                        dense(i, instruction.shape): _across(op, total) if along_sum else total
                    }
                    here = [place.at(row, r).at(column, c) for place in corner[len(views) :]]
                    self.evaluate(members, known, here, 1, size)

    def move(self, i: int, instruction: Instruction) -> None:
        """A gather or a scatter-add, one block at a time."""
        values, positions = map(self.place, instruction.arguments)
        size = math.prod(instruction.shape)
        result = self.place(dense(i, (size,)))
        gather, block = instruction.op == "gather", instruction.detail
        lanes = self.target.lanes(instruction.kind)
        if not gather:
            for start, width in self.blocks(size, lanes):
                result.at(0, start).store(self.number(0, instruction.kind, width))
        for k, _ in self.blocks(instruction.arguments[1].shape[0], 1):
            position = self.read(positions.at(0, k), [0]).convert("fptosi", "i64")
            index = self.compute(f"extractelement {position}, i32 0")
            at = self.compute(f"mul i64 {k}, {block}")
            ends = (
                [values.at(0, index), result.at(0, at)]
                if gather
                else [values.at(0, at), result.at(0, index)]
            )
            for (source, target), (width,) in self.over(ends, [(0, block, lanes)], unroll=4):
                x = self.read(source, range(width))
                target.store(x if gather else target.load(range(width)) + x)


def _even_block(length: int, most: int) -> int:
    """A block size near `most`; one that divides `length` needs no code for a remainder."""
    sizes = range(most, most // 2, -1)
    return next((size for size in sizes if length % size == 0), most)


def _accumulate(op: Operation, total: Vector, factors: list[Vector]) -> Vector:
    if len(factors) == 2 and factors[0].width == total.width:
        return factors[0].call("fmuladd", factors[1], total)
    term = factors[0] * factors[1] if len(factors) == 2 else factors[0]
    return LOWERINGS[op](total, term.widen(total.width, _NEUTRAL[op]))


def _across(op: Operation, x: Vector) -> Vector:
    """Combine the lanes of a vector, half with half."""
    while half := x.width // 2:
        x = LOWERINGS[op](x.shuffle(range(half)), x.shuffle(range(half, 2 * half)))
    return x
