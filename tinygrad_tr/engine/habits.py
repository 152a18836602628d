"""What people type from habit, after NumPy or PyTorch: it works, or the error says what does."""

import contextlib
from collections.abc import Callable
from typing import Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from . import operations as ops
from .mode import MODE
from .notes import Noted
from .operations import Array, Operation
from .walk import Node, ancestors

_PYTORCH = {
    "view reshape_as": "v.reshape(...)",
    "unsqueeze": "np.expand_dims(v, axis)",
    "permute": "v.transpose(...)",
    "t": "v.T",
    "dim": "v.ndim",
    "numel": "v.size",
    "numpy": "v.data",
    "clone": "v.copy()",
    "clamp": "v.clip(low, high)",
    "pow": "v ** n",
    "mm matmul": "a @ b",
    "norm": "np.linalg.norm(v)",
    "float double long to": "v.astype(dtype)",
    "cpu cuda": "nothing: all of it runs on the CPU",
    "requires_grad_": "v.requires_grad = True",
    "zero_ fill_ copy_": "v.data = ..., or v.grad = 0 for the gradient",
    "add_ sub_ mul_": "v.data += ... and the like",
    "zero_grad": "v.grad = 0",
    "retain_grad": "nothing: inner nodes keep their gradient",
}


class Elsewhere:
    """An attribute that another library has. Asking for it says what to write here."""

    def __init__(self, ours: str, name: str) -> None:
        self.ours, self.name = ours, name

    def __get__(self, instance: object, owner: type) -> object:
        if self.name in getattr(instance, "__dict__", ()):
            return vars(instance)[self.name]
        holder = next(kind for kind in owner.__mro__ if vars(kind).get(self.name) is self)
        with contextlib.suppress(AttributeError):  # a later base class may have it
            return getattr(super(holder, owner if instance is None else instance), self.name)
        raise AttributeError(f".{self.name} is another library's; here, write {self.ours}")

    def __delete__(self, instance: object) -> None:
        del vars(instance)[self.name]

    def __set__(self, instance: object, item: object) -> None:
        kind = type(instance)  # a bare Module, or a class of the user's, may hold anything
        if kind.__module__.startswith("tinygrad_tr.") and self.name not in vars(kind):
            raise AttributeError(f"setting .{self.name} would do nothing: use {self.ours}")
        vars(instance)[self.name] = item


H = TypeVar("H", bound="Habits")


def _in_place(op: Operation) -> Callable[[H, ArrayLike], H]:
    def method(self: H, other: ArrayLike) -> H:
        result = self.apply(op, self, other)
        if self.op is None and MODE.get().in_place and result.shape == self.shape:
            self.assign(result.array.astype(self.dtype))
            return self
        if op in (ops.add, ops.subtract) and self._is_stepped_by(other, result):
            raise TypeError(
                "here, `p -= ...` or `p += ...` would leave the leaf where it was. To move it, "
                "write p.data -= lr * p.grad, or use tg.no_grad(); for a new Value, p = p + ..."
            )
        return result

    return method


class Habits(Noted):
    """The part of `Value` that is no part of backpropagation."""

    __slots__ = ("_grad_unused",)
    _grad_unused: bool  # the user has read a gradient, and has not moved the leaf or cleared it
    _grad: Array | None
    has_grad: bool
    label: str

    def assign(self, array: Array) -> None:
        raise NotImplementedError

    # Inside no_grad() a leaf changes in place. Elsewhere, `a += b` is `a = a + b`.
    __iadd__, __isub__ = _in_place(ops.add), _in_place(ops.subtract)
    __imul__, __itruediv__ = _in_place(ops.multiply), _in_place(ops.divide)
    __ipow__, __imatmul__ = _in_place(ops.power), _in_place(ops.matmul)

    def _is_stepped_by(self, change: object, result: Self) -> bool:
        """Whether `self -= change` is meant as a step of descent."""
        if self.op or not result.requires_grad or not getattr(self, "_grad_unused", False):
            return False
        if not isinstance(change, Habits) or not change.requires_grad:
            return getattr(change, "shape", None) == self.shape
        graph = ancestors(cast(Node, change))  # as in p -= lr * (p.grad + decay * p)
        bare = (seen for node in graph for x, seen in zip(node.inputs, node.seen) if x is None)
        return any(np.array_equal(seen, cast(Array, self._grad)) for seen in bare)

    def _check_backward(self, gradient: object) -> None:
        if not self.requires_grad:
            raise ValueError(
                "this result has no graph to go back through: it was computed under no_grad(), "
                "or only from Values that need no gradient, such as frozen ones"
            )
        if gradient is None and self.size != 1:
            raise ValueError(
                f"backward() needs one number, but this result has shape {self.shape}: "
                "call .sum().backward(), or pass a gradient of that shape"
            )
        if self.has_grad and _stale_passes(cast(Node, self)) >= 20:
            raise ValueError(
                "backward() keeps going through one old result while its weights move on, so the "
                "gradient never changes: compute the cost anew inside the loop"
            )

    def __reduce__(self) -> tuple[object, ...]:
        if self.op is not None:
            raise TypeError("copying a computed Value would cut its graph: pass .data or .detach()")
        marks = {"note": "parameter"} if getattr(self, "note", None) == "parameter" else {}
        return type(self), (self.array, self.label, self.requires_grad), (None, marks)

    def __xor__(self, other: object) -> Array:
        if self.dtype.kind == "f":
            raise TypeError("in Python, ^ is no power: write v ** 2")
        return super().__xor__(other)

    def copy(self) -> Self:
        """The numbers as they are now. A gradient still flows back through them."""
        return +self

    def tolist(self) -> object:
        """The numbers as Python's lists, outside the graph."""
        return self._bare().tolist()

    def __round__(self, digits: int | None = None) -> float:
        return round(self.item(), digits)

    def __int__(self) -> int:
        return int(self.item())


_stale: dict[int, tuple[int, int]] = {}  # the latest root that was met again: weights and passes


def _stale_passes(root: Node) -> int:
    """How often in a row `backward` has come back to this result after its weights had moved."""
    weights = (x for x in ancestors(root) if x.op is None and x.requires_grad)
    now = hash(tuple(np.asarray(x.array).tobytes() for x in weights))
    before, count = _stale.pop(root.number, (now, 0))
    _stale.clear()
    return _stale.setdefault(root.number, (now, (count + 1) * (now != before)))[1]


def _numpys(name: str) -> property:
    """A method whose result has no slope."""
    return property(lambda value: getattr(value._bare(), name))


for _names, _ours in _PYTORCH.items():
    for _name in _names.split():
        setattr(Habits, _name, Elsewhere(_ours, _name))
for _name in "argsort", "nonzero":
    setattr(Habits, _name, _numpys(_name))
