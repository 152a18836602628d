"""When one recorded call may stand in for later calls. Doubt always means Python.

1. All that the code can reach is of a kind that we know (`doubt`), so it has no effect and no
   source of change outside its `Snapshot`. With `compile=True`, the user vouches for this.
2. The snapshot is the same after the call as before (`rehearsal`), apart from writes to leaves and
   draws from streams, which were recorded.
3. Python never looked at a number that varies (`Recording.varying`).

Then the next call starts from the same Python state, and must build the same graph. A rehearsal
is undone afterwards, so if it fails, Python can run the call as if nothing had been tried.
"""

import contextlib
import random
import sys
import warnings
from collections.abc import Iterable, Iterator
from types import FunctionType, GeneratorType, ModuleType

import numpy as np

from ..engine import Checkpoint, Stream, Value
from .kinds import ATOMS, DOORS, PURE_BUILTINS, home_of, is_known, is_long, is_ours, is_users
from .recording import RecordingError
from .snapshot import UNWATCHED, Code, Snapshot, names_in

_STORES = {"STORE_ATTR", "STORE_GLOBAL", "STORE_DEREF", "DELETE_ATTR", "DELETE_GLOBAL"}


class Changed(RecordingError):
    """The call changed Python's state. A first call often does, so a later one may yet pass."""


def snapshot_of(code: Code, vouched: bool = False, every_call: bool = False) -> Snapshot:
    """It goes no further than to things of unknown kinds; or, if `vouched`, than to libraries."""
    # An optimizer counts its steps with no gradient. In `fit`, other checks tell of those.
    unwatched = UNWATCHED if every_call else UNWATCHED | {"_idle"}
    return Snapshot(code, _is_local if vouched else is_known, unwatched)


def _is_local(x: object) -> bool:
    file = x.__code__.co_filename if isinstance(x, FunctionType) else ""
    return (is_known(x) or isinstance(x, dict | list)) and not (is_users(x) and "-packages" in file)


def is_all_ours(snapshot: Snapshot) -> bool:
    """Whether only this library's code runs, which needs no watching."""
    return all(
        is_ours(x) or (is_known(x) and not is_users(x)) for _, x in snapshot.reached.values()
    )


def doubt(snapshot: Snapshot) -> str | None:
    """The first thing that breaks condition 1, and what to do about it."""
    if any(name in home_of(getattr(sys.gettrace(), "__self__", None)) for name in ("db", "pydev")):
        return "a debugger is running, and would not stop in machine code"
    for path, x in snapshot.reached.values():
        if is_long(x):
            return f"{path} has too many items to watch: make it an array"
        if not is_known(x):
            kind = getattr(x, "__name__", type(x).__name__)
            chance = "; nn.Noise has random numbers that compile" * ("random" in home_of(x))
            chance += "; take its numbers out with .to_numpy()" * hasattr(type(x), "to_numpy")
            return f"{path} ({kind}) may act or change unseen: keep it out of the step{chance}"
        if isinstance(x, FunctionType) and is_users(x) and (name := _forbidden(x, snapshot)):
            place = f"{x.__code__.co_filename}, line {x.__code__.co_firstlineno}"
            return f"{x.__name__} ({place}) uses {name}, which may act unseen: move that out of it"
    return None


def _forbidden(f: FunctionType, snapshot: Snapshot) -> str | None:
    names = names_in(f.__code__)
    found = (names.globals - f.__globals__.keys() - PURE_BUILTINS) | (names.attributes & DOORS)
    if "IMPORT_NAME" in names.operations:
        return "import"
    # getattr(np, name) could fetch anything.
    modules = any(isinstance(x, ModuleType) for _, x in snapshot.reached.values())
    if modules and (
        dynamic := {"getattr", "hasattr", "vars", "__dict__"} & (names.globals | names.attributes)
    ):
        return f"{min(dynamic)} while a module is in reach"
    return min(found, default=None)


@contextlib.contextmanager
def rehearsal(snapshot: Snapshot) -> Iterator[None]:
    """Undo what the block does to Python's state; and if it did anything, raise an error."""
    hidden = _hidden_state(snapshot)
    try:
        yield
    finally:
        changed = snapshot.changed()
        if not snapshot.holds():
            snapshot.restore()
    problem = (
        "changes from step to step, which machine code would not repeat: keep changing numbers in "
        "a Value's .data, and draw with nn.Noise"
    )
    for path, state in _hidden_state(snapshot).items():
        if state != hidden[path]:
            raise RecordingError(f"{path} {problem}")
    if changed:
        raise Changed(f"{changed} {problem}")


def _hidden_state(snapshot: Snapshot) -> dict[str, object]:
    """Of what a user has vouched for: generators of random numbers, and iterators."""
    unknown = {path: x for path, x in snapshot.reached.values() if not is_known(x)}
    found: dict[str, object] = {path: _state(x) for path, x in unknown.items()}
    return (
        found | {"random": random.getstate(), "np.random": _state(np.random.get_state())}
        if found
        else {}
    )


def _state(x: object, depth: int = 10) -> object:
    """What an object would tell pickle."""
    if type(x) in ATOMS or home_of(x) == "itertools":
        return repr(x)
    if isinstance(x, np.ndarray):
        return x.tobytes()
    if isinstance(x, GeneratorType):
        x = x.gi_frame and (x.gi_frame.f_lasti, dict(x.gi_frame.f_locals))
    if isinstance(x, type | ModuleType | Value) or not depth:
        return None
    parts: Iterable[object] = ()
    with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
        listed = x.items() if isinstance(x, dict) else x if isinstance(x, list | tuple) else None
        told = (
            (list(s) if isinstance(s, Iterator) else s for s in x.__reduce_ex__(4)[1:])
            if listed is None
            else listed
        )
        parts = list(told)
    return [_state(part, depth - 1) for part in parts]


def check_streams(snapshot: Snapshot, drawn: Iterable[Stream], vouched: bool) -> None:
    """Streams are read ahead of the steps. So a user's rate may neither see nor change anything."""
    for stream in drawn:
        if stream not in snapshot.streams:
            raise RecordingError(
                "a layer that draws is made anew in each call: make it in __init__"
            )
        own = snapshot_of({"the rate": getattr(stream, "lr", None)}, vouched)
        for path, x in () if is_all_ours(own) else own.reached.values():
            if isinstance(x, Value | Stream):
                raise RecordingError(
                    f"the rate can reach the model ({path}): let it use its step alone"
                )
            fixed = isinstance(x, tuple | ModuleType) or (callable(x) and not is_users(x))
            pure = isinstance(x, FunctionType) and _STORES.isdisjoint(
                names_in(x.__code__).operations
            )
            if not (vouched or fixed or pure):
                raise RecordingError(
                    f"the rate may change {path}: let it use its step and constants alone"
                )


def refuse_aliases(snapshot: Snapshot, written: Iterable[Value]) -> None:
    """An array that was once a leaf's `.data` would not follow the leaf in machine code."""
    lent = Checkpoint(written).lent()
    for path, x in snapshot.reached.values() if lent else ():
        if type(x) is np.ndarray and any(np.may_share_memory(x, array) for array in lent):
            raise RecordingError(
                f"{path} is the .data of a Value that changes: keep the Value itself, or a .copy()"
            )
