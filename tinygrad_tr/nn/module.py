"""`Module`: a function with parameters, which it finds among its own attributes."""

import copy
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from ..engine import Stream, Value, switch
from ..engine.calls import noted
from ..engine.habits import Elsewhere
from ..engine.mode import MODE
from ..engine.trees import is_numbers
from ..locales import say
from ..text import table


class _Path(str):
    """A label that a Module gave, and that a Module around it may lengthen."""


def _attributes(module: "Module") -> dict[str, object]:
    """Those in slots too, where `@dataclass(slots=True)` keeps them."""
    state = object.__getstate__(module)
    return vars(module) | state[1] if isinstance(state, tuple) else vars(module)


def members(
    item: object, name: str = "", seen: set[int] | None = None
) -> Iterator[tuple[str, object]]:
    """Each Module, Value and Stream within `item`, once, under its dotted name."""
    seen = set() if seen is None else seen
    if id(item) in seen or not isinstance(item, Module | Value | Stream | dict | list | tuple):
        return
    seen.add(id(item))
    if isinstance(item, Module | Value | Stream):
        yield name, item
    if not isinstance(item, Value | Stream):
        inside = _attributes(item) if isinstance(item, Module) else item
        pairs = inside.items() if isinstance(inside, dict) else enumerate(inside)
        for i, (key, child) in enumerate(pairs):
            key = i if isinstance(key, Value) else key  # a Value's text changes with its numbers
            yield from members(child, f"{name}.{key}" if name else str(key), seen)


class State(NamedTuple):
    """All that training can change, by name. A leaf that needs no gradient is a buffer."""

    leaves: dict[str, Value]
    streams: dict[str, Stream]


def state_of(item: object) -> State:
    """The state of a Module, or of all that a list or a dict holds."""
    found = dict(members(item))
    leaves = {name: x for name, x in found.items() if isinstance(x, Value) and x.op is None}
    return State(leaves, {name: x for name, x in found.items() if isinstance(x, Stream)})


def copy_of(model: "Module") -> "Module":
    """A deep copy, in which results that `forward` has kept are cut from their graph."""
    kept = (x for _, x in members(model) if isinstance(x, Value) and x.op is not None)
    return copy.deepcopy(model, {id(x): x.detach() for x in kept})


def is_parameter(leaf: Value) -> bool:
    """Whether a leaf is trained or frozen, rather than a buffer."""
    return leaf.requires_grad or getattr(leaf, "note", None) == "parameter"


class Parameters(list[Value]):
    """The trainable leaves. An optimizer also takes the `frozen` ones, to train once thawed."""

    def __init__(self, leaves: Iterable[Value] = (), frozen: Iterable[Value] = ()) -> None:
        super().__init__(leaves)
        self.frozen = list(frozen)

    def __add__(self, other: list[Value]) -> "Parameters":  # type: ignore[override]
        return Parameters([*self, *other], self.frozen + getattr(other, "frozen", []))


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
    _pure = False  # whether a picture may call `forward` again, to see it on other numbers

    def forward(self, *args: Any, **kwargs: Any) -> Value:
        """Compute the output. Call the module itself rather than this method."""
        raise NotImplementedError(f"{type(self).__name__} must define forward()")

    def __call__(self, *args: object, **kwargs: object) -> Value:
        if MODE.get().in_place:  # `h = self.bias; h += ...` must mean the same in no_grad()
            with switch(in_place=False):
                return Module.__call__(self, *args, **kwargs)
        return noted(type(self), self.forward, args, kwargs, self._pure)

    def __setattr__(self, name: str, item: object) -> None:
        old = _attributes(self).get(name)
        trained = isinstance(old, Value) and old.requires_grad and old.op is None
        if trained and (isinstance(item, np.ndarray) or is_numbers(item)):
            raise TypeError(f"bare numbers in .{name} would never be trained: set .{name}.data")
        super().__setattr__(name, item)
        for path, member in members(item, name, {id(self)}):
            if isinstance(member, Value) and member.op is None:
                given = member.label and not isinstance(member.label, _Path)
                member.label = member.label if given else _Path(path)
                if member.requires_grad:
                    member.note = "parameter"

    def named_modules(self) -> list[tuple[str, "Module"]]:
        """This module, under the name "", and all those inside it."""
        return [(name, m) for name, m in members(self) if isinstance(m, Module)]

    def named_values(self) -> list[tuple[str, Value]]:
        """Each leaf, once: parameters and buffers."""
        return list(state_of(self).leaves.items())

    def named_parameters(self) -> list[tuple[str, Value]]:
        """Each trainable leaf, once, with a name such as "layers.0.weight"."""
        return [(name, leaf) for name, leaf in self.named_values() if leaf.requires_grad]

    def parameters(self) -> list[Value]:
        """Each trainable leaf, once."""
        leaves = state_of(self).leaves.values()
        frozen = [leaf for leaf in leaves if is_parameter(leaf) and not leaf.requires_grad]
        return Parameters([leaf for leaf in leaves if leaf.requires_grad], frozen)

    @property
    def requires_grad(self) -> bool:
        """Whether anything in it is trained. Set it to freeze or thaw its parameters.

        >>> net = nn.MLP([3, 4, 1])
        >>> net[0].requires_grad = False
        >>> [name for name, _ in net.named_parameters()]
        ['layers.2.weight', 'layers.2.bias']
        """
        return bool(self.parameters())

    @requires_grad.setter
    def requires_grad(self, trained: bool) -> None:
        for leaf in filter(is_parameter, state_of(self).leaves.values()):
            leaf.note, leaf.requires_grad = "parameter", bool(trained)

    def zero_grad(self) -> None:
        """Set every parameter's gradient to zero."""
        for parameter in self.parameters():
            parameter.grad = None

    def train(self, mode: bool = True) -> Self:
        """Switch on what belongs to training alone, such as dropout."""
        for _, module in self.named_modules():
            object.__setattr__(module, "training", mode)  # it may be a frozen dataclass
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


# Keras's and PyTorch's names. A subclass may use them for its own ends, so their types stay open.
for _name, _ours in {
    "fit": "tg.fit(model, loss, optimizer, x, y, epochs=...)",
    "predict": "model(x).data",
    "state_dict": "tg.save(path, model)",
    "load_state_dict": "tg.load(path, into=model)",
    "trainable": "layer.requires_grad",
    "weights": "layer.weight, or model.parameters()",
}.items():
    setattr(Module, _name, Elsewhere(_ours, _name))
