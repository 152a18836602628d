"""What all losses share: matching rows, weighting them, and reducing them to a cost."""

import math
from typing import NoReturn, TypeAlias, cast

from numpy.typing import ArrayLike, DTypeLike

from ..arrays import forbid_rows, match, numbers
from ..engine import Array, Tensor, Value, as_value, forbid
from ..engine import operations as ops
from ..engine.notes import Call
from ..nn import Module

Weighted: TypeAlias = tuple[Array, Array | None]  # targets, and a weight for each


class Loss(Module):
    """Called as `loss(prediction, target, weight=None)`. A subclass only has to write `each`.

    With row weights, "mean" gives sum(w * loss) / sum(w) and "sum" gives sum(w * loss).

    >>> class Quartic(Loss):
    ...     def each(self, prediction, target):
    ...         return (prediction - target) ** 4
    >>> Quartic()([1, 2], [1, 0]).item()
    8.0
    """

    _pure = True
    symmetric = True  # as far as is known: whether its arguments could change places

    def __init__(self, reduction: str = "mean", *mistaken: NoReturn) -> None:
        if mistaken or not isinstance(reduction, str):
            raise TypeError(
                f"make the loss, then call it: {type(self).__name__}()(prediction, target)"
            )
        if reduction not in ("mean", "sum", "none"):
            raise ValueError(f'reduction must be "mean", "sum" or "none", not {reduction!r}')
        self.reduction = reduction

    def each(self, prediction: Value, target: Value) -> ArrayLike:
        """The losses before weighting and reduction, with rows along the first axis."""
        raise NotImplementedError(f"{type(self).__name__} must define each()")

    def prepare(self, target: Array, shape: tuple[int, ...]) -> Weighted:
        """Check targets against the prediction's shape. Gives them with any class weights."""
        return match(target, shape), None

    def weigh(self, target: Array, weight: ArrayLike | None, shape: tuple[int, ...]) -> Weighted:
        """Checked targets, and row weights times class weights (None if there are neither)."""
        target, by_class = self.prepare(target, shape)
        both = None if weight is None else row_weights(weight, shape[0] if shape else 1)
        if by_class is not None:
            both = by_class if both is None else along_rows(both, by_class.ndim) * by_class
        if both is not None:
            forbid(both.sum() == 0, lambda at: ValueError("all weights are zero"))
        return target, both

    def cost(self, prediction: Value, target: Value, weight: Array | None) -> Value:
        """Reduce the losses of prepared targets, taking the weights as they are."""
        losses = as_value(self.each(prediction, target))
        if weight is not None:
            if not losses.shape and weight.size > 1:
                raise ValueError("each() must give a loss for each row, and not their mean or sum")
            weight = along_rows(weight, losses.ndim)
            shown = labelled(losses, weight, "w ÷ mean(w)" if self.reduction == "mean" else "w")
            losses = (
                ops.where(labelled(losses, weight == 0, "w = 0"), 0, losses) * shown
            )  # even an infinite loss drops out
        if self.reduction == "none":
            return losses
        return losses.mean() if self.reduction == "mean" else losses.sum()

    def forward(
        self, prediction: ArrayLike, target: ArrayLike, weight: ArrayLike | None = None
    ) -> Value:
        from_model = isinstance(getattr(target, "note", None), Call)
        if from_model and not (self.symmetric or isinstance(prediction, Tensor)):
            raise TypeError(
                "the order is loss(prediction, target), but the model's output is second"
            )
        output = as_value(prediction)
        y = _checked(target, "the target", dtype := output.dtype)
        if not output.shape and y.shape:  # one constant predicts every row
            output = ops.broadcast_to(output, *y.shape)
        y, weights = self.weigh(y, weight, output.shape)
        if weights is not None:
            weights = weights / weights.mean() if self.reduction == "mean" else weights
            weights = weights.astype(dtype)
        shown = y if isinstance(y, Value) else Value(y, "y", False, dtype)
        return self.cost(output, shown, weights)


def labelled(like: Value, constant: Array, label: str) -> Value:
    """Numbers or a test's outcome as a Value with a name, so that a picture can explain them."""
    value = like.apply(ops.identity, constant)
    value.label = label
    return value


def _checked(x: ArrayLike, name: str, dtype: DTypeLike = float) -> Array:
    """A Value acts as the array that it holds, and keeps its graph."""
    return cast(Array, x) if isinstance(x, Tensor) else numbers(x, name, dtype)


def row_weights(given: ArrayLike, rows: int) -> Array:
    """One checked weight for each row."""
    weight = _checked(given, "weight")
    if math.prod(weight.shape) != rows or weight.shape[:1] not in ((), (rows,)):
        raise ValueError(f"weight has shape {weight.shape}: give one for each of the {rows} rows")
    forbid_rows(weight < 0, "weight", "is negative: weights must be 0 or more")
    return weight.reshape(rows)


def along_rows(weight: Array, ndim: int) -> Array:
    """Weights that broadcast down the first of `ndim` axes."""
    if weight.ndim == ndim:
        return weight
    return weight.reshape((weight.shape + (1,) * ndim)[:ndim])
