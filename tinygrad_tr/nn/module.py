"""`Module`: a function with parameters, which it finds among its own attributes."""

from collections.abc import Iterator
from typing import Any, Self

from ..engine import Value
from ..messages import say
from ..text import table


class _Path(str):
    """A label that a Module gave, and that a Module around it may lengthen."""


def _members(name: str, item: Any, seen: set[int]) -> Iterator[tuple[str, Any]]:
    """Each Module and Value within `item`, once, under its dotted name."""
    if id(item) in seen or not isinstance(item, Value | Module | dict | list | tuple):
        return
    seen.add(id(item))
    if isinstance(item, Module | Value):
        yield name, item
    if not isinstance(item, Value):
        inside = vars(item) if isinstance(item, Module) else item
        for key, child in inside.items() if isinstance(inside, dict) else enumerate(inside):
            yield from _members(f"{name}.{key}" if name else str(key), child, seen)


class Module:
    """Subclass it, keep Values and Modules in attributes, lists or dicts, and write `forward`.

    >>> class Line(Module):
    ...     def __init__(self):
    ...         self.w, self.bias = Value(2), Value(1)
    ...     def forward(self, x):
    ...         return self.w * x + self.bias
    >>> Line()(3).item(), [name for name, _ in Line().named_parameters()]
    (7.0, ['w', 'bias'])
    """

    training = True

    def forward(self, *args: Any, **kwargs: Any) -> Value:
        """Compute the output. Call the module itself rather than this method."""
        raise NotImplementedError(f"{type(self).__name__} must define forward()")

    def __call__(self, *args: Any, **kwargs: Any) -> Value:
        return self.forward(*args, **kwargs)

    def __setattr__(self, name: str, item: Any) -> None:
        super().__setattr__(name, item)
        for path, member in _members(name, item, {id(self)}):
            is_leaf = isinstance(member, Value) and member.op is None
            if is_leaf and (isinstance(member.label, _Path) or not member.label):
                member.label = _Path(path)

    def named_modules(self) -> list[tuple[str, "Module"]]:
        """This module, under the name "", and all those inside it."""
        return [(name, m) for name, m in _members("", self, set()) if isinstance(m, Module)]

    def named_values(self, leaves: bool = True) -> list[tuple[str, Value]]:
        """Every leaf, whether it needs a gradient or not; or else every computed Value."""
        values = ((name, v) for name, v in _members("", self, set()) if isinstance(v, Value))
        return [(name, v) for name, v in values if (v.op is None) == leaves]

    def named_parameters(self) -> list[tuple[str, Value]]:
        """Each trainable leaf, once, with a name such as "layers.0.weight"."""
        return [(name, value) for name, value in self.named_values() if value.requires_grad]

    def parameters(self) -> list[Value]:
        """Each trainable leaf, once."""
        return [value for _, value in self.named_parameters()]

    def zero_grad(self) -> None:
        """Set every parameter's gradient to zero."""
        for parameter in self.parameters():
            parameter.grad = None

    def train(self, mode: bool = True) -> Self:
        """Switch on what belongs to training alone, such as dropout."""
        for _, module in self.named_modules():
            module.training = mode
        return self

    def eval(self) -> Self:
        """Switch off what belongs to training alone."""
        return self.train(False)

    def summary(self) -> str:
        """A table of the parameters, with their count.

        >>> nn.MLP([3, 4, 4, 1]).summary().split()[-1]
        '41'
        """
        rows = [(name, str(p.shape), p.size) for name, p in self.named_parameters()]
        total = (say("total"), "", sum(row[2] for row in rows))
        return table([say("parameter"), say("shape"), say("count")], [*rows, total], left=2)
