"""Models as a learner writes them, through the default `fit` and `tg.compile`, against JAX.

Each is written once, as a function of its parameters and of `xp`, which is NumPy or JAX's copy.
"""

import functools
import itertools
import statistics
import threading
import types

import numpy as np
from measure import medians, python, seconds, show, target

import tinygrad_tr as tg
from tinygrad_tr import Value, nn, optim

ROWS = 960


class Written(nn.Module):
    def __init__(self, cost, start, noise):
        self.cost, self.p = cost, {name: Value(x) for name, x in start.items()}
        self.noise, self.width = nn.Noise(0), noise

    def forward(self, *batch):
        drawn = [self.noise.normal((len(batch[0]), self.width))] if self.width else []
        return self.cost(np, self.p, *batch, *drawn)


# What lies outside NumPy's names is a method here, and a function of `jax.nn` or `jax.lax` there.
# JAX's stand-in for `xp` carries those, so that our code has no way to reach JAX.


def log_softmax(xp, x):
    return x.log_softmax() if xp is np else xp.jax.nn.log_softmax(x)


def relu(xp, x):
    return x.relu() if xp is np else xp.jax.nn.relu(x)


def surprise(xp, logits, labels):
    return (
        -xp.where(labels[:, None] == np.arange(logits.shape[1]), log_softmax(xp, logits), 0)
        .sum(1)
        .mean()
    )


