"""A learner's ordinary mistakes give the intended result, or an error that names the remedy."""

import copy
import dataclasses
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tinygrad_tr as tg
from tinygrad_tr import Value, losses, metrics, nn, optim

both_ways = pytest.mark.parametrize("compile", [False, True])
RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(10, 3)), RANDOM.normal(size=(10, 1))


def flat(model):
    return np.concatenate([leaf.data for _, leaf in model.named_values()], axis=None)


def train(model, optimizer=None, steps=3, loss=None, **options):
    optimizer = optimizer or optim.GD(model.parameters(), 0.1)
    return tg.fit(model, loss or losses.MSE(), optimizer, X, Y, steps=steps, **options)


class Constant(nn.Module):
    def __init__(self, c=0):
        self.c = Value(c)

    def forward(self, x):
        return self.c


# Updates written by hand


@pytest.mark.parametrize("start", [3.0, [3.0, -1.0], np.float32([3, -1])])
def test_in_place_operators_inside_no_grad(start):
    params = [Value(start)]
    (before := (params[0] ** 2).sum()).backward()
    with tg.no_grad():
        for p in params:
            p -= 0.25 * p.grad
            p *= 4
            p /= 2
            p += p
            p **= 2
    assert_allclose(params[0].data, (2 * np.array(start)) ** 2)
    assert params[0].requires_grad and params[0].dtype == np.array(start).dtype
    params[0].grad = 0
    before.backward()
    assert_allclose(params[0].grad, 2 * np.array(start))


@pytest.mark.parametrize("start", [3.0, [3.0, -1.0]])
@pytest.mark.parametrize(
    "change",
    [
        lambda p: 0.1 * p.grad,
        lambda p: 0.1 * np.sign(p.grad),
        lambda p: 0.1 * (p.grad + 0.01 * p.data),
        lambda p: 0.1 * (p.grad + 0.01 * p),
        lambda p: 0.1 * tg.grad(lambda: (p**2).sum(), wrt=p)(),
    ],
)
def test_an_update_outside_no_grad_names_the_remedy(start, change):
    p = Value(start)
    (p**2).sum().backward()
    with pytest.raises(TypeError, match=r"p\.data -="):
        p -= change(p)


def test_in_place_operators_still_build_graphs():
    x, total = Value([1.0, 2.0]), Value(0)
    for _ in range(2):
        y = x
        y *= 2
        z = x
        z -= np.ones(2)
        total += (y + z).sum()
        x.grad = 0
        (y + z).sum().backward()
        assert x.grad.tolist() == [3, 3]
        x.data -= 0 * x.grad
    assert (x.data.tolist(), total.item(), total.requires_grad) == ([1, 2], 14, True)


def test_forward_means_the_same_inside_no_grad():
    class Shifted(Constant):
        def forward(self, x):
            h = self.c
            h += 1
            return h

    model = Shifted()
    with tg.no_grad():
        assert [model(0).item() for _ in range(2)] == [1, 1]


def test_steps_that_never_find_a_gradient():
    w = Value(1)
    descent = optim.GD([w], 0.1)
    with pytest.raises(ValueError, match=r"no gradient.*backward"):
        for _ in range(50):
            (w * w).backward()
            descent.zero_grad()
            descent.step()


# What is trained


@pytest.mark.parametrize(
    "replace",
    [
        lambda net: setattr(net[0], "weight", Value(np.ones((3, 4)))),
        lambda net: net.layers.__setitem__(2, nn.Linear(4, 1)),
    ],
)
def test_a_weight_that_the_model_has_lost(replace):
    net = nn.MLP([3, 4, 1])
    descent = optim.GD(net.parameters(), 0.1)
    replace(net)
    before = flat(net)
    with pytest.raises(ValueError, match=r"has lost.*layers.\d.weight"):
        train(net, descent)
    assert_array_equal(flat(net), before)


def test_subsets_and_weights_outside_the_model_stay_legal():
    net, other, scale = nn.MLP([3, 4, 1]), nn.Linear(3, 1), Value(1)
    first = flat(net[0])
    descent = optim.GD([*net[2].parameters(), scale], 0.1)
    train(net, descent, loss=lambda p, t: ((scale * p - t) ** 2).mean())
    assert (flat(net[0]) == first).all() and scale.item() != 1
    train(net, optim.GD(net.parameters() + other.parameters(), 0.1))


