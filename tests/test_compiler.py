"""Compiling never changes an answer beyond rounding."""

import platform

import numpy as np
import pytest
from cases import both_ways
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import tinygrad_tr as tg
from tinygrad_tr import Value, losses, nn, optim
from tinygrad_tr.compiler import elementwise, lowering, machine
from tinygrad_tr.compiler.program import Target
from tinygrad_tr.engine import gradients
from tinygrad_tr.engine import operations as ops

RANDOM = np.random.default_rng(0)
EPS32 = float(np.finfo(np.float32).eps)
X, Y = RANDOM.normal(size=(9, 3)), RANDOM.integers(3, size=9)


@pytest.fixture(params=["this processor", "SSE2", "AVX2"], scope="module")
def processor(request):
    host = machine.host()
    if request.param != "this processor":
        if (
            platform.machine() not in ("x86_64", "AMD64")
            or f"+{request.param.lower()}" not in host.features
        ):
            pytest.skip(f"this processor lacks {request.param}")
        host = Target("x86-64", "" if request.param == "SSE2" else "+avx,+avx2,+fma")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(machine, "host", lambda: host)
        yield


def agree(make, x, y, tolerance=1e-10, **options):
    """Fit what `make()` gives both ways, and compare everything."""
    results = []
    for compile in True, False:
        model, loss, descent = make()
        history = tg.fit(model, loss, descent, x, y, compile=compile, **options)
        assert history.compiled == compile
        weights = [p.data for p in model.parameters()]
        results.append(np.concatenate([history.loss, history.validation_loss, *weights], axis=None))
    assert_allclose(*results, rtol=tolerance, atol=tolerance)


LOSSES = [
    *(
        losses.MSE(),
        losses.HalfSquaredError(),
        losses.MAE(),
        losses.Huber(0.5),
        losses.Asymmetric(3),
    ),
    *(losses.BinaryCrossEntropy(), losses.BinaryCrossEntropyWithLogits(class_weight=[1, 2])),
    *(losses.CrossEntropy(unit="bits"), losses.KLDivergence()),
]
OPTIMIZERS = [
    lambda p, size: optim.GD(p, 0.005, bounds=(-0.4, None)),
    lambda p, size: optim.SGD(p, optim.inverse_time_decay(0.01, 0.1)),
    lambda p, size: optim.MiniBatch(p, lambda step: 0.005 / (1 + step % 3), size, momentum=0.9),
    lambda p, size: optim.Adam(p, 0.01, size, eps=1e-3),
]


@given(
    sizes=st.lists(st.integers(1, 9) | st.integers(1, 70), min_size=2, max_size=4),
    activation=st.sampled_from(["relu", "tanh", "sigmoid"]),
    loss=st.sampled_from(LOSSES),
    optimizer=st.sampled_from(OPTIMIZERS),
    rows=st.integers(1, 40),
    batch=st.integers(1, 20),
    dtype=st.sampled_from(["float64", "float32"]),
    extras=st.sets(st.sampled_from(["dropout", "weight", "penalty", "validation"]), max_size=2),
)
def test_random_networks(processor, sizes, activation, loss, optimizer, rows, batch, dtype, extras):
    random = np.random.default_rng(0)
    sizes = [*sizes[:-1], sizes[-1] + isinstance(loss, losses.CrossEntropy)]
    x, y = (
        random.normal(size=(rows, sizes[0])),
        random.dirichlet(np.ones(sizes[-1]), rows).clip(0, 1),
    )
    y = y.argmax(1) if type(loss) is losses.CrossEntropy else y
    options = {
        "weight": random.random(rows),
        "penalty": losses.L1(0.01),
        "validation": (x[:5], y[:5]),
    }

    def make():
        model = nn.MLP(sizes, activation, 0, dtype=dtype, dropout=0.3 * ("dropout" in extras))
        model = (
            nn.Sequential(model, nn.Sigmoid()) if type(loss) is losses.BinaryCrossEntropy else model
        )
        held = [p.data for p in model.parameters()]  # noqa: F841 (reading them must not matter)
        return model, loss, optimizer(model.parameters(), batch)

    chosen = {key: option for key, option in options.items() if key in extras}
    # Sums in another order, and exp and its kin, each differ by a few units in the last place.
    agree(make, x, y, 1e-13 if dtype == "float64" else 32 * EPS32, epochs=2, **chosen)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@np.errstate(all="ignore")
