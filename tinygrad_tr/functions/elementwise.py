"""Functions of each element."""

import math
from collections.abc import Callable, Sequence
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from ..engine import Array, Tensor
from ..engine import operations as ops
from ..engine.operations import NUMPY
from .dispatch import composes, implements, only, operand


@implements(np.where)
def where(condition: Tensor, *branches: object) -> object:
    """One branch or the other; or, with none, the positions at which the condition holds."""
    return ops.where(condition, *branches) if branches else np.nonzero(condition)


@composes(np.select)
def select(
    condlist: Sequence[Array], choicelist: Sequence[Array], default: ArrayLike = 0
) -> object:
    """The choice of the first condition that holds."""
    for condition, choice in reversed([*zip(condlist, choicelist, strict=True)]):
        default = ops.where(condition, choice, default)
    return default


@implements()
def softplus(x: Tensor) -> Tensor:
    """log(1 + exp(x)), without overflow."""
    return ops.logaddexp(x, 0)


@composes(np.clip)
def clip(
    x: Tensor, a_min: object = None, a_max: object = None, *, min: object = None, max: object = None
) -> Tensor:
    """Limit to a range. Exactly on a limit, the slope is 1/2."""
    result = x
    for limit, bound in zip([ops.maximum] * 2 + [ops.minimum] * 2, (a_min, min, a_max, max)):
        result = result if bound is None else limit(result, bound)
    return ops.identity(x) if result is x else result


@composes(np.nan_to_num)
def nan_to_num(
    x: Array,
    copy: bool = True,
    nan: float = 0,
    posinf: float | None = None,
    neginf: float | None = None,
) -> Array:
    """Finite numbers in the place of NaN and infinity."""
    only("copy", copy, True)
    if x.dtype.kind != "f":
        return x
    most = float(np.finfo(x.dtype).max)
    fillers = nan, most if posinf is None else posinf, -most if neginf is None else neginf
    for found, filler in zip([x != x, x == math.inf, x == -math.inf], fillers):
        x = ops.where(found, filler, x)
    return x


def _unless_negative(x: Array, y: Array) -> Array:
    """`y`, negated where `x` is negative. Unlike abs and sign, it has a slope at 0."""
    return ops.where(x < 0, -y, y)


def _formula(formula: Callable[..., object], *ufuncs: np.ufunc) -> None:
    def function(*xs: float | Array) -> object:
        given = [x if isinstance(x, int | float) else operand(x) for x in xs]
        kind = np.result_type(*(getattr(x, "dtype", x) for x in given)).type  # 2.0 widens nothing
        return formula(*(kind(x) if type(x) in (int, float) else x for x in given))

    function.__name__ = ufuncs[0].__name__
    composes(*ufuncs)(function)


@np.errstate(invalid="ignore")
def _arcsinh(x: Array) -> Array:
    size = _unless_negative(x, x)
    return _unless_negative(
        x, np.log1p(size + size * ops.where(size > 1e20, 1, size / (1 + np.hypot(1, size))))
    )


def _hypot(a: Array, b: Array) -> Array:
    return cast(
        Array, np.linalg.norm(np.stack([ops.where(True, a, b), ops.where(False, a, b)]), axis=0)
    )


def _other_side(x: Array) -> Array:
    """Of a right triangle whose longest side is 1."""
    return cast(Array, np.sqrt((1 - x) * (1 + x)))


def _remainder(a: Array, b: Array) -> Array:
    r = ops.fmod(a, b)
    return cast(Array, ops.where((r != 0) & ((r < 0) != (b < 0)), r + b, r))


def _floor_divide(a: Array, b: Array) -> Array:
    with np.errstate(invalid="ignore"):
        whole = np.rint((a - (r := _remainder(a, b))) / b)
    return cast(
        Array,
        (whole if r.dtype.kind != "f" else ops.where(b == 0, np.floor(a / b), whole)).astype(
            r.dtype
        ),
    )


