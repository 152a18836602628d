"""What makes a Value look like an array: operators, methods and NumPy's dispatch protocols."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NoReturn, Protocol, Self, TypeVar, cast

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import ArrayLike, DTypeLike

from . import operations as ops
from .operations import NUMPY, Array, Operand, Operation

T = TypeVar("T", bound="Tensor")

# Their results have no slope, so they may read the bare numbers.
_FLAT = {np.argsort, np.nonzero, np.count_nonzero, np.allclose, np.isclose, np.array_equal}
_PYTORCH = {"dim": "axis", "keepdim": "keepdims", "unbiased": "ddof", "correction": "ddof"}


def _unary(op: Operation) -> Callable[[T], T]:
    return lambda x: x.apply(op, x)


def _binary(op: Operation) -> Callable[[T, ArrayLike], T]:
    return lambda a, b: a.apply(op, a, b)


def _reflected(op: Operation) -> Callable[[T, ArrayLike], T]:
    return lambda b, a: b.apply(op, a, b)


def _test(op: Operation) -> Callable[..., Array]:
    """A comparison has no slope, so it gives NumPy's booleans."""

    def compare(*operands: object) -> Array:
        return op(*[x.array if isinstance(x, Tensor) else x for x in operands])

    NUMPY[getattr(np, op.name)] = compare
    return compare


class _Method(Protocol):
    def __get__(self, x: T, owner: object = None, /) -> Callable[..., T]: ...


def _composed(name: str) -> _Method:
    """A method that `functions/` composes from the table, and enters under this name."""

    def method(*args: object, **kwargs: object) -> object:
        for theirs in kwargs.keys() & _PYTORCH if kwargs else ():
            raise TypeError(f"{theirs}= is PyTorch's spelling; here, write {_PYTORCH[theirs]}=")
        return NUMPY[name](*args, **kwargs)

    return cast(_Method, method)


def _flat(name: str) -> Callable[..., Array]:
    """The same, for a method that has no slope, and so gives NumPy's booleans or integers."""
    return cast(Callable[..., Array], _composed(name))


def supported(dtype: DTypeLike) -> np.dtype[np.generic]:
    """`dtype`, if gradients can be trusted in it."""
    if (dtype := np.dtype(dtype)).char not in "fd":
        raise TypeError(f"a Value holds float64 or float32, not {dtype}: use one of those")
    return dtype


