"""Each elementwise operation in vector instructions.

exp, log and their kin are written out, because the C library's take one number at a time.
They stay within a few units in the last place of NumPy's.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..engine import Operation
from ..engine import operations as ops
from .ir import Vector


class _Format(NamedTuple):
    integer: str  # of the same size
    fraction_bits: int
    bias: int
    exp_degree: int
    log_terms: int


_FORMATS = {"d": _Format("i64", 52, 1023, 6, 10), "f": _Format("i32", 23, 127, 3, 4)}

# pi in parts. All but the last have 31 bits, so that their multiples up to 2**20 are exact.
_PI = 3.1415926534682512, 1.215420100718692e-10, 5.8254641096454e-20, 2.5413117520279757e-29


def _ln2(x: Vector) -> tuple[float, float]:
    """ln 2 in two parts; the first is short, so that whole multiples of it are exact."""
    scale = 2 ** (_FORMATS[x.kind].fraction_bits - 11)
    high = round(math.log(2) * scale) / scale
    return high, math.log(2) - high + 2.3190468138462996e-17  # what float64 drops of ln 2


def _polynomial(x: Vector, coefficients: Sequence[float]) -> Vector:
    """Horner's rule, with the constant term first in the list."""
    total = x.lift(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        total = total.call("fmuladd", x, coefficient)
    return total


def _clamp(x: Vector, low: float, high: float) -> Vector:
    x = x.where(low, x < low)
    return x.where(high, x > high)


def _overflow(x: Vector) -> float:
    """A little more than the largest number whose exp is finite."""
    return (_FORMATS[x.kind].bias + 1.25) * math.log(2)


def _reduce_exp(x: Vector) -> tuple[Vector, Vector, Vector]:
    """The integer k and Padé's p and q, for which exp(x) = 2**k * (p + q) / (p - q).

    In this form tanh and the sigmoid need no second division.
    """
    form = _FORMATS[x.kind]
    # Adding a huge number rounds to a whole one, and leaves it in the lowest bits.
    huge = x.lift(1.5 * 2**form.fraction_bits)
    shifted = x.call("fmuladd", 1 / math.log(2), huge)
    k, r = shifted - huge, x
    for part in _ln2(x):
        r = k.call("fmuladd", -part, r)
    n = form.exp_degree
    terms = [math.comb(n, j) / math.perm(2 * n, j) for j in range(n + 1)]
    k = shifted.convert("bitcast", form.integer).apply("sub", huge.convert("bitcast", form.integer))
    return k, _polynomial(r * r, terms[::2]), r * _polynomial(r * r, terms[1::2])


def _two_to(k: Vector, kind: str) -> Vector:
    form = _FORMATS[kind]
    return k.apply("add", form.bias).apply("shl", form.fraction_bits).convert("bitcast", kind)


def exp(x: Vector) -> Vector:
    form = _FORMATS[x.kind]
    underflow = -(form.bias + form.fraction_bits + 2) * math.log(2)
    k, p, q = _reduce_exp(_clamp(x, underflow, _overflow(x)))
    half = k.apply("ashr", 1)  # in two factors, because 2**k itself may be out of range
    first = _two_to(half, x.kind)
    return ((q + q) / (p - q)).call("fmuladd", first, first) * _two_to(k.apply("sub", half), x.kind)


def expm1(x: Vector) -> Vector:
    k, p, q = _reduce_exp(_clamp(x, -40, _overflow(x)))
    half = _two_to(k.apply("sub", 1), x.kind)
    return (2 * ((q + q) / (p - q)).call("fmuladd", half, half - 0.5)).where(x, abs(x) < 1e-30)


def tanh(x: Vector) -> Vector:
    k, p, q = _reduce_exp(_clamp(x + x, -40, 40))
    below, above = _two_to(k, x.kind) - 1, _two_to(k, x.kind) + 1
    return below.call("fmuladd", p, above * q) / above.call("fmuladd", p, below * q)


def sigmoid(x: Vector) -> Vector:
    k, p, q = _reduce_exp(_clamp(-x, -40, _overflow(x)))
    return (p - q) / (p + q).call("fmuladd", _two_to(k, x.kind), p - q)


def log(x: Vector) -> Vector:
    form = _FORMATS[x.kind]
    subnormal = x < 2.0 ** (1 - form.bias)
    bits = x.where(x * 2.0**form.fraction_bits, subnormal).convert("bitcast", form.integer)
    # x = 2**k * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
    k = bits.apply("sub", x.lift(0.5**0.5).convert("bitcast", form.integer))
    k = k.apply("ashr", form.fraction_bits)
    f = bits.apply("sub", k.apply("shl", form.fraction_bits)).convert("bitcast", x.kind) - 1
    k = (k.convert("trunc", "i32") if x.kind == "d" else k).convert("sitofp", x.kind)
    k = k.where(k - form.fraction_bits, subnormal)
    s = f / (f + 2)  # log(1 + f) = 2 atanh(s)
    series = s * s * _polynomial(s * s, [2 / (2 * n + 3) for n in range(form.log_terms)])
    high, low = _ln2(x)
    result = k.call("fmuladd", high, f - s.call("fmuladd", f - series, k * -low))
    result = result.where(x, x.compare("ueq", math.inf))
    return result.where(-math.inf, x.compare("oeq", 0)).where(math.nan, x < 0)


def log1p(x: Vector) -> Vector:
    u = 1 + x
    lost = (x - (u - 1)) / u  # in rounding 1 + x
    return log(u) + lost.where(0, lost.compare("uno", 0))


def _sine(x: Vector, quarters: int) -> Vector:
    """sin(x + quarters * pi / 2), as ±sin(r) for an r within pi / 2 of zero."""
    kind, x = x.kind, cast(x, "d") if x.kind == "f" else x
    huge = x.lift(1.5 * 2**52)
    shifted = x.call("fmuladd", 1 / math.pi, quarters / 2) + huge
    k, r = shifted - huge - quarters / 2, x
    for part in _PI:
        r = k.call("fmuladd", -part, r)
    terms = [(-1) ** n / math.factorial(2 * n + 1) for n in range(1, 11 if kind == "d" else 7)]
    result = (r * r * _polynomial(r * r, terms)).call("fmuladd", r, r).where(r, abs(r) < 1e-30)
    odd = shifted.convert("bitcast", "i64").apply("shl", 63)
    result = result.convert("bitcast", "i64").apply("xor", odd).convert("bitcast", "d")
    result = result.unless_any(abs(x) > 2**20, lambda: x.call("cos" if quarters else "sin"))
    return cast(result, "f") if kind == "f" else result


def maximum(a: Vector, b: Vector) -> Vector:
    return b.where(a, a > b).where(a, a.compare("uno", 0))


def minimum(a: Vector, b: Vector) -> Vector:
    return b.where(a, a < b).where(a, a.compare("uno", 0))


def logaddexp(a: Vector, b: Vector) -> Vector:
    """log(1 + f) for f up to 1 is 2 atanh(f / (f + 2)), or ln 2 more than that of (1 + f) / 2."""
    f = exp(-abs(a - b).where(0, a.compare("oeq", b)))
    large = f > 2**0.5 - 1
    s = f.where(f - 1, large) / (f + f.lift(2).where(3, large))
    series = _polynomial(s * s, [2 / (2 * n + 1) for n in range(_FORMATS[f.kind].log_terms + 1)])
    return maximum(a, b) + s.call("fmuladd", series, f.lift(0).where(math.log(2), large))


def power(a: Vector, b: Vector) -> Vector:
    if b.value == 0.5:
        return a.call("sqrt")
    if b.value in (1, 2, 3, 4):
        return a if b.value == 1 else a * power(a, b.lift(b.value - 1))
    return 1 / a if b.value == -1 else a.call("pow", b)


def cast(x: Vector, kind: str) -> Vector:
    """`x` as another kind of number. To its own kind means to a whole number."""
    if kind == "?":
        return x.compare("une", 0)
    if x.kind == "?":
        return x.function.number(0, kind, x.width).where(1, x)
    if x.kind == kind:
        return x.call("trunc")
    return x.convert("fpext" if kind == "d" else "fptrunc", kind)


LOWERINGS: dict[Operation, Callable[..., Vector]] = {
    ops.identity: lambda x: x,
    ops.add: lambda a, b: a + b,
    ops.subtract: lambda a, b: a - b,
    ops.negative: lambda x: -x,
    ops.multiply: lambda a, b: b if a.value == 1 else a if b.value == 1 else a * b,
    ops.divide: lambda a, b: a / b,
    ops.power: power,
    ops.sqrt: lambda x: x.call("sqrt"),
    ops.root: lambda x: x.call("sqrt"),
    ops.exp: exp,
    ops.expm1: expm1,
    ops.log: log,
    ops.log2: lambda x: x.call("log2"),
    ops.log10: lambda x: x.call("log10"),
    ops.log1p: log1p,
    ops.sin: lambda x: _sine(x, 0),
    ops.cos: lambda x: _sine(x, 1),
    ops.tan: lambda x: x.call_c("tan"),
    ops.arctan: lambda x: x.call_c("atan"),
    ops.arctan2: lambda y, x: y.call_c("atan2", x),
    ops.fmod: lambda a, b: a.apply("frem", b),
    ops.floor: lambda x: x.call("floor"),
    ops.rint: lambda x: x.call("rint"),
    ops.tanh: tanh,
    ops.sigmoid: sigmoid,
    ops.absolute: abs,
    ops.logaddexp: logaddexp,
    ops.relu: lambda x: x.where(0, x < 0),
    ops.maximum: maximum,
    ops.minimum: minimum,
    ops.where: lambda condition, a, b: b.where(a, condition),
    ops.sign: lambda x: x.where(1, x > 0).where(-1, x < 0),
    ops.less: lambda a, b: a < b,
    ops.less_equal: lambda a, b: a.compare("ole", b),
    ops.greater: lambda a, b: a > b,
    ops.greater_equal: lambda a, b: a.compare("oge", b),
    ops.equal: lambda a, b: a.compare("oeq", b),
    ops.not_equal: lambda a, b: a.compare("une", b),
    ops.bitwise_and: lambda a, b: a.apply("and", b),
    ops.bitwise_or: lambda a, b: a.apply("or", b),
    ops.bitwise_xor: lambda a, b: a.apply("xor", b),
    ops.invert: lambda x: x.apply("xor", 1),
}
