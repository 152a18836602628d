"""The cost that `fit` lowers: a model, a loss and a penalty, on data that is checked once."""

from collections.abc import Callable, Mapping
from typing import TypeAlias, cast

from ..engine import Array, Value, ancestors, result_of
from ..engine import operations as ops
from ..engine.state import constant
from ..engine.tensor import leaves_of
from ..engine.transforms import one_value
from ..losses import Loss
from ..nn import Module
from .rows import Layout, Rows

Function: TypeAlias = Callable[..., Value]
Metrics: TypeAlias = Mapping[str, Callable[..., object]]


class Objective:
    """Calls the model, the loss and the penalty, once each for a batch."""

    def __init__(
        self,
        model: Module,
        loss: Function,
        penalty: Function | None,
        layout: Layout,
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
        self.layout, self.rows, self.held_out = layout, rows, held_out
        for i, (ours, theirs) in enumerate(zip(rows.y, held_out.y if held_out else ())):
            if held_out and {ours.shape[1:], theirs.shape[1:]} == {(), (1,)}:
                held_out.y[i] = theirs.reshape(-1, *ours.shape[1:])
        # Such a loss can check all targets at once, and need not do so again for each batch.
        plain = isinstance(loss, Loss) and "forward" not in vars(loss)
        plain = plain and all(getattr(type(loss), m) is getattr(Loss, m) for m in _CALLED)
        self.known = loss if plain and isinstance(loss, Loss) else None
        if self.known is not None and len(rows.y) != 1:
            raise TypeError(
                f"{type(loss).__name__} needs one y: give it, or a loss of your own, which gets "
                "the model's output alone if there is no y"
            )
        self.summed = getattr(loss, "reduction", None) == "sum"

    def _prepare(self, data: Rows, shape: tuple[int, ...]) -> None:
        """Check the targets against one row's output, and let the weights average 1."""
        weight, dtype = data.weight, self.layout.dtype
        if self.known is not None:
            data.y[0], weight = self.known.weigh(data.y[0], weight, (len(data), *shape))
        data.y, data.prepared = [ops.detach(y.astype(dtype, copy=False)) for y in data.y], True
        data.weight = None if weight is None else (weight / weight.mean()).astype(dtype)

    def output(self, x: list[Value]) -> Value | tuple[object, ...]:
        """The model's. A tuple or a dict stays one, for a loss of the user's to take apart."""
        result: object = self.model(*self.layout.inputs(x))
        keep = self.known is None and isinstance(result, tuple | dict)
        return cast(tuple[object, ...], result) if keep else one_value(result)

    def cost(self, data: Rows, rows: Array | None = None) -> Value:
        """The loss on these rows, or on all, as one number."""

        def batch(*columns: Array) -> list[Value]:
            return [constant(x if rows is None else ops.index(x, rows)) for x in columns]

        output, first = self.output(x := batch(*data.x)), not data.prepared
        if self.known is not None:
            output = _one_a_row(cast(Value, output), len(x[0]))
        for other in filter(None, [data, self.held_out] if first else []):
            if not other.prepared and other.x[0].shape[1:] == data.x[0].shape[1:]:
                self._prepare(other, getattr(output, "shape", ())[1:])
        y, weight = batch(*data.y), None if data.weight is None else batch(data.weight)[0]
        if self.known is not None:
            cost = self.known.cost(
                cast(Value, output), y[0], None if weight is None else weight.array
            )
            return cost.mean() if cost.shape else cost
        cost = result_of(self.loss, output, *self.layout.targets(y))
        outputs = [
            x
            for x in leaves_of([*output] if isinstance(output, tuple) else output)
            if isinstance(x, Value) and x.requires_grad
        ]
        if data is self.rows and outputs and not cost.requires_grad:
            raise ValueError(
                "the loss has no graph back to the prediction, so nothing would be trained: "
                "use one from losses, without .data, .item(), a comparison or a metric"
            )
        if first and outputs and y:
            _refuse_all_pairs(cost, min(x.number for x in outputs), y[0])
        if weight is not None:
            if cost.shape[:1] != weight.shape:
                raise ValueError(
                    "with weight=, a loss of your own must return one loss for each row, "
                    "or subclass losses.Loss and define each()"
                )
            cost = cost.reshape(len(weight), -1) * weight[:, None]
        return cost.mean() if cost.shape else cost

    def scores(self, metrics: Metrics, data: Rows) -> dict[str, float]:
        """Each metric on all of these rows. It gets what the loss gets."""
        output, y = self.output([*map(constant, data.x)]), [*map(constant, data.given_y)]
        shapes = {getattr(x, "shape", None) for x in (output, *y)}
        if isinstance(output, Value) and shapes == {(len(data),), (len(data), 1)}:
            y = [x.reshape(output.shape) for x in y]  # or their difference would be n x n
        found = {name: one_value(f(output, *self.layout.targets(y))) for name, f in metrics.items()}
        for name, score in found.items():
            if score.size != 1 and score.shape not in ((len(data),), (len(data), 1)):
                raise ValueError(
                    f"the metric {name!r} gave shape {score.shape}: it must give one number, or "
                    "one for each row"
                )
        return {name: score.mean().item() for name, score in found.items()}

    def penalized(self, rows: Array) -> Value:
        """A batch's cost with the penalty, of which a summed loss takes only the batch's share."""
        share = len(rows) / len(self.rows)
        cost = self.cost(self.rows, rows if share < 1 else None)
        if self.penalty is None:
            return cost
        return cost + self.penalty(self.model) * (share if self.summed else 1)

    def validation_cost(self) -> Value:
        """The loss on the held-out rows."""
        assert self.held_out is not None
        return self.cost(self.held_out)


_CALLED = "__call__", "forward"


def _one_a_row(prediction: Value, rows: int) -> Value:
    if not prediction.shape:  # one constant predicts every row
        return ops.broadcast_to(prediction, rows)
    if len(prediction) != rows:
        raise ValueError(f"the model gave shape {prediction.shape} for {rows} rows: one a row")
    return prediction


def _refuse_all_pairs(cost: Value, since: int, y: Value) -> None:
    """A column of predictions and a row of targets broadcast to a square, which nobody means."""
    clash = {(len(y),), (len(y), 1)}
    for node in ancestors(cost, since=since) if len(y) > 1 else ():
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
