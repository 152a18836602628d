"""scikit-learn's protocol over `fit`, for pipelines and grid searches. It needs scikit-learn."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from . import losses, nn, optim
from .arrays import positive, whole
from .engine import Array, Value, as_value, no_grad
from .training import fit

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils import Tags, check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        'the estimators need scikit-learn: pip install "scikit-learn>=1.6"'
    ) from error

__all__ = ["Classifier", "Regressor"]

_EPOCHS, _FEWEST_STEPS = 20, 800  # by default


def _center_and_spread(x: Array) -> tuple[Array, Array]:
    center, spread = x.mean(0), x.std(0)
    return center, np.where(spread > 1e-12 * abs(center), spread, np.inf)  # a constant is left out


class _Estimator(BaseEstimator):  # type: ignore[misc]
    """An `nn.MLP` on standardised columns, trained by Adam at a rate that falls along a cosine."""

    def __init__(
        self,
        hidden: int | Sequence[int] = (64,),
        *,
        activation: str = "relu",
        lr: float = 0.01,
        epochs: int | None = None,
        batch_size: int = 32,
        l2: float = 0.1,
        dropout: float = 0.0,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.hidden, self.activation, self.dropout = hidden, activation, dropout
        self.lr, self.epochs, self.batch_size = lr, epochs, batch_size
        self.l2, self.random_state = l2, random_state

    def _train(self, x: Array, y: Array, outputs: int, loss: losses.Loss) -> Self:
        seed, n = check_random_state(self.random_state).randint(2**31), len(x)
        hidden = self.hidden if np.iterable(self.hidden) else [self.hidden]
        model = nn.MLP([x.shape[1], *hidden, outputs], self.activation, seed, "f", self.dropout)
        size = min(whole("batch_size", self.batch_size), n)
        per_epoch = -(-n // size)
        steps = per_epoch * (_EPOCHS if self.epochs is None else whole("epochs", self.epochs))
        steps = max(steps, _FEWEST_STEPS) if self.epochs is None else steps
        # A few rows come twice to fill the last batch. Then all folds share their machine code.
        rows = np.resize(np.random.default_rng(seed).permutation(n), per_epoch * size)
        descent = optim.Adam(model.parameters(), optim.cosine_decay(self.lr, steps), size, seed)
        center, spread = _center_and_spread(x)
        self.history_ = fit(
            model, loss, descent, (x[rows] - center) / spread, y[rows], steps=steps,
            penalty=losses.L2(positive("l2", self.l2, or_zero=True) / n), progress=False,
        )  # fmt: skip
        self.model_, self.center_, self.spread_ = model, center, spread
        return self

    def _output(self, x: ArrayLike) -> Value:
        check_is_fitted(self, "model_")
        scaled = (validate_data(self, x, dtype=float, reset=False) - self.center_) / self.spread_
        with no_grad():  # in float64, so that a row's result does not depend on its neighbours
            return self.model_(as_value(scaled))


class Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """A network that predicts classes. `l2` is on the squared weights, against the summed loss.

    >>> x = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> Classifier().fit(x, ["same", "other", "other", "same"]).predict([[1, 0]]).tolist()
    ['other']
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train a new network on these rows."""
        x, labels = validate_data(self, X, y, dtype=float)
        check_classification_targets(labels)
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class, and it takes two or more to learn from")
        return self._train(x, numbers, len(self.classes_), losses.CrossEntropy())

    def predict_proba(self, X: ArrayLike) -> Array:
        """For each row, the chance of each of `classes_`."""
        return np.array(self._output(X).softmax())

    def predict(self, X: ArrayLike) -> Array:
        """Each row's likeliest class."""
        likeliest = self._output(X).argmax(1)
        return np.asarray(self.classes_[likeliest])


class Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """A network that predicts a number, or several, by least squares on standardised targets.

    >>> x = np.linspace(-2, 2, 100)[:, None]
    >>> Regressor().fit(x, 50 * x[:, 0] ** 2).score(x, 50 * x[:, 0] ** 2) > 0.99
    True
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train a new network on these rows."""
        x, targets = validate_data(self, X, y, dtype=float, y_numeric=True, multi_output=True)
        center, spread = _center_and_spread(targets := np.asarray(targets, float))
        scaled = ((targets - center) / spread).reshape(len(x), -1)
        self._train(x, scaled, scaled.shape[1], losses.MSE())
        self.target_center_, self.target_spread_ = center, np.where(spread < np.inf, spread, 0)
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Each row's number, or numbers, as `y` had them."""
        output = self._output(X).array.reshape(-1, *self.target_center_.shape)
        return np.asarray(output * self.target_spread_ + self.target_center_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
