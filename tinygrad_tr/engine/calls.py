"""Which nodes one call made, so that a picture can draw them as one box."""

import functools
from collections.abc import Callable
from typing import TypeVar, cast

from .notes import Call
from .value import Value, counter

F = TypeVar("F", bound=Callable[..., object])


def note_call(maker: str | type, start: int, result: object) -> None:
    """Say that `result`, and the nodes behind it from the number `start` on, are `maker`'s."""
    if isinstance(result, Value) and result.op is not None and result.number > start:
        result.note = Call(maker, start, cast(Call | None, getattr(result, "note", None)))


def boxed(function: F) -> F:
    """Have pictures draw this function's operations as one box."""

    @functools.wraps(function)
    def call(*args: object, **kwargs: object) -> object:
        start = next(counter)
        note_call(function.__name__, start, result := function(*args, **kwargs))
        return result

    return cast(F, call)