def test_each_lowering_at_the_extremes(processor, dtype):
    info = np.finfo(dtype)
    edges = [
        0,
        np.inf,
        np.nan,
        1,
        2,
        info.max,
        info.tiny,
        info.smallest_subnormal,
        88.7,
        103,
        709.7,
        745,
    ]
    spread = np.geomspace(info.tiny, info.max / 2, 2000)
    numbers = np.concatenate(
        [edges, spread, RANDOM.uniform(0, 2, 3000), RANDOM.uniform(0, 750, 2000)]
    )
    numbers = np.concatenate([numbers, -numbers]).astype(dtype)
    pairs = np.meshgrid(*[np.array([*edges, *np.negative(edges)], dtype)] * 2)
    a, b = Value(np.append(numbers, pairs[0])), Value(np.append(numbers[::-1] / 3, pairs[1]))
    arithmetic = [op for op in elementwise.LOWERINGS if op.rules and op is not ops.where]

    def step():
        return [op(*(a, b)[: len(op.rules)]).array for op in arithmetic]

    compiled, eager = (side.reshape(len(arithmetic), -1) for side in both_ways(step, [a, b]))
    for op, ours, numpys in zip(arithmetic, compiled, eager):
        cancelling = 4 * info.eps * (op is ops.logaddexp)
        assert_allclose(ours, numpys, 5 * info.eps, 2 * info.tiny + cancelling, err_msg=op.name)


def test_large_products_go_to_blas(monkeypatch):
    monkeypatch.setattr(lowering, "_BLAS_WINS", 20)
    calls = []
    monkeypatch.setattr(np, "matmul", lambda *xs, real=np.matmul: calls.append(real(*xs)))

    def make(lr=0.1):
        model = nn.MLP([3, 7, 3], seed=0)
        return model, losses.CrossEntropy(), optim.MiniBatch(model.parameters(), lr, 4)

    agree(make, X, Y, epochs=5)
    assert calls
    with pytest.raises(tg.Diverged):
        tg.fit(*make(1e200), X, Y, epochs=5, compile=True)


class Own(nn.Module):
    def __init__(self, f):
        self.w, self.f = Value(np.linspace(-1, 1, 9).reshape(3, 3)), f

    def forward(self, x):
        return self.f(self.w, x)


def own(f, loss=None):
    model = Own(f)
    return model, loss or losses.CrossEntropy(), optim.MiniBatch(model.parameters(), 0.1, 4)


def without_gradient(w, x):
    with tg.no_grad():
        scale = (w * w).sum()
    return x @ w / scale + x @ w.detach()


def picking(logits, y):
    return -logits.log_softmax()[np.arange(len(y)), y].mean()


@pytest.mark.parametrize(
    ("f", "loss"),
    [
        (without_gradient, None),
        (lambda w, x: np.where(x > 0, np.sqrt(x * w[0] ** 2 + x), x @ w), None),
        (lambda w, x: x @ tg.grad(lambda w: (w**3).sum())(w), None),
        (lambda w, x: w[(x[:, 0] > 0) * 2 - 1] + w[:, (x[:, 1] > 0) * 2].T, None),
        (lambda w, x, f=tg.primitive(np.exp, lambda g, out, x: g * out): x @ f(w), None),
        (lambda w, x: x @ w, picking),
        (lambda w, x: x @ w, lambda p, y: losses.CrossEntropy(class_weight=[1, 2, 3])(p, y)),
    ],
)
def test_own_code(f, loss):
    agree(lambda: own(f, loss), X, Y, epochs=3)


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda w, x: x @ w if w.sum() > 0 else -x @ w, "cannot read"),
        (lambda w, x: x @ w * w[0, 0].item(), "cannot read"),
        (lambda w, x: x @ w @ np.linalg.qr(w.data.T)[1], "cannot read"),
        (lambda w, x: x @ w + w[w > 0].sum(), "cannot read"),
        (lambda w, x: x @ w * RANDOM.random(), "RANDOM.* changes"),
        (lambda w, x: x @ w * RANDOM.random(99)[:3], "RANDOM.* changes"),
        (lambda w, x: x @ w * np.random.default_rng().random(), "two recordings"),
    ],
)
def test_what_cannot_be_recorded_is_refused(f, message):
    with pytest.raises(tg.RecordingError, match=message):
        tg.fit(*own(f), X, Y, epochs=1, compile=True)
    assert not tg.fit(*own(f), X, Y, epochs=1).compiled


