"""The table of operations: a name, a NumPy function and one derivative rule per input.

A rule is `rule(g, out, *inputs)`. From the gradient `g` of the result `out`, it gives that input's
share. Rules use only NumPy and this table, so they run on arrays and on Values alike.
"""

import math
import operator
from collections.abc import Callable, Sequence
from types import EllipsisType
from typing import Any, Self, TypeAlias, TypeVar, cast, overload

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]  # of any dtype; with no axes, it is one of NumPy's scalars
Index: TypeAlias = int | slice | EllipsisType | Array | None  # one part of x[...]
Rule: TypeAlias = Callable[..., Array]

OPERATIONS: dict[str, "Operation"] = {}
NUMPY: dict[object, Callable[..., object]] = {}  # NumPy's function, or a method's name -> ours
_FLOAT: type = np.float64
_LONG = 4096  # terms


class Operand:
    """What runs operations in its own way, as a Value does to link the result to the graph."""

    __slots__ = ()

    def apply(self, op: "Operation", *arguments: object) -> Self:
        raise NotImplementedError


T = TypeVar("T", bound=Operand)


class Operation:
    """One differentiable step. Arguments beyond the rules are settings, such as axes."""

    def __init__(
        self,
        name: str,
        forward: Callable[..., Array],
        *rules: Rule | None,
        masked: bool = False,
        place: str = "",
    ) -> None:
        self.name, self.forward, self.rules = name, forward, rules
        self.place = place  # the file and line that made a user's own
        self.masked = masked  # a rule could turn a zero gradient into NaN, as in 0 * inf

    @property
    def built_in(self) -> bool:
        """Whether it is in the table; a user's primitive is not, whatever its name."""
        return OPERATIONS.get(self.name) is self

    @overload
    def __call__(self, a: T, /, *rest: object) -> T: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, a: object, b: object, c: T, /) -> T: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, *arguments: object) -> Array: ...
    def __call__(self, *arguments: object) -> Operand | Array:
        for argument in arguments:
            if isinstance(argument, Operand):
                return argument.apply(self, *arguments)
        return self.forward(*arguments)

    def share(self, position: int, g: Array, out: object, inputs: Sequence[Array]) -> Array:
        """What one input gets of the gradient `g`, by its rule, in that input's shape."""
        rule, like = self.rules[position], inputs[position]
        assert rule is not None
        share = rule(g, out, *inputs)
        if type(share) is type(like) is _FLOAT and share == share:  # one number needs no more
            return share
        if self.masked and has_nan(share) and share.shape == g.shape:
            # A branch that was not chosen contributes 0, even if its local derivative is NaN.
            share = where((g == 0) & (share != share), 0, share)
        if share.shape != like.shape:  # an element that was broadcast gets the sum of its uses
            added = share.ndim - like.ndim
            stretched = [added + i for i, n in enumerate(like.shape) if n != share.shape[added + i]]
            share = total(share, added == 0, *range(added), *stretched)
            share = share if share.shape == like.shape else share.reshape(like.shape)
        return share if share.dtype == like.dtype else astype(share, like.dtype)

    def __repr__(self) -> str:
        return f"<operation {self.name}>"


def define(
    name: str, forward: Callable[..., Array], *rules: Rule | None, masked: bool = False
) -> Operation:
    """Enter an operation in the table, and under the NumPy ufunc of that name if there is one."""
    operation = OPERATIONS[name] = Operation(name, forward, *rules, masked=masked)
    if isinstance(ufunc := getattr(np, name, None), np.ufunc):
        NUMPY[ufunc] = operation
    return operation


def elementwise(name: str, forward: Callable[..., Array], *rules: Rule) -> Operation:
    """Define an operation whose rules multiply the gradient by a local derivative."""
    return define(name, forward, *rules, masked=True)


@np.errstate(over="ignore")  # exp(1000) is inf, and 1 / inf is the right answer
def _sigmoid(x: Array) -> Array:
    return np.reciprocal(1.0 + np.exp(-x))


