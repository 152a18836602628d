"""What people type from habit, after NumPy or PyTorch: it works, or the error says what does."""

from collections.abc import Callable
from typing import NoReturn, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from . import operations as ops
from .mode import MODE
from .notes import Noted
from .operations import Array, Operation
from .tensor import Tensor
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


H = TypeVar("H", bound="Habits")


def _in_place(op: Operation) -> Callable[[H, ArrayLike], H]:
    def method(self: H, other: ArrayLike) -> H:
        result = self.apply(op, self, other)
        if self.op is None and MODE.get().in_place and result.shape == self.shape:
            self.assign(result.array.astype(self.dtype))
            return self
        if op in (ops.add, ops.subtract) and self._is_stepped_by(other, result):
            raise TypeError(
                "`p -= ...` makes a new Value here, and leaves the parameter where it was: write "
                "p.data -= lr * p.grad, or put the update inside `with tg.no_grad():`"
            )
        return result

    return method


class Habits(Noted):
    """The part of `Value` that is no part of backpropagation."""

    __slots__ = ("_grad_unused",)
    _grad_unused: bool  # the user has read a gradient, and has not moved the leaf or cleared it
    _grad: Array | None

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


def _pytorchs(name: str, ours: str) -> property:
    def refuse(value: Tensor) -> NoReturn:
        raise AttributeError(f".{name} is PyTorch's spelling; here, write {ours}")

    return property(refuse)


def _numpys(name: str) -> property:
    def of_constant(value: Tensor) -> object:
        if value.requires_grad:
            raise AttributeError(f".{name} has no derivative rule here: use v.data.{name}")
        return getattr(value._bare(), name)

    return property(of_constant)


for _names, _ours in _PYTORCH.items():
    for _name in _names.split():
        setattr(Habits, _name, _pytorchs(_name, _ours))
for _name in "argsort cumprod diagonal nonzero repeat round take trace".split():  # noqa: SIM905
    setattr(Habits, _name, _numpys(_name))
