"""Penalties on the size of the weights."""

from collections.abc import Iterable

from ..arrays import positive
from ..engine import Value, as_value
from ..nn import Module


class _Penalty(Module):
    def __init__(self, strength: float, biases: bool = False) -> None:
        self.strength = positive("strength", strength, or_zero=True)
        self.biases = biases

    def size(self, weight: Value) -> Value:
        raise NotImplementedError

    def forward(self, model: Module | Value | Iterable[Value]) -> Value:
        if isinstance(model, Module):
            named = model.named_parameters()
        else:
            named = [(p.label, p) for p in ([model] if isinstance(model, Value) else model)]
        sizes = [self.size(p).sum() for name, p in named if self.biases or not _is_bias(name)]
        return self.strength * sum(sizes[1:], sizes[0]) if sizes else as_value(0)


def _is_bias(name: str) -> bool:
    return any(part in ("bias", "biases") for part in name.replace("_", ".").split("."))


class L1(_Penalty):
    """strength * sum(|w|) over a model or some Values. Those named "bias" count only if asked.

    >>> L1(0.5)([Value([3, -4]), Value(9, label="bias")]).item()
    3.5
    """

    def size(self, weight: Value) -> Value:
        return abs(weight)


class L2(_Penalty):
    """strength * sum(w²) over a model or some Values. Those named "bias" count only if asked.

    >>> L2(1, biases=True)([Value([3, -4]), Value(1, label="bias")]).item()
    26.0
    """

    def size(self, weight: Value) -> Value:
        return weight**2