def models(random):
    """For each: its cost, the shapes of its parameters, its data, its batch, and its noise."""

    def size(low, high):
        return int(random.integers(low, high + 1))

    def normal(*shape):
        return random.normal(size=(ROWS, *shape))

    def labels(count, *shape):
        return random.integers(count, size=(ROWS, *shape))

    def residual(xp, p, x, y):
        h = x @ p["in"]
        for i in "01":
            centered = h - h.mean(1, keepdims=True)
            normed = centered / xp.sqrt((centered**2).mean(1, keepdims=True) + 1e-5) * p["g" + i]
            h = h + relu(xp, normed @ p["w" + i] + p["b" + i])
        return ((h @ p["out"] - y) ** 2).mean()

    w = size(16, 48)
    blocks = {k + i: (w, w) if k == "w" else (w,) for k in "gwb" for i in "01"}
    yield (
        "residual",
        residual,
        {"in": (8, w), **blocks, "out": (w, 1)},
        (normal(8), normal(1)),
        16,
        0,
    )

    def letters(xp, p, x, y):
        h = xp.tanh(p["table"][x].reshape(len(x), -1) @ p["w"] + p["b"])
        return surprise(xp, h @ p["out"], y)

    c, e, w = size(3, 5), size(6, 12), size(32, 64)
    shapes = {"table": (27, e), "w": (c * e, w), "b": (w,), "out": (w, 27)}
    yield "letters", letters, shapes, (labels(27, c), labels(27)), 32, 0

    def attention(xp, p, x, y):
        scores = (x @ p["q"]) @ (x @ p["k"]).mT / x.shape[-1] ** 0.5
        h = x + (scores.softmax() if xp is np else xp.jax.nn.softmax(scores)) @ (x @ p["v"])
        return ((h.mean(1) @ p["out"] - y) ** 2).mean()

    t, w = size(8, 16), size(16, 32)
    yield (
        "attention",
        attention,
        {**dict.fromkeys("qkv", (w, w)), "out": (w, 1)},
        (normal(t, w), normal(1)),
        8,
        0,
    )

    def recurrent(xp, p, x, y):
        h = xp.zeros((len(x), 16))
        for t in range(x.shape[1]):
            h = xp.tanh(x[:, t] @ p["in"] + h @ p["w"] + p["b"])
        return ((h @ p["out"] - y) ** 2).mean()

    shapes = {"in": (2, 16), "w": (16, 16), "b": (16,), "out": (16, 1)}
    yield "recurrent", recurrent, shapes, (normal(size(15, 40), 2), normal(1)), 8, 0

    def factors(xp, p, user, item, y):
        return (((p["users"][user] * p["items"][item]).sum(1) - y) ** 2).mean()

    shapes = dict.fromkeys(["users", "items"], (100, size(4, 8)))
    yield "factorisation", factors, shapes, (labels(100), labels(100), normal()), 32, 0

    def cosine(xp, p, t, y):
        return (
            (p["a"] * xp.exp(-p["d"] * t) * xp.cos(p["f"] * t + p["p"]) + p["c"] - y) ** 2
        ).mean()

    t = np.linspace(0, 5, n := size(100, 500))
    yield "damped cosine", cosine, dict.fromkeys("adfpc", ()), (t, np.exp(-t) * np.cos(3 * t)), n, 0

    def experts(xp, p, x, y):
        gate = xp.exp(log_softmax(xp, x @ p["gate"]))
        each = [xp.tanh(x @ p["w" + i]) @ p["v" + i] for i in "012"]
        return ((sum(gate[:, i : i + 1] * each[i] for i in range(3)) - y) ** 2).mean()

    d = size(4, 10)
    shapes = (
        {"gate": (d, 3)} | {"w" + i: (d, 10) for i in "012"} | {"v" + i: (10, 1) for i in "012"}
    )
    yield "experts", experts, shapes, (normal(d), normal(1)), 12, 0

    c = size(4, 12)
    conv, pool = nn.Conv2d(1, c, 3, padding=1, bias=False), nn.MaxPool2d(2)

    def convolution(xp, p, x, y):
        if xp is np:
            h = np.einsum(
                "nchwij,ocij->nohw",
                windows(np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), (3, 3), (2, 3)),
                p["k"],
            )
        else:
            h = xp.jax.lax.conv(x, p["k"], (1, 1), "SAME")
        centered = h - h.mean((0, 2, 3), keepdims=True)
        h = relu(
            xp,
            centered / xp.sqrt((centered**2).mean((0, 2, 3), keepdims=True) + 1e-5) * p["g"]
            + p["b"],
        )
        h = pool(h) if xp is np else h.reshape(len(x), -1, 4, 2, 4, 2).max((3, 5))
        return surprise(xp, h.reshape(len(x), -1) @ p["out"], y)

    shapes = {"k": conv.weight.shape, "g": (c, 1, 1), "b": (c, 1, 1), "out": (16 * c, 10)}
    yield "convolution", convolution, shapes, (normal(1, 8, 8), labels(10)), 32, 0

    def autoencoder(xp, p, x, noise):
        h = relu(xp, x @ p["e"] + p["b"])
        mean, log_var = h @ p["mean"], h @ p["var"]
        logits = relu(xp, (mean + xp.exp(log_var / 2) * noise) @ p["d"]) @ p["out"]
        divergence = (mean**2 + xp.exp(log_var) - 1 - log_var).sum() / 2
        return ((xp.logaddexp(logits, 0) - x * logits).sum() + divergence) / len(x)

    shapes = {
        "e": (64, 32),
        "b": (32,),
        "mean": (32, 4),
        "var": (32, 4),
        "d": (4, 32),
        "out": (32, 64),
    }
    yield "autoencoder", autoencoder, shapes, ((normal(64) > 0) * 1.0,), 32, 4

    def equation(xp, p, t):
        def u(t):
            return xp.tanh(xp.tanh(t @ p["w0"] + p["b0"]) @ p["w1"] + p["b1"]) @ p["w2"]

        grad = tg.grad if xp is np else xp.jax.grad
        curvature = grad(lambda t: grad(lambda t: u(t).sum())(t).sum())(t)
        return ((curvature + u(t) - 1) ** 2).mean()

    shapes = {"w0": (1, 16), "b0": (16,), "w1": (16, 16), "b1": (16,), "w2": (16, 1)}
    yield "differential equation", equation, shapes, (np.linspace(0, 3, 64)[:, None],), 64, 0


windows = np.lib.stride_tricks.sliding_window_view


def drawn(seed, name):
    _, cost, shapes, *rest = next(m for m in models(np.random.default_rng(seed)) if m[0] == name)
    random = np.random.default_rng(0)
    start = {
        k: random.normal(size=shape) / (1 + np.prod(shape[:1])) ** 0.5
        for k, shape in shapes.items()
    }
    return cost, start, *rest


