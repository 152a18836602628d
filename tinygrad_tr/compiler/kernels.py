"""The loops of one step, as LLVM's text: maps, reductions, gathers and scatters."""

import math
from collections.abc import Iterator, Sequence

from ..engine import Operation
from ..engine import operations as ops
from .elementwise import LOWERINGS, cast
from .ir import Function, Index, Place, Vector
from .program import Map, Move, Program, Reduce, Target, View, dense, literal, merge_axes
from .schedule import LONG, Schedule

_NEUTRAL = {ops.add: -0.0, ops.maximum: -math.inf, ops.minimum: math.inf}


class Kernels(Function):
    """Writes `i8 main(ptr table)` for some loops of a step. It says whether they were finite.

    The `last` part of a step also makes the step take effect.
    """

    def __init__(self, program: Program, part: Schedule, last: bool, target: Target) -> None:
        super().__init__()
        self.instructions, self.checks = program.instructions, set(program.checks)
        (loops, self.homes, _), self.target = part, target
        # x - x has no bit set unless x is NaN or infinite.
        self.faults = [self.number(0, "i32", target.lanes("f"))]
        for members in loops:
            i = min(members, key=lambda i: isinstance(self.instructions[i], Map))
            match self.instructions[i]:
                case Reduce() as instruction:
                    self.reduce(i, instruction, members)
                case Move() as instruction:
                    self.move(i, instruction)
                case _:
                    self.map(members)
        self.commit(program if last else program._replace(swaps=(), advances=()))

    def text(self) -> str:
        wide = '"min-legal-vector-width"="512" "prefer-vector-width"="512"'
        head = f"define i8 @main(ptr %table) nounwind {wide} {{"
        return "\n".join([*self.declarations, head, *self.lines, "}"])

    def slot(self, slot: Index) -> str:
        return self.compute(f"getelementptr ptr, ptr %table, i64 {slot}")

    def pointer(self, slot: Index) -> str:
        return self.compute(f"load ptr, ptr {self.slot(slot)}")

    def commit(self, program: Program) -> None:
        faults, bits = self.faults[0].apply("icmp ne", 0, "?"), f"i{self.faults[0].width}"
        fine = self.compute(f"icmp eq {bits} {self.compute(f'bitcast {faults} to {bits}')}, 0")
        self.do(f"br i1 {fine}, label %commit, label %fail")
        self.label("commit")
        for slot, other in self.each([(slot, slot + 1) for slot in program.swaps]):
            now, following = self.pointer(slot), self.pointer(other)
            self.do(f"store ptr {following}, ptr {self.slot(slot)}")
            self.do(f"store ptr {now}, ptr {self.slot(other)}")
        for slot, size in self.each(program.advances):
            moved = self.compute(f"getelementptr i8, ptr {self.pointer(slot)}, i64 {size}")
            self.do(f"store ptr {moved}, ptr {self.slot(slot)}")
        self.do("ret i8 1")
        self.label("fail")
        self.do("ret i8 0")

    def place(self, view: View) -> Place:
        source = self.instructions[view.source]
        if text := literal(source):
            return Place(self, text, source.kind, view.strides)
        slot, offset = self.homes[view.source]
        pointer = self.compute(f"getelementptr i8, ptr {self.pointer(slot)}, i64 {offset}")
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
        maps = [self.instructions[i] for i in members if isinstance(self.instructions[i], Map)]
        inputs = (view for x in maps for view in x.arguments if view.source not in members)
        results = [dense(i, self.instructions[i].shape) for i in members if i in self.homes]
        return list(dict.fromkeys(inputs)), results

    def map(self, members: list[int]) -> None:
        """Elementwise instructions of one shape. A vector spans several rows if they are short."""
        inputs, results = self.edges(members)
        views = [view.stretch((1, 1, *view.shape)) for view in merge_axes(inputs + results)]
        *outer, rows, columns = views[0].shape
        # A long chain, such as exp, would leave the processor waiting: it gets two vectors at once.
        long = any(getattr(self.instructions[i], "op", None) in LONG for i in members)
        lanes = self.lanes(members) * (1 + long)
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
            result = dense(i, (x := self.instructions[i]).shape)
            if isinstance(x, Map):
                xs = [known[view] for view in x.arguments]
                known[result] = cast(xs[0], x.kind) if x.op is ops.astype else LOWERINGS[x.op](*xs)
            if i in self.checks:
                self.check(known[result])
        for view, place in zip(results, places[len(inputs) :]):
            place.store(known[view])

    def check(self, x: Vector) -> None:
        width = x.width * (2 if x.kind == "d" else 1)
        bits = x.like(self.compute(f"bitcast {x - x} to <{width} x i32>"), "i32", width)
        most = self.faults[0].width
        for start in range(0, width, most):
            part = bits.shuffle(range(start, min(width, start + most)))
            self.faults[0] = self.faults[0].apply("or", part.widen(most, 0))

    def reduce(self, i: int, instruction: Reduce, members: list[int]) -> None:
        """Sums, extremes and matrix products, a tile of results at a time.

        A tile is a few rows by a few vectors of results, whose running sums stay in registers
        while the summed axes go by. So in a product, each number that is loaded serves a whole
        row or column of the tile. The loop's elementwise work then runs on those registers.
        """
        op, along_sum, lanes = instruction.op, instruction.along_sum, self.lanes(members)
        # Two axes of length 1 go in front, so that every result has rows and columns.
        views = [view.stretch((1, 1, *view.shape)) for view in instruction.arguments]
        kept, shape = (1, 1, *instruction.shape), views[0].shape
        edges = [view.stretch(kept) for side in self.edges(members) for view in side]
        places = list(map(self.place, views + edges))
        row, column, last = len(kept) - 2, len(kept) - 1, len(shape) - 1
        # A register holds `step` results. A tile is `across` registers wide.
        if along_sum:  # one result, as `width` partial sums: a power of two, to fold in halves
            step, width = 1, min(lanes, 1 << (shape[last].bit_length() - 1))
            across, registers = min(kept[column], 4), 8
        else:  # a quarter of the registers is left for the factors
            registers = 24 if self.target.lanes("d") == 8 else 12
            step, width, count = lanes, 1, math.ceil(kept[column] / lanes)
            most = registers // (2 if kept[row] == 1 else 6)
            across = count if count <= most + 1 else most
        outer = [(axis, kept[axis], 1) for axis in range(row)]
        outer.append((column, kept[column], across * step))
        inner = [(k, shape[k], width if k == last else 1) for k in range(len(kept), last + 1)]
        for columns, (*_, n) in self.over(places, outer, 1, self.faults):
            parts = [(c, min(step, n - c)) for c in range(0, n, step)]  # the last may be narrow
            down = _even_block(kept[row], min(8, max(1, registers // len(parts))))
            for corner, (m,) in self.over(columns, [(row, kept[row], down)], 1, self.faults):
                tile = [(r, c, size) for r in range(m) for c, size in parts]
                sums = [self.number(_NEUTRAL[op], instruction.kind, width * s) for _, _, s in tile]
                # Go along the summed axes, unrolled if they are short, and add to each register.
                unroll = max(1, 32 // len(tile)) if len(inner) == 1 else 1
                for factors, (*_, depth) in self.over(corner[: len(views)], inner, unroll, sums):
                    for k, (r, c, size) in enumerate(tile):
                        axis, size = (last, depth) if along_sum else (column, size)
                        here = [place.at(row, r).at(column, c) for place in factors]
                        xs = [self.read(p, p.offsets(axis, size)) for p in here]
                        sums[k] = _accumulate(op, sums[k], xs)
                # The tile is complete: finish the loop's other instructions on it, and store.
                for (r, c, size), total in zip(tile, sums):
                    total = _across(op, total) if along_sum else total
                    here = [place.at(row, r).at(column, c) for place in corner[len(views) :]]
                    self.evaluate(members, {dense(i, instruction.shape): total}, here, 1, size)

    def move(self, i: int, instruction: Move) -> None:
        """A gather or a scatter-add, one block at a time."""
        values, positions = map(self.place, instruction.arguments)
        size = math.prod(instruction.shape)
        result = self.place(dense(i, (size,)))
        gather, block = instruction.gather, instruction.block
        lanes = self.target.lanes(instruction.kind)
        if not gather:
            for start, width in self.blocks(size, lanes):
                result.at(0, start).store(self.number(0, instruction.kind, width))
        for k, _ in self.blocks(instruction.arguments[1].shape[0], 1):
            position = self.read(positions.at(0, k), [0]).convert("fptosi", "i64")
            index = self.compute(f"extractelement {position}, i32 0")
            at = self.compute(f"mul i64 {k}, {block}")
            ends = [values.at(0, index if gather else at), result.at(0, at if gather else index)]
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
