"""The layers, optimizer options, forms of `fit` and estimators that a first course needs."""

import pickle

import numpy as np
import pytest
import scipy.signal
import scipy.stats
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets, model_selection, pipeline, preprocessing
from sklearn.utils.estimator_checks import parametrize_with_checks

import tinygrad_tr as tg
from tinygrad_tr import Value, losses, nn, optim
from tinygrad_tr.compiler import machine
from tinygrad_tr.estimators import Classifier, Regressor

both_ways = pytest.mark.parametrize("compile", [False, True])
RANDOM = np.random.default_rng(0)
IMAGES, TOKENS = RANDOM.normal(size=(12, 2, 6, 5)), RANDOM.integers(7, size=(12, 3))
X, Y = RANDOM.normal(size=(12, 3)), RANDOM.normal(size=(12, 1))


def numbers(model):
    return np.concatenate([leaf.data for _, leaf in model.named_values()], axis=None)


def test_convolution_is_scipys_correlation():
    conv = nn.Conv2d(2, 3, (3, 2), stride=(2, 1), padding=(1, 2))
    padded = np.pad(IMAGES, [(0, 0), (0, 0), (1, 1), (2, 2)])
    for c, (kernel, bias) in enumerate(zip(conv.weight.data, conv.bias.data)):
        expected = scipy.signal.correlate(padded, kernel[None], "valid")[:, 0, ::2] + bias
        assert_allclose(conv(IMAGES).data[:, c], expected, atol=1e-12)


def test_pooling_takes_the_first_of_equals_and_hands_nan_on():
    x = Value([[[1, 1, 0, np.nan, 9], [1, 0, 5, 0, 9]]])
    (y := nn.MaxPool2d(2)(x)).sum().backward()
    assert_array_equal(y.data, [[[1, np.nan]]])
    assert x.grad.tolist() == [[[1, 0, 0, 1, 0], [0] * 5]]


def test_normalisation_is_a_z_score_and_keeps_unbiased_running_figures():
    assert_allclose(nn.LayerNorm(5, 1e-14)(IMAGES).data, scipy.stats.zscore(IMAGES, -1), atol=1e-9)
    norm, axes = nn.BatchNorm(2, 1e-14, momentum=1), (0, 2, 3)
    for mode, ddof in (True, 0), (False, 1):
        spread = IMAGES.std(axes, ddof=ddof, keepdims=True)
        expected = (IMAGES - IMAGES.mean(axes, keepdims=True)) / spread
        assert_allclose(norm.train(mode)(IMAGES).data, expected, atol=1e-9)


def test_gelu_is_near_its_definition():
    x = np.linspace(-5, 5, 99)
    assert_allclose(nn.GELU()(x).data, x * scipy.stats.norm.cdf(x), atol=5e-4)