def batches(data, size, steps):
    sampler = optim.Adam([Value(0)], batch_size=size)
    epochs = (rows for _ in itertools.count() for rows in sampler.batches(len(data[0])))
    return np.array(list(itertools.islice(epochs, steps)))


def ours(cost, start, data, size, noise, steps, compile=None):
    def run():
        model = Written(cost, start, noise)
        descent = optim.Adam(model.parameters(), 1e-3, size)
        x = data if len(data) > 1 else data[0]
        history = tg.fit(model, lambda cost: cost, descent, x, steps=steps, compile=compile)
        assert history.compiled, history.reason
        return {name: p.data for name, p in model.p.items()}

    return run


def jax_step(cost):
    import jax

    jax.config.update("jax_enable_x64", True)

    xp = types.SimpleNamespace(**vars(jax.numpy), jax=jax)

    def step(state, *batch):
        p, m, v, t = state
        value, g = jax.value_and_grad(lambda p: cost(xp, p, *batch))(p)
        m = {k: 0.9 * m[k] + 0.1 * g[k] for k in p}
        v = {k: 0.999 * v[k] + 0.001 * g[k] * g[k] for k in p}
        rate, second = 1e-3 / (1 - 0.9 ** (t + 1)), (1 - 0.999 ** (t + 1)) ** -0.5
        p = {k: p[k] - rate * m[k] / (jax.numpy.sqrt(v[k]) * second + 1e-8) for k in p}
        return (p, m, v, t + 1), value

    return step


def first_state(start):
    zeros = {name: np.zeros_like(x) for name, x in start.items()}
    return start, zeros, zeros, np.float64(0)


def with_jax(cost, start, data, size, noise, steps, unroll=1):
    """Its rows and its noise are ready beforehand."""
    import jax

    step, whole = jax_step(cost), size == len(data[0])
    rows = None if whole else batches(data, size, steps).astype(np.int32)
    draws = [nn.Noise(0).normal((steps, size, noise)).data] if noise else []

    @jax.jit
    def loop(state, data, rows, draws):
        def body(state, given):
            return step(state, *(x if whole else x[given[0]] for x in data), *given[1])

        return jax.lax.scan(body, state, (rows, draws), length=steps, unroll=unroll)[0][0]

    arguments = jax.device_put((first_state(start), data, rows, draws))
    return lambda: jax.block_until_ready(loop(*arguments))


def through_fit(seed=None, only=None):
    seed = int(np.random.default_rng().integers(10**6)) if seed is None else seed
    rows = []
    for name in only or [model[0] for model in models(np.random.default_rng(seed))]:
        w = drawn(seed, name)
        mine, theirs = ours(*w, 50, True)(), with_jax(*w, 50)()
        for key in mine:
            np.testing.assert_allclose(mine[key], theirs[key], atol=1e-7)
        steps = {"convolution": 2000, "recurrent": 6000, "attention": 8000}.get(name, 20_000)
        runs = {"ours": ours(*w, steps)} | {n: with_jax(*w, steps, n) for n in (1, 4, 16)}
        for run in runs.values():
            run()
        mine, *theirs = (1e6 * time / steps for time in medians(runs, 3).values())
        code = f"import own; print(own.seconds(own.{{}}(*own.drawn({seed}, {name!r}), 1000)))"
        firsts = [float(python("-c", code.format(who))) for who in ("ours", "with_jax")]
        rows.append([name, mine, min(theirs), min(theirs) / mine, *firsts, firsts[1] / firsts[0]])
    header = ["", "ours, us", "JAX, us", "ratio", "first 1,000 steps, s", "JAX's", "ratio"]
    show(f"Own models through the default fit (seed {seed})", header, rows)
    ratios = [row[3] for row in rows]
    print("Geometric mean:", target(statistics.geometric_mean(ratios), 3))
    print("Worst:", target(min(ratios), 2))
    print("Worst first call:", target(min(row[-1] for row in rows), 2))


