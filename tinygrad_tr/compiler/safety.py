"""The Python side of a step: all that its code can reach, whose that is, and whether it changes."""

import contextlib
import functools
import random
import sys
import warnings
import zlib
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from types import CodeType, FunctionType, GeneratorType, MethodType, ModuleType
from typing import TypeAlias

import numpy as np

from ..engine import Checkpoint, Operation, Stream, Value
from .recording import RecordingError
from .traced import Traced

Code: TypeAlias = Mapping[str, object]  # the objects that a step calls, under names to report

_OURS = __name__.partition(".")[0]
_TRUSTED = {_OURS, "numpy", *sys.stdlib_module_names}
_ATOMS = type(None), int, float, str, bytes, np.generic, np.dtype, np.ufunc
_HOLDERS = dict, list, tuple, set, np.ndarray, MethodType, functools.partial, property
_INNER = "<state>"  # what follows this in a path means nothing to a reader
ANEW = " (this attempt has called your code, so make the model anew)"
_WRAPPED = "__func__", "__self__", "fget", "func", "args", "keywords", "__defaults__"


def _package(x: object) -> str:
    """Where a function, a class or an object's class was written."""
    kind = x if isinstance(x, type) else type(x)
    module = x.__globals__.get("__name__") if isinstance(x, FunctionType) else kind.__module__
    return (module or "").partition(".")[0]


def _is_users(x: object) -> bool:
    return _package(x) not in _TRUSTED


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(c) for c in code.co_consts if type(c) is CodeType))


def _globals(space: Mapping[str, object], names: set[str], depth: int = 3) -> dict[str, object]:
    """What these names could stand for, with those inside a module, as in `config.count`."""
    found = {name: space[name] for name in sorted(names & space.keys())}
    for name, x in list(found.items()):
        if isinstance(x, ModuleType) and depth:
            found[name] = _globals(vars(x), names, depth - 1)
    return found


def _parts(x: object) -> Iterator[tuple[object, object]]:
    """What `x` holds, by name."""
    if isinstance(x, type):
        for kind in x.__mro__:
            if _is_users(kind):
                yield from vars(kind).items()
            elif _package(kind) == _OURS:  # one of its methods may have been replaced
                yield from ((k, v) for k, v in vars(kind).items() if callable(v) and _is_users(v))
        return
    if isinstance(x, dict):
        yield from ((k if isinstance(k, _ATOMS) else id(k), v) for k, v in list(x.items()))
    elif isinstance(x, list | tuple | set):
        yield from enumerate(x)
    elif isinstance(x, FunctionType):
        for name, cell in zip(x.__code__.co_freevars, x.__closure__ or ()):
            with contextlib.suppress(ValueError):  # not set yet
                yield name, cell.cell_contents
        yield from (x.__kwdefaults__ or {}).items()
        if _is_users(x) and "-packages" not in x.__code__.co_filename:  # nor an installed library
            yield from _globals(x.__globals__, _names(x.__code__)).items()
    elif isinstance(x, GeneratorType):
        yield _INNER, x.gi_frame and (x.gi_frame.f_lasti, dict(x.gi_frame.f_locals))
    elif _package(x) != _OURS and not isinstance(x, _HOLDERS):
        # An object written in C, such as a random generator or an iterator, tells pickle its state.
        state: list[object] = [repr(x)] if _package(x) == "itertools" else []
        with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
            state += [list(s) if isinstance(s, Iterator) else s for s in x.__reduce_ex__(4)[1:]]
        yield _INNER, state
    yield from list(getattr(x, "__dict__", {}).items())
    yield from ((name, getattr(x, name, None)) for name in _WRAPPED if hasattr(type(x), name))
    if _package(type(x)) != "builtins":
        yield "__class__", type(x)


def reach(code: Code) -> Iterator[tuple[str, object]]:
    """All that code can get at, nearest first: attributes, items, closures and named globals."""
    waiting, seen = deque(code.items()), {}
    while waiting:
        path, x = waiting.popleft()
        yield path, x
        plain = isinstance(x, (*_ATOMS, np.ndarray, Value, ModuleType))
        if not (plain or id(x) in seen or (isinstance(x, Operation) and x.built_in)):
            seen[id(x)] = x  # kept alive, so that no other object takes its id
            waiting.extend((f"{path}.{name}", part) for name, part in _parts(x))


def foreign(reached: Iterable[tuple[str, object]]) -> str | None:
    """The first thing that is neither data nor this library's own code, if there is one."""
    for path, x in reached:
        data = isinstance(x, _ATOMS) or type(x) in (*_HOLDERS, object, type)
        if _is_users(x) or not (data or _package(x) in (_OURS, "numpy")):
            return f"{path} ({getattr(x, '__name__', type(x).__name__)})"
    return None


def _snapshot(code: Code) -> dict[str, object]:
    """A fingerprint of all that is in reach, apart from leaves' numbers and streams' positions."""
    prints: dict[str, object] = {"random": random.getstate()}
    for path, x in reach({**code, "np.random": {_INNER: np.random.get_state()}}):
        if isinstance(x, Value):
            prints[path] = x.number, x.requires_grad
        elif type(x) is Traced:
            prints[path] = x.node
        elif type(x) is np.ndarray:
            prints[path] = x.shape, zlib.crc32(x.tobytes())
        elif not path.endswith("._position"):
            prints[path] = repr(x) if issubclass(type(x), _ATOMS) else type(x)
    return prints


@contextlib.contextmanager
def unchanged(code: Code) -> Iterator[None]:
    """Raise an error if the block changes Python's state."""
    before = _snapshot(code)
    yield
    after = _snapshot(code)
    for path in (path for path in before | after if before.get(path) != after.get(path)):
        raise RecordingError(
            f"{path.partition(f'.{_INNER}')[0]} changes from step to step, which machine code "
            "would not repeat: keep changing numbers in a Value's .data, and draw with "
            f"nn.Noise{ANEW}"
        )


def refuse_aliases(code: Code, written: Iterable[Value]) -> None:
    """An array that was once a leaf's `.data` would not follow the leaf in machine code."""
    lent = Checkpoint(written).lent()
    for path, x in reach(code) if lent else ():
        if type(x) is np.ndarray and any(np.may_share_memory(x, array) for array in lent):
            raise RecordingError(
                f"{path} is the .data of a Value that changes: keep the Value itself, or a .copy()"
            )


def ahead_of(code: Code | None, stream: Stream) -> contextlib.AbstractContextManager[None]:
    """A user's rate runs ahead of the steps. So it may neither see nor change them."""
    reached = list(reach({"the rate": stream})) if code else []
    if not (code and foreign(reached)):
        return contextlib.nullcontext()
    for path, x in reached:
        if isinstance(x, Value | Stream) and x is not stream:
            raise RecordingError(
                f"the rate can reach the model ({path}): let it use its step alone"
            )
    return unchanged(code)
