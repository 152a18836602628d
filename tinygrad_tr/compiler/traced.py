"""`Traced`: a stand-in for an array that computes as the array does, and notes each operation."""

import inspect
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from ..engine import Array, Operation, Tensor, Value
from ..engine import operations as ops
from ..engine.conversion import frozen


@dataclass(eq=False, slots=True)
class Node:
    """One operation; or, with none, the numbers of a leaf or the rows that a stream gave."""

    op: Operation | None
    arguments: tuple["Node | Array", ...]
    array: Array
    depends: int  # a bit for each leaf and each draw that it was computed from


class Look(NamedTuple):
    """Python code got hold of a node's real numbers."""

    node: Node
    array: Array
    contents: Array  # at that moment
    place: str


class Tape:
    """What stand-ins write on. Once it is closed, they are no more than arrays."""

    def __init__(self, cautious: bool = False) -> None:
        self.cautious = cautious  # take the branch for rare numbers, which suits all numbers
        self.nodes: list[Node] = []
        self.looks: list[Look] = []
        self.open = True
        self._copies: dict[int, Array] = {}

    def argument(self, x: object) -> Node | Array:
        if isinstance(x, Traced):
            return x.node if x.tape is self else x.real.copy()
        if not isinstance(x, np.ndarray):
            return cast(Array, x) if callable(x) else frozen(x)
        if x.flags.writeable and not np.array_equal(self._copies.get(id(x), ()), x):
            self._copies[id(x)] = x.copy()  # its owner may go on to change it
        return self._copies.get(id(x), x) if x.flags.writeable else x


def users_line() -> str:
    """The innermost line on the stack that is neither this library's nor NumPy's."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith(("tinygrad_tr.", "numpy.")):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}, line {frame.f_lineno}" if frame else "the step"


class Traced(Tensor):
    """Leaves hold these while a step is recorded. The engine cannot tell them from arrays."""

    requires_grad = False

    def __init__(self, tape: Tape, node: Node, real: Array | None = None) -> None:
        self.tape, self.node = tape, node
        self._array = self.real = node.array if real is None else real
        self.shared = False  # another stand-in views the same memory

    # So that isinstance takes the branch that it would take in Python.
    __class__ = property(lambda self: type(self.real))

    def apply(self, op: Operation, *arguments: object) -> Self:
        for x in arguments:
            if isinstance(x, Value) or (isinstance(x, Traced) and x.tape.open > self.tape.open):
                return cast(Self, x.apply(op, *arguments))
        result = op.forward(*[x.real if isinstance(x, Traced) else x for x in arguments])
        assumed = op in (
            ops.rarely,
            ops.any_nan,
        )  # if it is false now, machine code checks that it stays so
        if not self.tape.open or (assumed and (result or self.tape.cautious)):
            return cast(Self, self.tape.open or result)
        node = Node(op, tuple(map(self.tape.argument, arguments)), result, 0)
        self.tape.nodes.append(node)
        traced = Traced(self.tape, node)
        for x in arguments:
            if isinstance(x, Traced) and x.tape is self.tape and result.size:
                node.depends |= x.node.depends
                if np.may_share_memory(result, x.real):
                    x.shared = traced.shared = True
        return cast(Self, result if assumed else traced)

    def copy(self) -> Array:
        real = self.real.copy()
        return cast(Array, Traced(self.tape, self.node, real)) if self.tape.open else real

    array = property(copy)

    def _bare(self) -> Array:
        if self.tape.open:
            self.tape.looks.append(Look(self.node, self.real, self.real.copy(), users_line()))
        return self.real

    def __setitem__(self, index: object, value: ArrayLike) -> None:
        parts = index if isinstance(index, tuple) else (index,)
        if self.shared or not self.tape.open or any(isinstance(i, Tensor) for i in parts):
            self._bare()[cast(Array, index)] = value
            return
        at = np.full(self.shape, -1)  # which element of `value` goes here
        at[cast(Array, index)] = np.arange(np.size(value)).reshape(np.shape(value))
        in_order = np.shape(value) in ((), self.shape) and np.all(np.diff(at[at >= 0]) >= 0)
        placed = value if in_order else np.ravel(value)[np.maximum(at, 0)]
        placed = placed.array if isinstance(placed, Value) else placed
        new = self.apply(ops.where, at >= 0, placed, self).astype(self.dtype)
        self.node.array = self.node.array.copy()
        self.node, self.real[...] = new.node, new.real

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *args: object, **kwargs: object
    ) -> object:
        match kwargs:
            case {"out": (Traced() as out,), **others} if not others:  # as in `a -= b`
                result = getattr(ufunc, method)(*args)
                if out.shape:
                    out[...] = result
                return out if out.shape else result
        return super().__array_ufunc__(ufunc, method, *args, **kwargs)

    def __getattr__(self, name: str) -> object:
        # __array_interface__ and its like would leak the numbers.
        if name.startswith("_") or not hasattr(self.real, name):
            raise AttributeError(name)
        return self.look_up(name)

    def look_up(self, name: str) -> object:
        return getattr(self._bare(), name)


# Whatever else an array can do, the real one does: that is a look.
for _name in "int index float round hash contains repr str format reduce_ex".split():  # noqa: SIM905
    setattr(Traced, f"__{_name}__", property(partial(Traced.look_up, name=f"__{_name}__")))