def _copysign(a: Array, b: Array) -> Array:
    return ops.where(ops.arctan2(b, -1) < 0, -abs(a), abs(a)).astype(
        np.result_type(a.dtype, b.dtype, 1.0)
    )


_LN2, _DEGREE = math.log(2), math.pi / 180
_formula(lambda x: (np.expm1(x) - np.expm1(-x)) / 2, np.sinh)
_formula(lambda x: (np.exp(x) + np.exp(-x)) / 2, np.cosh)
_formula(lambda x: ops.arctan2(x, _other_side(x)), np.arcsin)
_formula(lambda x: ops.arctan2(_other_side(x), x), np.arccos)
_formula(_arcsinh, np.arcsinh)
_formula(lambda x: np.log1p(x - 1 + np.sqrt(x - 1) * np.sqrt(x + 1)), np.arccosh)
_formula(lambda x: (np.log1p(x) - np.log1p(-x)) / 2, np.arctanh)
_formula(_hypot, np.hypot)
_formula(lambda x: 2.0**x, np.exp2)
_formula(lambda x: _unless_negative(x, _unless_negative(x, x) ** (1 / 3)), np.cbrt)
_formula(lambda a, b: np.logaddexp(a * _LN2, b * _LN2) / _LN2, np.logaddexp2)
_formula(lambda a, b: (a * np.float64(1)) ** b, np.float_power)
_formula(lambda x: (1 / x).astype(x.dtype) if x.dtype.kind != "f" else 1 / x, np.reciprocal)
_formula(lambda x: abs(x) * 1.0, np.fabs)
_formula(lambda x: x * _DEGREE, np.deg2rad, np.radians)
_formula(lambda x: x / _DEGREE, np.rad2deg, np.degrees)
_formula(lambda x: -np.floor(-x), np.ceil)
_formula(lambda x: _unless_negative(x, np.floor(abs(x))), np.trunc)
_formula(_remainder, np.remainder)
_formula(_floor_divide, np.floor_divide)
_formula(lambda a, b: (_floor_divide(a, b), _remainder(a, b)), np.divmod)
_formula(lambda a, b: ops.where(a != a, b, ops.where(b != b, a, np.maximum(a, b))), np.fmax)
_formula(lambda a, b: ops.where(a != a, b, ops.where(b != b, a, np.minimum(a, b))), np.fmin)
_formula(lambda x, at_0: ops.where(x == 0, at_0, (np.sign(x) + 1) / 2), np.heaviside)
_formula(_copysign, np.copysign)


@composes(np.sinc)
def sinc(x: Array) -> Array:
    """sin(πx) / πx. Near 0, that would lose its slopes to rounding, and a series does not."""
    near = abs(y := math.pi * x) < 0.25
    small, large = ops.where(near, y, 0), ops.where(near, 1, y)
    series = np.polyval([(-1) ** k / math.factorial(2 * k + 1) for k in range(6, -1, -1)], small**2)
    return ops.where(near, series.astype(y.dtype), np.sin(large) / large)


@composes(np.round, np.around)
def round(a: Array, decimals: int = 0) -> Array:
    """To so many decimals, and halves to even. Its slope is 0."""
    unit = 10.0 ** abs(decimals)
    return (np.rint(a * unit) / unit if decimals >= 0 else np.rint(a / unit) * unit).astype(a.dtype)


NUMPY[np.positive] = NUMPY[np.conjugate] = ops.identity
NUMPY[np.real] = NUMPY[np.copy] = lambda x: x.copy()
NUMPY[np.real_if_close] = lambda a, tol=100: a.copy()
NUMPY[np.imag] = lambda x: ops.where(False, x, 0)
NUMPY[np.angle] = lambda z: ops.arctan2(0, z)
NUMPY[np.square] = lambda x: x**2
NUMPY[np.isnan] = lambda x: x != x
NUMPY[np.isinf] = lambda x: abs(x) == math.inf
NUMPY[np.isfinite] = lambda x: abs(x) < math.inf
