"""The same training run in each library, each at its best.

A trainer takes a Workload and returns a function that runs it from the start and gives the final
weights. What a peer can prepare beforehand, such as its shuffled row numbers, is not timed.
"""

import itertools
import warnings
from typing import NamedTuple

import numpy as np

import tinygrad_tr as tg
from tinygrad_tr import losses, nn, optim


class Workload(NamedTuple):
    sizes: tuple
    batch: int
    dtype: str = "float64"
    activation: str = "relu"
    task: str = "classes"  # or "regression", or "survey"
    optimizer: str = "plain"  # or "momentum", or "adam"
    steps: int = 1000
    rows: int = 1024

    @property
    def lr(self):
        return 1.0 if self.task == "survey" else 0.01 if self.optimizer == "plain" else 0.001

    def model(self):
        if self.task == "survey":
            return nn.SurveyNet()
        return nn.MLP(self.sizes, self.activation, seed=0, dtype=self.dtype)

    def start(self):
        return [p.data for p in self.model().parameters()]

    def data(self):
        """Generated rows, whose targets come from a random linear map."""
        if self.task == "survey":
            return nn.survey_data()
        random = np.random.default_rng(0)
        x = random.normal(size=(self.rows, self.sizes[0]))
        y = x @ random.normal(size=(self.sizes[0], self.sizes[-1])) / self.sizes[0] ** 0.5
        return x.astype(self.dtype), y.argmax(1) if self.task == "classes" else y.astype(self.dtype)

    def descent(self, parameters):
        if self.optimizer == "adam":
            return optim.Adam(parameters, self.lr, self.batch)
        momentum = 0.9 if self.optimizer == "momentum" else 0
        return optim.MiniBatch(parameters, self.lr, self.batch, momentum=momentum)

    def batches(self):
        """The row numbers of each step, as tinygrad_tr will draw them."""
        descent = self.descent([tg.Value(0)])
        epochs = itertools.chain.from_iterable(
            descent.batches(self.rows) for _ in itertools.count()
        )
        return np.array(list(itertools.islice(epochs, self.steps)))


def ours(w, compile=None):
    x, y = w.data()
    loss = {"survey": losses.HalfSquaredError, "classes": losses.CrossEntropy}.get(
        w.task, losses.MSE
    )
    model, start = w.model(), w.start()

    def run():
        for p, data in zip(model.parameters(), start):
            p.data = data.copy()
        tg.fit(
            model,
            loss(),
            w.descent(model.parameters()),
            x,
            y,
            steps=w.steps,
            compile=compile,
            progress=False,
        )
        return [p.data for p in model.parameters()]

    return run


def jax_loop(w, unroll=1):
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    activation = {"relu": jax.nn.relu, "tanh": jnp.tanh, "sigmoid": jax.nn.sigmoid}[w.activation]

    def cost(params, x, y):
        if w.task == "survey":
            return (
                0.5 * ((jax.nn.sigmoid(jax.nn.sigmoid(x @ params[0]) @ params[1]) - y) ** 2).sum()
            )
        for i in range(0, len(params), 2):
            x = (activation(x) if i else x) @ params[i] + params[i + 1]
        if w.task == "regression":
            return ((x - y) ** 2).mean()
        return (
            -(jax.nn.log_softmax(x) * jax.nn.one_hot(y, w.sizes[-1], dtype=x.dtype)).sum(1).mean()
        )

    @jax.jit
    def loop(params, x, y, batches):
        def step(state, rows):
            params, m, v, t = state
            g = jax.grad(cost)(params, *((x, y) if rows is None else (x[rows], y[rows])))
            if w.optimizer == "momentum":
                g = m = [0.9 * a + b for a, b in zip(m, g)]
            if w.optimizer == "adam":
                t = t + 1
                m = [0.9 * a + 0.1 * b for a, b in zip(m, g)]
                v = [0.999 * a + 0.001 * b * b for a, b in zip(v, g)]
                first, second = ((1 - beta**t).astype(w.dtype) for beta in (0.9, 0.999))
                g = [a / first / (jnp.sqrt(b / second) + 1e-8) for a, b in zip(m, v)]
            return ([p - w.lr * d for p, d in zip(params, g)], m, v, t), None

        zeros = [jnp.zeros_like(p) for p in params]
        start = params, zeros, zeros, 0.0
        return jax.lax.scan(step, start, batches, length=w.steps, unroll=unroll)[0][0]

    batches = None if w.task == "survey" else w.batches().astype(np.int32)
    arguments = jax.device_put((w.start(), *w.data(), batches))
    return lambda: jax.block_until_ready(loop(*arguments))