def _power_base(g: Array, out: Array, a: Array, b: Array | float) -> Array:
    # a**0 is constant, so its slope at 0 must not become 0 * 0**-1.
    if not hasattr(b, "shape"):
        lowered = a if b == 2 else a ** (b - 1 if b else 0)
    else:
        lowered = a ** (b - 1 + ((a == 0) & (b == 0)))
    share: Array = g * b * lowered
    return share


def _if_above(g: Array, a: Array, b: Array) -> Array:
    otherwise = where(a < b, 0, np.nan).astype(g.dtype)
    return cast(Array, where(a > b, g, where(a == b, g / 2, otherwise)))


def _read_only(x: Array) -> Array:
    if isinstance(x, np.ndarray):
        x = x.view()
        x.flags.writeable = False
    return x


# Python's operators are several times faster than ufuncs on NumPy's scalars.
add = define("add", operator.add, lambda g, out, a, b: g, lambda g, out, a, b: g)
subtract = define("subtract", operator.sub, lambda g, out, a, b: g, lambda g, out, a, b: -g)
negative = define("negative", operator.neg, lambda g, out, x: -g)
multiply = elementwise(
    "multiply", operator.mul, lambda g, out, a, b: g * b, lambda g, out, a, b: g * a
)
divide = elementwise(
    "divide", operator.truediv, lambda g, out, a, b: g / b, lambda g, out, a, b: -g * out / b
)
power = elementwise(
    "power", operator.pow, _power_base, lambda g, out, a, b: g * out * np.log(a + (a == 0))
)
sqrt = elementwise("sqrt", np.sqrt, lambda g, out, x: g / (2 * out))
# The same, with slope 0 at 0: the tip of the cone that a norm makes there.
root = elementwise("root", np.sqrt, lambda g, out, x: where(out == 0, 0, g / (2 * out)))
exp = elementwise("exp", np.exp, lambda g, out, x: g * out)
expm1 = elementwise("expm1", np.expm1, lambda g, out, x: g * np.exp(x))
log = elementwise("log", np.log, lambda g, out, x: g / x)
log2 = elementwise("log2", np.log2, lambda g, out, x: g / (x * math.log(2)))
log10 = elementwise("log10", np.log10, lambda g, out, x: g / (x * math.log(10)))
log1p = elementwise("log1p", np.log1p, lambda g, out, x: g / (1 + x))
sin = elementwise("sin", np.sin, lambda g, out, x: g * np.cos(x))
cos = elementwise("cos", np.cos, lambda g, out, x: -g * np.sin(x))
tan = elementwise("tan", np.tan, lambda g, out, x: g * (1 + out * out))
arctan = elementwise("arctan", np.arctan, lambda g, out, x: g / (1 + x * x))
arctan2 = elementwise(
    "arctan2",
    np.arctan2,
    lambda g, out, y, x: g * x / (x * x + y * y),
    lambda g, out, y, x: -g * y / (x * x + y * y),
)
fmod = elementwise(
    "fmod", np.fmod, lambda g, out, a, b: g, lambda g, out, a, b: g * np.rint((out - a) / b)
)
tanh = elementwise("tanh", np.tanh, lambda g, out, x: g * (1.0 - out * out))
sigmoid = elementwise("sigmoid", _sigmoid, lambda g, out, x: g * (out * (1.0 - out)))
absolute = elementwise("absolute", operator.abs, lambda g, out, x: g * np.sign(x))
logaddexp = elementwise(
    "logaddexp",
    np.logaddexp,
    lambda g, out, a, b: g * sigmoid(a - b),
    lambda g, out, a, b: g * sigmoid(b - a),
)

