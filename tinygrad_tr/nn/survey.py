"""The cat-hygiene survey: David Code's story, with the network of Andrew Trask (2015)."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ..arrays import whole
from ..engine import Value
from .layers import inputs_for
from .module import Module


def survey_data() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Four customers' answers (owns a cat, drinks imported beer, visited the site), and who bought.

    >>> x, y = survey_data()
    >>> x.shape, y.shape
    ((4, 3), (4, 1))
    """
    answers = [[1, 0, 1], [0, 1, 1], [0, 0, 1], [1, 1, 1]]
    return np.array(answers, float), np.array([[1], [1], [0], [0]], float)


class SurveyNet(Module):
    """sigmoid(sigmoid(x @ syn0) @ syn1): the probability that a customer buys.

    >>> print(f"{SurveyNet()([1, 0, 1]):.8f}")
    0.54384086
    """

    def __init__(
        self, questions: int = 3, hidden: int = 4, seed: int = 1, dtype: DTypeLike = "float64"
    ) -> None:
        questions, hidden = whole("questions", questions), whole("hidden", hidden)
        random = np.random.RandomState(seed)  # the generator behind the published figures
        self.syn0 = Value(2 * random.random((questions, hidden)) - 1, dtype=dtype)
        self.syn1 = Value(2 * random.random((hidden, 1)) - 1, dtype=dtype)

    def forward(self, x: ArrayLike) -> Value:
        l1 = (inputs_for(self.syn0, x) @ self.syn0).sigmoid()
        l2 = (l1 @ self.syn1).sigmoid()
        l1.label, l2.label = "l1", "l2"
        return l2
