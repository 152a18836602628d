"""`fit` does what a loop written by hand does, whatever state the user's code keeps."""

import copy
import itertools
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import tinygrad_tr as tg
from tinygrad_tr import Value, losses, nn, optim

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(10, 3)), RANDOM.normal(size=(10, 1))


class Counter(nn.Module):
    def __init__(self):
        self.calls = 0

    def forward(self, x):
        self.calls += 1
        return x * (1 + 1 / self.calls)


class Branch(nn.Module):
    def __init__(self):
        self.coin, self.extra = random.Random(1), nn.Linear(3, 3, seed=5)

    def forward(self, x):
        return self.extra(x) if self.coin.random() < 0.5 else x


class BareMean(nn.Module):
    def __init__(self):
        self.mean = np.zeros(3)

    def forward(self, x):
        self.mean = 0.9 * self.mean + 0.1 * x.data.mean(0)
        return x


class Rebound(nn.Module):
    def __init__(self):
        self.mean = Value(np.zeros(3), requires_grad=False)

    def forward(self, x):
        if self.training:
            self.mean = 0.9 * self.mean + 0.1 * x.detach().mean(0)
        return x - self.mean


def from_values(mean, x):
    mean.data = 0.9 * mean + 0.1 * x.mean(0)


def from_data(mean, x):
    mean.data = 0.9 * mean.data + 0.1 * x.data.mean(axis=0)


def in_place(mean, x):
    numbers = mean.data
    numbers *= 0.9
    numbers += 0.1 * x.data.mean(0)


def by_element(mean, x):
    assert isinstance(x.data, np.ndarray)
    mean.data[[2, 0]] = 0.9 * mean.data[[2, 0]] + 0.1 * x.data.mean(0)[[2, 0]]
    mean.data[1] += 0.1 * (x.data[:, 1].mean() - mean.data[1])


def through_views(mean, x):
    mean.data[...] *= 0.9
    mean.data[:2] += 0.1 * x.data.mean(0)[:2]
    mean.data[1:] = mean.data[:-1]
    np.clip(mean.data, -0.2, 0.2, out=mean.data)


WRITERS = [from_values, from_data, in_place, by_element, through_views]


class Buffered(nn.Module):
    def __init__(self, write=from_data):
        self.mean, self.write = Value(np.zeros(3), requires_grad=False), write
        self.calls = Value(0, requires_grad=False)

    def forward(self, x):
        if self.training:
            self.write(self.mean, x)
            self.calls.data += 1
        return x - self.mean


class Clipping(optim.MiniBatch):
    def step(self):
        for p in self.params:
            p.grad = p.grad / np.maximum(1, np.linalg.norm(p.grad))
        super().step()


class Signs(optim.MiniBatch):
    def change(self, g, coefficients, *memory):
        return super().change(np.tanh(g), coefficients, *memory)


class Halving(optim.Adam):
    def step(self):
        super().step()
        self.lr = self.lr if callable(self.lr) or self.steps % 4 else self.lr / 2


def remembering(model):
    calls = itertools.count(1)
    return lambda step: 0.01 / next(calls)


# Each with whether machine code can repeat it.
LAYERS = [(Counter, False), (Branch, False), (Rebound, False), (BareMean, False), (nn.Tanh, True)]
LAYERS += [(lambda w=w: Buffered(w), True) for w in WRITERS]
LAYERS += [(lambda: nn.Dropout(0.3, seed=2), True)]
RATES = [
    (lambda model: 0.01, True),
    (lambda model: optim.step_decay(0.01, 0.5, 3), True),
    (lambda model: lambda step: 0.01 / (1 + step % 3), True),
    (remembering, False),
    (lambda model: lambda step: 0.01 / (1 + abs(model[0].bias.data).max()), False),
]
OPTIMIZERS = [
    (optim.Adam, True),
    (lambda *args: optim.MiniBatch(*args, momentum=0.8), True),
    (Clipping, True),
    (Signs, True),
    (Halving, False),
]


def written_out(model, loss, optimizer, steps):
    model.train()
    batches = (rows for _ in itertools.count() for rows in optimizer.batches(len(X)))
    for rows in itertools.islice(batches, steps):
        optimizer.zero_grad()
        loss(model(X[rows]), Y[rows]).backward()
        optimizer.step()


def everything(model):
    counts = [vars(m).get("calls") for _, m in model.named_modules() if type(m) is Counter]
    counts += [m.mean.sum() for _, m in model.named_modules() if type(m) is BareMean]
    return np.concatenate([counts, *(leaf.data for _, leaf in model.named_values())], axis=None)


@pytest.mark.parametrize("compile", [None, True, False])
@given(
    layers=st.lists(st.sampled_from(LAYERS), max_size=3),
    rate=st.sampled_from(RATES),
    kind=st.sampled_from(OPTIMIZERS),
    size=st.sampled_from([None, 1, 4, 5]),
    runs=st.lists(st.integers(1, 12), min_size=1, max_size=2),
)
def test_random_modules_with_state(compile, layers, rate, kind, size, runs):
    def make():
        middle = (layer() for layer, _ in layers)
        model = nn.Sequential(nn.Linear(3, 3, seed=0), *middle, nn.Linear(3, 1, seed=1))
        return model, losses.MSE(), kind[0](model.parameters(), rate[0](model), size)

    ours, theirs = make(), make()
    written_out(*theirs, sum(runs))
    try:
        for steps in runs:
            history = tg.fit(*ours, X, Y, steps=steps, compile=compile)
            assert history.compiled == bool(compile)
    except tg.RecordingError:
        assert compile and not all(fine for _, fine in [*layers, rate, kind])
        return
    assert ours[2].steps == theirs[2].steps
    assert_allclose(everything(ours[0]), everything(theirs[0]), rtol=1e-9 * bool(compile))