# These choose rather than multiply, so what was not chosen gets exactly zero. NaN stays NaN.
relu = elementwise(
    "relu", lambda x: np.maximum(x, 0), lambda g, out, x: where(out > 0, g, detach(out))
)
maximum = elementwise(
    "maximum",
    np.maximum,
    lambda g, out, a, b: _if_above(g, a, b),
    lambda g, out, a, b: _if_above(g, b, a),
)
minimum = elementwise(
    "minimum",
    np.minimum,
    lambda g, out, a, b: _if_above(g, b, a),
    lambda g, out, a, b: _if_above(g, a, b),
)
where: Operation = define(
    "where",
    lambda condition, a, b: cast(Array, np.where(condition, a, b))[()],
    None,
    lambda g, out, condition, a, b: where(condition, g, 0),
    lambda g, out, condition, a, b: where(condition, 0, g),
)
sign = define("sign", np.sign, None)
floor = define("floor", np.floor, None)
rint = define("rint", np.rint, None)
identity = define("identity", lambda x: x, lambda g, out, x: g)
astype = define("astype", lambda x, dtype: x.astype(dtype), lambda g, out, x, dtype: g)

# With no rules, a result needs no gradient.
detach: Operation = define("detach", _read_only)
less = define("less", operator.lt)
less_equal = define("less_equal", operator.le)
greater = define("greater", operator.gt)
greater_equal = define("greater_equal", operator.ge)
equal = define("equal", operator.eq)
not_equal = define("not_equal", operator.ne)
bitwise_and = define("bitwise_and", operator.and_)
bitwise_or = define("bitwise_or", operator.or_)
bitwise_xor = define("bitwise_xor", operator.xor)
invert = define("invert", operator.invert)
argmax = define("argmax", lambda x, axis, keepdims: x.argmax(axis, keepdims=keepdims))
argmin = define("argmin", lambda x, axis, keepdims: x.argmin(axis, keepdims=keepdims))
argsort = define("argsort", lambda x, axis: np.argsort(x, axis, stable=True))
searchsorted = define(
    "searchsorted", lambda rising, x: cast(Array, np.searchsorted(rising, x, "right"))
)


def _forbid(wrong: Array, error: Callable[[tuple[int, ...]], Exception]) -> Array:
    if np.count_nonzero(wrong):
        raise error(tuple(map(int, np.argwhere(np.atleast_1d(wrong))[0])))
    return wrong


# Checks are operations too, so that compiled code can repeat them at every step.
forbid = Operation("forbid", _forbid)  # raises error(position) at the first true element
# Machine code takes these two to stay false, so they may guard a slower way for unusual numbers.
rarely = Operation("any", np.any)
any_nan = Operation("any_nan", lambda x: np.isnan(x).any())


def all_finite(x: Array) -> bool:
    """Whether no element is NaN or infinite."""
    # The sum of squares is the quick test; only if it overflows is the slow one needed.
    return math.isfinite(np.vdot(x, x) if isinstance(x, np.ndarray) else x) or bool(
        np.isfinite(x).all()
    )


def has_nan(x: Array) -> bool:
    """Whether any element is NaN."""
    if isinstance(x, Operand):
        return bool(any_nan(x))
    return math.isnan((flat := x.ravel()).dot(flat))


def is_long(x: Array, terms: int) -> bool:
    """Whether a sum needs float64: in float32, a large total swallows its small terms."""
    return terms > _LONG and x.dtype == np.float32


def _matmul_left(g: Array, out: Array, a: Array, b: Array) -> Array:
    if b.ndim == 1:
        return g[..., None] * b
    return (b @ g[..., None])[..., 0] if a.ndim == 1 else _matmul(g, b.mT)


def _matmul_right(g: Array, out: Array, a: Array, b: Array) -> Array:
    if a.ndim == 1:
        return a * g if b.ndim == 1 else a[:, None] * g[..., None, :]
    if a.ndim > b.ndim == 2 and g.size and a.size:  # one product, and no stack of them to add up
        a, g = a.reshape(-1, len(b)), g.reshape(-1, b.shape[1])
    return (g[..., None, :] @ a)[..., 0, :] if b.ndim == 1 else _matmul(a.mT, g)


