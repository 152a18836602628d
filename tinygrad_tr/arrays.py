"""Checks on the numbers that users hand in."""

import math
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .engine import Array, Value, forbid
from .engine.operations import all_finite
from .locales import mistake


def positive(name: str, number: object, or_zero: bool = False) -> float:
    """`number`, if it is finite and above zero."""
    if not (isinstance(number, Real) and 0 <= float(number) < math.inf and (number or or_zero)):
        raise mistake("not_negative" if or_zero else "not_positive", name=name, got=number)
    return float(number)


def fraction(name: str, number: object) -> float:
    """`number`, if it is at least 0 and below 1."""
    if not (isinstance(number, Real) and 0 <= float(number) < 1):
        raise mistake("not_fraction", name=name, got=number)
    return float(number)


def whole(name: str, number: object, least: int = 1) -> int:
    """`number`, if it is an integer of at least `least`."""
    if not isinstance(number, Integral) or int(number) < least:
        raise mistake("not_whole", name=name, least=least, got=number)
    return int(number)


def forbid_rows(wrong: Array, name: str, problem: str) -> None:
    """Name the first row in which `wrong` is true."""
    forbid(wrong, lambda at: ValueError(f"row {at[0]} of {name} (counting from 0) {problem}"))


def numbers(data: ArrayLike, name: str, dtype: DTypeLike = np.float64) -> Array:
    """A list, array, Value or data frame as finite floats. It may share the caller's memory."""
    data = data.array if isinstance(data, Value) else data
    try:
        if hasattr(data, "mask") and isinstance(data, np.ndarray):  # what is masked is missing
            data = np.ma.filled(data.astype(float), np.nan)
        array = np.asarray(data, order="C")
        if array.dtype.kind in "cmM":
            raise TypeError(array.dtype)
        if array.dtype != dtype:
            with np.errstate(over="ignore"):
                array = array.astype(dtype)
    except (TypeError, ValueError) as error:
        remedy = "number any text from 0, as np.unique(labels, return_inverse=True)[1] does"
        raise ValueError(
            f"{name} must be equally long rows of real numbers ({error}): {remedy}"
        ) from None
    if array.size == 0:
        raise ValueError(f"{name} has no rows" if len(array) == 0 else f"{name} has no columns")
    if not all_finite(array):
        problem = f"is missing, NaN or infinite in {array.dtype}: fill it in or drop the row"
        forbid_rows(~np.isfinite(array), name, problem)
    return array


def match(target: Array, shape: tuple[int, ...]) -> Array:
    """The target in the prediction's shape: row by row, and never by broadcasting."""
    if target.shape == shape:
        return target
    if (*target.shape, 1) == shape or target.shape == (*shape, 1):
        return target.reshape(shape)
    raise ValueError(
        f"the prediction has shape {shape} but the target has shape {target.shape}: "
        "give one target for each prediction"
    )
