import math

import numpy as np
import pytest
import scipy.special
import sklearn.metrics
from pytest import approx

import tinygrad_tr as tg
from tinygrad_tr import Value, losses, metrics, nn

RANDOM = np.random.default_rng(0)
LOGITS, CLASSES, WEIGHTS = (
    RANDOM.normal(size=(30, 3)),
    RANDOM.integers(3, size=30),
    RANDOM.random(30),
)
SHARES = scipy.special.softmax(LOGITS, 1)


def test_rows_are_matched_and_never_broadcast():
    assert losses.MSE()([[1], [2], [3]], [1, 2, 3]).item() == 0
    assert losses.MSE()([1, 2, 3], [[1], [2], [3]]).item() == 0
    with pytest.raises(ValueError, match=r"\(3, 2\).*\(2,\)"):
        losses.MSE()(np.ones((3, 2)), [1, 2])


def test_extreme_predictions():
    with_logits = tg.value_and_grad(losses.BinaryCrossEntropyWithLogits())
    assert with_logits(40, 0) == (40, 1) and with_logits(0, 0)[1] == 0.5
    assert with_logits(40, 1) == approx((math.exp(-40), -math.exp(-40)), rel=1e-12, abs=0)
    assert tg.value_and_grad(losses.BinaryCrossEntropy())([1, 0], [1, 0])[0] == 0
    for target in [1, 0, 0], 0:
        cost, slope = tg.value_and_grad(losses.CrossEntropy())([0, 0, -np.inf], target)
        assert (cost, *slope) == approx((math.log(2), -0.5, 0.5, 0))


def test_weights_agree_with_scikit_learn():
    by_class = np.array([1, 5, 0.5])
    expected = sklearn.metrics.log_loss(CLASSES, SHARES, sample_weight=WEIGHTS * by_class[CLASSES])
    for target in CLASSES, np.eye(3)[CLASSES]:
        assert losses.CrossEntropy(class_weight=by_class)(LOGITS, target, WEIGHTS).item() == approx(
            expected
        )
    yes, z = CLASSES == 0, LOGITS[:, :1]
    expected = sklearn.metrics.log_loss(yes, scipy.special.expit(z), sample_weight=1 + 2 * yes)
    assert losses.BinaryCrossEntropyWithLogits(class_weight=[1, 3])(z, yes).item() == approx(
        expected
    )
    expected = sklearn.metrics.mean_squared_error(LOGITS, SHARES, sample_weight=WEIGHTS)
    assert losses.MSE()(LOGITS, SHARES, WEIGHTS).item() == approx(expected)
    assert losses.BinaryCrossEntropy()([0, 0.5], [1, 1], weight=[0, 1]).item() == approx(
        math.log(2)
    )


def test_formulas_agree_with_scipy():
    assert losses.Huber(0.7, "none")(LOGITS, SHARES).data == approx(
        scipy.special.huber(0.7, LOGITS - SHARES)
    )
    target = SHARES[::-1]
    assert losses.KLDivergence("sum")(LOGITS, target).item() == approx(
        scipy.special.rel_entr(target, SHARES).sum()
    )


def test_metrics_agree_with_scikit_learn():
    guess = LOGITS.argmax(1)
    assert metrics.accuracy(Value(LOGITS), CLASSES) == sklearn.metrics.accuracy_score(
        CLASSES, guess
    )
    assert metrics.log_loss(SHARES, CLASSES) == approx(sklearn.metrics.log_loss(CLASSES, SHARES))
    assert (
        metrics.confusion_matrix(LOGITS, CLASSES)
        == sklearn.metrics.confusion_matrix(CLASSES, guess)
    ).all()
    with pytest.raises(ValueError, match="sigmoid"):
        metrics.accuracy(LOGITS[:, 0], CLASSES > 0)


def test_penalties_leave_biases_out_unless_asked():
    layer = nn.Linear(1, 2)
    layer.weight.data, layer.bias.data = [[3, -4]], [1, 1]
    model = nn.Sequential(layer)
    assert [losses.L2(2)(m).item() for m in (model, model.parameters())] == [50, 50]
    assert losses.L1(1, biases=True)(model).item() == 9