def _matmul(a: Array, b: Array) -> Array:
    if type(a) is type(b) is np.ndarray and a.ndim == b.ndim == 2 and a.size + b.size < _LONG:
        product: Array = a.dot(b)  # it starts in a third of the time
    elif np.ndim(a) and np.ndim(b) and is_long(a, a.shape[-1]) and a.dtype == b.dtype:
        product = (a.astype(float) @ b.astype(float)).astype(a.dtype)
    else:
        product = a @ b
    return product


matmul = define("matmul", _matmul, _matmul_left, _matmul_right)


def _unreduce(y: Array, x: Array, axes: tuple[int, ...]) -> Array:
    """Give a reduction of `x` its reduced axes back, each of length one."""
    if y.ndim in (0, x.ndim):
        return y
    return y.reshape([1 if axis in axes else n for axis, n in enumerate(x.shape)])


def _broadcast(x: Array, *shape: int) -> Array:
    result = np.empty(shape, x.dtype)
    result[...] = x
    return result


def _spread(g: Array, out: Array, x: Array, keepdims: bool, *axes: int) -> Array:
    return broadcast_to(_unreduce(g, x, axes), *x.shape)


def _share_among_ties(g: Array, out: Array, x: Array, keepdims: bool, *axes: int) -> Array:
    g, out = _unreduce(g, x, axes), _unreduce(out, x, axes)
    tied: Array = x == out
    share = where(tied, g / total(tied.astype(g.dtype), True, *axes), 0)
    return where((out != out) & (g != 0), np.nan, share) if has_nan(out) else share


def _total(x: Array, keepdims: bool, *axes: int) -> Array:
    long = x.size > _LONG and is_long(x, math.prod(x.shape[axis] for axis in axes))
    result: Array = np.add.reduce(x, axes, float if long else None, None, keepdims)  # type: ignore[call-overload]
    return result.astype(x.dtype) if long else result


def _cumsum(x: Array, axis: int) -> Array:
    return x.cumsum(axis, float).astype(x.dtype) if is_long(x, x.shape[axis]) else x.cumsum(axis)


def _reduction(name: str, ufunc: np.ufunc, rule: Rule) -> Operation:
    return define(name, lambda x, keepdims, *axes: ufunc.reduce(x, axes, keepdims=keepdims), rule)


total = define("sum", _total, _spread)
largest = _reduction("max", np.maximum, _share_among_ties)
smallest = _reduction("min", np.minimum, _share_among_ties)
cumsum: Operation = define(
    "cumsum", _cumsum, lambda g, out, x, axis: np.flip(cumsum(np.flip(g, axis), axis), axis)
)


def _scatter_add(values: Array, like: Array, *index: Index) -> Array:
    arrays = [part.size for part in index if isinstance(part, np.ndarray)]
    result = np.zeros(
        like.shape, float if is_long(values, max(arrays, default=0)) else values.dtype
    )
    if arrays:
        np.add.at(result, cast(Array, index), values)  # a position may be named more than once
    else:
        result[index] = values
    return result.astype(values.dtype, copy=False)


def _along(x: Array, axis: int, part: slice) -> Array:
    return x[(slice(None),) * axis + (part,)]


reshape = define(
    "reshape", lambda x, *shape: x.reshape(shape), lambda g, out, x, *shape: g.reshape(x.shape)
)
transpose: Operation = define(
    "transpose",
    lambda x, *axes: x.transpose(axes),
    lambda g, out, x, *axes: transpose(g, *map(axes.index, range(x.ndim))),
)
broadcast_to = define(
    "broadcast_to",
    _broadcast,
    lambda g, out, x, *shape: g,  # `share` undoes all broadcasting
)
index: Operation = define(
    "index", lambda x, *index: x[index], lambda g, out, x, *index: scatter_add(g, x, *index)
)
scatter_add: Operation = define(
    "scatter_add", _scatter_add, lambda g, out, values, like, *at: index(g, *at), None
)
join = define(
    "concatenate",
    lambda a, b, axis: np.concatenate((a, b), axis),
    lambda g, out, a, b, axis: _along(g, axis, slice(a.shape[axis])),
    lambda g, out, a, b, axis: _along(g, axis, slice(a.shape[axis], None)),
)
