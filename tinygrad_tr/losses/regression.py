"""Losses for numbers. In each formula, e = prediction - target."""

from ..arrays import positive
from ..engine import Value
from ..engine.operations import where
from .base import Loss, labelled


class MSE(Loss):
    """Mean squared error: e². The best constant is the mean.

    >>> MSE()([1, 5], [1, 1]).item()
    8.0
    """

    def each(self, prediction: Value, target: Value) -> Value:
        return (prediction - target) ** 2


class HalfSquaredError(Loss):
    """e² / 2, summed by default, so that each row's gradient is its error.

    >>> HalfSquaredError()([2, 5], [1, 1]).item()
    8.5
    """

    def __init__(self, reduction: str = "sum") -> None:
        super().__init__(reduction)

    def each(self, prediction: Value, target: Value) -> Value:
        return 0.5 * (prediction - target) ** 2


class MAE(Loss):
    """Mean absolute error: |e|. The best constant is the median.

    >>> MAE()(6, [2, 4, 12]).item()
    4.0
    """

    def each(self, prediction: Value, target: Value) -> Value:
        return abs(prediction - target)


class Huber(Loss):
    """e² / 2 while |e| <= delta, and delta * (|e| - delta / 2) beyond.

    >>> Huber(delta=1, reduction="none")([0.5, 3], [0, 0]).data.tolist()
    [0.125, 2.5]
    """

    def __init__(self, delta: float = 1.0, reduction: str = "mean") -> None:
        super().__init__(reduction)
        self.delta = positive("delta", delta)

    def each(self, prediction: Value, target: Value) -> Value:
        e = prediction - target
        size = abs(e)
        near = labelled(size, size <= self.delta, f"|ŷ − y| ≤ {self.delta:g}")
        return where(near, 0.5 * e**2, self.delta * (size - self.delta / 2))


class Asymmetric(Loss):
    """under * |e| for a prediction that is too low, over * |e| for one that is too high.

    >>> Asymmetric(under=3, over=1, reduction="none")([0, 2], [1, 1]).data.tolist()
    [3.0, 1.0]
    """

    def __init__(self, under: float = 1.0, over: float = 1.0, reduction: str = "mean") -> None:
        super().__init__(reduction)
        self.under = positive("under", under, or_zero=True)
        self.over = positive("over", over, or_zero=True)

    def each(self, prediction: Value, target: Value) -> Value:
        e = prediction - target
        return self.under * (-e).relu() + self.over * e.relu()