def call_by_call(seed=0, calls=3000):
    import jax

    def repeated(f, arguments):
        return lambda: [f(*each) for each in arguments] and None

    rows = []
    for name in "residual", "letters", "experts", "factorisation":
        cost, start, data, size, _ = drawn(seed or 0, name)
        model, given = (
            Written(cost, start, 0),
            [[x[at] for x in data] for at in batches(data, size, calls)],
        )
        descent = optim.Adam(model.parameters(), 1e-3)

        @tg.compile
        def step(*batch, model=model, descent=descent):
            descent.zero_grad()
            value = model(*batch)
            value.backward()
            descent.step()
            return value

        jitted = jax.jit(jax_step(cost), donate_argnums=0)

        def theirs(start=start, given=given, jitted=jitted):
            state = jax.tree.map(jax.numpy.array, first_state(start))
            for batch in given:
                state, _ = jitted(state, *batch)
            jax.block_until_ready(state)

        rows.append([f"step: {name}", step, repeated(step, given), theirs])
    for n in 10, 100, 1000:

        def rosenbrock(x):
            return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()

        slope, jitted = tg.compile(tg.grad(rosenbrock)), jax.jit(jax.grad(rosenbrock))
        given = [[x] for x in np.random.default_rng(0).random((calls, n))]
        np.testing.assert_allclose(slope(*given[0]), jitted(*given[0]), rtol=1e-9)
        theirs = repeated(lambda x, f=jitted: np.asarray(f(x)), given)
        rows.append([f"gradient: {n} variables", slope, repeated(slope, given), theirs])
    for row in rows:
        name, fast, *runs = row
        for run in runs:
            run()
        assert fast.compiled, fast.reason
        mine, theirs = (1e6 * time / calls for time in medians(dict(enumerate(runs)), 5).values())
        row[:] = name, mine, theirs, target(theirs / mine, 2)
    show("tg.compile against jax.jit, microseconds a call", ["", "ours", "JAX", ""], rows)


def growth():
    """Costs that should grow no faster than the job."""
    x, y = np.ones((8, 8)), np.ones((8, 8))

    def fit(model, steps, compile):
        descent = optim.Adam(model.parameters(), 1e-3)
        tg.fit(model, tg.losses.MSE(), descent, x, y, steps=steps, compile=compile)

    depths = 10, 30, 100, 300
    times = [
        seconds(functools.partial(fit, nn.MLP([8] * (n + 1), "tanh"), 1, True)) for n in depths
    ]
    show("Seconds to compile so many layers", [*map(str, depths)], [times])

    def shoot(p):
        def slope(u):
            return p[0] - p[1] * u * u

        u, h = 0.0, 0.001
        for _ in range(1000):
            k2 = slope(u + h / 2 * (k1 := slope(u)))
            k3 = slope(u + h / 2 * k2)
            u = u + h / 6 * (k1 + 2 * k2 + 2 * k3 + slope(u + h * k3))
        return (u - 0.5) ** 2

    rows = [
        [
            n,
            *(
                seconds(functools.partial(tg.minimize, shoot, [1, 1], 0.1, n, compile=c))
                for c in (None, False)
            ),
        ]
        for n in (30,)
    ]
    show("minimize through 1,000 Runge-Kutta steps, seconds", ["steps", "default", "Python"], rows)
    sums = [
        seconds(lambda n=n: sum(v * v for v in Value(np.ones(n))).backward())
        for n in (10**4, 10**5)
    ]
    show("A Python sum over elements, and backward, seconds", ["10,000", "100,000"], [sums])

    def sweep(count, steps):
        for seed in range(count):
            fit(nn.MLP([8, 32, 8], seed=seed), steps, None)

    def in_threads(steps):
        threads = [threading.Thread(target=sweep, args=(20, steps)) for _ in range(2)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]

    sweep(2, 1000)
    short, long = (seconds(functools.partial(sweep, 40, steps)) / 40 for steps in (100, 20_100))
    gain = 40 * long / seconds(functools.partial(in_threads, 20_100))
    beyond = 1e3 * (short - (long - short) / 200)
    print(f"\nA short fit beyond its steps: {beyond:.1f} ms, wanted under 1")
    print("Two threads, on fits of 20,000 steps:", target(gain, 1.7))
