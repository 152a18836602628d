"""LLVM's text form, written through Python arithmetic on vectors."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

TYPES = {"d": "double", "f": "float", "?": "i1", "byte": "i8", "i32": "i32", "i64": "i64"}

Index: TypeAlias = int | str  # known now, or held in a register
Operand: TypeAlias = "Vector | float"


class Function:
    """The body of one function, growing line by line."""

    def __init__(self) -> None:
        self.lines = ["entry:"]
        self.block = "entry"
        self.declarations: dict[str, None] = {}
        self._computed: dict[str, str] = {}

    def compute(self, text: str) -> str:
        """The register that holds this expression, reused until a store or a branch."""
        if text not in self._computed:
            self._computed[text] = f"%v{len(self.lines)}"
            self.lines.append(f"%v{len(self.lines)} = {text}")
        return self._computed[text]

    def do(self, text: str) -> None:
        self.lines.append(text)
        self._computed = {}

    def label(self, name: str) -> None:
        self.do(f"{name}:")
        self.block = name

    def number(self, value: float, kind: str, width: int) -> Vector:
        if kind in ("d", "f"):  # LLVM spells both as the bits of a double
            text = "0x" + struct.pack(">d", np.dtype(kind).type(value)).hex()
        else:
            text = str(int(value))
        lanes = ", ".join([f"{TYPES[kind]} {text}"] * width)  # llvmlite 0.44 cannot read `splat`
        return Vector(self, f"<{lanes}>", kind, width, value)

    def loop(self, count: int, carried: list[Vector]) -> Iterator[Index]:
        """Yield the counter once, inside a loop. What the body puts in `carried` goes round."""
        name, before, first = f"loop{len(self.lines)}", self.block, list(carried)
        self.do(f"br label %{name}")
        self.label(name)
        top = len(self.lines)
        self.do("; the phi nodes go here, once the body is known")
        carried[:] = [v.like(f"%{name}.{k}") for k, v in enumerate(first)]
        yield f"%{name}.i"
        following = self.compute(f"add nuw nsw i64 %{name}.i, 1")
        more = self.compute(f"icmp ult i64 {following}, {count}")
        phis = [("i", "i64", "0", following)]
        phis += [(str(k), v.type, v.name, carried[k].name) for k, v in enumerate(first)]
        self.lines[top] = "\n".join(
            f"%{name}.{k} = phi {type_} [{start}, %{before}], [{end}, %{self.block}]"
            for k, type_, start, end in phis
        )
        self.do(f"br i1 {more}, label %{name}, label %{name}.end")
        self.label(f"{name}.end")

    def each(self, pairs: Sequence[tuple[int, int]]) -> Iterator[tuple[Index, ...]]:
        """Go through pairs of numbers. Many become a loop over a table, which compiles quickly."""
        if len(pairs) <= 64:
            yield from pairs
            return
        name, listed = f"@pairs{len(self.lines)}", (f"i64 {n}" for pair in pairs for n in pair)
        table = f"{name} = private constant [{2 * len(pairs)} x i64] [{', '.join(listed)}]"
        self.declarations[table] = None
        for i in self.loop(len(pairs), []):
            places = (f"getelementptr [2 x i64], ptr {name}, i64 {i}, i64 {k}" for k in (0, 1))
            yield tuple(self.compute(f"load i64, ptr {self.compute(at)}") for at in places)

    def blocks(
        self, length: int, size: int, unroll: int = 1, carried: list[Vector] | None = None
    ) -> Iterator[tuple[Index, int]]:
        """Cover `length` in blocks of `size` and a shorter last one: (start, size) of each."""
        count, rest = divmod(length, size)
        if count <= unroll:
            yield from ((i * size, size) for i in range(count))
        else:
            for i in self.loop(count, [] if carried is None else carried):
                yield self.compute(f"mul nuw nsw i64 {i}, {size}"), size
        if rest:
            yield count * size, rest


def _arithmetic(instruction: str) -> tuple[Callable[[Vector, Operand], Vector], ...]:
    return lambda a, b: a.apply(instruction, b), lambda b, a: b.lift(a).apply(instruction, b)


class Vector:
    """A register, or a constant whose every lane is `value`."""

    def __init__(
        self, function: Function, name: str, kind: str, width: int, value: float | None = None
    ) -> None:
        self.function, self.name, self.kind, self.width = function, name, kind, width
        self.value = value
        self.type = f"<{width} x {TYPES[kind]}>"

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def like(self, name: str, kind: str | None = None, width: int | None = None) -> Vector:
        return Vector(self.function, name, kind or self.kind, width or self.width)

    def lift(self, x: Operand) -> Vector:
        return x if isinstance(x, Vector) else self.function.number(x, self.kind, self.width)

    def apply(self, instruction: str, other: Operand, kind: str | None = None) -> Vector:
        text = f"{instruction} {self}, {self.lift(other).name}"
        return self.like(self.function.compute(text), kind)

    def compare(self, predicate: str, other: Operand) -> Vector:
        return self.apply(f"fcmp {predicate}", other, "?")

    def convert(self, instruction: str, kind: str) -> Vector:
        text = f"{instruction} {self} to <{self.width} x {TYPES[kind]}>"
        return self.like(self.function.compute(text), kind)

    def call(self, intrinsic: str, *others: Operand) -> Vector:
        arguments = [self, *map(self.lift, others)]
        name = f"{self.type} @llvm.{intrinsic}.v{self.width}f{64 if self.kind == 'd' else 32}"
        self.function.declarations[f"declare {name}({', '.join(a.type for a in arguments)})"] = None
        return self.like(self.function.compute(f"call {name}({', '.join(map(str, arguments))})"))

    def call_c(self, name: str, *others: Operand) -> Vector:
        """The C library's function, lane by lane. An old LLVM has no intrinsic for it."""
        arguments, number = [self, *map(self.lift, others)], TYPES[self.kind]
        name = f"{number} @{name}{'f' * (self.kind == 'f')}"
        self.function.declarations[f"declare {name}({', '.join([number] * len(arguments))})"] = None
        result, compute = self, self.function.compute
        for lane in range(self.width):
            given = (f"{number} {compute(f'extractelement {a}, i32 {lane}')}" for a in arguments)
            found = compute(f"call {name}({', '.join(given)})")
            result = self.like(compute(f"insertelement {result}, {number} {found}, i32 {lane}"))
        return result

    def shuffle(self, lanes: Sequence[int], other: Operand | None = None) -> Vector:
        """These lanes; numbers from the width on pick from `other`."""
        if list(lanes) == list(range(self.width)):
            return self
        second = f"{self.type} poison" if other is None else self.lift(other)
        mask = f"<{len(lanes)} x i32> <{', '.join(f'i32 {lane}' for lane in lanes)}>"
        text = f"shufflevector {self}, {second}, {mask}"
        return self.like(self.function.compute(text), width=len(lanes))

    def widen(self, width: int, filler: float) -> Vector:
        return self.shuffle([min(lane, self.width) for lane in range(width)], filler)

    def where(self, other: Operand, condition: Vector) -> Vector:
        """`other` in the lanes where the condition holds, and this vector elsewhere."""
        return self.like(self.function.compute(f"select {condition}, {self.lift(other)}, {self}"))

    def unless_any(self, condition: Vector, other: Callable[[], Vector]) -> Vector:
        """As `where`, but `other` is computed only if some lane needs it."""
        f, bits, before = self.function, f"i{self.width}", self.function.block
        needed = f.compute(f"icmp ne {bits} {f.compute(f'bitcast {condition} to {bits}')}, 0")
        name = f"rare{len(f.lines)}"
        f.do(f"br i1 {needed}, label %{name}, label %{name}.end")
        f.label(name)
        mended = self.where(other(), condition)
        f.do(f"br label %{name}.end")
        f.label(f"{name}.end")
        choices = f"[{self.name}, %{before}], [{mended.name}, %{name}]"
        return self.like(f.compute(f"phi {self.type} {choices}"))

    def __neg__(self) -> Vector:
        return self.like(self.function.compute(f"fneg {self}"))

    def __abs__(self) -> Vector:
        return self.call("fabs")

    def __lt__(self, other: Operand) -> Vector:
        return self.compare("olt", other)

    def __gt__(self, other: Operand) -> Vector:
        return self.compare("ogt", other)

    __add__, __radd__ = _arithmetic("fadd")
    __sub__, __rsub__ = _arithmetic("fsub")
    __mul__, __rmul__ = _arithmetic("fmul")
    __truediv__, __rtruediv__ = _arithmetic("fdiv")


