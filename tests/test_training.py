import signal
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tinygrad_tr as tg
from tinygrad_tr import Value, losses, nn, optim

both_ways = pytest.mark.parametrize("compile", [False, True])
RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(10, 3)), RANDOM.normal(size=10)


class Constant(nn.Module):
    def __init__(self):
        self.c = Value(0)

    def forward(self, x):
        return self.c


def flat(model):
    return np.concatenate([p.data for p in model.parameters()], axis=None)


def setup(kind=optim.MiniBatch, **options):
    model = nn.MLP([3, 5, 1], seed=0, dropout=0.2)
    return (
        model,
        losses.MSE(),
        kind(model.parameters(), optim.step_decay(0.05, 0.9, 2), 4, **options),
    )


@pytest.mark.parametrize(
    ("loss", "x", "y", "weight", "message"),
    [
        (losses.CrossEntropy(), X[:3], [0, -1, 1], None, "row 1 .* not a class"),
        (losses.CrossEntropy(), X[:3], [0, 1, 2], None, "row 2 .* from 0 to 1"),
        (losses.CrossEntropy(), X[:3], [0, 1, 0.5], None, "row 2 .* not a class"),
        (
            losses.BinaryCrossEntropyWithLogits(),
            X[:2],
            [[0, 1], [1.5, 0]],
            None,
            "row 1 .* probability",
        ),
        (losses.CrossEntropy(), X[:3], [0, 1, 1], [1, 1, -1], "row 2 of weight .* negative"),
        (losses.CrossEntropy(), X[:3], [0, 1, 1], [0, 0, 0], "all weights are zero"),
        (losses.CrossEntropy(), [[1, 2, 3], [1, np.nan, 3]], [0, 1], None, "row 1 of x .* NaN"),
        (losses.CrossEntropy(), [], [], None, "no rows"),
        (losses.CrossEntropy(), X, [0, 1], None, "same number of rows"),
        (losses.CrossEntropy(), X[:2, :2], [0, 1], None, "width 3"),
        (losses.CrossEntropy(), [["a", "b", "c"]], [0], None, "real numbers"),
        (losses.MSE(), X, Y, None, r"\(10, 2\).*\(10,\)"),
    ],
)
def test_bad_data_is_refused_before_training(loss, x, y, weight, message):
    model = nn.MLP([3, 2])
    before, descent = flat(model), optim.SGD(model.parameters(), 0.1)
    with pytest.raises(ValueError, match=message):
        tg.fit(model, loss, descent, x, y, epochs=1, weight=weight)
    assert descent.steps == 0 and (flat(model) == before).all()


