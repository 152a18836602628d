"""Losses for classes. In each formula, t is the target and p the predicted probability."""

import math
from collections.abc import Sequence

import numpy as np

from ..arrays import forbid_rows, match, numbers
from ..engine import Array, Value
from ..engine import operations as ops
from ..functions.exact import exact_log, probability
from .base import Loss, Weighted, labelled


class _Entropy(Loss):
    """A loss in nats or bits, with an optional weight for each class."""

    symmetric = False

    def __init__(
        self,
        reduction: str = "mean",
        class_weight: Sequence[float] | None = None,
        unit: str = "nats",
    ) -> None:
        super().__init__(reduction)
        if unit not in ("nats", "bits"):
            raise ValueError(f'unit must be "nats" or "bits", not {unit!r}')
        self.unit = unit
        self.class_weight: Array | None = None
        if isinstance(class_weight, dict):
            raise TypeError("class_weight is a list, with a weight for class 0, for class 1, ...")
        if class_weight is not None:
            self.class_weight = numbers(class_weight, "class_weight").copy()
            forbid_rows(self.class_weight < 0, "class_weight", "is negative")

    def nats(self, prediction: Value, target: Value) -> Value:
        raise NotImplementedError

    @np.errstate(divide="ignore")  # no probability for something that happened costs infinity
    def each(self, prediction: Value, target: Value) -> Value:
        nats = self.nats(prediction, target)
        return nats if self.unit == "nats" else nats / math.log(2)

    def _weights(self, classes: int) -> Array:
        if self.class_weight is None or self.class_weight.shape != (classes,):
            raise ValueError(f"class_weight needs one number for each of the {classes} classes")
        return self.class_weight


def _check_probabilities(p: Array | Value, name: str, remedy: str) -> None:
    forbid_rows((p < 0) | (p > 1), name, f"is not a probability between 0 and 1: {remedy}")


def _check_logits(prediction: Value, loss: Loss, instead: str) -> None:
    if origin := probability(prediction):
        raise ValueError(
            f"{type(loss).__name__} takes logits, but got the result of {origin.kind}, and would "
            f"squash it again: leave the {origin.kind} out of the model, or {instead}"
        )


def _unless_absent(t: Value, p: Value, harmful: float, harmless: float) -> Value:
    """`p`, changed where t is 0 so that 0 * log(0) comes out as 0."""
    return ops.where((t == 0) & (p == harmful), harmless, p)


class _Binary(_Entropy):
    def prepare(self, target: Array, shape: tuple[int, ...]) -> Weighted:
        target = match(target, shape)
        _check_probabilities(target, "the target", "write no as 0 and yes as 1")
        if self.class_weight is None:
            return target, None
        no, yes = self._weights(2).tolist()
        weight = yes * target + no * (1 - target)
        return yes * target / np.where(weight == 0, 1, weight), weight


class BinaryCrossEntropy(_Binary):
    """-(t log p + (1 - t) log(1 - p)), for a model that gives probabilities.

    `class_weight=(no, yes)` makes errors cost unequally; `unit` is "nats" or "bits".

    >>> BinaryCrossEntropy(unit="bits")(0.5, [1, 1, 1, 0]).item()
    1.0
    """

    def nats(self, prediction: Value, target: Value) -> Value:
        remedy = "for logits, use BinaryCrossEntropyWithLogits"
        _check_probabilities(prediction, "the prediction", remedy)
        (other := 1 - target).label = "1 − y"
        yes = exact_log(
            prediction, lambda p: _unless_absent(target, p, 0, 1).log(), False, target != 0
        )
        no = exact_log(
            prediction, lambda p: (-_unless_absent(other, p, 1, 0)).log1p(), True, other != 0
        )
        return 0 - (target * yes + other * no)


class BinaryCrossEntropyWithLogits(_Binary):
    """softplus(z) - t z: binary cross-entropy of p = sigmoid(z), exact even where p rounds to 1.

    >>> BinaryCrossEntropyWithLogits()(40, 0).item()
    40.0
    """

    def nats(self, prediction: Value, target: Value) -> Value:
        _check_logits(prediction, self, "use BinaryCrossEntropy")
        # The same function of (-z, 1 - t); taking the negative logit avoids cancellation.
        mirror = labelled(prediction, prediction > 0, "logit > 0")
        z, t = ops.where(mirror, -prediction, prediction), ops.where(mirror, 1 - target, target)
        return z.exp().log1p() - t * _unless_absent(t, z, -math.inf, 0)


class CrossEntropy(_Entropy):
    """-sum(t log p) with p = softmax(logits) along the last axis.

    A target is a class number from 0, or a distribution over the classes.

    >>> CrossEntropy(unit="bits")([[0, 0, 0, 0]], [2]).item()
    2.0
    """

    def prepare(self, target: Array, shape: tuple[int, ...]) -> Weighted:
        classes = shape[-1] if shape else 1
        if classes < 2:
            raise ValueError(
                f"the prediction has shape {shape}, but this loss needs a logit for each of two "
                "or more classes; for a single logit, use BinaryCrossEntropyWithLogits"
            )
        if target.shape == shape:
            _check_probabilities(target, "the target", "give shares, or one class number a row")
            problem = "does not add up to 1: give shares, or one class number a row"
            forbid_rows(abs(target.sum(-1) - 1) > 1e-4, "the target", problem)
            if self.class_weight is None:
                return target, None
            weighted = target * self._weights(classes).astype(target.dtype)
            weight = weighted.sum(-1, keepdims=True)
            return weighted / np.where(weight == 0, 1, weight), weight[..., 0]
        if target.shape not in (shape[:-1], (*shape[:-1], 1)):
            match(target, shape)
        target = target.reshape((*shape[:-1], 1))
        problem = f"is not a class number: use whole numbers from 0 to {classes - 1}"
        fractional = target.clip(0, classes).astype(int) != target
        forbid_rows((target < 0) | (target >= classes) | fractional, "the target", problem)
        if self.class_weight is None:
            return target, None
        return target, ((target == np.arange(classes)) * self._weights(classes)).sum(-1)

    def nats(self, prediction: Value, target: Value) -> Value:
        _check_logits(prediction, self, "pass its .log()")
        log_p = prediction.log_softmax()
        if target.shape == prediction.shape:
            return 0 - (target * _unless_absent(target, log_p, -math.inf, 0)).sum(-1)
        chosen = target == np.arange(prediction.shape[-1], dtype=target.dtype)
        return 0 - ops.where(labelled(log_p, chosen, "y"), log_p, 0).sum(-1)


class KLDivergence(CrossEntropy):
    """sum(t log(t / p)) with p = softmax(logits): the cross-entropy less the target's entropy.

    Log-probabilities are logits too. "mean" averages over rows.

    >>> print(f"{KLDivergence()(np.log([0.5, 0.5]), [0.75, 0.25]):.6f}")
    0.130812
    """

    def nats(self, prediction: Value, target: Value) -> Value:
        cross_entropy = super().nats(prediction, target)
        if target.shape != prediction.shape:
            return cross_entropy  # a sure class has no entropy
        return cross_entropy + (target * _unless_absent(target, target, 0, 1).log()).sum(-1)
