"""`Snapshot`: all the Python state that some code can reach, to compare with or to go back to.

The walk follows attributes, items, closures, defaults and globals. Of a user's classes, objects
and modules it follows only what some code names, so an `__init__` that draws random weights or a
method that prints does not count against `forward`.
"""

import contextlib
import dis
import functools
import itertools
import operator
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from types import (
    BuiltinMethodType,
    CellType,
    CodeType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np

from ..engine import Operation, Stream, Value
from ..nn import Module, randomness
from ..nn.module import members
from ..optim import Optimizer
from .kinds import ATOMS, home_of, is_ours, is_users

Code: TypeAlias = Mapping[str, object]  # the objects that a step calls, under names to report

_ABSENT = object()
UNWATCHED = frozenset({"_position", "_calls"})  # the library's own, which it carries along
_HOOKS = {"forward", "each", "step", "change"}  # methods of ours that users replace
_MAKERS, _TEXTS = {"__init__", "__post_init__", "__new__"}, {"__repr__", "__str__", "__format__"}
_ON_DEMAND = _MAKERS | _TEXTS  # special methods that run only if some code asks for them
_INERT = {"__dict__", "__weakref__", "__annotations__", "__doc__", "__module__"}
_INERT |= {"__slotnames__", "__orig_bases__", "__annotate_func__", "__annotations_cache__"}
_ANY_NAME = {"getattr", "setattr", "hasattr", "delattr", "vars", "__dict__"}
_WRAPPERS = MethodType, BuiltinMethodType, property, staticmethod, classmethod, functools.partial
_WRAPPED = "__func__", "__self__", "fget", "fset", "func", "args", "keywords"


class Names(NamedTuple):
    """What a function's bytecode mentions."""

    globals: frozenset[str]
    attributes: frozenset[str]
    operations: frozenset[str]


@functools.lru_cache(maxsize=4096)
def names_in(code: CodeType) -> Names:
    listed = list(dis.get_instructions(code))
    named = [(i.opname, i.argval) for i in listed if i.opcode in dis.hasname]
    own = Names(
        frozenset(name for op, name in named if "GLOBAL" in op or op.endswith("_NAME")),
        frozenset(name for op, name in named if "GLOBAL" not in op),
        frozenset(i.opname for i in listed),
    )
    inner = (names_in(c) for c in code.co_consts if type(c) is CodeType)
    return Names(*(frozenset().union(*sets) for sets in zip(own, *inner)))


@functools.cache
def _used_by_us(kind: type) -> frozenset[str]:
    """The attributes that one of our classes has or uses, and that a subclass may define."""
    functions = (getattr(f, "fget", f) for f in vars(kind).values())
    codes = [f.__code__ for f in functions if isinstance(f, FunctionType)]
    return frozenset(vars(kind)).union(*(names_in(code).attributes for code in codes)) - _ON_DEMAND


class Snapshot:
    """`reached` has each thing with its path; `values` and `streams` have those of their kinds.

    Leaves' numbers and streams' positions are no part of it: recording follows those.
    """

    def __init__(
        self, code: Code, follow: Callable[[object], bool], unwatched: frozenset[str]
    ) -> None:
        self._unwatched = unwatched
        self.reached: dict[int, tuple[str, object]] = {}
        self.values: list[Value] = []
        self.streams: list[Stream] = []
        self.names: set[str] = set()  # that the user's code mentions
        self._ours: set[str] = set()  # that ours does, in the classes that the user's build on
        # Functions that read one place each, what they gave, and the places' paths. The first
        # are compared by identity and the second by equality, each in one loop that runs in C.
        self._same: tuple[list[Callable[[], object]], list[object], list[str]] = [], [], []
        self._equal: tuple[list[Callable[[], object]], list[object], list[str]] = [], [], []
        self._classes: set[type] = set()
        self._made: set[type] = set()  # those that may be called
        self._wholes: list[Iterable[object]] = []  # these two cover `_same` once more
        self._singles: list[Callable[[], object]] = []
        self._undo: list[Callable[[], object]] = []
        self._waiting, self._follow = deque(code.items()), follow
        self._by_name: list[tuple[str, object, set[str]]] = []  # with the names followed so far
        while self._waiting or self._follow_names():
            self._visit(*self._waiting.popleft())
        self._seen = [*itertools.chain(*self._wholes, map(operator.call, self._singles))]

    def holds(self) -> bool:
        """The quick test that nothing has changed. It can fail for an equal number made anew."""
        try:
            # The items of whole lists and dicts come quicker by iteration than one by one.
            now = itertools.chain(*self._wholes, map(operator.call, self._singles))
            others, copies, _ = self._equal
            return (
                all(map(operator.is_, now, self._seen)) and [*map(operator.call, others)] == copies
            )
        except (LookupError, ValueError):
            return False

    def changed(self) -> str | None:
        """The path of something that is no longer as it was."""
        for places, alike in (self._equal, operator.eq), (self._same, _alike):
            for read, before, path in zip(*places):
                with contextlib.suppress(LookupError, ValueError):
                    if alike(read(), before):
                        continue
                return path
        return None

    def restore(self) -> None:
        """Go back."""
        for undo in self._undo:
            undo()

    def _place(
        self, path: str, read: Callable[[], object], follow: bool = True, single: bool = True
    ) -> None:
        self._singles += [read] * single
        for column, entry in zip(self._same, (read, found := read(), path)):
            column.append(entry)  # type: ignore[attr-defined]
        if follow and found is not _ABSENT:
            self._waiting.append((path, found))

    def _copy(self, path: str, read: Callable[[], object]) -> None:
        for column, entry in zip(self._equal, (read, read(), path)):
            column.append(entry)  # type: ignore[attr-defined]

    def _attribute(self, path: str, x: object, name: str, follow: bool = True) -> None:
        self._place(path, read := functools.partial(getattr, x, name, _ABSENT), follow)
        self._undo.append(functools.partial(_put_attribute, x, name, read, read()))

    def _entry(self, path: str, space: dict[str, object], name: str) -> None:
        self._place(path, functools.partial(space.get, name, _ABSENT))
        self._undo.append(functools.partial(_put_entry, space, name, space.get(name, _ABSENT)))

    def _visit(self, path: str, x: Any) -> None:
        if type(x) in ATOMS or id(x) in self.reached or (isinstance(x, Operation) and x.built_in):
            return
        self.reached[id(x)] = path, x
        if isinstance(x, Value):
            self.values.append(x)
            self._attribute(f"{path}.requires_grad", x, "requires_grad", follow=False)
        elif not self._follow(x) or isinstance(x, np.ufunc | type(np.sum)):
            return
        elif isinstance(x, np.ndarray):
            self._copy(path, functools.partial(_contents, x))
            self._undo.append(functools.partial(_put_array, x, cast(Any, self._equal[1][-1])))
        elif isinstance(x, FunctionType):
            self._function(path, x)
        elif isinstance(x, type):
            self._class(path, x, named=True)
        elif isinstance(x, ModuleType):
            self._by_name.append((path, x, set()))
        else:
            self._items(path, x)
            self._instance(path, x)

    def _items(self, path: str, x: object) -> None:
        if isinstance(x, dict):
            self._copy(path, functools.partial(list, x))
            self._undo.append(functools.partial(_refill, x, dict.update, dict(x)))
            for key in x:
                self._place(
                    f"{path}[{key if type(key) in ATOMS else '…'!r}]",
                    functools.partial(dict.get, x, key),
                    single=False,
                )
            self._waiting += ((path, key) for key in x)
            self._wholes.append(dict.values(x))
        elif isinstance(x, list):
            self._copy(path, functools.partial(len, x))
            self._undo.append(functools.partial(_refill, x, list.extend, list(x)))
            for i in range(len(x)):
                self._place(f"{path}[{i}]", functools.partial(operator.getitem, x, i), single=False)
            self._wholes.append(x)
        elif isinstance(x, set | frozenset | tuple):
            self._waiting += ((f"{path}[{i}]", item) for i, item in enumerate(x))
            if isinstance(x, set):
                self._copy(path, x.copy)
                self._undo.append(functools.partial(_refill, x, set.update, set(x)))

    def _instance(self, path: str, x: object) -> None:
        kind = type(x)
        if isinstance(x, Stream):
            self.streams.append(x)
        if kind in _WRAPPERS:
            parts = (getattr(x, name, None) for name in _WRAPPED)
            self._waiting += ((path, part) for part in parts if not isinstance(part, ModuleType))
        elif isinstance(space := getattr(x, "__dict__", None), dict):
            self._copy(path, functools.partial(len, space))
            self._undo.append(functools.partial(_drop_new, space, set(space)))
            if is_users(kind):
                for read in type, vars:  # either can be replaced as a whole
                    self._place(path, functools.partial(read, x), follow=False)
                self._by_name.append((path, x, set()))
            else:
                for name in space.keys() - (self._unwatched if is_ours(kind) else set()):
                    self._entry(f"{path}.{name}", space, name)
        if is_users(kind) or is_ours(kind):
            self._class(path, kind, named=False)
            slots = (item for base in kind.__mro__ for item in vars(base).items())
            for name in (name for name, slot in slots if type(slot) is MemberDescriptorType):
                self._attribute(f"{path}.{name}", x, name)

    def _class(self, path: str, kind: type, named: bool) -> None:
        """A class that code names may be called, and that of an object that it meets may not."""
        self._made.update(kind.__mro__ if named else ())
        if named and issubclass(kind, Module):
            self._waiting.append(("the series of seeds for new layers", randomness.SERIES))
        if is_users(kind):
            self._ours.update(*(_used_by_us(base) for base in kind.__mro__ if is_ours(base)))
        for base in kind.__mro__[:-1]:
            if base in self._classes:
                continue
            self._classes.add(base)
            if is_users(base):
                self._copy(path, functools.partial(len, vars(base)))
                self._undo.append(functools.partial(_drop_new_attributes, base, set(vars(base))))
                self._by_name.append((base.__name__, base, set()))
            elif is_ours(base):
                for name, method in vars(base).items():
                    if name in _HOOKS or (type(method) is FunctionType and is_users(method)):
                        self._class_entry(base, name)

    def _class_entry(self, kind: type, name: str) -> None:
        self._place(f"{kind.__name__}.{name}", read := functools.partial(vars(kind).get, name))
        self._undo.append(functools.partial(_put_attribute, kind, name, read, read()))

    def _function(self, path: str, f: FunctionType) -> None:
        users, code = is_users(f), f.__code__
        for name, cell in zip(code.co_freevars, f.__closure__ or ()):
            if name == "__class__":  # for super(), whose class is met through `self`
                continue
            if not users:  # ours never change
                self._waiting += [(name, cell.cell_contents)] if _is_set(cell) else []
            elif _is_set(cell):
                self._attribute(name, cell, "cell_contents")
            else:
                self._copy(name, functools.partial(_is_set, cell))
        if not users:
            return
        names = names_in(code)
        self.names |= names.attributes | (names.globals & _ANY_NAME)
        if names.globals & {"str", "repr", "format"} or any(
            "FORMAT" in op for op in names.operations
        ):
            self.names |= _TEXTS
        if "__class__" in names.attributes:
            self.names |= _MAKERS
        for name in sorted(names.globals):
            self._entry(name, f.__globals__, name)
        for name in "__code__", "__defaults__", "__kwdefaults__":
            self._attribute(f"{path}'s {name.strip('_')}", f, name, follow=name != "__code__")
        self._instance(path, f)

    def _follow_names(self) -> bool:
        """Take up what the code that was found so far names. Says whether there was any."""
        everything, before = not _ANY_NAME.isdisjoint(self.names), len(self._ours)
        for path, x, done in self._by_name:
            space, is_module = vars(x), isinstance(x, ModuleType)
            for name in sorted(self.names & _offered(x) if is_module else space.keys() - done):
                special = name.startswith("__") and name not in _ON_DEMAND
                carried = name in self._unwatched and isinstance(x, Stream | Optimizer)
                if name in done or carried or name in _INERT or name.startswith("__dataclass"):
                    continue
                if special and _is_generated(space.get(name)):
                    self._ours |= {*vars(x).get("__dataclass_fields__", ())}
                    done.add(name)
                    continue
                wanted = special or name in self.names or name in self._ours
                wanted |= name in _MAKERS and isinstance(x, type) and x in self._made
                wanted |= everything and name not in _ON_DEMAND
                # Whatever it is called, `parameters()` would find a Value.
                if not (wanted or next(members(space[name]), None)):
                    continue
                done.add(name)
                if isinstance(x, type):
                    self._class_entry(x, name)
                elif name in space:
                    self._entry(f"{path}.{name}", space, name)
                else:
                    self._waiting.append((f"{path}.{name}", getattr(x, name)))
        return bool(self._waiting) or (before != len(self._ours) and self._follow_names())


def _is_generated(f: object) -> bool:
    """By `dataclass`. Such a method uses the fields, and nothing else."""
    name = f.__code__.co_qualname if isinstance(f, FunctionType) else ""
    return name.startswith("__create_fn__") or home_of(f) == "dataclasses"


def _offered(module: object) -> set[str]:
    """Our own package loads its names when they are first asked for."""
    return {*vars(module), *(vars(module).get("__all__", ()) if is_ours(module) else ())}


def _is_set(cell: CellType) -> bool:
    return cell != CellType()


def _alike(a: object, b: object) -> bool:
    if type(a) is type(b) is tuple:
        return len(a) == len(b) and all(map(_alike, a, b))
    return a is b or (type(a) is type(b) in ATOMS and repr(a) == repr(b))


def _contents(x: "np.ndarray[Any, Any]") -> tuple[object, ...]:
    return x.shape, x.dtype, x.tobytes()


def _put_array(x: "np.ndarray[Any, Any]", contents: tuple[Any, ...]) -> None:
    if _contents(x) != contents and not x.dtype.hasobject:
        if x.shape != contents[0]:
            x.resize(contents[0], refcheck=False)
        x[...] = np.frombuffer(contents[2], contents[1]).reshape(contents[0])


def _put_attribute(x: object, name: str, read: Callable[[], object], before: object) -> None:
    if read() is not before:
        kind = type if isinstance(x, type) else object
        kind.__delattr__(x, name) if before is _ABSENT else kind.__setattr__(x, name, before)


def _put_entry(space: dict[str, object], name: str, before: object) -> None:
    if before is _ABSENT:
        space.pop(name, None)
    else:
        space[name] = before


def _refill(x: Any, fill: Callable[..., None], before: object) -> None:
    x.clear()
    fill(x, before)


def _drop_new(space: dict[str, object], before: Iterable[str]) -> None:
    for name in space.keys() - before:
        del space[name]


def _drop_new_attributes(kind: type, before: Iterable[str]) -> None:
    for name in vars(kind).keys() - before:
        delattr(kind, name)
