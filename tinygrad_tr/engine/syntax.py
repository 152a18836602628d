"""What makes a Value look like an array: operators, methods and NumPy's dispatch protocols."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn, cast

import numpy as np
from numpy.typing import DTypeLike

from . import functions
from . import operations as ops
from .mode import MODE
from .operations import NUMPY, Array, Operation

if TYPE_CHECKING:
    from .value import Value

# Their results have no slope, so they may read the bare numbers.
_FLAT = {np.argmax, np.argmin, np.argsort, np.allclose, np.isclose, np.array_equal}


def _unary(op: Operation) -> Callable[[Any], Value]:
    def method(self: Value) -> Value:
        return self._apply(op, self)

    method.__doc__ = f"The {op.name} of each element."
    return method


def _binary(op: Operation) -> tuple[Callable[[Any, Array], Value], Callable[[Any, Array], Value]]:
    return lambda a, b: a._apply(op, a, b), lambda b, a: b._apply(op, a, b)


def _test(op: Operation) -> Callable[..., Array]:
    """A comparison gives NumPy's booleans, unless a recording has to follow it."""

    def compare(*operands: Array) -> Array:
        numbers = [x._data if isinstance(x, ArraySyntax) else x for x in operands]
        recording = MODE.get().recording
        if recording is not None and recording.varies(*operands):
            return op(*operands)
        return op.forward(*numbers)

    NUMPY.update({ufunc: compare for ufunc, known in NUMPY.items() if known is op})
    return compare


