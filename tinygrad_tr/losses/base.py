"""What all losses share: matching rows, weighting them, and reducing them to a cost."""

import math

import numpy as np

from ..arrays import forbid_rows, match, numbers
from ..engine import Array, Value, as_value, constant, forbid
from ..nn import Module


class Loss(Module):
    """Called as `loss(prediction, target, weight=None)`. A subclass only has to write `each`.

    With row weights, "mean" gives sum(w * loss) / sum(w) and "sum" gives sum(w * loss).

    >>> class Quartic(Loss):
    ...     def each(self, prediction, target):
    ...         return (prediction - target) ** 4
    >>> Quartic()([1, 2], [1, 0]).item()
    8.0
    """

    def __init__(self, reduction: str = "mean") -> None:
        if reduction not in ("mean", "sum", "none"):
            raise ValueError(f'reduction must be "mean", "sum" or "none", not {reduction!r}')
        self.reduction = reduction

    def each(self, prediction: Value, target: Value) -> Array:
        """The losses before weighting and reduction, with rows along the first axis."""
        raise NotImplementedError(f"{type(self).__name__} must define each()")

    def prepare(self, target: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
        """Check targets against the prediction's shape. Gives them with any class weights."""
        return match(target, shape), None

    def weigh(self, target: Array, weight: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
        """Checked targets, and row weights times class weights (None if there are neither)."""
        target, by_class = self.prepare(target, shape)
        if weight is not None:
            weight = row_weights(weight, shape[0] if shape else 1)
        if by_class is not None:
            weight = by_class if weight is None else along_rows(weight, by_class.ndim) * by_class
        if weight is not None:
            forbid(weight.sum() == 0, lambda at: ValueError("all weights are zero"))
        return target, weight

    def cost(self, prediction: Value, target: Value, weight: Array) -> Value:
        """Reduce the losses of prepared targets, taking the weights as they are."""
        losses = as_value(self.each(prediction, target))
        if weight is not None:
            weight = along_rows(weight, losses.ndim)
            losses = np.where(weight == 0, 0, losses) * weight  # even an infinite loss drops out
        if self.reduction == "none":
            return losses
        return losses.mean() if self.reduction == "mean" else losses.sum()

    def forward(self, prediction: Array, target: Array, weight: Array = None) -> Value:
        prediction = as_value(prediction)
        if not isinstance(target, Value):
            target = numbers(target, "the target", prediction.dtype).copy()
        if not prediction.shape and target.shape:  # one constant predicts every row
            prediction = np.broadcast_to(prediction, target.shape)
        target, weight = self.weigh(target, weight, prediction.shape)
        if weight is not None:
            weight = weight / weight.mean() if self.reduction == "mean" else weight
            weight = weight.astype(prediction.dtype)
        if not isinstance(target, Value):
            target = constant(target)
            target.label = "y"
        return self.cost(prediction, target, weight)


def row_weights(weight: Array, rows: int) -> Array:
    """One checked weight for each row."""
    weight = weight if isinstance(weight, Value) else numbers(weight, "weight")
    if math.prod(weight.shape) != rows or weight.shape[:1] not in ((), (rows,)):
        raise ValueError(f"weight has shape {weight.shape}: give one for each of the {rows} rows")
    forbid_rows(weight < 0, "weight", "is negative: weights must be 0 or more")
    return weight.reshape(rows)


def along_rows(weight: Array, ndim: int) -> Array:
    """Weights that broadcast down the first of `ndim` axes."""
    if weight.ndim == ndim:
        return weight
    return weight.reshape((weight.shape + (1,) * ndim)[:ndim])
