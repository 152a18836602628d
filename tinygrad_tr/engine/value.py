"""`Value`: a number or an array that remembers how it was computed.

`apply` is the forward pass, and `backward` starts the backward one, which is in `walk.py`. Each
operator, such as `a * b`, is one call of `apply`: `tensor.py` spells them out.
"""

import itertools

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .conversion import floats, frozen, shaped_like
from .habits import Habits
from .mode import MODE
from .operations import Array, Operation, detach
from .walk import walk

_counter = itertools.count()


class Value(Habits):
    """A node of the computation graph, for scalars and tensors alike.

    >>> x = Value(3, label="x")
    >>> y = x * x + np.sin(x - 3)
    >>> y.backward()
    >>> y.item(), float(x.grad)
    (9.0, 7.0)
    """

    __slots__ = ("_grad", "_lent", "has_grad", "label", "number", "requires_grad")

    def __init__(
        self,
        data: ArrayLike,
        label: str = "",
        requires_grad: bool = True,
        dtype: DTypeLike | None = None,
        op: Operation | None = None,
    ) -> None:
        self._array = data if op else floats(data, dtype)  # type: ignore[assignment]
        self._lent = False  # whether the user holds `_array`, and may write to it
        self._grad: Array | None = None
        self.has_grad = False  # whether a gradient has come since `.grad` was cleared
        self.label, self.requires_grad = label, requires_grad
        self.number = next(_counter)  # a node is always newer than its inputs
        self.op = op  # what made it; None for a leaf
        self.inputs: tuple[Value | None, ...] = ()  # what `op` was given; None for a bare number
        self.seen: tuple[Array, ...] = ()  # the numbers in those inputs at that moment

    def apply(self, op: Operation, *arguments: object) -> "Value":
        """Run an operation. If a gradient will have to pass, link the result to its inputs."""
        inputs: list[Value | None] = []
        seen, needs_grad, mode = [], False, MODE.get()
        for x in arguments:
            if isinstance(x, Value) or isinstance(x := getattr(x, "as_value", x), Value):
                inputs.append(x)
                seen.append(x.array)
                needs_grad |= x.requires_grad
            else:
                inputs.append(None)
                seen.append(frozen(x))
        numbers = mode.observer.operation(op, seen) if mode.observer else op.forward(*seen)
        result = Value(numbers, op=op)
        if needs_grad and op.rules and mode.grad:
            result.inputs, result.seen = tuple(inputs), tuple(seen)
        else:  # nothing to go back to: it is a constant
            result.op, result.requires_grad = None, False
            result._take_note(op, inputs, seen)
        return result

    def backward(self, gradient: ArrayLike | None = None) -> None:
        """Find the slope of this result along every Value that it came from, into `.grad`.

        Leaves add to their `.grad`; inner nodes show the latest pass.
        """
        if not self.requires_grad:
            raise ValueError(
                "this result has no graph to go back through: it was computed under no_grad(), "
                "or only from Values that need no gradient"
            )
        if gradient is None and self.size != 1:
            raise ValueError(
                f"backward() needs one number, but this result has shape {self.shape}: "
                "call .sum().backward(), or pass a gradient of that shape"
            )
        seed = shaped_like(self, 1 if gradient is None else gradient, "gradient")
        for node, g in walk(self, seed).items():
            if node.op is not None:
                node._grad = g
            else:
                node._grad = g.copy() if node._grad is None else node._grad + g
            node.has_grad = True

    @property
    def grad(self) -> Array:
        """The slope that `backward` found, in the shape of `data`. It starts at zero."""
        if self._grad is None:
            self._grad = shaped_like(self, 0, "gradient")
        self._grad_unused = self.has_grad
        return self._grad

    @grad.setter
    def grad(self, gradient: ArrayLike | None) -> None:
        self.has_grad = not (gradient is None or (type(gradient) in (int, float) and gradient == 0))
        self._grad = None if gradient is None else shaped_like(self, gradient, "gradient")
        self._grad_unused = False

    # A graph must keep the numbers that it saw, but the user may write to a leaf's. So an array
    # is either shared with graphs (`array`) or lent to the user (`data`), and never both.

    @property
    def array(self) -> Array:
        """The numbers as they are now. They will never change, and must not be written to."""
        if self.op is None and (observer := MODE.get().observer):
            observer.read(self)
        return self._array.copy() if self._lent else self._array

    def assign(self, array: Array) -> None:
        """Take these numbers as they are. Nobody may write to them afterwards."""
        if observer := MODE.get().observer:
            observer.write(self)
        self._array, self._lent, self._grad_unused = array, False, False

    @property
    def data(self) -> Array:
        """The numbers. A leaf's may be changed; graphs built earlier keep what they saw."""
        if self.op is not None or not self.shape:
            return detach(self.array)  # read-only
        if observer := MODE.get().observer:
            observer.read(self)
        if not self._lent:
            self._array, self._lent = self._array.copy(), True
        return self._array

    @data.setter
    def data(self, data: ArrayLike) -> None:
        if self.op is not None:
            raise ValueError("only a leaf's data can be set; make one with Value(v.data)")
        if data is not self._array:  # as it is after `v.data -= ...`
            self.assign(shaped_like(self, data, "data"))
        self._grad_unused = False

    def __reduce__(self) -> tuple[object, ...]:
        if self.op is not None:
            raise TypeError("copying a computed Value would cut its graph: pass .data or .detach()")
        marks = {"note": "parameter"} if getattr(self, "note", None) == "parameter" else {}
        return Value, (self.array, self.label, self.requires_grad), (None, marks)

    def __repr__(self) -> str:
        details = [np.array2string(np.asarray(self.array), separator=", ", prefix="Value(")]
        details += [f"label={self.label!r}"] if self.label else []
        details += [f"op={self.op.name}"] if self.op else []
        return f"Value({', '.join(details)})"


def as_value(x: ArrayLike) -> Value:
    """`x` itself if it is a Value, otherwise a Value that needs no gradient."""
    x = getattr(x, "as_value", x)
    return x if isinstance(x, Value) else Value(x, requires_grad=False)