class ArraySyntax:
    """The array-like half of `Value`."""

    __slots__ = ()
    _data: Array
    requires_grad: bool
    if TYPE_CHECKING:
        data: Array

    __add__, __radd__ = _binary(ops.add)
    __sub__, __rsub__ = _binary(ops.subtract)
    __mul__, __rmul__ = _binary(ops.multiply)
    __truediv__, __rtruediv__ = _binary(ops.divide)
    __pow__, __rpow__ = _binary(ops.power)
    __matmul__, __rmatmul__ = _binary(ops.matmul)
    __neg__, __pos__ = _unary(ops.negative), _unary(ops.identity)
    __abs__ = abs = _unary(ops.absolute)
    __lt__, __le__ = _test(ops.less), _test(ops.less_equal)
    __gt__, __ge__ = _test(ops.greater), _test(ops.greater_equal)
    __eq__, __ne__ = _test(ops.equal), _test(ops.not_equal)
    __and__ = __rand__ = _test(ops.logical_and)
    __or__ = __ror__ = _test(ops.logical_or)
    __invert__ = _test(ops.logical_not)
    __hash__ = object.__hash__
    __pandas_priority__ = 5000  # so that `frame @ value` comes to us

    exp, expm1, sqrt = _unary(ops.exp), _unary(ops.expm1), _unary(ops.sqrt)
    log, log2, log1p = _unary(ops.log), _unary(ops.log2), _unary(ops.log1p)
    sin, cos, tan = _unary(ops.sin), _unary(ops.cos), _unary(ops.tan)
    tanh, sigmoid, relu = _unary(ops.tanh), _unary(ops.sigmoid), _unary(ops.relu)
    arctan, sign = _unary(ops.arctan), _unary(ops.sign)
    softplus, logsumexp = functions.softplus, functions.logsumexp
    softmax, log_softmax = functions.softmax, functions.log_softmax
    sum, mean, prod, cumsum = functions.sum, functions.mean, functions.prod, functions.cumsum
    max, min, var, std = functions.max, functions.min, functions.var, functions.std
    clip, dot = functions.clip, functions.dot
    reshape, transpose, swapaxes = functions.reshape, functions.transpose, functions.swapaxes
    squeeze, ravel, flatten = functions.squeeze, functions.ravel, functions.ravel

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis; () for a scalar."""
        return self._data.shape  # type: ignore[no-any-return]

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._data.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return int(self._data.size)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements."""
        return self._data.dtype  # type: ignore[no-any-return]

    @property
    def T(self) -> Value:
        """The axes in reverse order."""
        return functions.transpose(self)

    @property
    def mT(self) -> Value:
        """The last two axes exchanged."""
        return functions.swapaxes(self, -1, -2)

    def item(self) -> float:
        """The only element, as a Python number outside the graph."""
        return float(self.data.item())

    def argmax(self, axis: int | None = None) -> Array:
        """The position of the largest element, as NumPy's integers."""
        return np.argmax(self.data, axis)

    def argmin(self, axis: int | None = None) -> Array:
        """The position of the smallest element, as NumPy's integers."""
        return np.argmin(self.data, axis)

    def detach(self) -> Value:
        """The same numbers, as a constant through which no gradient flows."""
        return cast("Value", ops.detach(self))

    def astype(self, dtype: DTypeLike) -> Value:
        """The same numbers in another type. Only floats keep their gradient."""
        dtype = np.dtype(dtype)
        return cast("Value", ops.astype(self if dtype.kind == "f" else self.detach(), dtype))

    def __getitem__(self, index: Any) -> Value:
        parts = index if isinstance(index, tuple) else (index,)
        return cast("Value", ops.index(self, *map(_index_part, parts)))

    def __setitem__(self, index: Any, value: Array) -> NoReturn:
        raise TypeError(
            "a Value cannot be changed in place: build a new one with np.where(mask, new, old) "
            "or np.concatenate, or set a leaf's numbers with v.data[index] = ..."
        )

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a scalar Value has no length and no rows")
        return self.shape[0]

    def __iter__(self) -> Iterator[Value]:
        return map(self.__getitem__, range(len(self)))

    def __bool__(self) -> bool:
        return bool(self.data)

    def __float__(self) -> float:
        raise TypeError(
            "float() and the math module would cut the graph: use np.exp(v) and the like, "
            "or .item() for the bare number"
        )

    def __format__(self, spec: str) -> str:
        if not spec:
            return repr(self)
        if self.size == 1:
            return format(self.item(), spec)
        return np.array2string(self.data, formatter={"all": lambda x: format(x, spec)})

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Array:
        if "out" in kwargs:
            raise TypeError("an array cannot take in a Value: write a = a + v instead of a += v")
        if method == "__call__" and not kwargs and ufunc in NUMPY:
            return NUMPY[ufunc](*args)
        name = ufunc.__name__ + ("" if method == "__call__" else f".{method}")
        name += f" with {', '.join(kwargs)}=" if kwargs else ""
        return getattr(ufunc, method)(*_bare(args, name), **kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Array:
        if function in NUMPY:
            return NUMPY[function](*args, **kwargs)
        name = None if function in _FLAT else function.__name__
        return function(*_bare(args, name), **{k: _bare(v, name) for k, v in kwargs.items()})


def _bare(x: Any, function: str | None) -> Any:
    """The numbers in `x` for a function that we lack, provided that no graph is lost."""
    if isinstance(x, list | tuple):
        return type(x)(_bare(item, function) for item in x)
    if not isinstance(x, ArraySyntax):
        return x
    if x.requires_grad and function is not None:
        raise TypeError(
            f"np.{function} has no derivative rule here: write it with supported operations, "
            "give it a rule with tg.primitive, or pass .data if no gradient should flow"
        )
    recording = MODE.get().recording
    if recording is not None and function is not None:
        recording.refuse_to_read(x, f"np.{function}")
    return x.data


def _index_part(part: Any) -> Any:
    """Let a Value of whole numbers, such as class numbers, serve as an index."""
    if isinstance(part, list) and not part:
        return np.zeros(0, np.intp)
    if not isinstance(part, ArraySyntax):
        return part
    if part.dtype == bool:
        return part.data  # the result's shape depends on it, so a recording must refuse
    if part.dtype.kind != "f":
        return part
    whole = part.astype(np.intp)
    forbid(whole != part, lambda at: IndexError("an index must be a whole number"))
    return whole


def forbid(wrong: Array, error: Callable[[tuple[int, ...]], Exception]) -> None:
    """Raise `error(position)` at the first true element; a recording checks at every step."""
    if isinstance(wrong, ArraySyntax) and (recording := MODE.get().recording) is not None:
        recording.finite.append(ops.where(wrong, np.nan, 0))
    elif np.count_nonzero(wrong):
        raise error(tuple(map(int, np.argwhere(np.atleast_1d(wrong))[0])))