def test_noise_has_its_distribution_however_it_is_drawn():
    a, b = nn.Noise(3), nn.Noise(3)
    assert_array_equal(np.hstack([a.normal(2), a.normal((3,))]).data, b.normal(5).data)
    assert scipy.stats.kstest(a.normal(9999).data, "norm").pvalue > 0.01
    assert scipy.stats.kstest(a.uniform(9999).data, "uniform").pvalue > 0.01


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nn.Embedding(3, 2)([0, -1]), "from 0 to 2"),
        (lambda: nn.Embedding(3, 2)([0.5]), "whole number"),
        (lambda: nn.Conv2d(1, 2, 3)(np.ones((5, 64))), "reshape"),
        (lambda: nn.MaxPool2d(9)(IMAGES), "at least as large"),
        (lambda: nn.BatchNorm(3)(X[:1]), "one row"),
        (lambda: nn.BatchNorm(5)(IMAGES), r"\(rows, 5"),
        (lambda: tg.jvp(np.sin, [1, 2], [1]), "shape of x"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises((ValueError, IndexError), match=message):
        call()


def seeing():
    convolve = nn.Conv2d(2, 3, 3, padding=1, seed=0), nn.BatchNorm(3), nn.LeakyReLU(0.2)
    return nn.Sequential(*convolve, nn.MaxPool2d(2), nn.Flatten(), nn.Linear(18, 1, seed=0))


def reading():
    embed = nn.Embedding(7, 4, seed=0), nn.LayerNorm(4), nn.GELU()
    return nn.Sequential(*embed, nn.Flatten(), nn.Linear(12, 1, seed=0))


class Noisy(nn.Module):
    def __init__(self):
        self.layer, self.noise = nn.Linear(3, 1, seed=0), nn.Noise(1)

    def forward(self, x):
        return self.layer(x + self.noise.normal(x.shape) * self.noise.uniform())


@pytest.mark.parametrize(("make", "x"), [(seeing, IMAGES), (reading, TOKENS), (Noisy, X)])
def test_new_layers_compile_save_and_resume(make, x, tmp_path):
    def start():
        model, rate = make(), optim.cosine_decay(0.01, 900, 5)
        return model, optim.MiniBatch(model.parameters(), rate, 4, weight_decay=0.1, clip=0.5)

    (whole, plain), (first, saved), (second, resumed) = start(), start(), start()
    tg.fit(whole, losses.MSE(), plain, x, Y, steps=20, compile=False)
    tg.fit(first, losses.MSE(), saved, x, Y, steps=7, compile=True)
    tg.save(path := tmp_path / "m.safetensors", first, saved)
    tg.fit(tg.load(path, second, resumed), losses.MSE(), resumed, x, Y, steps=13, compile=True)
    assert_allclose(numbers(second), numbers(whole), atol=1e-12)
    assert (
        tg.gradcheck(
            lambda: whole(x) if make is not Noisy else whole.layer(x), wrt=whole.parameters()
        ).status
        == "pass"
    )
    if make is not Noisy:
        assert_array_equal(tg.load(path)(x).data, first(x).data)
        assert tg.fit(second, losses.MSE(), resumed, x, Y, steps=810).compiled


def test_a_short_run_compiles_if_its_steps_are_large():
    model, x = nn.Sequential(nn.Conv2d(1, 15, 1), nn.ReLU(), nn.Flatten()), np.ones((30, 1, 9, 9))
    descent = optim.GD(model.parameters(), 0.1)
    assert tg.fit(model, losses.MSE(), descent, x, np.ones((30, 1215)), steps=100).compiled


def test_a_file_does_not_load_into_another_stride(tmp_path):
    tg.save(path := tmp_path / "m.safetensors", nn.Conv2d(1, 1, 2, stride=2))
    with pytest.raises(ValueError, match="other layers"):
        tg.load(path, nn.Conv2d(1, 1, 2))


def test_decay_is_decoupled_and_clipping_takes_all_gradients_together():
    a, b = Value(3), Value([4], dtype="float32")
    descent = optim.GD([a, b], 0.5, weight_decay=0.2, clip=1)
    (3e30 * a + 4e30 * b).backward()
    descent.step()
    assert_allclose([a.item(), b.item()], [2.7 - 0.3, 3.6 - 0.4], rtol=1e-6)
    assert a.grad == 3e30 and pickle.loads(pickle.dumps(optim.cosine_decay(1, 2)))(1) == 0.5


class Factors(nn.Module):
    def __init__(self):
        self.users, self.items = nn.Embedding(7, 2, seed=0), nn.Embedding(7, 2, seed=1)

    def forward(self, user, item):
        assert user.dtype == item.dtype == np.int64
        return (both := self.users(user) * self.items(item % 7)).sum(-1), both


class OneArgument(Factors):
    def forward(self, pair):
        return super().forward(*pair)


@both_ways
@pytest.mark.parametrize("kind", [Factors, OneArgument])
def test_tuples_train_as_a_written_out_loop(kind, compile):
    def loss(output, y):
        return ((output[0] - y[0]) ** 2).mean() + abs(output[1] - y[1]).mean()

    x, y = (TOKENS[:, 0].astype(np.uint8), TOKENS[:, 1].tolist()), (Y[:, 0], X[:, :2])
    ours, theirs = kind(), Factors()
    history = tg.fit(
        ours, loss, optim.GD(ours.parameters(), 0.1), x, y, 5, validation=(x, y), compile=compile
    )
    descent = optim.GD(theirs.parameters(), 0.1)
    for _ in range(5):
        descent.zero_grad()
        loss(theirs(*TOKENS.T[:2]), y).backward()
        descent.step()
    assert_allclose(numbers(ours), numbers(theirs))
    assert_allclose(history.validation_loss[:-1], history.loss[1:])


def test_tuples_of_rows_are_still_rows():
    (x, y), models = zip(*zip(X, Y)), [nn.Linear(3, 1, seed=0) for _ in "ab"]
    for model, data in zip(models, [(x, y), (X, Y)]):
        tg.fit(model, losses.MSE(), optim.GD(model.parameters(), 0.1), *data, 3)
    assert_array_equal(*map(numbers, models))


@both_ways
def test_with_no_y_the_loss_gets_the_output_alone(compile):
    model = nn.Linear(3, 1, bias=False, seed=0)
    descent, options = optim.GD(model.parameters(), 0.2), {"epochs": 300, "compile": compile}
    history = tg.fit(model, lambda out: (out - 1) ** 2, descent, X, validation=X[:4], **options)
    assert_allclose(model.weight.data[:, 0], np.linalg.lstsq(X, np.ones(12))[0], atol=1e-6)
    assert len(history.validation_loss) == 300
    with pytest.raises(TypeError, match="MSE needs one y"):
        tg.fit(model, losses.MSE(), descent, X, epochs=1)


@both_ways
def test_metrics_come_once_an_epoch_and_change_nothing(compile):
    models, metrics = [Noisy(), Noisy()], {"rmse": tg.metrics.rmse, "own": lambda p, y: y}
    for model, given in zip(models, [None, metrics]):
        descent = optim.Adam(model.parameters(), 0.1, 5)
        options = {"validation": (X[:2], Y[:2]), "metrics": given, "compile": compile}
        history = tg.fit(model, losses.MSE(), descent, X, Y, steps=10, **options)
    assert_array_equal(*map(numbers, models))
    assert_allclose(history.metrics["own"], [Y.mean()] * 4)
    assert_allclose(history.validation_metrics["own"], [Y[:2].mean()] * 4)
    assert len(history.metrics["rmse"]) == len(history.loss) == 4


def test_a_metric_meets_its_targets_row_by_row_and_gives_one_number():
    model = nn.Linear(3, 1)
    arguments = model, losses.MSE(), optim.GD(model.parameters(), 0.1), X, Y[:, 0], 1
    history = tg.fit(*arguments, metrics={"own": lambda p, y: np.mean((p - y) ** 2)})
    assert_allclose(history.metrics["own"], losses.MSE()(model(X), Y).item())
    with pytest.raises(ValueError, match="one number"):
        tg.fit(*arguments, metrics={"table": lambda p, y: np.eye(12)})
    assert tg.metrics.accuracy(np.eye(7)[TOKENS], TOKENS) == 1


def test_a_frozen_batch_norm_keeps_its_figures():
    (norm := nn.BatchNorm(3)).requires_grad = False
    assert_allclose(norm(X).data, X, rtol=1e-5)
    assert not norm.running_mean.data.any()


def test_a_callback_may_change_anything_and_stop_the_run():
    def train(compile):
        model, penalty = nn.MLP([3, 4, 1], seed=0, dropout=0.5), losses.L2(0.3)
        descent = optim.MiniBatch(model.parameters(), 0.1, 4, momentum=0.9)

        def callback(history):
            penalty.strength /= 3
            descent.momentum, model[2].p, model[0].requires_grad = 0.3, 0.1, len(history.loss) > 1
            return len(history.loss) == 4 or [None]  # only True stops

        options = {"penalty": penalty, "callback": callback, "compile": compile}
        history = tg.fit(model, losses.MSE(), descent, X, Y, 99, **options)
        assert (history.steps, history.stopped_early, history.compiled) == (12, True, compile)
        return numbers(model)

    assert_allclose(train(True), train(False))


def test_data_of_another_length_needs_no_new_machine_code():
    misses = []
    for n in 96, 104:
        model, x = nn.Linear(3, 3), np.resize(X, (n, 3))
        tg.fit(model, losses.MSE(), optim.Adam(model.parameters(), 0.1, 8), x, x, 1, compile=True)
        misses.append(machine.compile_step.cache_info().misses)
    assert misses[0] == misses[1]


def test_containers_go_in_and_come_out():
    def f(p):
        return (p["w"][0] @ p["w"][1]) * p["c"] ** 2

    p = {"w": (np.array([1.0, 2]), np.array([3.0, 4])), "c": 2.0}
    g = tg.grad(f)(p)
    assert type(g["w"]) is tuple and g["c"] == 44
    assert_array_equal(g["w"], [[12, 16], [4, 8]])
    h = tg.hessian(f)(p)
    assert h["c"]["c"] == 22 and h["w"][0]["w"][1].tolist() == [[4, 0], [0, 4]]
    assert tg.jvp(f, p, {"c": 1.0, "w": ([1, 0], [0, 0])}) == (44, 56)
    assert tg.gradcheck(f, p).status == "pass"


def test_jvp_is_the_jacobian_times_v_and_can_be_trained_through():
    net, v = nn.MLP([3, 4, 2], "tanh"), np.array([1.0, -2, 3])
    assert_allclose(tg.jvp(net, X[0], v)[1], tg.jacobian(net)(X[0]) @ v)
    report = tg.gradcheck(lambda: tg.jvp(net, Value(X[0]), v)[1], wrt=net.parameters())
    assert report.status == "pass"
    assert tg.jvp(np.floor, 2.5, 1.0) == (2, 0)


@parametrize_with_checks([Classifier(8), Regressor(8)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_estimators_work_in_a_pipeline_and_a_grid_search():
    steps = pipeline.make_pipeline(preprocessing.MinMaxScaler(), Classifier())
    search = model_selection.GridSearchCV(steps, {"classifier__l2": [0.1, 1e5]}, cv=3)
    search.fit(*datasets.load_wine(return_X_y=True))
    assert search.best_params_ == {"classifier__l2": 0.1} and search.best_score_ > 0.94
