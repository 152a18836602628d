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
_new = object.__new__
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

    _a: Value | None
    _b: Value | None
    _more: tuple[Value | None, ...]
    _grad: Array
    _lent: bool  # the user holds `_data`, so operations must copy it
    label: str
    number: int  # later nodes have higher numbers
    op: Operation | None
    seen: tuple[Any, ...]  # the inputs' values when `op` ran, and its settings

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
        _node(data, requires_grad, None, (), None, None, (), self).label = label

    @staticmethod
    def _apply(op: Operation, a: Any, b: Any = _ABSENT, *more: Any) -> Value:
        """Run an operation, and link the result to its inputs."""
        # The usual case is spelled out for each input, because a call costs as much as the sum.
        if isinstance(a, Value):
            x, needed = _frozen(a) if a._lent else a._data, a.requires_grad
        else:
            x, needed, a = _frozen(a), False, None
        seen: tuple[Any, ...]
        if isinstance(b, Value):
            seen, needed = (x, _frozen(b) if b._lent else b._data), needed or b.requires_grad
        else:
            seen, b = (x,) if b is _ABSENT else (x, _frozen(b)), None
        if more:
            seen += tuple(map(_frozen, more))
            more = tuple([x if isinstance(x, Value) else None for x in more])
            needed = needed or True in [x is not None and x.requires_grad for x in more]
        mode = MODE.get()
        needed = needed and mode.grad and op.differentiable
        if mode.recording is not None and mode.recording.varies(a, b, *more):
            out = _node(op.forward(*seen), needed, op, seen, a, b, more)
            if out.size:  # an empty array has nothing that could vary
                mode.recording.varying.add(out)
            return out
        if needed:
            return _node(op.forward(*seen), True, op, seen, a, b, more)
        return constant(op.forward(*seen))

    @property
    def inputs(self) -> tuple[Value | None, ...]:
        """The Values that `op` was given, in step with `seen`; None stands for a constant."""
        return (self._a, self._b, *self._more)[: len(self.seen)]

    def _operands(self) -> list[Any]:
        """`seen` for a differentiable walk: the same numbers, but linked to the graph."""
        recording = MODE.get().recording
        operands = list(self.seen)
        for i, parent in enumerate(self.inputs):
            if parent is None:
                continue
            if recording is not None and parent in recording.varying:
                same = self in recording.varying  # unless this node is older than the recording
            else:
                same = parent._data is operands[i]
            operands[i] = parent if same else parent._alias(operands[i])
        return operands

    def _alias(self, data: Array) -> Value:
        """A new node that holds `data` and hands its gradient to this one."""
        return _node(data, self.requires_grad, ops.identity, (data,), self, None, ())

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
        numbers, shape, dtype = _frozen(numbers), self._data.shape, self._data.dtype
        if getattr(numbers, "shape", ()) not in ((), shape):
            raise ValueError(f"the {what} must have shape {shape}, not {numbers.shape}")
        return np.full(shape, numbers, dtype) if shape else dtype.type(numbers)

    def _check_readable(self) -> None:
        if (recording := MODE.get().recording) is not None:
            recording.refuse_to_read(self)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if self.requires_grad:
            raise TypeError(
                "turning a Value into an array would cut its graph: join Values with np.stack, "
                "take .data for the bare numbers, or call .to_numpy() on a data frame beside it"
            )
        return np.array(self.data, dtype)

    def __reduce__(self) -> tuple[Callable[..., Value], tuple[Any, ...]]:
        if self.op is not None:
            raise TypeError("copying a computed Value would cut its graph: pass .data or .detach()")
        return Value, (self._data, self.label, self.requires_grad)

    def __repr__(self) -> str:
        details = [np.array2string(np.asarray(self._data), separator=", ", prefix="Value(")]
        details += [f"label={self.label!r}"] if self.label else []
        details += [f"op={self.op.name}"] if self.op else []
        return f"Value({', '.join(details)})"


def _node(
    data: Array,
    requires_grad: bool,
    op: Operation | None,
    seen: tuple[Any, ...],
    a: Value | None,
    b: Value | None,
    more: tuple[Value | None, ...],
    node: Value | None = None,
) -> Value:
    """Fill in a Value, without the checks that users' numbers need."""
    if node is None:
        node = _new(Value)
    node._data, node._grad, node._lent = data, None, False
    node.op, node.seen, node.requires_grad = op, seen, requires_grad
    node._a, node._b, node._more = a, b, more
    node.label, node.number = "", next(_numbers)
    return node


def _real_array(data: Any) -> Array:
    array = np.array(data)
    if array.dtype == object and hasattr(data, "to_numpy"):  # a data frame of mixed columns
        array = array.astype(float)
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
    return _node(data, False, None, (), None, None, ())


def as_value(x: Array) -> Value:
    """`x` itself if it is a Value, otherwise a Value that needs no gradient."""
    return x if isinstance(x, Value) else Value(x, requires_grad=False)
