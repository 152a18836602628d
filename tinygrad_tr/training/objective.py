"""The cost that `fit` lowers: a model, a loss and a penalty, on data that was checked once."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..arrays import numbers
from ..engine import Array, Value, ancestors, as_value, constant, no_grad
from ..losses import Loss
from ..losses.base import row_weights
from ..nn import Module

Function: TypeAlias = Callable[..., Value]


class Rows(NamedTuple):
    x: Array
    y: Array
    weight: Array = None


class Objective:
    """Knows the library's losses well enough to check all targets before the first step."""

    def __init__(self, model: Module, loss: Function, penalty: Function | None) -> None:
        if not isinstance(model, Module):
            raise TypeError(f"the model must be an nn.Module, not {type(model).__name__}")
        if isinstance(loss, type) or not callable(loss):
            raise TypeError(f"the loss must be a function or an instance like MSE(), not {loss!r}")
        if penalty is not None and not callable(penalty):
            raise TypeError("the penalty must be a function of the model, such as losses.L2(0.01)")
        self.model, self.loss, self.penalty = model, loss, penalty
        self.known = loss if isinstance(loss, Loss) and type(loss).forward is Loss.forward else None
        self.summed = getattr(loss, "reduction", None) == "sum"

    def is_built_in(self) -> bool:
        """Whether only the library's own code runs, which is known to record faithfully."""
        parts: list[Any] = [self.model, self.loss, *filter(None, [self.penalty])]
        if not all(isinstance(part, Module) for part in parts):
            return False
        return all(is_built_in(module) for part in parts for _, module in part.named_modules())

    def check(self, x: Any, y: Any, weight: Any, dtype: np.dtype[Any], name: str = "") -> Rows:
        """The data in the model's dtype, with weights that average 1 over all rows."""
        x, y = numbers(x, f"{name}x", dtype), numbers(y, f"{name}y", dtype)
        if not x.shape or x.shape[:1] != y.shape[:1]:
            raise ValueError(
                f"{name}x has shape {x.shape} and {name}y has shape {y.shape}: "
                "they need the same number of rows"
            )
        sample = x[:2].copy()
        with no_grad():
            probe = self._predict(constant(sample))
        shape = probe.shape
        if self.known is None:
            if self._broadcasts(Value(probe._data), constant(y[:2])):
                y = y.ravel() if y.ndim == 2 else y[:, None]
            weight = None if weight is None else row_weights(weight, len(x))
        elif shape[:1] != (len(sample),):
            raise ValueError(f"the model gave shape {shape} for {len(sample)} rows: one per row")
        else:
            y, weight = self.known.weigh(y, weight, (len(x), *shape[1:]))
        if weight is not None:
            weight = (weight / weight.mean()).astype(dtype)
        return Rows(x, y.astype(dtype, copy=False), weight)

    def _broadcasts(self, prediction: Value, y: Value) -> bool:
        """Whether a loss of one's own would pair every prediction with every target."""
        clash = {(len(y),), (len(y), 1)}
        if not {prediction.shape, y.shape} <= clash:
            return False
        nodes = ancestors(as_value(self.loss(prediction, y)))
        return any(n.shape == (2, 2) and clash <= set(map(np.shape, n.seen)) for n in nodes)

    def check_parameters(self, params: list[Value]) -> None:
        """Refuse a setup in which training would silently leave weights where they are."""
        known = {value for _, value in self.model.named_values()}
        if known.isdisjoint(params):
            raise ValueError("the optimizer holds none of this model's parameters: make a new one")
        for name, value in self.model.named_values(leaves=False):
            if value.requires_grad and (known | set(params)).isdisjoint(ancestors(value)):
                raise ValueError(
                    f"the model's {name} is no leaf, so it would never be trained: "
                    "do the arithmetic first, as in Value(0.1 * numbers)"
                )

    def _predict(self, x: Value) -> Value:
        prediction = as_value(self.model(x))
        return prediction if prediction.shape else as_value(np.broadcast_to(prediction, len(x)))

    def cost(self, x: Value, y: Value, weight: Value | None = None) -> Value:
        """The loss on one batch, as one number."""
        prediction = self._predict(x)
        if self.known is not None:
            cost = self.known.cost(prediction, y, weight)
        else:
            cost = as_value(self.loss(prediction, y))
            if weight is not None:
                if cost.shape[:1] != weight.shape:
                    raise ValueError(
                        "with weight=, a loss of your own must return one loss for each row, "
                        "or subclass losses.Loss and define each()"
                    )
                cost = cost.reshape(len(weight), -1) * weight[:, None]
        return cost.mean() if cost.shape else cost

    def penalized(self, batch: list[Value], share: float) -> Value:
        """The cost with the penalty, of which a summed loss takes only its batch's share."""
        cost = self.cost(*batch)
        if self.penalty is None:
            return cost
        return cost + self.penalty(self.model) * (share if self.summed else 1)


def is_built_in(part: object) -> bool:
    """Whether an object is of one of the library's own classes, with no method replaced."""
    replaced = any(callable(getattr(type(part), name, None)) for name in vars(part))
    return type(part).__module__.startswith("tinygrad_tr.") and not replaced
