"""`Value`: a number or an array that remembers how it was computed."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import operations as ops
from .mode import MODE
from .operations import Array, Operation
from .syntax import ArraySyntax
from .walk import walk

_numbers = itertools.count()
_ABSENT: Any = object()
_UNCHANGEABLE = {int, float, bool, np.float64, np.float32, slice, type(None), type(...)}


class Value(ArraySyntax):
    """A node of the computation graph, for scalars and tensors alike.

    >>> x = Value(3, label="x")
    >>> y = x * x + np.sin(x - 3)
    >>> y.backward()
    >>> y.item(), float(x.grad)
    (9.0, 7.0)
    """

    # Two slots for inputs instead of a tuple: the garbage collector's work sets a scalar's cost.
    __slots__ = (
        *("_a", "_b", "_more", "_data", "_grad", "_lent"),
        *("label", "number", "op", "requires_grad", "seen"),
    )

    def __init__(
        self,
        data: Array,
        label: str = "",
        requires_grad: bool = True,
        dtype: DTypeLike | None = None,
    ) -> None:
        if type(data) in (float, int) and dtype is None:
            data = np.float64(data)
        else:
            data = _real_array(data)
            dtype = (data.dtype if data.dtype.kind == "f" else float) if dtype is None else dtype
            if np.dtype(dtype).kind != "f":
                raise TypeError(f"a Value holds floats, not {dtype}: use float64 or float32")
            data = data.astype(dtype, copy=False)[()]
        self._start(data, requires_grad)
        self.label = label

    def _start(self, data: Array, requires_grad: bool) -> Value:
        self._data = data
        self._grad: Array = None
        self._lent = False  # the user holds `_data`, so operations must copy it
        self._a: Value | None = None
        self._b: Value | None = None
        self._more: tuple[Value | None, ...] = ()
        self.op: Operation | None = None
        self.seen: tuple[Any, ...] = ()  # the inputs' values when `op` ran, and its settings
        self.requires_grad = requires_grad
        self.label = ""
        self.number = next(_numbers)
        return self

    @staticmethod
    def _apply(op: Operation, a: Any, b: Any = _ABSENT, *more: Any) -> Value:
        """Run an operation, and link the result to its inputs."""
        seen: tuple[Any, ...] = (_frozen(a),) if b is _ABSENT else (_frozen(a), _frozen(b))
        a = a if isinstance(a, Value) else None
        b = b if isinstance(b, Value) else None
        needed = (a is not None and a.requires_grad) or (b is not None and b.requires_grad)
        if more:
            seen += tuple(map(_frozen, more))
            more = tuple([x if isinstance(x, Value) else None for x in more])
            needed = needed or any(x is not None and x.requires_grad for x in more)
        grad, _, recording = MODE.get()
        needed = needed and grad and op.rules != ()
        out = _new(Value)._start(op.forward(*seen), needed)
        if (recording is not None and recording.follows(out, a, b, *more)) or needed:
            out.op, out.seen = op, seen
            out._a, out._b, out._more = a, b, more
        return out

    @property
    def inputs(self) -> tuple[Value | None, ...]:
        """The Values that `op` was given, in step with `seen`; None stands for a constant."""
        if len(self.seen) == 2:
            return self._a, self._b
        return (self._a, self._b, *self._more)[: len(self.seen)]

    def _operands(self) -> list[Any]:
        """`seen` for a differentiable walk: the same numbers, but linked to the graph."""
        recording = MODE.get().recording
        fixed = recording is not None and self not in recording.varying
        operands = list(self.seen)
        for i, parent in enumerate(self.inputs):
            if parent is not None:
                changed = parent._data is not operands[i] or fixed
                operands[i] = parent._alias(operands[i]) if changed else parent
        return operands

    def _alias(self, data: Array) -> Value:
        """A new node that holds `data` and hands its gradient to this one."""
        alias = _new(Value)._start(data, self.requires_grad)
        alias.op, alias.seen, alias._a = ops.identity, (data,), self
        return alias

    def backward(self, gradient: Array = None) -> None:
        """Find the slope of this result along every Value that it came from, into `.grad`.

        Leaves add to their `.grad`; inner nodes show the latest pass.
        """
        if not self.requires_grad:
            raise ValueError(
                "this result has no graph to go back through: it was computed under no_grad(), "
                "or only from Values that need no gradient"
            )
        if gradient is None and self._data.size != 1:
            raise ValueError(
                f"backward() needs one number, but this result has shape {self.shape}: "
                "call .sum().backward(), or pass a gradient of that shape"
            )
        self._check_readable()
        seed = self._shaped(1 if gradient is None else gradient, "gradient")
        for node, g in walk(self, seed).items():
            if node.op is not None:
                node._grad = g
            else:
                node._grad = g.copy() if node._grad is None else node._grad + g

    @property
    def data(self) -> Array:
        """The numbers. A leaf's may be changed; graphs built earlier keep what they saw."""
        self._check_readable()
        if not isinstance(self._data, np.ndarray):
            return self._data
        if self.op is not None:
            return read_only(self._data)
        if not self._lent:
            self._data, self._lent = self._data.copy(), True
        return self._data

    @data.setter
    def data(self, data: Array) -> None:
        if self.op is not None:
            raise ValueError("only a leaf's data can be set; make one with Value(v.data)")
        self._check_readable()
        if data is not self._data:
            self._data, self._lent = self._shaped(data, "data"), False

    @property
    def grad(self) -> Array:
        """The slope that `backward` found, in the shape of `data`. It starts at zero."""
        if self._grad is None:
            self._grad = self._shaped(0, "gradient")
        return self._grad

    @grad.setter
    def grad(self, gradient: Array) -> None:
        self._grad = None if gradient is None else self._shaped(gradient, "gradient")

    def _shaped(self, numbers: Array, what: str) -> Array:
        numbers = _frozen(numbers)
        if getattr(numbers, "shape", ()) not in ((), self.shape):
            raise ValueError(f"the {what} must have shape {self.shape}, not {numbers.shape}")
        return np.full(self.shape, numbers, self.dtype) if self.shape else self.dtype.type(numbers)

    def _check_readable(self) -> None:
        if (recording := MODE.get().recording) is not None:
            recording.refuse_to_read(self)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if self.requires_grad:
            raise TypeError(
                "turning a Value into an array would cut its graph: join Values with np.stack, "
                "or take .data for the bare numbers"
            )
        return np.array(self.data, dtype)

    def __reduce__(self) -> tuple[Callable[..., Value], tuple[Any, ...]]:
        if self.op is not None:
            raise TypeError("copying a computed Value would cut its graph: copy .detach() instead")
        return Value, (self._data, self.label, self.requires_grad)

    def __repr__(self) -> str:
        details = [np.array2string(np.asarray(self._data), separator=", ", prefix="Value(")]
        details += [f"label={self.label!r}"] if self.label else []
        details += [f"op={self.op.name}"] if self.op else []
        return f"Value({', '.join(details)})"


_new = object.__new__


def _real_array(data: Any) -> Array:
    array = np.array(data)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"expected real numbers, but got {type(data).__name__} of {array.dtype}")
    return array


def _frozen(x: Any) -> Any:
    """The numbers in `x`, in a form that nobody can change afterwards."""
    if isinstance(x, Value):
        return x._data.copy() if x._lent else x._data
    return x if type(x) in _UNCHANGEABLE or isinstance(x, np.dtype) else _real_array(x)


def read_only(x: Any) -> Any:
    """A view of an array that refuses writes; anything else as it is."""
    if isinstance(x, np.ndarray):
        x = x.view()
        x.flags.writeable = False
    return x


def constant(data: Array) -> Value:
    """Wrap NumPy data that nobody will change, without a copy and without a gradient."""
    return _new(Value)._start(data, False)


def as_value(x: Array) -> Value:
    """`x` itself if it is a Value, otherwise a Value that needs no gradient."""
    return x if isinstance(x, Value) else Value(x, requires_grad=False)