@both_ways
@pytest.mark.parametrize("frozen_first", [False, True])
def test_freezing_and_thawing(compile, frozen_first):
    net = nn.MLP([3, 4, 1])
    net[0].mean = Value(np.zeros(3), requires_grad=False)
    net[0].requires_grad = not frozen_first
    adam, before = optim.Adam(net.parameters(), 0.1), flat(net[0])
    net[0].requires_grad = False
    train(net, adam, compile=compile)
    assert (flat(net[0]) == before).all() and not net[0].requires_grad and net.requires_grad
    net.requires_grad = True
    train(net, adam, steps=1, compile=compile)
    # Adam's first update of a weight is the rate, however many steps the others have taken.
    assert abs(flat(net[0]) - before).max() == pytest.approx(0.1, rel=1e-5)
    assert not net[0].mean.requires_grad


def test_a_frozen_layer_thaws_after_copying_and_loading(tmp_path):
    net = nn.MLP([3, 4, 1])
    net[0].weight.requires_grad = False
    tg.save(tmp_path / "m", net)
    for other in copy.deepcopy(net), pickle.loads(pickle.dumps(net)), tg.load(tmp_path / "m"):
        assert len(other.parameters()) == 3
        other[0].requires_grad = True
        assert len(other.parameters()) == 4


@pytest.mark.parametrize("clear", [None, 0])
@pytest.mark.parametrize(
    ("make", "after_a_zero"),
    [
        (lambda p: optim.GD(p, 0.1, momentum=0.5), -0.15),
        (lambda p: optim.Adam(p, 0.1, betas=(0.5, 0.5), eps=1e-300), -0.1 - 0.1 / 3**0.5),
    ],
)
def test_a_parameter_with_no_gradient_rests(make, after_a_zero, clear):
    once, always = Value(0), Value(0)
    descent = make([once, always])
    for cost in once + always, always * 1, always * 1, 0 * once + always:
        assert once.item() == pytest.approx(-0.1 * bool(descent.steps))
        once.grad = always.grad = clear
        cost.backward()
        assert np.isfinite(once.grad)  # reading it is no gradient
        descent.step()
    assert once.item() == pytest.approx(after_a_zero)


def test_unseeded_layers_differ_from_each_other_and_not_between_runs():
    code = """if True:
        from tinygrad_tr import nn
        for make in [lambda: nn.MLP([2, 2])[0], lambda: nn.Linear(2, 2)] * 2:
            print(make().weight.data[0, 0])
        for _ in range(2):
            print(nn.Dropout()([1] * 60).tolist())
    """
    first, second = (subprocess.check_output([sys.executable, "-c", code]) for _ in range(2))
    assert first == second and len(set(first.splitlines())) == 6
    limit = (6 / 5) ** 0.5
    expected = np.random.default_rng(0).uniform(-limit, limit, (3, 2))
    assert_array_equal(nn.MLP([3, 2], seed=0)[0].weight.data, expected)


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.MLP([3, 1], dtype="float16"),
        lambda: nn.SurveyNet(dtype=np.float16),
        lambda: Value(1, dtype="float16"),
        lambda: Value(1).astype("float16"),
    ],
)
def test_float16_is_refused(make):
    with pytest.raises(TypeError, match="float64 or float32, not float16"):
        make()
    assert Value(np.float16([1])).dtype == np.float32


# Early stopping


@both_ways
def test_the_starting_weights_compete(compile):
    model = Constant(4)
    history = train(model, steps=50, validation=(X, Y * 0 + 4), patience=3, compile=compile)
    assert (model.c.item(), history.best_epoch, history.steps) == (4, None, 3)


@both_ways
@pytest.mark.parametrize("error", [tg.Diverged, KeyboardInterrupt])
def test_the_best_weights_outlast_a_failure(compile, error):
    def rate(step):
        if step > 200 and error is KeyboardInterrupt:
            raise KeyboardInterrupt
        return 0.25 if step < 2 else 1e9 if error is tg.Diverged else 0.01

    model = Constant(Y.mean() + 8)
    options = {"validation": (X, Y * 0 + Y.mean() + 2), "patience": 900, "compile": compile}
    with pytest.raises(error):
        train(model, optim.GD(model.parameters(), rate), 999, **options)
    assert model.c.item() == pytest.approx(Y.mean() + 2)  # each of two steps halved the distance


