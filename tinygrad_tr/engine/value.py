"""`Value`: a number or an array that remembers how it was computed.

Read `apply`, which is the forward pass, and `backward`, whose work is in `walk.py`. The base
classes can wait. They make each operator one call of `apply`, so that `a * b` is
`a.apply(multiply, a, b)` (`tensor.py`), and they catch mistakes (`habits.py`, `notes.py`).
An operation (`operations.py`) is a function with a rule for each input. Those of `multiply` are
`lambda g, out, a, b: g * b` and `g * a`, where `g` is the gradient that has reached the result.
"""

import itertools

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .conversion import floats, shaped_like, snapshot
from .habits import Habits
from .mode import MODE
from .operations import Array, Operation, detach
from .walk import walk

counter = itertools.count()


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
        # A user's numbers are checked and copied. An operation's are new already.
        self._array = data if op else floats(data, dtype)  # type: ignore[assignment]
        self._lent = False  # whether the user holds `_array`, and may write to it
        self._grad: Array | None = None
        self.has_grad = False  # whether a gradient has come since `.grad` was cleared
        self.label, self.requires_grad = label, requires_grad
        self.number = next(counter)  # a node is always newer than its inputs
        self.op = op  # what made it; None for a leaf
        self.inputs: tuple[Value | None, ...] = ()  # what `op` was given; None for a bare number
        self.seen: tuple[Array, ...] = ()  # the numbers in those inputs at that moment

    def apply(self, op: Operation, *arguments: object) -> "Value":
        """Run `op` on the arguments, of which this Value is one, and link the result to them."""
        inputs: list[Value | None] = []
        seen, needs_grad, mode = [], False, MODE.get()
        for x in arguments:
            if isinstance(x, Value):
                inputs.append(x)
                seen.append(x.array)
                needs_grad |= x.requires_grad
            elif hasattr(x, "as_node"):  # a NumPy slope from `grad`: see severed.py
                return self.apply(op, *[getattr(x, "as_node", x) for x in arguments])
            else:
                inputs.append(None)
                seen.append(snapshot(x))
        # An observer is whoever has asked to watch the engine. Usually there is none.
        numbers = mode.observer.operation(op, seen) if mode.observer else op.forward(*seen)
        result = Value(numbers, op=op)
        if needs_grad and op.rules and mode.grad:
            result.inputs, result.seen = tuple(inputs), tuple(seen)
        else:  # no gradient will ever pass, so it is a constant with no graph
            result.op, result.requires_grad = None, False
            result._take_note(op, inputs, seen)
        return result

    def backward(self, gradient: ArrayLike | None = None) -> None:
        """Find the slope of this result along every Value that it came from, into `.grad`.

        Leaves add to their `.grad`; inner nodes show the latest pass.
        """
        self._check_backward(gradient)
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
        self._grad_unused = self.has_grad  # by this, habits.py knows `p -= ...` for an update
        return self._grad

    @grad.setter
    def grad(self, gradient: ArrayLike | None) -> None:
        cleared = gradient is None or (type(gradient) in (int, float) and gradient == 0)
        self._grad = None if cleared else shaped_like(self, gradient, "gradient")
        self.has_grad, self._grad_unused = not cleared, False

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
        if self.op is not None or not self.shape:  # a result is final; a scalar has no elements
            return detach(self.array)
        if observer := MODE.get().observer:
            observer.read(self)
        if not self._lent:
            self._array, self._lent = self._array.copy(), True
        return self._array

    @data.setter
    def data(self, data: ArrayLike) -> None:
        if self.op is not None:
            raise ValueError(
                f"only a leaf's data can be set, and this is a result of {self.op.name}: write "
                "w.data[i] = ... for a part of a leaf, or Value(0.1 * numbers) for a new one"
            )
        if data is not self._array:  # as it is after `v.data -= ...`
            self.assign(shaped_like(self, data, "data"))
        self._grad_unused = False

    def __repr__(self) -> str:
        details = [np.array2string(np.asarray(self.array), separator=", ", prefix="Value(")]
        details += [f"label={self.label!r}"] if self.label else []
        details += [f"op={self.op.name}"] if self.op else []
        return f"Value({', '.join(details)})"


def as_value(x: ArrayLike) -> Value:
    """`x` itself if it is a Value, otherwise a Value that needs no gradient."""
    x = getattr(x, "as_node", x)
    return x if isinstance(x, Value) else Value(x, requires_grad=False)