class Tensor(Operand, NDArrayOperatorsMixin):
    """The array-like half of `Value`. Everything here ends in a call of `apply`."""

    __slots__ = ("_array",)
    _array: Array
    requires_grad: bool

    @property
    def array(self) -> Array:
        raise NotImplementedError

    def _bare(self) -> Array:
        """The numbers, for code that knows nothing of Tensors."""
        return ops.detach(self.array)

    __add__, __radd__ = _binary(ops.add), _reflected(ops.add)
    __sub__, __rsub__ = _binary(ops.subtract), _reflected(ops.subtract)
    __truediv__, __rtruediv__ = _binary(ops.divide), _reflected(ops.divide)
    __rmul__, __rpow__ = _reflected(ops.multiply), _reflected(ops.power)
    __matmul__, __rmatmul__ = _binary(ops.matmul), _reflected(ops.matmul)
    __neg__, __pos__ = _unary(ops.negative), _unary(ops.identity)
    __abs__ = abs = _unary(ops.absolute)
    __lt__, __le__ = _test(ops.less), _test(ops.less_equal)
    __gt__, __ge__ = _test(ops.greater), _test(ops.greater_equal)
    __eq__, __ne__ = _test(ops.equal), _test(ops.not_equal)
    __and__ = __rand__ = _test(ops.bitwise_and)
    __or__ = __ror__ = _test(ops.bitwise_or)
    __xor__ = __rxor__ = _test(ops.bitwise_xor)
    __invert__ = _test(ops.invert)
    __hash__ = object.__hash__
    __pandas_priority__ = 5000  # so that `frame @ value` comes to us

    exp, expm1, sqrt = _unary(ops.exp), _unary(ops.expm1), _unary(ops.sqrt)
    log, log2, log1p = _composed("log"), _composed("log2"), _composed("log1p")
    sin, cos, tan = _unary(ops.sin), _unary(ops.cos), _unary(ops.tan)
    tanh, sigmoid, relu = _unary(ops.tanh), _unary(ops.sigmoid), _unary(ops.relu)
    arctan, sign, detach = _unary(ops.arctan), _unary(ops.sign), _unary(ops.detach)
    softplus, logsumexp = _composed("softplus"), _composed("logsumexp")
    softmax, log_softmax = _composed("softmax"), _composed("log_softmax")
    sum, mean, prod = _composed("sum"), _composed("mean"), _composed("prod")
    max, min, cumsum = _composed("max"), _composed("min"), _composed("cumsum")
    var, std, clip, dot = _composed("var"), _composed("std"), _composed("clip"), _composed("dot")
    reshape, squeeze = _composed("reshape"), _composed("squeeze")
    transpose, swapaxes = _composed("transpose"), _composed("swapaxes")
    ravel = flatten = _composed("ravel")
    cumprod, round, trace = _composed("cumprod"), _composed("round"), _composed("trace")
    repeat, take, diagonal = _composed("repeat"), _composed("take"), _composed("diagonal")
    any, all = _flat("any"), _flat("all")
    argmax, argmin = _flat("argmax"), _flat("argmin")

    def __mul__(self, other: ArrayLike) -> Self:
        result = self.apply(ops.multiply, self, other)
        return cast(Self, NUMPY["mend_square"](result, self)) if other is self else result

    def __pow__(self, exponent: ArrayLike) -> Self:
        result = self.apply(ops.power, self, exponent)
        squared = type(exponent) in (int, float) and exponent == 2
        return cast(Self, NUMPY["mend_square"](result, self)) if squared else result

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis; () for a scalar."""
        return self._array.shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return self._array.ndim

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._array.size

    @property
    def dtype(self) -> np.dtype[np.generic]:
        """The type of the elements."""
        return self._array.dtype

    @property
    def T(self) -> Self:
        """The axes in reverse order."""
        return self.transpose()

    @property
    def mT(self) -> Self:
        """The last two axes exchanged."""
        return self.swapaxes(-1, -2)

    def item(self) -> float:
        """The only element, as a Python number outside the graph."""
        return float(self._bare().item())

    def astype(self, dtype: DTypeLike) -> Self:
        """The same numbers in another type. Only floats keep their gradient."""
        dtype = np.dtype(dtype)
        if dtype.kind == "f" and self.requires_grad:
            return ops.astype(self, supported(dtype))
        return ops.astype(self.detach(), dtype)

    def __getitem__(self, index: object) -> Self:
        return ops.index(self, *map(_index_part, index if isinstance(index, tuple) else (index,)))

    def __setitem__(self, index: object, value: ArrayLike) -> None:
        raise TypeError(
            "a Value cannot be changed in place: collect the pieces in a list for np.stack, choose "
            "with np.where(mask, new, old), or set a leaf's numbers with v.data[index] = ..."
        )

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a scalar Value has no length and no rows")
        return self.shape[0]

    def __iter__(self) -> Iterator[Self]:
        if (half := len(self) // 2) < 16 or not self.requires_grad:
            return map(self.__getitem__, range(len(self)))
        # A row's gradient is as large as what it was cut from, so a long array is cut in halves.
        return itertools.chain(self[:half].__iter__(), self[half:].__iter__())

    def __bool__(self) -> bool:
        return bool(self._bare())

    def __float__(self) -> float:
        if self.requires_grad:
            remedy = "collect Values in a list for np.stack, use np.exp(v) and the like, or .item()"
            _refuse("out[i] = v, float(v) and the math module", remedy)
        return self.item()

    def __format__(self, spec: str) -> str:
        if not spec:
            return repr(self)
        if self.size == 1:
            return format(self.item(), spec)
        return np.array2string(np.asarray(self._bare()), formatter={"all": f"{{:{spec}}}".format})

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if self.requires_grad:
            remedy = (
                "join Values with np.stack; beside a Value, call .to_numpy() on a data frame and "
                ".filled(0) on a masked array"
            )
            _refuse("turning a Value into an array", f"{remedy}; or take .data")
        return np.array(self._bare(), dtype)

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *args: object, **kwargs: object
    ) -> object:
        if "out" in kwargs and self.requires_grad:
            raise TypeError("an array cannot take in a Value: write a = a + v instead of a += v")
        if method == "outer" and not kwargs and ufunc in NUMPY:
            a, b = cast(tuple[Array, Array], args)
            return ufunc(np.reshape(a, np.shape(a) + (1,) * np.ndim(b)), b)
        settings = {"axis"} if ufunc is np.vecdot else set()
        if method == "__call__" and kwargs.keys() <= settings and ufunc in NUMPY:
            return NUMPY[ufunc](*args, **kwargs)
        name = _full_name(ufunc) + ("" if method == "__call__" else f".{method}")
        name += f" with {', '.join(kwargs)}=" if kwargs else ""
        return getattr(ufunc, method)(*_bare(args, name), **_bare(kwargs, name))

    def __array_function__(
        self,
        function: Callable[..., object],
        types: object,
        args: Iterable[object],
        kwargs: Mapping[str, object],
    ) -> object:
        if function in NUMPY:
            try:
                return NUMPY[function](*args, **kwargs)
            except TypeError as error:  # perhaps an argument that only NumPy's own function takes
                if any(
                    isinstance(x, Tensor) and x.requires_grad for x in leaves_of([args, kwargs])
                ):
                    error.args = (str(error).replace("<lambda>", _full_name(function)),)
                    error.add_note(
                        f"The call was to {_full_name(function)}, on a Value that needs a gradient."
                    )
                    raise
        name = None if function in _FLAT else _full_name(function)
        return function(*_bare(args, name), **_bare(kwargs, name))


def _refuse(what: str, remedy: str) -> NoReturn:
    raise TypeError(f"{what} would cut the graph: {remedy} for the bare numbers")


def _full_name(function: Callable[..., object]) -> str:
    module = getattr(function, "__module__", "numpy" if hasattr(np, function.__name__) else "")
    return f"{module.replace('numpy', 'np')}.{function.__name__}".lstrip(".")


_Arguments = TypeVar("_Arguments")


def map_within(x: _Arguments, f: Callable[[object], object]) -> _Arguments:
    """`x` with `f` applied to each thing in its lists, tuples and dicts."""
    if isinstance(x, dict):
        return cast(_Arguments, {key: map_within(item, f) for key, item in x.items()})
    if type(x) in (list, tuple):
        items = [map_within(item, f) for item in cast(Iterable[object], x)]
        return cast(_Arguments, items if type(x) is list else tuple(items))
    return cast(_Arguments, f(x))


def leaves_of(x: object) -> list[object]:
    """Each thing in the lists, tuples and dicts of `x`."""
    found: list[object] = []
    map_within(x, found.append)
    return found


def _bare(arguments: _Arguments, function: str | None) -> _Arguments:
    """The numbers for a function that we lack, provided that no graph is lost."""

    def bare(x: object) -> object:
        if isinstance(x, Tensor) and x.requires_grad and function is not None:
            raise TypeError(
                f"{function} has no derivative rule here: write it with supported operations, "
                "give it a rule with tg.primitive, or pass .data if no gradient should flow"
            )
        return x._bare() if isinstance(x, Tensor) else x

    return map_within(arguments, bare)


def _index_part(part: object) -> object:
    """Let a Value of whole numbers, such as class numbers, serve as an index."""
    if isinstance(part, list) and not part:
        return np.zeros(0, np.intp)
    if not isinstance(part, Tensor):
        return part
    if part.dtype == bool:
        return np.asarray(part)  # the result's shape depends on the numbers themselves
    if part.dtype.kind != "f":
        return part
    whole = part.astype(np.intp)
    ops.forbid(whole != part, lambda at: IndexError("an index must be a whole number"))
    return whole