@both_ways
@pytest.mark.parametrize("patience", [None, 5])
def test_a_validation_loss_of_nan(compile, patience):
    def loss(p, t):
        return ((p - t) ** 2).mean() + 0 * (p + 9 - 7 * t).log().mean()

    model, held_out = Constant(3), (X, Y * 0 + 1.5)
    with pytest.raises(ValueError, match="validation loss is NaN"):
        tg.fit(
            *(model, loss, optim.GD(model.parameters(), 0.01), X, Y * 0, 99),
            validation=held_out,
            patience=patience,
            compile=compile,
        )


def test_divergence_names_a_large_column():
    x = pd.DataFrame({"owns a cat": X[:, 0] > 0, "income": 4e4 + 1e4 * X[:, 1]})
    for data, name in (x, '"income"'), (x.to_numpy(float), "1"):
        model = nn.Linear(2, 1)
        with pytest.raises(tg.Diverged, match=f"Column {name} .*scale"):
            tg.fit(model, losses.MSE(), optim.GD(model.parameters(), 0.01), data, Y, 99)
    with pytest.raises(tg.Diverged) as caught:
        train(model := nn.Linear(3, 1), optim.GD(model.parameters(), 99), 999)
    assert "Column" not in str(caught.value)


# Machine code


@pytest.mark.parametrize(
    "f",
    [
        lambda x: (3 * abs(x)).astype("uint8") - 1,
        lambda x: (50 * abs(x)).astype("int8") * 3,
        lambda x: (1 / (x / 9).astype(int)).clip(-1, 1),
        lambda x: (1 / (abs(x) * np.array([0.0, -0.0, 0.0]))).clip(-1, 1),
        lambda x: (x > 0) ^ (x[:, :1] > 0),
        lambda x: (x > 1).any(axis=1, keepdims=True) * x + np.all(x > -1) + x.any(),
    ],
)
def test_whole_numbers_signed_zeros_and_logic_compile_exactly(f):
    class Model(nn.Linear):
        def forward(self, x):
            return super().forward(1e-3 * f(x))

    models = [Model(3, 1, seed=0) for _ in range(2)]
    for model, compile in zip(models, (True, False)):
        train(model, optim.MiniBatch(model.parameters(), 0.1, 5), 9, compile=compile)
    assert_allclose(*map(flat, models), rtol=1e-12)


# Losses and metrics


@pytest.mark.parametrize(
    ("output", "loss"),
    [
        (lambda z: z.softmax(), losses.CrossEntropy()),
        (lambda z: z.softmax()[:, ::-1].reshape(2, 2), losses.KLDivergence()),
        (lambda z: z.sigmoid(), losses.CrossEntropy()),
        (lambda z: nn.Sigmoid()(z)[:, 0], losses.BinaryCrossEntropyWithLogits()),
        (lambda z: z.detach().softmax()[:, 1], losses.BinaryCrossEntropyWithLogits()),
    ],
)
def test_probabilities_are_no_logits(output, loss):
    with pytest.raises(ValueError, match=r"takes logits.*leave the (softmax|sigmoid) out"):
        loss(output(Value(np.eye(2))), [0, 1])
    assert loss(output(Value(np.eye(2))).log(), [0, 1]) > 0


@pytest.mark.parametrize("metric", [metrics.accuracy, metrics.confusion_matrix, metrics.log_loss])
@pytest.mark.parametrize(("prediction", "labels"), [(np.eye(3), [1, 2, 3]), ([0.2, 0.9], [1, 2])])
def test_labels_that_count_from_one(metric, prediction, labels):
    with pytest.raises(ValueError, match=r"label.*from 0 to"):
        metric(prediction, labels)


def test_a_loss_that_cuts_the_graph():
    with pytest.raises(ValueError, match="no graph back to the prediction"):
        train(nn.Linear(3, 1), loss=metrics.rmse)


# Habits


