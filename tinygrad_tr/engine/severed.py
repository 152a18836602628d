"""NumPy results of `grad` that still depend on a Value, such as a weight that `f` closes over.

They serve SciPy as any array does. But they have no graph, so a cost that is built from them
would give that weight a wrong gradient. They carry a mark, and `backward` stops at it.
"""

import functools
from collections.abc import Callable, Iterable, Mapping
from types import FunctionType
from typing import NamedTuple, NoReturn, cast

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from .operations import Array, Operation
from .tensor import Tensor, map_within
from .value import Value

# These end the dependence, or are how one asks for a bare array.
_UNMARKED = {np.sign, np.floor, np.ceil, np.rint, np.copy, np.zeros_like, np.ones_like}


def _refuse(*arguments: object) -> NoReturn:
    raise ValueError(
        "this cost uses a NumPy result of tg.grad, which depends on weights but has no graph, so "
        "their gradient would be wrong: call that function with an argument as a Value (with wrt=, "
        "any one will do), or, if the result is meant as a constant, take np.array(result)"
    )


_CUT = Operation("grad", np.asarray, _refuse)


class Mark(NamedTuple):
    weight: Value
    point: object  # where the derivative was taken


class Severed:
    """Mixed into NumPy's array and scalar types. Arithmetic hands the mark on."""

    mark: Mark

    @property
    def as_node(self) -> Value:
        """What a graph takes in its place."""
        node = Value(np.array(self)[()], op=_CUT)
        node.inputs, node.seen = (self.mark.weight,), (self.mark.weight.array,)
        return node

    def _call(self, f: Callable[..., object], /, *args: object, **kwargs: object) -> object:
        if any(isinstance(x, Tensor) for x in args):
            return f(*[x.as_node if isinstance(x, Severed) else x for x in args], **kwargs)
        result = f(*map_within(args, _plain), **map_within(kwargs, _plain))
        # The point plus a multiple of its slope is a step of descent: a new point, and no slope.
        moved = f in (np.add, np.subtract) and not isinstance(args[0], Severed)
        moved = moved and np.array_equal(cast(Array, args[0]), cast(Array, self.mark.point))
        return result if moved or f in _UNMARKED else severed(result, self.mark)

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *args: object, **kwargs: object
    ) -> object:
        out = cast(tuple[object, ...], kwargs.pop("out", ()))
        kwargs |= {"out": out} if np.shape(cast(Array, out[0] if out else 0)) else {}
        f = ufunc if method == "__call__" else getattr(ufunc, method)
        result = self._call(f, *args, **kwargs)
        return out[0] if len(out) == 1 and "out" in kwargs else result

    def __array_function__(
        self,
        function: Callable[..., object],
        types: Iterable[type],
        args: Iterable[object],
        kwargs: Mapping[str, object],
    ) -> object:
        if any(issubclass(kind, Tensor) for kind in types):
            return NotImplemented
        return self._call(function, *args, **kwargs)

    def __array_finalize__(self, parent: object) -> None:
        self.mark = getattr(parent, "mark", None)  # type: ignore[assignment]


def _plain(x: object) -> object:
    return np.asarray(x)[()] if isinstance(x, Severed) else x


@functools.cache
def _marked(base: type) -> type:
    def method(name: str) -> Callable[..., object]:
        return lambda x, *rest, **kwargs: x._call(getattr(base, name), x, *rest, **kwargs)

    names = "__getitem__ __repr__ __reduce_ex__ __hash__ mean std var dot"
    methods = {name: method(name) for name in names.split() if getattr(base, name, None)}
    # NumPy knows its scalars by their first base, so what must win over that is copied in.
    for mixin in NDArrayOperatorsMixin, Severed:
        methods |= {name: f for name, f in vars(mixin).items() if isinstance(f, FunctionType)}
    return type(base.__name__, (base, Severed), methods)


def severed(x: object, mark: Mark) -> object:
    """`x` with the mark, if it is an array or a scalar of floats."""
    if isinstance(x, Tensor):  # a stand-in for one, which only has to hand the mark on
        cast(Severed, x).mark = mark
    if type(x) not in (np.ndarray, np.float64, np.float32) or cast(Array, x).dtype.kind != "f":
        return x
    result = (
        x.view(_marked(np.ndarray))
        if isinstance(x, np.ndarray)
        else _marked(cast(type, type(x)))(x)
    )
    cast(Severed, result).mark = mark
    return result