def pytorch(w, threads=None, compiled=False):
    import torch

    x, y = map(torch.from_numpy, w.data())
    batches = [None] * w.steps if w.task == "survey" else torch.from_numpy(w.batches())
    start, threads = w.start(), threads or torch.get_num_threads()

    def cost_of(params, x, y):
        if w.task == "survey":
            return 0.5 * (((x @ params[0]).sigmoid() @ params[1]).sigmoid() - y).square().sum()
        hidden = torch.addmm(params[1], x, params[0]).relu()
        return torch.nn.functional.cross_entropy(torch.addmm(params[3], hidden, params[2]), y)

    cost_of = torch.compile(cost_of) if compiled else cost_of

    def run():
        before = torch.get_num_threads()
        torch.set_num_threads(threads)
        params = [torch.tensor(p, requires_grad=True) for p in start]
        for rows in batches:
            cost = cost_of(params, x, y) if rows is None else cost_of(params, x[rows], y[rows])
            gradients = torch.autograd.grad(cost, params)
            with torch.no_grad():  # quicker than torch.optim.SGD
                torch._foreach_add_(params, gradients, alpha=-w.lr)
        torch.set_num_threads(before)
        return [p.detach().numpy() for p in params]

    return run


def numpy_by_hand(w):
    (x, y), start = w.data(), w.start()
    batches = None if w.task == "survey" else w.batches()

    def survey():
        syn0, syn1 = (p.copy() for p in start)
        for _ in range(w.steps):
            l1 = 1 / (1 + np.exp(-x.dot(syn0)))
            l2 = 1 / (1 + np.exp(-l1.dot(syn1)))
            delta2 = (l2 - y) * l2 * (1 - l2)
            delta1 = delta2.dot(syn1.T) * l1 * (1 - l1)
            syn1 -= l1.T.dot(delta2)
            syn0 -= x.T.dot(delta1)
        return [syn0, syn1]

    def classifier():
        w0, b0, w1, b1 = params = [p.copy() for p in start]
        each = np.arange(w.batch)
        for rows in batches:
            inputs = x[rows]
            hidden = np.maximum(inputs @ w0 + b0, 0)
            logits = hidden @ w1 + b1
            delta2 = np.exp(logits - logits.max(1, keepdims=True))
            delta2 /= delta2.sum(1, keepdims=True)
            delta2[each, y[rows]] -= 1
            delta2 *= w.lr / w.batch
            delta1 = (delta2 @ w1.T) * (hidden > 0)
            w1 -= hidden.T @ delta2
            b1 -= delta2.sum(0)
            w0 -= inputs.T @ delta1
            b0 -= delta1.sum(0)
        return params

    return survey if w.task == "survey" else classifier


def scikit_learn(w):
    """It has one logistic output for two classes, so there its weights cannot be compared."""
    from sklearn.neural_network import MLPClassifier

    (x, y), start = w.data(), w.start()
    rows = w.batches().ravel()
    x, y = x[rows], y[rows]

    class FromOurStart(MLPClassifier):
        def _init_coef(self, inputs, outputs, dtype):
            weight, bias = start[:2] if (inputs, outputs) == start[0].shape else start[2:]
            return weight[:, :outputs].copy(), bias[:outputs].copy()

    def run():
        settings = {"alpha": 0, "momentum": 0, "shuffle": False, "max_iter": 1, "solver": "sgd"}
        model = FromOurStart(w.sizes[1:-1], batch_size=w.batch, learning_rate_init=w.lr, **settings)
        with warnings.catch_warnings(action="ignore"):
            model.fit(x, y)
        pairs = zip(model.coefs_, model.intercepts_)
        return [p for pair in pairs for p in pair] if w.sizes[-1] > 2 else None

    return run
