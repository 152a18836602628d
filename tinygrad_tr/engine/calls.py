"""Which nodes one call made, so that a picture can draw them as one box."""

import functools
from collections.abc import Callable
from typing import TypeVar, cast

from .notes import Call
from .value import Value, counter

F = TypeVar("F", bound=Callable[..., object])
R = TypeVar("R")


def noted(
    maker: str | type,
    f: Callable[..., R],
    args: tuple[object, ...],
    kwargs: dict[str, object],
    pure: bool,
) -> R:
    """Call `f`, and note on the result that the nodes made meanwhile are `maker`'s."""
    start, result = next(counter), f(*args, **kwargs)
    if isinstance(result, Value) and result.op is not None and result.number > start:
        again = (f, args, kwargs) if pure else None
        result.note = Call(maker, start, getattr(result, "note", None), again)
    return result


def boxed(function: F) -> F:
    """Have pictures draw this function's operations as one box."""

    @functools.wraps(function)
    def call(*args: object, **kwargs: object) -> object:
        return noted(function.__name__, function, args, kwargs, True)

    return cast(F, call)