@pytest.mark.parametrize(
    ("habit", "ours"),
    [
        (lambda v: v.sum(dim=0), "axis="),
        (lambda v: v.softmax(dim=0), "axis="),
        (lambda v: v.argmax(dim=0), "axis="),
        (lambda v: v.mean(0, keepdim=True), "keepdims="),
        (lambda v: v.view(4), r"v\.reshape"),
        (lambda v: v.detach().numpy(), r"v\.data"),
        (lambda v: v.__setitem__(0, 1), "np.stack"),
        (lambda v: np.zeros((2, 2)).__setitem__(0, v[0]), "np.stack"),
        (lambda v: np.linalg.qr(v), r"np\.linalg\.qr has no"),
        (lambda v: np.fft.fft(v), r"np\.fft\.fft has no"),
        (lambda v: v ^ 2, r"v \*\* 2"),
        (lambda v: nn.MLP(3, [4, 1]), r"MLP\(\[3"),
        (lambda v: nn.Linear(1, 1).predict(v), r"model\(x\)"),
        (lambda v: setattr(nn.Linear(1, 1), "trainable", False), "requires_grad"),
        (lambda v: setattr(nn.Linear(2, 2), "weight", v.data), r"\.weight\.data"),
        (lambda v: setattr(optim.GD([v], 1), "learning_rate", 2), r"optimizer\.lr"),
        (lambda v: optim.GD(nn.Linear(1, 1).parameters, 1), "brackets"),
        (lambda v: optim.GD([{"params": [v]}], 1), "flat list"),
        (lambda v: losses.MSE(v, v), r"MSE\(\)\(prediction"),
        (lambda v: losses.BinaryCrossEntropy()(np.eye(2), nn.Sigmoid()(v)), "order is"),
        (lambda v: train(nn.Linear(3, 1), loss=lambda y_true, y_pred: 0), "y_pred, y_true"),
        (lambda v: train(nn.Linear(3, 1), batch_size=2), "give it to the optimizer"),
        (lambda v: tg.grad(lambda x: np.sum(x.data**2))(v.data), r"without \.data"),
        (lambda v: tg.minimize(lambda x: x.item() ** 2, 1), r"without \.data or \.item"),
        (lambda v: [v.data.__iadd__(1) is c.backward() for c in [v.sum()] * 30], "inside the loop"),
        (lambda v: v << 2, r"np\.left_shift has no"),
        (lambda v: train(nn.Linear(3, 1), "adam"), r"optim\.Adam\(.*not 'adam'"),
        (lambda v: np.ma.array([1, 2], mask=[0, 1]) * v, "masked"),
        (lambda v: v * np.ma.array([1, 2], mask=[0, 1]), "masked"),
        (lambda v: np.ma.array([1, 2], mask=[0, 1]) @ v, "masked"),
        (lambda v: np.ma.multiply(np.ma.array([1, 2]), v), "cut the graph"),
        (lambda v: losses.MSE()(v[0], np.ma.array([1, 2], mask=[0, 1])), "row 1 .* missing"),
    ],
)
def test_habits_name_our_spelling(habit, ours):
    with pytest.raises((TypeError, AttributeError, ValueError), match=ours):
        habit(Value(np.eye(2)))


@pytest.mark.parametrize(
    ("head", "message"),
    [
        (lambda net, h: nn.Linear(4, 1)(h), "inside forward"),
        (lambda net, h: net[2](Value(h.data)), "no gradient reaches layers.0.weight"),
    ],
)
def test_a_forward_that_leaves_weights_out(head, message):
    class Mine(nn.MLP):
        def forward(self, x):
            return head(self, self[0](x))

    with pytest.raises(ValueError, match=message):
        train(Mine([3, 4, 1]))


def test_other_libraries_names_stay_free_for_ones_own_use():
    class Mine(nn.Module):
        def __init__(self):
            self.weights, self.unused = Value(np.ones((3, 1))), Value(1)

        def forward(self, x):
            return x @ self.weights + Value(np.zeros(1))

        def predict(self, x):
            return self(x).data

    train(model := Mine())
    assert (model.predict(X) == X @ model.weights.data).all() and len(model.parameters()) == 2
    assert tg.grad(lambda x: 1.0 if x.item() > 0 else 0.0)(0.0) == 0
    assert tg.minimize(lambda x: x * x if x > 0 else 0, -1, steps=50).x == -1


def test_one_element_into_an_array():
    with pytest.raises((TypeError, ValueError)) as caught:
        np.zeros(2)[0] = Value(1)
    assert "np.stack" in str(caught.value.__cause__ or caught.value)  # NumPy may wrap it


def test_a_module_may_be_a_dataclass_or_have_a_mixin():
    class Predicts:
        def predict(self, x):
            return self(x).data

    @dataclasses.dataclass
    class Line(nn.Module, Predicts):
        weights: Value
        bias: Value

        def forward(self, x):
            return self.weights * x + self.bias

    line = Line(Value(2), Value(1))
    assert line.predict(3) == 7
    line.last = line(3)
    line.last = 0.0  # a result is no parameter
    del line.weights
    assert line.parameters() == [line.bias]


