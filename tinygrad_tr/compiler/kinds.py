"""Whose code a thing is, and whether it is of a kind that we know to hide no state."""

import argparse
import builtins
import collections
import enum
import functools
import sys
import types
from typing import Generic, Protocol

import numpy as np

_OURS = __name__.partition(".")[0]
_NOT_USERS = {_OURS, "numpy", *sys.stdlib_module_names}

ATOMS = {type(None), type(...), bool, int, float, complex, str, bytes, range}
ATOMS |= {np.dtype(letter).type for letter in "?bBhHiIlLqQefd"}

_HOLDERS = {dict, list, tuple, set, frozenset, slice, np.ndarray, types.SimpleNamespace}
_HOLDERS |= {types.MethodType, types.MemberDescriptorType, property, staticmethod, classmethod}
_HOLDERS |= {functools.partial, argparse.Namespace}
_HOLDERS |= {type(vars(collections.namedtuple("Pair", "a"))["a"])}  # a named tuple's field
_DATA = (_HOLDERS | ATOMS) - {type(None)}
_BASES = {object, tuple, Generic, Protocol, enum.Enum, enum.IntEnum, enum.ReprEnum, int, str}

_PURE = """abs all any bool callable complex dict divmod enumerate filter float format frozenset
    getattr hasattr int isinstance issubclass iter len list map max min next pow range repr reversed
    round set setattr slice sorted str sum super tuple hash vars zip NotImplemented Ellipsis"""
PURE_BUILTINS = {*_PURE.split()}
PURE_BUILTINS |= {name for name in vars(builtins) if name.endswith(("Error", "Exception"))}

_PURE_MODULES = {"math", "cmath", "operator", "_operator", "itertools", "functools", "_functools"}
_OUR_PURE_PARTS = {"", "engine", "functions", "nn", "losses", "optim", "metrics", "compiler"}
_IMPURE = """attrgetter methodcaller load loadtxt genfromtxt fromfile fromregex memmap save savez
    savez_compressed savetxt datetime64 seterr seterrcall set_printoptions info show_config"""
_IMPURE_NAMES = {*_IMPURE.split()}
# Methods that write files, and ways from any object into the interpreter.
DOORS = {"tofile", "dump", "ctypes", "__globals__", "__builtins__", "__subclasses__", "gi_frame"}
DOORS |= {"__closure__", "__code__", "__self__", "__getattribute__", "__traceback__", "number"}


def home_of(x: object) -> str:
    """The module in which a function, a class or an object's class was written."""
    if isinstance(x, types.ModuleType):
        return x.__name__
    if isinstance(x, types.FunctionType):
        return str(x.__globals__.get("__name__"))
    own = isinstance(x, type | types.BuiltinFunctionType) or type(x) is type(np.sum)
    return getattr(x if own else type(x), "__module__", None) or ""


def is_ours(x: object) -> bool:
    return home_of(x).partition(".")[0] == _OURS


def is_users(x: object) -> bool:
    """Whether it was written outside Python, NumPy and this library."""
    return (home := home_of(x).partition(".")[0]) not in _NOT_USERS and home != ""


def is_long(x: object) -> bool:
    """Whether it has too many items to watch each."""
    return isinstance(x, list | tuple | dict | set) and len(x) > 20_000


def is_known(x: object) -> bool:
    """Whether `x` itself does nothing unseen. What it holds or names is judged on its own."""
    if type(x) in _HOLDERS:
        return not (is_long(x) or (isinstance(x, np.ndarray) and x.dtype.hasobject))
    package, _, part = home_of(x).partition(".")
    name = getattr(x, "__name__", None) if callable(x) else None
    if isinstance(x, np.ufunc):  # frompyfunc makes one of any function
        return any("O" not in signature for signature in x.types)
    if isinstance(x, types.BuiltinMethodType) and type(x.__self__) in _DATA:
        return name not in DOORS
    if package == _OURS:
        return part.partition(".")[0] in _OUR_PURE_PARTS
    if package == "numpy" or package in _PURE_MODULES:
        made = callable(x) or isinstance(x, types.ModuleType | np.dtype)  # no iterator or subclass
        return made and "random" not in part and "testing" not in part and name not in _IMPURE_NAMES
    if x is tuple.__new__ or (package in ("enum", "collections") and type(x) is types.FunctionType):
        return True  # a method of an Enum or of a named tuple
    if package == "builtins":
        return name in PURE_BUILTINS
    if isinstance(x, types.ModuleType | types.FunctionType):
        return is_users(x) and not (isinstance(x, types.ModuleType) and "__getattr__" in vars(x))
    kind = x if isinstance(x, type) else type(x)
    if hasattr(kind, "__array__"):  # another library's array or table, or a subclass of Value
        return False
    # A class that was written in C keeps its state where we cannot see it.
    return all(b in _BASES or is_ours(b) or (is_users(b) and _in_python(b)) for b in kind.__mro__)


def _in_python(kind: type) -> bool:
    hidden = types.MethodDescriptorType, types.WrapperDescriptorType
    return not any(isinstance(x, hidden) and x.__objclass__ is kind for x in vars(kind).values())
