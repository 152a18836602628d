"""`Traced`: a stand-in for an array that computes as the array does, and notes each operation."""

import inspect
import weakref
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple, Self, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..engine import Array, Operation, Tensor, Value
from ..engine import operations as ops
from ..engine.conversion import snapshot
from ..engine.tensor import map_within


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
        self._copies: dict[object, Array] = {}

    def argument(self, x: object) -> Node | Array:
        if isinstance(x, Traced):
            return x.node if x.tape is self else x._real.copy()
        if not isinstance(x, np.ndarray):
            return cast(Array, x) if callable(x) else snapshot(x)
        if not x.flags.writeable:
            return x
        # Its owner may go on to change it. One copy serves for as long as they do not.
        key, known = (id(x), x.dtype, x.shape), self._copies
        if key not in known or known[key].tobytes() != x.tobytes():
            known[key] = x.copy()
        return known[key]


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
        self._array = self._real = node.array if real is None else real
        self.aliases: list[weakref.ref[Traced]] = []  # all stand-ins for the same memory
        self.part_of: tuple[Traced, tuple[object, ...]] | None = None  # a view's base and index

    # So that isinstance takes the branch that it would take in Python.
    __class__ = property(lambda self: type(self._real))

    def apply(self, op: Operation, *arguments: object) -> Self:
        for x in arguments:
            if isinstance(x, Value) or (isinstance(x, Traced) and x.tape.open > self.tape.open):
                return cast(Self, x.apply(op, *arguments))
        try:
            result = op.forward(*[x._real if isinstance(x, Traced) else x for x in arguments])
        except Exception:  # whoever catches it has learned something of the numbers
            for x in arguments:
                _numbers(x)
            raise
        # If such a test is false now, machine code checks that it stays so.
        assumed = op in (ops.rarely, ops.any_nan)
        if not self.tape.open or (assumed and (result or self.tape.cautious)):
            return cast(Self, self.tape.open or result)
        node = Node(op, tuple(map(self.tape.argument, arguments)), result, 0)
        self.tape.nodes.append(node)
        traced = Traced(self.tape, node)
        for x in arguments:
            if isinstance(x, Traced) and x.tape is self.tape and result.size:
                node.depends |= x.node.depends
                if op is ops.broadcast_to or np.may_share_memory(result, x._real):  # a view
                    node.array, traced.aliases = result.copy(), x.aliases
                    traced.aliases += map(weakref.ref, (x, traced))
                    traced.part_of = (x, arguments[1:]) if op is ops.index else None
        return cast(Self, result if assumed else traced)

    def copy(self) -> Array:
        real = self._real.copy()
        return cast(Array, Traced(self.tape, self.node, real)) if self.tape.open else real

    array = property(copy)

    def _bare(self) -> Array:
        if self.tape.open:
            self.tape.looks.append(Look(self.node, self._real, self._real.copy(), users_line()))
        return self._real

    def overlaps(self, other: "Traced") -> bool:
        """Whether a write to one could change the other."""
        return bool(np.may_share_memory(self._real, other._real))

    def _is_alone(self, *others: "Traced") -> bool:
        """Whether nothing else would see a write to this memory."""
        alive = {id(alias()) for alias in self.aliases} - {id(None)}
        return self.tape.open and alive <= {id(self), *map(id, others)}

    def __setitem__(self, index: object, value: ArrayLike) -> None:
        parts = index if isinstance(index, tuple) else (index,)
        own_view = isinstance(value, Traced) and value.part_of and value.part_of[0] is self
        views = [cast(Traced, value)] if own_view else []
        if self.part_of and index is ... and self._is_alone(self.part_of[0]):  # as in a[:] += b
            base, at = self.part_of
            base._replace(at, value)
            self.node = base[at].node
        elif self._is_alone(*views) and not any(isinstance(i, Tensor) for i in parts):
            self._replace(index, value)
            for view in views:  # it may have changed with its base
                view.node = self[view.part_of and view.part_of[1]].node
        else:
            self._bare()[cast(Array, index)] = value

    def _replace(self, index: object, value: ArrayLike) -> None:
        at = np.full(self.shape, -1)  # which element of `value` goes here
        at[cast(Array, index)] = np.arange(np.size(value)).reshape(np.shape(value))
        in_order = np.shape(value) in ((), self.shape) and np.all(np.diff(at[at >= 0]) >= 0)
        placed = value if in_order else np.ravel(value)[np.maximum(at, 0)]
        placed = placed.array if isinstance(placed, Value) else placed
        new = self.apply(ops.where, at >= 0, placed, self).astype(self.dtype)
        self.node.array = self.node.array.copy()
        self.node, self._real[...] = new.node, new._real

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self._bare(), dtype, copy=copy)

    def __array_function__(
        self,
        function: Callable[..., object],
        types: object,
        args: Iterable[object],
        kwargs: Mapping[str, object],
    ) -> object:
        if isinstance(out := kwargs.get("out"), Traced):
            rest = {key: setting for key, setting in kwargs.items() if key != "out"}
            out[...] = cast(Array, function(*args, **rest))
            return out
        try:
            return super().__array_function__(function, types, args, kwargs)
        except ValueError:  # NumPy's own function may take it
            args, kwargs = map_within((args, dict(kwargs)), _numbers)
            return function(*args, **kwargs)

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *args: object, **kwargs: object
    ) -> object:
        match kwargs:
            case {"out": (Traced() as out,), **others} if not others:  # as in `a -= b`
                result = getattr(ufunc, method)(*args)
                if out.shape:
                    out[...] = result
                return out if out.shape else result
        if method == "__call__" and not kwargs and ufunc not in ops.NUMPY and ufunc.nout == 1:
            return self.apply(_called_out(ufunc), *args)
        return super().__array_ufunc__(ufunc, method, *args, **kwargs)

    def __getattr__(self, name: str) -> object:
        # __array_interface__ and its like would leak the numbers.
        if name.startswith("_") or not hasattr(self._real, name):
            raise AttributeError(name)
        return self.look_up(name)

    def look_up(self, name: str) -> object:
        return getattr(self._bare(), name)


@cache
def _called_out(ufunc: np.ufunc) -> Operation:
    return Operation(ufunc.__name__, ufunc)


def _numbers(x: object) -> object:
    return x._bare() if isinstance(x, Traced) else x


_WITH_MORE_SETTINGS = "astype clip cumprod max mean min prod ravel reshape round std sum take var"


def _or_numpys(name: str) -> Callable[..., object]:
    def method(x: Traced, *args: object, **kwargs: object) -> object:
        try:
            return getattr(Tensor, name)(x, *args, **kwargs)
        except TypeError:
            return getattr(x._bare(), name)(*args, **kwargs)

    return method


for _name in _WITH_MORE_SETTINGS.split():
    setattr(Traced, _name, _or_numpys(_name))
# Whatever else an array can do, the real one does: that is a look.
for _name in "int index float round hash contains repr str format reduce_ex".split():  # noqa: SIM905
    setattr(Traced, f"__{_name}__", property(partial(Traced.look_up, name=f"__{_name}__")))