@pytest.mark.parametrize(("rate", "pure"), RATES[2:])
def test_a_long_run_compiles_a_rate_of_ones_own_only_if_it_is_pure(rate, pure):
    ours, theirs = (nn.MLP([3, 4, 1], seed=0) for _ in range(2))
    written_out(theirs, losses.MSE(), optim.GD(theirs.parameters(), rate(theirs)), 1000)
    history = tg.fit(ours, losses.MSE(), optim.GD(ours.parameters(), rate(ours)), X, Y, 1000)
    assert history.compiled == pure
    assert_allclose(everything(ours), everything(theirs), rtol=1e-9 * pure)


def test_each_part_is_called_once_a_step_and_in_order():
    calls = []

    class Model(nn.Linear):
        def forward(self, x):
            calls.append("forward" if self.training else "eval")
            return super().forward(x)

    class Loss(losses.MSE):
        def each(self, prediction, target):
            calls.append("loss")
            return super().each(prediction, target)

    class Descent(optim.GD):
        def step(self):
            super().step()
            calls.append("step")

    model = Model(3, 1)
    model.weight.grad = 7
    tg.fit(model, Loss(), Descent(model.parameters(), lambda s: calls.append(s) or 0.1), X, Y, 2)
    assert calls == ["forward", "loss", 0, "step", "forward", "loss", 1, "step"]
    assert (model.weight.grad == 7).all() and not model.bias.grad.any()


def test_a_replaced_method_of_a_built_in_class_is_called(monkeypatch):
    calls, forward = [], nn.Tanh.forward
    monkeypatch.setattr(nn.Tanh, "forward", lambda self, x: calls.append(1) or forward(self, x))
    model = nn.MLP([3, 2, 1], "tanh")
    tg.fit(model, losses.MSE(), optim.GD(model.parameters(), 0.01), X, Y, 900)
    assert len(calls) == 900


def buffered(write):
    model = nn.Sequential(nn.Linear(3, 3, seed=0), Buffered(write), nn.Dropout(0.2, seed=0))
    model.layers.append(nn.Linear(3, 1, seed=1))
    return model, losses.MSE(), optim.Adam(model.parameters(), 0.01, 4)


@pytest.mark.parametrize("compile", [False, True])
@pytest.mark.parametrize("write", WRITERS)
def test_a_buffer_trains_saves_and_resumes(write, compile, tmp_path):
    long, first, second = (buffered(write) for _ in range(3))
    assert tg.fit(*long, X, Y, steps=20, compile=compile).compiled == compile
    tg.fit(*first, X, Y, steps=7, compile=compile)
    tg.save(tmp_path / "m", first[0], first[2])
    tg.load(tmp_path / "m", second[0], second[2])
    tg.fit(*second, X, Y, steps=13, compile=compile)
    assert long[0][1].calls.item() == 20
    assert_array_equal(everything(second[0]), everything(long[0]))


@pytest.mark.parametrize(
    ("layer", "compile"), [(Buffered, True), (Buffered, False), (Rebound, None)]
)
def test_early_stopping_restores_buffers(layer, compile):
    model = nn.Sequential(nn.Linear(3, 3, seed=0), layer(), nn.Linear(3, 1, seed=1))
    twin, held_out = copy.deepcopy(model), (X + 0.5, Y)
    adam = optim.Adam(model.parameters(), 0.1)
    history = tg.fit(
        model, losses.MSE(), adam, X, Y, 200, validation=held_out, patience=5, compile=compile
    )
    assert history.stopped_early
    written_out(twin, losses.MSE(), optim.Adam(twin.parameters(), 0.1), history.best_epoch + 1)
    assert_allclose(everything(model), everything(twin), rtol=1e-9)


def test_a_buffer_that_no_step_writes_is_a_constant():
    class Whitened(nn.Linear):
        def forward(self, x):
            return super().forward(x @ np.linalg.inv(self.spread)) if self.spread[0, 0] > 0 else x

    results = []
    for compile in True, False:
        model = Whitened(3, 1, seed=0)
        model.spread = Value(np.cov(X.T), requires_grad=False)
        descent = optim.SGD(model.parameters(), 0.01)
        results.append(tg.fit(model, losses.MSE(), descent, X, Y, 3, compile=compile).loss)
    assert_allclose(*results, rtol=1e-10)


def test_a_rate_that_reads_the_model_only_later_is_refused():
    model = nn.Linear(3, 1)
    descent = optim.GD(model.parameters(), lambda s: 0.1 if s < 50 else abs(model.bias.item()))
    with pytest.raises(tg.RecordingError, match="can reach the model"):
        tg.fit(model, losses.MSE(), descent, X, Y, 99, compile=True)


@pytest.mark.parametrize(
    "change",
    [lambda m: setattr(m.bias, "data", 1), lambda m: setattr(m.bias, "requires_grad", False)],
)
def test_a_rate_that_changes_the_model_is_refused(change):
    model = nn.Linear(3, 1)
    descent = optim.GD(model.parameters(), lambda s: (s == 50 and change(model)) or 0.1)
    with pytest.raises(tg.RecordingError, match="can reach the model"):
        tg.fit(model, losses.MSE(), descent, X, Y, 99, compile=True)


@pytest.mark.parametrize(
    "write",
    [
        lambda mean, x: np.asarray(mean.data).__iadd__(1),
        lambda mean, x: mean.data.fill(np.linalg.norm(x.data.ravel(), ord=1)),
        lambda mean, x: x.data.max(initial=0),
    ],
)
def test_what_only_numpy_can_do_is_refused(write):
    with pytest.raises(tg.RecordingError, match=r"test_textbook\.py, line"):
        tg.fit(*buffered(write), X, Y, 2, compile=True)
