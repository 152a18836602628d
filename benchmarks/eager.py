"""What does not go through `fit` alone: whole processes, written-out loops and scalar graphs."""

import compileall
import gc
import random
import tracemalloc

import numpy as np
from measure import medians, python, show, target

import tinygrad_tr as tg
from tinygrad_tr import losses, nn, optim

_START = """
import numpy as np
x = np.array([[1, 0, 1], [0, 1, 1], [0, 0, 1], [1, 1, 1.0]])
y = np.array([[1], [1], [0], [0.0]])
random = np.random.RandomState(1)
syn0 = 2 * random.random((3, 4)) - 1; syn1 = 2 * random.random((4, 1)) - 1
"""
SCRIPTS = {
    "ours": """
import tinygrad_tr as tg
net = tg.nn.SurveyNet(); x, y = tg.nn.survey_data()
tg.fit(net, tg.losses.HalfSquaredError(), tg.optim.GD(net.parameters(), 1), x, y, steps=60_000)
print(f"{net(x).data[0, 0]:.8f}")
""",
    "NumPy": _START
    + """
for _ in range(60_001):
    l1 = 1 / (1 + np.exp(-x.dot(syn0))); l2 = 1 / (1 + np.exp(-l1.dot(syn1)))
    delta2 = (l2 - y) * l2 * (1 - l2); delta1 = delta2.dot(syn1.T) * l1 * (1 - l1)
    syn1 -= l1.T.dot(delta2); syn0 -= x.T.dot(delta1)
print(f"{l2[0, 0]:.8f}")
""",
    "JAX": _START
    + """
import jax
jax.config.update("jax_enable_x64", True)
net = lambda w: jax.nn.sigmoid(jax.nn.sigmoid(x @ w[0]) @ w[1])
slope = jax.grad(lambda w: 0.5 * ((net(w) - y) ** 2).sum())
step = lambda _, w: [p - g for p, g in zip(w, slope(w))]
train = jax.jit(lambda w: net(jax.lax.fori_loop(0, 60_000, step, w)))
print(f"{np.array(train([syn0, syn1]))[0, 0]:.8f}")
""",
}


def processes():
    compileall.compile_dir(tg.__path__[0], quiet=1)  # as installing does
    assert len({python("-c", script) for script in SCRIPTS.values()}) == 1
    times = medians(
        {name: lambda s=script: python("-c", s) for name, script in SCRIPTS.items()}, 15
    )
    show("The survey as a whole process, seconds", list(times), [times.values()])
    print("Against the faster:", target(min(times["NumPy"], times["JAX"]) / times["ours"], 4))

    code = "import time; t = time.perf_counter; a = t(); import numpy; b = t(); import tinygrad_tr"
    found = [python("-c", f"{code}; print(b - a, t() - b)").split() for _ in range(9)]
    numpy, ours = np.median(np.array(found, float), axis=0)
    print(
        f"\nImport: NumPy {1e3 * numpy:.0f} ms, then ours {1e3 * ours:.0f} ms;",
        target(numpy / ours, 3),
    )


def written_out(steps=2000):
    import autograd
    import autograd.numpy as anp
    import mygrad
    import torch

    x, y = nn.survey_data()
    start = [p.data for p in nn.SurveyNet().parameters()]

    def ours():
        net, loss = nn.SurveyNet(), losses.HalfSquaredError()
        descent = optim.GD(net.parameters(), lr=1)
        for _ in range(steps):
            descent.zero_grad()
            loss(net(x), y).backward()
            descent.step()
        return net.syn0.data

    def with_torch(threads):
        torch.set_num_threads(threads)
        inputs, targets = torch.tensor(x), torch.tensor(y)
        syn0, syn1 = (torch.tensor(p, requires_grad=True) for p in start)
        descent = torch.optim.SGD([syn0, syn1], lr=1)
        for _ in range(steps):
            descent.zero_grad()
            (
                0.5 * (((inputs @ syn0).sigmoid() @ syn1).sigmoid() - targets).square().sum()
            ).backward()
            descent.step()
        return syn0.detach().numpy()

    def with_mygrad(guard):
        sigmoid, (syn0, syn1) = mygrad.nnet.sigmoid, map(mygrad.tensor, start)
        with guard:
            for _ in range(steps):
                (0.5 * ((sigmoid(sigmoid(x @ syn0) @ syn1) - y) ** 2).sum()).backward()
                syn0.data -= syn0.grad
                syn1.data -= syn1.grad
        return syn0.data

    def with_autograd():
        def cost(w):
            l1 = 1 / (1 + anp.exp(-anp.dot(x, w[0])))
            return 0.5 * anp.sum((1 / (1 + anp.exp(-anp.dot(l1, w[1]))) - y) ** 2)

        w, slope = start, autograd.grad(cost)
        for _ in range(steps):
            w = [p - g for p, g in zip(w, slope(w))]
        return w[0]

    runs = {"ours": ours, "autograd": with_autograd}
    runs |= {"PyTorch, 1 thread": lambda: with_torch(1), "PyTorch, 2": lambda: with_torch(2)}
    runs["MyGrad"] = lambda: with_mygrad(mygrad.mem_guard_on)
    runs["MyGrad, unguarded"] = lambda: with_mygrad(mygrad.mem_guard_off)
    expected = ours()
    for run in runs.values():
        np.testing.assert_allclose(run(), expected, rtol=1e-9)
    times = {name: 1e6 * time / steps for name, time in medians(runs).items()}
    show("The survey step with backward() and step(), microseconds", list(times), [times.values()])
    pytorch = min(times["PyTorch, 1 thread"], times["PyTorch, 2"])
    print("Against PyTorch:", target(pytorch / times["ours"], 1.3))


def scalars():
    from micrograd.engine import Value as Micrograd

    def pass_through(kind):
        draw = random.Random(0).uniform
        sizes = (2, 16), (16, 16), (16, 1)
        layers = [[[kind(draw(-1, 1)) for _ in range(m + 1)] for _ in range(n)] for m, n in sizes]
        cost = kind(0)
        for _ in range(100):
            x = [kind(draw(-1, 1)), kind(draw(-1, 1))]
            for layer in layers:
                x = [sum((w * a for w, a in zip(neuron, x)), neuron[-1]) for neuron in layer]
                x = x if layer is layers[-1] else [a.relu() for a in x]
            cost = cost + (x[0] - 1) ** 2
        cost.backward()
        return layers[0][0][0].grad

    kinds, peaks, slopes = {"ours": tg.Value, "micrograd": Micrograd}, {}, []
    # Each pays for freeing its own graph; micrograd's needs the cycle collector.
    times = medians(
        {name: lambda k=kind: (pass_through(k), gc.collect()) for name, kind in kinds.items()}
    )
    for name, kind in kinds.items():
        tracemalloc.start()
        slopes.append(pass_through(kind))
        peaks[name] = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
    np.testing.assert_allclose(*slopes, rtol=1e-9)
    rows = [[name, times[name], peaks[name]] for name in kinds]
    show("Scalar Values, 2-16-16-1 over 100 points", ["", "seconds", "peak MB"], rows)
    print("Time:", target(times["micrograd"] / times["ours"], 3))
    print("Memory:", target(peaks["micrograd"] / peaks["ours"], 2))
