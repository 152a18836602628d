"""`compile`: one function as machine code, for as long as that gives what Python would."""

import functools
import threading
from collections.abc import Callable, Hashable
from itertools import repeat
from types import MethodType
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar, cast

from ..engine import Array
from ..engine.mode import MODE
from .arguments import describe
from .availability import unavailable
from .recording import RecordingError
from .safety import Changed

if TYPE_CHECKING:
    from .call import Call

P = ParamSpec("P")
R = TypeVar("R")

_REMEDY = "pass changing numbers as NumPy arrays of a few shapes, and give a rate as a function"
_MOST_KEPT = 16  # recordings of one function
_MOST_MISSES = 12  # recordings that calls have not yet paid for
_CALLS_TO_PAY = 200  # for one recording


class _Calls:
    """What a compiled function keeps between calls."""

    def __init__(self) -> None:
        self.ready: dict[Hashable, list[Call]] = {}  # by the kinds of the arguments
        self.debt, self.settled, self.busy = 0.0, False, threading.Lock()
        self.reason: str | None = "it has not been called yet"

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Calls, ()


class Compiled(Generic[P, R]):
    """What `compile` gives. `reason` says why it runs in Python, or is None if `compiled`."""

    def __init__(self, f: Callable[P, R]) -> None:
        functools.update_wrapper(self, f, ("__name__", "__doc__"), ())
        self.f, self._calls = f, _Calls()

    @property
    def reason(self) -> str | None:
        return self._calls.reason

    @property
    def compiled(self) -> bool:
        return self.reason is None

    def __getattr__(self, name: str) -> Any:
        """A compiled model still has its `parameters` and the rest."""
        if name == "f" or name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.f, name)

    def __get__(self, instance: object, owner: object = None) -> Callable[..., R]:
        return self if instance is None else MethodType(self, instance)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        calls, mode = self._calls, MODE.get()
        # Inside a derivative, a check, a recording or another call of itself, it is plain Python.
        plain = calls.settled or mode.nested or mode.exact or mode.observer
        if plain or not calls.busy.acquire(False):
            return self.f(*args, **kwargs)
        try:
            arrays: list[Array] = []
            given = (*args, kwargs) if kwargs else args
            key = mode, len(args), *map(describe, given, repeat(arrays))
            for call in calls.ready.get(key, ()):
                if call.fits():
                    calls.debt -= 1 / _CALLS_TO_PAY
                    done, result = call.run(arrays)
                    return cast(R, result) if done else self.f(*args, **kwargs)
            why = next((call.difference() for call in calls.ready.get(key, ())), None)
            result = self.f(*args, **kwargs)
            self._record(key, args, kwargs, why)
            return result
        finally:
            calls.busy.release()

    def _record(
        self, key: Hashable, args: tuple[object, ...], kwargs: dict[str, object], why: str | None
    ) -> None:
        """For the next call. This one has run in Python, and so has set up whatever it needs."""
        calls = self._calls
        calls.debt = max(calls.debt, 0) + 1
        try:
            if reason := unavailable():
                raise RecordingError(reason)
            if calls.debt > _MOST_MISSES:
                what = why or "an argument's shape, or an argument that is no array,"
                kept = calls.reason if calls.reason and not calls.ready else None
                raise RecordingError(
                    kept or f"{what.replace('._rates', '')} keeps changing: {_REMEDY}"
                )
            from .call import Call

            kept_calls = calls.ready.pop(key, [])
            if not any(call.fits() for call in kept_calls):
                kept_calls = [Call(self.f, args, kwargs), *kept_calls[:3]]
            calls.ready[key], calls.reason = kept_calls, None
            if len(calls.ready) > _MOST_KEPT:
                del calls.ready[next(iter(calls.ready))]
        except RecordingError as error:
            calls.reason, calls.settled = error.reason, not isinstance(error, Changed)
            calls.ready.clear()


def compile(f: Callable[P, R]) -> Compiled[P, R]:
    """`f` at machine speed: a training step, a gradient or a prediction. Also a decorator.

    It gives what `f` gives, and leaves `.data` and `.grad` as `f` would. Before each call it checks
    all that `f` can reach, so it is never stale. What cannot be compiled runs in Python.

    >>> slope = compile(tg.grad(lambda x: (x**3).sum()))
    >>> [slope(np.array([x])).item() for x in (1.0, 2.0)], slope.compiled
    ([3.0, 12.0], True)
    """
    if not callable(f):
        raise TypeError("give compile a function, as in tg.compile(step)")
    return Compiled(f)
