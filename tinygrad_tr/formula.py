"""A typed formula, such as "x*y + tanh(x)", as a function of Values. It is never run as code."""

import ast
import difflib
import keyword
import math
import operator
import re
import unicodedata
import warnings
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from .engine import OPERATIONS, Value, as_value
from .engine import operations as ops
from .locales import mistake

MOST_CHARACTERS = 2000
MOST_DEPTH = 200

_UNARY = "exp expm1 sqrt sin cos tan arctan tanh sigmoid relu sign"
FUNCTIONS: dict[str, Callable[..., ArrayLike]] = {name: OPERATIONS[name] for name in _UNARY.split()}
FUNCTIONS |= {"atan": ops.arctan, "abs": ops.absolute}
FUNCTIONS |= {"log": np.log, "ln": np.log, "log2": np.log2, "log1p": np.log1p}  # see exact.py
FUNCTIONS |= {"softplus": lambda x: ops.logaddexp(x, 0), "max": ops.maximum, "min": ops.minimum}
_OPERATORS: dict[type, Callable[..., ArrayLike]] = {
    **{ast.Add: ops.add, ast.Sub: ops.subtract, ast.Mult: ops.multiply, ast.Div: ops.divide},
    **{ast.Pow: operator.pow, ast.USub: ops.negative, ast.UAdd: ops.identity},
}
_CONSTANTS = {"pi": math.pi, "π": math.pi, "e": math.e}
_SPELLINGS = str.maketrans(
    {"^": "**", "×": "*", "·": "*", "÷": "/", "−": "-", "²": "**2", "³": "**3"}
)
# A number or a closing bracket that runs straight into a name or an opening bracket.
_MISSING_TIMES = re.compile(r"((?<![\w.])(?>[\d.]+(?:[eE][+-]?\d+)?)|\))\s*(?=[^\W\d²³]|\()")


def read_point(assignments: Sequence[str]) -> dict[str, float]:
    """Variables and their values.

    >>> read_point(["x=2", "y=-3"])
    {'x': 2.0, 'y': -3.0}
    """
    point = {}
    for text in assignments:
        name, equals, number = (part.strip() for part in text.partition("="))
        name = unicodedata.normalize("NFKC", name)  # as the parser does
        if not (equals and name.isidentifier()):
            raise mistake("not_assignment", text=text.strip())
        if keyword.iskeyword(name):
            raise mistake("formula_reserved", name=name)
        if name in point:
            raise mistake("assigned_twice", name=name)
        point[name] = read_number(number, f"{name}=")
    return point


def read_number(text: str, prefix: str = "", infinite: bool = False) -> float:
    """A number, or an error that shows how to spell it after `prefix`."""
    text = text.strip().replace("−", "-")
    if re.fullmatch(r"[+-]?\d+,\d+", text):
        raise mistake("decimal_comma", got=prefix + text, right=prefix + text.replace(",", "."))
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if math.isnan(number) or (math.isinf(number) and not infinite):
        raise mistake("not_number", got=prefix + text)
    return number


class Formula:
    """A function of the named variables, in their order; by default, of all, alphabetically.

    >>> Formula("-x^2 + y", ["x", "y"])(Value(3), Value(1)).item()
    -8.0
    """

    def __init__(self, text: str, names: Sequence[str] | None = None) -> None:
        if len(text) > MOST_CHARACTERS:
            raise mistake("formula_too_large", length=MOST_CHARACTERS, depth=MOST_DEPTH)
        self.text = " ".join(text.split())
        if (repaired := _MISSING_TIMES.sub(r"\1*", self.text)) != self.text:
            raise mistake("formula_times", right=repaired)
        if re.search(r"[²³][\d.²³]", self.text):  # which would run together into one power
            raise mistake("formula_syntax", text=self.text)
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(self.text.translate(_SPELLINGS).replace("#", "?"), mode="eval")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise mistake("formula_syntax", text=self.text) from None
        found = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        called = {ast.unparse(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
        self.names = (
            sorted(found - {*called, *FUNCTIONS, *_CONSTANTS}) if names is None else [*names]
        )
        self._used: set[str] = set()
        self._evaluate = self._translate(tree.body, depth=0)
        for name in self.names:
            if name not in self._used:
                raise mistake("formula_unused", name=name)
        if not self.names:
            raise mistake("formula_constant")

    def __call__(self, *values: Value) -> Value:
        with np.errstate(all="ignore"):
            return as_value(self._evaluate(dict(zip(self.names, values, strict=True))))

    def of_vector(self, x: Value) -> Value:
        """The same function of one array, as `minimize` wants it."""
        return self(*x) if x.shape else self(x)

    def _translate(self, node: ast.expr, depth: int) -> Callable[[Mapping[str, Value]], ArrayLike]:
        if depth > MOST_DEPTH:
            raise mistake("formula_too_large", length=MOST_CHARACTERS, depth=MOST_DEPTH)
        match node:
            case ast.Constant(int() | float() as number) if not isinstance(number, bool):
                constant = np.float64(read_number(str(number)))
                return lambda values: constant
            case ast.Name(name) if name in self.names:
                self._used.add(name)
                return lambda values: values[name]
            case ast.Name(name) if name in _CONSTANTS:
                return lambda values: np.float64(_CONSTANTS[name])
            case ast.Name(name):
                raise mistake("formula_call" if name in FUNCTIONS else "formula_value", name=name)
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                function, operands = _OPERATORS[type(op)], [left, right]
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                function, operands = _OPERATORS[type(op)], [operand]
            case ast.Call(ast.Name(name), operands, []):
                function = self._function(name, len(operands))
            case ast.Tuple() if re.search(r"\d,\d", self.text):
                right_way = re.sub(r"(?<=\d),(?=\d)", ".", self.text)
                raise mistake("decimal_comma", got=self.text, right=right_way)
            case _:
                raise mistake("formula_syntax", text=self.text)
        parts = [self._translate(operand, depth + 1) for operand in operands]
        return lambda values: function(*[part(values) for part in parts])

    def _function(self, name: str, count: int) -> Callable[..., ArrayLike]:
        if name in self.names:
            raise mistake("formula_times", right=re.sub(rf"\b{name}\s*\(", f"{name}*(", self.text))
        if name not in FUNCTIONS:
            known = difflib.get_close_matches(name.lower(), FUNCTIONS, 1, 0.75) or FUNCTIONS
            raise mistake("formula_function", name=name, known=", ".join(known))
        if count != (wanted := 2 if name in ("max", "min") else 1):
            raise mistake("formula_arguments", name=name, count=wanted)
        return FUNCTIONS[name]