@pytest.mark.parametrize("x", [0.0, -1e-5, -1.5e-4])
def test_the_flat_side_of_a_kink(x):
    assert tg.grad(lambda x: max(0, x))(x) == 0
    assert tg.grad(lambda x: x if x > 1 else RANDOM.normal())(x) == 0


def test_many_passes_through_one_result_after_one_move():
    w = Value(np.ones(40))
    out = w * w
    w.data += 1
    for row in np.eye(40):
        out.backward(row)
    assert_array_equal(w.grad, np.full(40, 2))


class Hooked(nn.Linear):
    def __init__(self, hook):
        super().__init__(3, 1, seed=0)
        self.hook, self.scale = hook, Value([1.0], requires_grad=False)
        self.kept = self.scale.data

    def forward(self, x):
        return super().forward(x) * self.hook(self)


def test_fit_keeps_what_was_written_into_a_gradient():
    def decay(model):
        gradient = model.weight.grad
        gradient += model.weight.data
        return 1

    train(model := Hooked(decay))
    plain = Hooked(lambda model: 1)
    train(plain, penalty=lambda model: (model.weight**2).sum() / 2)
    assert_allclose(flat(model), flat(plain))


def kept_alias(model):
    model.scale.data *= 0.9
    return model.kept


def broadcast_alias(model):
    view = np.broadcast_to(model.scale.data, (10, 1))
    model.scale.data *= 0.9
    return view


def first_call(model):
    if not hasattr(model, "start"):
        model.start = model.weight.detach().sum()
    return model.start


@pytest.mark.parametrize("hook", [kept_alias, broadcast_alias])
def test_what_machine_code_would_not_follow_is_refused(hook):
    model = Hooked(hook)
    if hook is not kept_alias:
        del model.kept
    with pytest.raises(tg.RecordingError):
        train(model, compile=True)


def test_a_first_call_may_set_things_up():
    models = [Hooked(first_call), Hooked(first_call)]
    for model, compile in zip(models, [False, True]):
        del model.kept
        train(model, compile=compile)
    assert_allclose(*(model.weight.data for model in models))


def test_a_rate_that_freezes_for_a_while_is_refused():
    def rate(step):
        model.requires_grad = not 6 <= step < 9
        return 0.01

    model = nn.Linear(3, 1)
    with pytest.raises(tg.RecordingError, match="can reach the model"):
        train(model, optim.GD(model.parameters(), rate), steps=60, compile=True)


def test_the_square_of_a_scaled_norm_at_the_origin():
    bell = tg.hessian(lambda x: np.exp(-((np.linalg.norm(x) / 2) ** 2)))
    assert_allclose(bell([0.0, 0.0]), -np.eye(2) / 2)


@pytest.mark.parametrize("options", [{"slots": True}, {"frozen": True}])
def test_a_dataclass_module_trains_wherever_it_keeps_its_fields(options):
    @dataclasses.dataclass(**options)
    class Line(nn.Module):
        w: Value

        def forward(self, x):
            return self.w * x

    line = Line(Value(0))
    tg.fit(line, losses.MSE(), optim.GD(line.parameters(), 0.5), [1.0], [3.0], steps=1)
    assert line.eval().w.item() == 3


def test_a_callback_that_changes_the_batch_size_is_told_how():
    descent = optim.MiniBatch((net := nn.SurveyNet()).parameters(), 1, 2)
    grow = {"callback": lambda _: setattr(descent, "batch_size", 4)}
    with pytest.raises(ValueError, match="call fit again"):
        tg.fit(net, losses.MSE(), descent, *nn.survey_data(), 3, **grow)


@pytest.mark.parametrize("f", [lambda w: np.hstack([w]), lambda w: np.clip(w, None, None)])
def test_what_numpy_copies_is_not_the_weight_itself(f):
    with tg.no_grad():
        result = f(w := Value([1, 2]))
        result += 1
    assert w.tolist() == [1, 2] and result.tolist() == [2, 3]


@pytest.mark.parametrize("numbers", [0, [[1.0]]])
def test_plain_numbers_do_not_replace_a_parameter(numbers):
    with pytest.raises(TypeError, match=r"set \.weight\.data"):
        nn.Linear(1, 1).weight = numbers


def test_a_dropout_that_is_used_twice_is_not_loaded_as_two(tmp_path):
    drop = nn.Dropout(0.5)
    tg.save(path := tmp_path / "m.safetensors", nn.Sequential(drop, nn.Linear(2, 2), drop))
    with pytest.raises(ValueError, match="into=model"):
        tg.load(path)
