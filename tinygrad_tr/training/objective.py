"""The cost that `fit` lowers: a model, a loss and a penalty, on data that is checked once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from numpy.typing import ArrayLike, DTypeLike

from ..arrays import numbers
from ..engine import Array, Value, ancestors, as_value, result_of
from ..engine import operations as ops
from ..losses import Loss
from ..losses.base import row_weights
from ..nn import Module

Function: TypeAlias = Callable[..., Value]


@dataclass
class Rows:
    """Training or validation data."""

    x: Array
    y: Array
    weight: Array | None
    prepared: bool = False  # the loss has checked the targets, which takes the output's shape


def checked_rows(
    x: ArrayLike, y: ArrayLike, weight: ArrayLike | None, dtype: DTypeLike, name: str = ""
) -> Rows:
    """The data in the model's dtype. It is read-only, so that it need not be copied."""
    x, y = numbers(x, f"{name}x", dtype), numbers(y, f"{name}y", dtype)
    if not x.shape or x.shape[:1] != y.shape[:1]:
        raise ValueError(
            f"{name}x has shape {x.shape} and {name}y has shape {y.shape}: "
            "they need the same number of rows"
        )
    return Rows(ops.detach(x), y, None if weight is None else row_weights(weight, len(x)))


class Objective:
    """Calls the model, the loss and the penalty, once each for a batch."""

    def __init__(
        self,
        model: Module,
        loss: Function,
        penalty: Function | None,
        rows: Rows,
        held_out: Rows | None,
    ) -> None:
        if isinstance(loss, type) or not callable(loss):
            raise TypeError(f"the loss must be a function or an instance like MSE(), not {loss!r}")
        arguments = getattr(getattr(loss, "__code__", None), "co_varnames", ())
        if arguments[:2] == ("y_true", "y_pred"):
            raise TypeError(
                "fit calls loss(prediction, target): write your loss as (y_pred, y_true)"
            )
        if penalty is not None and not callable(penalty):
            raise TypeError("the penalty must be a function of the model, such as losses.L2(0.01)")
        self.model, self.loss, self.penalty = model, loss, penalty
        self.rows, self.held_out = rows, held_out
        if held_out and {rows.y.shape[1:], held_out.y.shape[1:]} == {(), (1,)}:
            held_out.y = held_out.y.reshape(-1, *rows.y.shape[1:])
        # Such a loss can check all targets at once, and need not do so again for each batch.
        plain = isinstance(loss, Loss) and "forward" not in vars(loss)
        plain = plain and all(getattr(type(loss), m) is getattr(Loss, m) for m in _CALLED)
        self.known = loss if plain and isinstance(loss, Loss) else None
        self.summed = getattr(loss, "reduction", None) == "sum"

    def _prepare(self, data: Rows, shape: tuple[int, ...]) -> None:
        """Check the targets against one row's output, and let the weights average 1."""
        y, weight = data.y, data.weight
        if self.known is not None:
            y, weight = self.known.weigh(y, weight, (len(y), *shape))
        data.y, data.prepared = ops.detach(y.astype(data.x.dtype, copy=False)), True
        data.weight = None if weight is None else (weight / weight.mean()).astype(data.x.dtype)

    def cost(self, data: Rows, rows: Array | None = None) -> Value:
        """The loss on these rows, or on all, as one number."""

        def batch(column: Array) -> Value:
            return as_value(column if rows is None else ops.index(column, rows))

        prediction = result_of(self.model, x := batch(data.x))
        if self.known is not None and not prediction.shape:  # one constant predicts every row
            prediction = ops.broadcast_to(prediction, len(x))
        if self.known is not None and len(prediction) != len(x):
            raise ValueError(
                f"the model gave shape {prediction.shape} for {len(x)} rows: one a row"
            )
        first = not data.prepared
        for other in filter(None, [data, self.held_out] if first else []):
            if not other.prepared and other.x.shape[1:] == data.x.shape[1:]:
                self._prepare(other, prediction.shape[1:])
        y, weight = batch(data.y), None if data.weight is None else batch(data.weight)
        if self.known is not None:
            cost = self.known.cost(prediction, y, None if weight is None else weight.array)
        else:
            cost = result_of(self.loss, prediction, y)
            if data is self.rows and prediction.requires_grad and not cost.requires_grad:
                raise ValueError(
                    "the loss has no graph back to the prediction, so nothing would be trained: "
                    "use one from losses, without .data, .item(), a comparison or a metric"
                )
            if first:
                _refuse_all_pairs(cost, prediction, y)
            if weight is not None:
                if cost.shape[:1] != weight.shape:
                    raise ValueError(
                        "with weight=, a loss of your own must return one loss for each row, "
                        "or subclass losses.Loss and define each()"
                    )
                cost = cost.reshape(len(weight), -1) * weight[:, None]
        return cost.mean() if cost.shape else cost

    def penalized(self, rows: Array) -> Value:
        """A batch's cost with the penalty, of which a summed loss takes only the batch's share."""
        share = len(rows) / len(self.rows.x)
        cost = self.cost(self.rows, rows if share < 1 else None)
        if self.penalty is None:
            return cost
        return cost + self.penalty(self.model) * (share if self.summed else 1)

    def validation_cost(self) -> Value:
        """The loss on the held-out rows."""
        assert self.held_out is not None
        return self.cost(self.held_out)


_CALLED = "__call__", "forward"


def _refuse_all_pairs(cost: Value, prediction: Value, y: Value) -> None:
    """A column of predictions and a row of targets broadcast to a square, which nobody means."""
    clash = {(len(y),), (len(y), 1)}
    for node in ancestors(cost, since=prediction.number) if len(y) > 1 else ():
        fixed = [x is None or not x.requires_grad for x in node.inputs]
        shapes = [(getattr(seen, "shape", ()), flag) for seen, flag in zip(node.seen, fixed)]
        if node.shape == (len(y),) * 2 and any(
            {(a, False), (b, True)} <= set(shapes) for a in clash for b in clash - {a}
        ):
            raise ValueError(
                f"your loss pairs every prediction with every target, as shapes {(len(y), 1)} and "
                f"{(len(y),)} broadcast to {node.shape}: give both the same shape, as with "
                "prediction.ravel() - target.ravel(). If all pairs are meant, use target[None, :]"
            )
