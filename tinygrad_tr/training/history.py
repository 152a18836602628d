"""What `fit` reports."""

from collections.abc import Callable

import numpy as np

from ..engine import Array, Value
from ..locales import say
from ..text import printable


class History:
    """The course of one call of `fit`.

    >>> net = nn.SurveyNet()
    >>> descent = optim.GD(net.parameters(), lr=1)
    >>> history = tg.fit(net, losses.MSE(), descent, *nn.survey_data(), epochs=3, keep=[0])
    >>> len(history.loss), history.weights[0]["syn1"].shape
    (3, (4, 1))
    """

    def __init__(self, criterion: Callable[..., Value], reason: str | None = None) -> None:
        self.criterion = criterion  # the loss function
        self.reason = reason  # why it ran in Python; None if it ran as machine code
        self.steps = 0
        self.loss: list[float] = []  # each epoch's cost, with any penalty, as training met it
        self.validation_loss: list[float] = []  # after each epoch, without the penalty
        self.metrics: dict[str, list[float]] = {}  # after each epoch, on the training rows
        self.validation_metrics: dict[str, list[float]] = {}
        self.weights: dict[int, dict[str, Array]] = {}  # step -> name -> numbers, for `keep`
        self.best_epoch: int | None = None  # with `patience`; None if none beat the start
        self.stopped_early = False  # by `patience` or by the callback
        self._rows = 0  # behind the last entry of `loss`, while its epoch is unfinished

    @property
    def compiled(self) -> bool:
        """Whether it ran as machine code."""
        return self.reason is None

    def add(self, costs: Array, rows: Array, ends: Array) -> None:
        """Average the steps' costs into epochs, by their rows; `ends` marks each epoch's last."""
        starts = np.flatnonzero(np.append(True, ends[:-1]))
        sums, totals = np.add.reduceat(costs * rows, starts), np.add.reduceat(rows, starts)
        if self._rows:
            sums[0], totals[0] = sums[0] + self.loss.pop() * self._rows, totals[0] + self._rows
        self.loss += (sums / totals).tolist()
        self._rows = 0 if ends[-1] else totals[-1]

    def __repr__(self) -> str:
        loss = f", loss={self.loss[-1]:.6g}" if self.loss else ""
        return f"History(steps={self.steps}{loss}, compiled={self.compiled})"


class Diverged(ArithmeticError):
    """A step's cost or update was not finite. That step was not taken.

    >>> Diverged(History(losses.MSE())).step
    1
    """

    def __init__(self, history: History) -> None:
        self.history = history
        self.step = history.steps + 1
        self.unscaled: tuple[str, float] | None = None  # a column of large inputs, and their size
        super().__init__(history)

    def __str__(self) -> str:
        text = say("diverged" if self.history.steps else "diverged_at_once", step=self.step)
        if self.unscaled is None:
            return text
        name, size = self.unscaled
        return f"{text}. {say('diverged_unscaled', name=printable(name), size=size)}"