def test_bad_settings_are_refused():
    w, net = Value(1), nn.SurveyNet()
    for call, message in [
        (lambda: optim.GD([w * 0.5], 0.1), "leaf"),
        (lambda: optim.GD([w], -1), "above 0"),
        (lambda: optim.GD([w], lambda step: -1).step(), r"lr\(0\)"),
        (lambda: optim.GD([w], 1, bounds=(1, 0)), "lower bound"),
        (lambda: nn.SurveyNet(hidden=0), "hidden"),
        (lambda: tg.fit(net, losses.MSE(), optim.GD([w], 1), X, Y, 1), "none of this model"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_parameters_in_containers_are_found_and_shared_ones_stepped_once():
    model = nn.Module()
    model.w = Value(1)
    model.layers, model.extra = [nn.Linear(1, 1, bias=False)], {"same": model.w, "loop": model}
    assert [name for name, _ in model.named_parameters()] == ["w", "layers.0.weight"]
    (3 * model.w).backward()
    optim.GD([*model.parameters(), model.w], 0.1).step()
    assert model.w.item() == pytest.approx(0.7)


@both_ways
@pytest.mark.parametrize("reduction", ["mean", "sum"])
def test_a_short_last_batch_counts_by_its_size(compile, reduction):
    model, loss = Constant(), losses.MSE(reduction)
    frozen = optim.MiniBatch(model.parameters(), lambda step: 0, 4)
    history = tg.fit(model, loss, frozen, X, Y, epochs=5, compile=compile)
    assert history.steps == 15
    assert_allclose(history.loss, [loss(0, Y).item()] * 5)


@both_ways
def test_divergence_keeps_finite_weights(compile):
    model = Constant()
    with pytest.raises(tg.Diverged, match=r"step \d+.*smaller learning rate") as caught:
        tg.fit(
            model,
            losses.MSE(),
            descent := optim.GD(model.parameters(), 10),
            X,
            Y + 1,
            999,
            compile=compile,
        )
    history = caught.value.history
    assert np.isfinite([*history.loss, model.c.item()]).all() and not model.training
    # Each step multiplies the distance from the mean by -19.
    assert abs(model.c.item()) == pytest.approx((Y.mean() + 1) * 19.0**descent.steps)
    assert caught.value.step - 1 == descent.steps == len(history.loss)


@pytest.mark.parametrize("kind", [optim.GD, optim.SGD])
def test_row_weights_hold_under_every_descent(kind):
    model = Constant()
    descent = kind(model.parameters(), optim.inverse_time_decay(0.3, 0.1))
    tg.fit(model, losses.MSE(), descent, X[:3], [2, 4, 12], 9000, weight=[1, 1, 2], compile=True)
    assert model.c.item() == pytest.approx(7.5, abs=1e-3)


@both_ways
@pytest.mark.parametrize("options", [{"momentum": 0.9}, {"kind": optim.Adam}])
def test_cutting_a_run_changes_nothing(compile, options):
    whole, halves, pieces = (setup(**options) for _ in range(3))
    expected = tg.fit(*whole, X, Y, epochs=6, compile=compile).loss
    first, second = (tg.fit(*halves, X, Y, 3, compile=compile).loss for _ in range(2))
    assert_allclose(first + second, expected)
    for steps in 1, 4, 13:
        tg.fit(*pieces, X, Y, steps=steps, compile=compile)
    assert_array_equal(flat(halves[0]), flat(whole[0]))
    assert_array_equal(flat(pieces[0]), flat(whole[0]))


def test_fit_is_the_loop_written_out():
    (model, loss, descent), other = setup(momentum=0.5), setup(momentum=0.5)
    for rows in (rows for _ in range(3) for rows in descent.batches(len(X))):
        descent.zero_grad()
        loss(model(X[rows]), Y[rows]).backward()
        descent.step()
    tg.fit(*other, X, Y, epochs=3)
    assert_allclose(flat(model), flat(other[0]), rtol=1e-13)


def test_momentum_and_adam_follow_their_formulas():
    a, b = Value(0), Value(0)
    heavy, adam = optim.GD([a], 0.1, momentum=0.5), optim.Adam([b], 0.1, betas=(0.5, 0.75), eps=1)
    for a.grad in 2, 4:
        b.grad = a.grad
        heavy.step()
        adam.step()
    assert a.item() == pytest.approx(-0.1 * (2 + 5))
    assert b.item() == pytest.approx(-0.1 * (2 / 3 + (2.5 / 0.75) / ((4.75 / 0.4375) ** 0.5 + 1)))


@both_ways
def test_early_stopping_restores_the_best_weights(compile):
    model, held_out = Constant(), (X, np.full(10, 4.0))
    descent = optim.GD(model.parameters(), 0.05)
    history = tg.fit(
        model,
        losses.MSE(),
        descent,
        X,
        np.full(10, 10),
        500,
        validation=held_out,
        patience=7,
        compile=compile,
    )
    # c = 10 * (1 - 0.9**epochs) is nearest to 4 after five epochs.
    assert (history.best_epoch, history.steps, history.stopped_early) == (4, 12, True)
    assert model.c.item() == pytest.approx(10 * (1 - 0.9**5))
    assert len(history.validation_loss) == 12


def test_a_summed_loss_takes_the_penalty_once_an_epoch():
    model = Constant()
    descent = optim.SGD(model.parameters(), optim.inverse_time_decay(0.2, 0.1))
    tg.fit(
        model,
        losses.MSE("sum"),
        descent,
        X[:3],
        [2, 4, 12],
        5000,
        penalty=losses.L2(1),
        compile=True,
    )
    assert model.c.item() == pytest.approx(4.5, abs=1e-3)


@both_ways
def test_data_and_kept_results_are_left_alone(compile):
    (model, loss, descent), x = setup(bounds=(-0.3, 0.3)), X.copy()
    held, start = model.parameters()[0].data, flat(model)
    history = tg.fit(model, loss, descent, x, Y.tolist(), 2, keep=[0, 6], compile=compile)
    end = flat(model)
    tg.fit(model, loss, descent, x, Y, 2, compile=compile)
    assert (x == X).all() and x.flags.writeable and (held.ravel() == start[:15]).all()
    for step, expected in (0, start), (6, end):
        assert_array_equal(np.concatenate([*history.weights[step].values()], axis=None), expected)
    assert abs(end).max() == 0.3


def test_an_interrupt_leaves_a_completed_step():
    def rate(step):
        if step == 500:
            raise KeyboardInterrupt
        return 0.01

    (model, loss, descent), other = setup(momentum=0.5), setup(momentum=0.5)
    descent.lr, other[2].lr = rate, 0.01
    with pytest.raises(KeyboardInterrupt):
        tg.fit(model, loss, descent, X, Y, steps=999, keep=[100], compile=False)
    assert 100 <= descent.steps <= 500
    descent.lr = 0.01
    tg.fit(model, loss, descent, X, Y, steps=600 - descent.steps, compile=False)
    tg.fit(*other, X, Y, steps=600, compile=False)
    assert_array_equal(flat(model), flat(other[0]))


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_reaches_machine_code():
    code = """if True:
        import signal, tinygrad_tr as tg
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def train(net, steps):
            tg.fit(net, tg.losses.MSE(), descent, *tg.nn.survey_data(), steps=steps, compile=True)
        net, again = tg.nn.SurveyNet(), tg.nn.SurveyNet()
        descent = tg.optim.GD(net.parameters(), 1)
        train(net, 10)
        try:
            print(flush=True)
            train(net, 10**12)
        except KeyboardInterrupt:
            steps, descent = descent.steps, tg.optim.GD(again.parameters(), 1)
            train(again, steps)
            print((net.syn0.data == again.syn0.data).all())
    """
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as child:
        try:
            child.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                child.wait(0.3)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0] == "True\n"
        finally:
            child.kill()


def test_memory_is_flat_over_a_million_steps():
    model, x = nn.MLP([3, 2, 1]), np.tile(X, (100, 1))
    arguments = model, losses.MSE(), optim.SGD(model.parameters(), 0.001), x, x[:, 0]
    tg.fit(*arguments, steps=1, compile=True)
    peaks = []
    for steps in 250_000, 1_000_000:
        tracemalloc.start()
        tg.fit(*arguments, steps=steps, compile=True)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 1_000_000


@pytest.mark.parametrize("shape", [(-1,), (-1, 1)])
@pytest.mark.parametrize("prepare", [np.ravel, np.positive])
def test_a_loss_of_ones_own_never_pairs_every_row_with_every_other(shape, prepare):
    def train(loss):
        model = nn.MLP([3, 1], seed=0)
        return tg.fit(model, loss, optim.GD(model.parameters(), 0.1), X, Y.reshape(shape), 5).loss

    def own(p, t):
        return ((prepare(p) - t) ** 2).mean()

    if (prepare is np.ravel) == (shape == (-1,)):
        assert_allclose(train(own), train(losses.MSE()))
    else:
        with pytest.raises(ValueError, match=r"pairs every prediction.*ravel"):
            train(own)
    train(lambda p, t: ((p - t.ravel()[None, :]) ** 2 + (p - p.ravel()) ** 2).mean())


def test_setups_that_would_silently_go_wrong_are_refused():
    model = Constant()
    model.w = Value(np.ones(3)) * 0.1
    with pytest.raises(ValueError, match="w is no leaf"):
        tg.fit(model, losses.MSE(), optim.GD(model.parameters(), 1), X, Y, 1)
    with pytest.raises(ValueError, match="one pair"):
        tg.minimize(np.sum, [0, 0], bounds=[(-5, 5), (-5, 5)])