@pytest.mark.parametrize("wrong", [3, -4, 0.5, 1e300])
def test_indices_are_checked_at_every_step(wrong):
    model, loss, descent = own(lambda w, x: x @ w, picking)
    y = Y.astype(float)
    y[list(optim.MiniBatch([Value(0)], 1, 4).batches(9))[1][0]] = wrong
    with pytest.raises(IndexError):
        tg.fit(model, loss, descent, X, y, epochs=1, compile=True)


def test_new_numbers_need_no_new_code():
    def make(lr, scale):
        model, loss, descent = own(lambda w, x: x @ w * scale)
        descent.lr = lr
        return model, loss, descent

    agree(lambda: make(0.1, 1.1), X, Y, epochs=2)
    compiled = machine.compile_step.cache_info().misses
    agree(lambda: make(0.3, 2.7), X[::-1], Y, epochs=2)
    assert machine.compile_step.cache_info().misses == compiled


def test_by_default_only_long_runs_compile():
    class Mine(nn.MLP):
        pass

    def compiled(model, steps):
        return tg.fit(
            model, losses.CrossEntropy(), optim.GD(model.parameters(), 0.1), X, Y, steps
        ).compiled

    assert not compiled(nn.MLP([3, 71, 3]), 10) and compiled(Mine([3, 71, 3]), 1000)
    assert compiled(nn.MLP([3, 71, 3]), 1000)


@given(st.integers(0, 10**6))
def test_random_tensor_programs(processor, seed):
    random = np.random.default_rng(seed)
    shape = random.choice([1, 2, 3, 5, 8, 17], 3)
    leaves = [
        Value(random.normal(size=shape[k:]), dtype=random.choice(["d", "d", "f"]))
        for k in (0, 1, 0)
    ]
    moves = [
        lambda a, b, k: a * b + a,
        lambda a, b, k: np.where(a > b, a, b.tanh()),
        lambda a, b, k: a - b.max(k, keepdims=True),
        lambda a, b, k: a + b.mean((k, k - 1), keepdims=True),
        lambda a, b, k: np.flip(a, k) / (1 + b * b),
        lambda a, b, k: a @ b.mT @ b.tanh() / a.size,
        lambda a, b, k: a.swapaxes(k, 0).reshape(a.shape) + b.ravel()[-1],
        lambda a, b, k: a.softmax(k) * b[[0] * len(b)],
        lambda a, b, k: np.concatenate([a[1:], b[:1]]) + a[::2, ::3].mean(),
    ]
    plan = random.integers([len(moves), 3, 3, 3], size=(random.integers(1, 6), 4))

    def step():
        nodes = [np.broadcast_to(leaf, tuple(shape)) for leaf in leaves]
        for move, i, j, axis in plan.tolist():
            nodes.append(moves[move](nodes[-1 - i], nodes[-1 - j], axis))
        slopes = gradients((nodes[-1] * nodes[-2]).sum(), leaves)
        return [nodes[-1].array, *slopes]

    compiled, eager = both_ways(step, leaves)
    exact = all(leaf.dtype == np.float64 for leaf in leaves)
    assert_allclose(
        compiled, eager, rtol=0, atol=(1e-13 if exact else 32 * EPS32) * (1 + abs(eager).max())
    )


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("f", [np.sin, np.cos])
def test_sine_and_cosine_hold_near_their_zeros_and_far_out(f, dtype):
    random = np.random.default_rng(0)
    spread = random.normal(size=5000) * 10 ** random.uniform(-8, 12, 5000)
    x = np.concatenate([spread, np.arange(-999, 700_000, 7) * np.pi / 2, [0, 1e30]]).astype(dtype)
    fast, expected = tg.compile(lambda x: f(x)), f(x.astype(float)).astype(dtype)
    fast(x)
    assert fast.compiled and np.all(abs(fast(x) - expected) <= 3 * np.spacing(abs(expected)))


def test_a_model_with_many_leaves_trains_as_in_python():
    x, found = np.linspace(-1, 1, 8).reshape(4, 2), []
    for compile in True, False:
        net = tg.nn.MLP([2] * 36, "tanh", seed=0)
        descent = tg.optim.Adam(net.parameters(), 0.01)
        tg.fit(net, tg.losses.MSE(), descent, x, x, steps=5, compile=compile)
        found.append(np.concatenate([p.data for p in net.parameters()], axis=None))
    np.testing.assert_allclose(*found, rtol=1e-7, atol=1e-9)