class Place(NamedTuple):
    """A position in memory, with the strides to move on from it."""

    function: Function
    pointer: str
    kind: str
    strides: tuple[int, ...]
    offset: int = 0

    @property
    def stored(self) -> str:
        return "byte" if self.kind == "?" else self.kind

    def at(self, axis: int, index: Index) -> Place:
        if isinstance(index, int) or not self.strides[axis]:
            known = index if isinstance(index, int) else 0
            return self._replace(offset=self.offset + self.strides[axis] * known)
        step = self.function.compute(f"mul nsw i64 {index}, {self.strides[axis]}")
        return self._replace(pointer=self._element(step))

    def offsets(self, axis: int, count: int) -> list[int]:
        return [self.strides[axis] * i for i in range(count)]

    def _element(self, index: Index) -> str:
        text = f"getelementptr {TYPES[self.stored]}, ptr {self.pointer}, i64 {index}"
        return self.function.compute(text) if index else self.pointer

    def load(self, offsets: Sequence[int]) -> Vector:
        """A vector of the elements at these distances."""
        compute, element = self.function.compute, TYPES[self.stored]
        low, span = min(offsets), max(offsets) - min(offsets) + 1
        if span <= 4 * len(offsets):  # close together: read them all, then pick
            text = f"load <{span} x {element}>, ptr {self._element(self.offset + low)}, align 1"
            result = Vector(self.function, compute(text), self.stored, span)
            result = result.shuffle([offset - low for offset in offsets])
        else:
            result = Vector(self.function, "poison", self.stored, len(offsets))
            for lane, offset in enumerate(offsets):
                one = compute(f"load {element}, ptr {self._element(self.offset + offset)}")
                text = f"insertelement {result}, {element} {one}, i32 {lane}"
                result = result.like(compute(text))
        return result.apply("icmp ne", 0, "?") if self.kind == "?" else result

    def store(self, vector: Vector) -> None:
        """Write the lanes side by side."""
        vector = vector.convert("zext", "byte") if self.kind == "?" else vector
        self.function.do(f"store {vector}, ptr {self._element(self.offset)}, align 1")
