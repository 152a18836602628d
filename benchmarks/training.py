"""`fit` against the peers: five fixed workloads, freshly drawn ones, and the choice to compile."""

import functools
import math
import statistics

import numpy as np
import peers
from measure import medians, python, show, target
from peers import Workload

WORKLOADS = {
    "survey": Workload((3, 4, 1), 4, task="survey", steps=60_000, rows=4),
    "one-row SGD": Workload((16, 16, 3), 1, steps=102_400),
    "table": Workload((30, 32, 2), 16, steps=12_800),
    "digits": Workload((64, 64, 10), 32, "float32", steps=6400),
    "wide": Workload((784, 256, 10), 128, "float32", steps=200),
}
TARGETS = {
    "survey": {"JAX": 3, "NumPy": 40},
    "one-row SGD": {"JAX": 3},
    "table": {"JAX": 2},
    "digits": {"JAX": 2},
    "wide": {"JAX": 1, "PyTorch": 1.2, "NumPy": 1 / 1.15},
}
JAX = {f"JAX, unroll {n}": functools.partial(peers.jax_loop, unroll=n) for n in (1, 4, 16)}
TRAINERS = {
    "ours": peers.ours,
    **JAX,
    "NumPy": peers.numpy_by_hand,
    "PyTorch": peers.pytorch,
    "PyTorch, 1 thread": functools.partial(peers.pytorch, threads=1),
    "scikit-learn": peers.scikit_learn,
}


def check_same(w, trainers):
    """A hundred steps in each library must end at the same weights."""
    w = w._replace(steps=100)
    expected = peers.ours(w, compile=True)()
    moved = math.hypot(*(np.linalg.norm(a - b) for a, b in zip(expected, w.start())))
    for name, trainer in trainers.items():
        if (weights := trainer(w)()) is not None:
            apart = math.hypot(*(np.linalg.norm(a - b) for a, b in zip(expected, weights)))
            assert apart < moved * (1e-9 if w.dtype == "float64" else 1e-2), (name, w, apart, moved)


def microseconds(w, trainers, rounds=7):
    """For one step, with each library at the best of its settings.

    The eager peers take fewer steps, which does not change their cost of each.
    """
    steps = {name: w.steps if name in ("ours", *JAX) else min(w.steps, 2048) for name in trainers}
    runs = {name: trainer(w._replace(steps=steps[name])) for name, trainer in trainers.items()}
    for run in runs.values():
        run()
    best = {}
    for name, time in medians(runs, rounds).items():
        library = name.partition(",")[0]
        best[library] = min(best.get(library, math.inf), 1e6 * time / steps[name])
    return best


def first_call(trainer, w, **options):
    """Seconds and peak megabytes, in a fresh process."""
    code = f"import peers, measure; run = peers.{trainer}(peers.{w!r}, **{options})"
    printed = python("-c", f"{code}; print(measure.seconds(run), measure.peak_megabytes())")
    return list(map(float, printed.split()))


def fixed():
    rows, verdicts, firsts = [], [], []
    libraries = list(dict.fromkeys(name.partition(",")[0] for name in TRAINERS))
    for name, w in WORKLOADS.items():
        trainers = {k: t for k, t in TRAINERS.items() if (k, name) != ("scikit-learn", "survey")}
        check_same(w, trainers)
        times = microseconds(w, trainers)
        rows.append([name, *(times.get(k, "") for k in libraries)])
        verdicts += [
            [name, k, target(times[k] / times["ours"], x)] for k, x in TARGETS[name].items()
        ]
        firsts.append([name, *first_call("ours", w), *first_call("jax_loop", w)])
    show("Microseconds a step", ["", *libraries], rows)
    show("Targets", ["", "against", "we are faster by"], verdicts)
    show("The first call", ["", "ours, s", "ours, peak MB", "JAX, s", "JAX, peak MB"], firsts)


def torch_compile():
    """Why the tables have eager PyTorch."""
    ways = {"eager": False, "torch.compile": True}
    trainers = {k: functools.partial(peers.pytorch, threads=1, compiled=c) for k, c in ways.items()}
    times = microseconds(WORKLOADS["table"], trainers)
    show("PyTorch on the table workload, microseconds a step", list(times), [times.values()])


def draw(random):
    """A network of up to 10,000 parameters."""
    while True:
        task = str(random.choice(["classes", "regression"]))
        hidden = random.integers(3, 90, random.integers(1, 4))
        outputs = random.integers(2, 13) if task == "classes" else random.integers(1, 4)
        sizes = tuple(map(int, (random.integers(2, 80), *hidden, outputs)))
        if (count := sum((m + 1) * n for m, n in zip(sizes, sizes[1:]))) <= 10_000:  # noqa: RUF007
            break
    batch = round(2 ** random.uniform(0, 8))
    choices = ("float32", "float64"), ("relu", "tanh", "sigmoid"), ("plain", "momentum", "adam")
    dtype, activation, optimizer = (str(random.choice(options)) for options in choices)
    steps = int(np.clip(1e9 / (count * (batch + 8)), 1000, 20_000))
    return Workload(
        sizes, batch, dtype, activation, task, optimizer, steps, batch * (1024 // batch)
    )


def drawn(seed=None):
    seed = int(np.random.default_rng().integers(10**6)) if seed is None else seed
    random, rows, trainers = np.random.default_rng(seed), [], {"ours": peers.ours, **JAX}
    for w in (draw(random) for _ in range(20)):
        check_same(w, trainers)
        times = microseconds(w, trainers, rounds=3)
        name = f"{'-'.join(map(str, w.sizes))} {w.activation} {w.task} {w.optimizer} {w.dtype}"
        rows.append([name, w.batch, *times.values(), times["JAX"] / times["ours"]])
    show(
        f"Drawn networks (seed {seed}), microseconds a step",
        ["", "batch", "ours", "JAX", "ratio"],
        rows,
    )
    ratios = [row[-1] for row in rows]
    print("Geometric mean:", target(statistics.geometric_mean(ratios), 2))
    print("Worst:", target(min(ratios), 1))


def choice():
    rows = []
    for name in "survey", "digits":
        for steps in 10, 100, 500, 1000, 3000, 10**4, 10**6:
            w = WORKLOADS[name]._replace(steps=steps)
            times = [
                min(
                    first_call("ours", w, compile=compile)[0]
                    for _ in range(3 if steps < 10**6 else 1)
                )
                if compile is not False or steps < 10**6
                else math.inf  # minutes
                for compile in (None, True, False)
            ]
            rows.append([name, steps, *times, times[0] / min(times[1:])])
    show(
        "compile=, seconds of the first call",
        ["", "steps", "None", "True", "False", "None / best"],
        rows,
    )
