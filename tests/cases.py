"""Expressions that reach every operation, and random graphs built from them."""

from typing import NamedTuple

import numpy as np
import scipy.special

from tinygrad_tr import Value
from tinygrad_tr.compiler import Outcome
from tinygrad_tr.compiler.runner import CompiledRunner


def both_ways(compute, leaves, later=None):
    """What `compute()` gives as machine code and in Python, once the leaves hold `later`."""

    def step():
        outputs = compute()
        for leaf in leaves:  # what no step writes would be folded into constants
            leaf.assign(+leaf.array)
        return Outcome(outputs, [])

    runner, plan = CompiledRunner([step], {}), np.zeros(1, np.int8)
    runner.run(plan)
    for leaf, numbers in zip(leaves, later or ()):
        leaf.data = numbers
    done, compiled = runner.run(plan)
    assert done == 1
    return compiled, np.concatenate(compute(), axis=None)


def scalar_network():
    """A 3-4-4-1 network of scalar Values on four generated rows: its cost, and its 41 weights."""
    random = np.random.default_rng(0)
    layers = [
        [[Value(random.uniform(-1, 1), f"w{k}.{j}.{i}") for i in range(m + 1)] for j in range(n)]
        for k, (m, n) in enumerate([(3, 4), (4, 4), (4, 1)])
    ]
    cost = 0
    for target in 1, -1, -1, 1:
        x = random.normal(size=3).tolist()
        for layer in layers:
            x = [sum((w * a for w, a in zip(neuron, x)), neuron[-1]).tanh() for neuron in layer]
        cost = cost + (x[0] - target) ** 2
    return cost, [w for layer in layers for neuron in layer for w in neuron]


class Case(NamedTuple):
    f: object
    shapes: list
    expected: object = None  # by default, f itself on plain arrays
    positive: bool = False

    def inputs(self, seed=0):
        random = np.random.default_rng(seed)
        sizes = [random.uniform(0.3, 1.3, shape) for shape in self.shapes]
        return [x if self.positive else x * random.choice([-1, 1], np.shape(x)) for x in sizes]


ONE, TWO, CUBE = [(2, 3)], [(2, 3), (3,)], [(2, 3, 4)]
UNARY = "negative positive exp expm1 sin cos tan arctan tanh absolute sign square floor rint"
BINARY = "add subtract multiply divide maximum minimum logaddexp arctan2 fmod"
COMPARISONS = "less less_equal greater greater_equal equal not_equal"
MATMULS = [
    [(3,), (3,)],
    [(2, 3), (3,)],
    [(3,), (3, 2)],
    [(2, 3), (3, 4)],
    [(2, 1), (1, 4)],
    [(2, 2, 3), (3,)],
    [(3,), (2, 3, 2)],
    [(2, 1, 2, 3), (2, 3, 2)],
]
MASK = np.array([[True, False, True], [False, False, True]])
SQUARE = {
    "det": np.linalg.det,
    "slogdet": lambda x: np.multiply(*np.linalg.slogdet(x)),
    "svdvals": np.linalg.svdvals,
    "pinv": np.linalg.pinv,
    "cholesky": lambda x: np.linalg.cholesky(x @ x.T + np.eye(2, dtype=x.dtype)),
    "eigh": lambda x: np.multiply(*np.linalg.eigh(x)) ** 2,
}

CASES = {
    **{name: Case(getattr(np, name), ONE) for name in UNARY.split()},
    **{name: Case(getattr(np, name), TWO) for name in BINARY.split()},
    **{
        n: Case(getattr(np, n), ONE, positive=True)
        for n in ("sqrt", "log", "log2", "log10", "log1p")
    },
    **{
        name: Case(lambda a, b, test=getattr(np, name): np.where(test(a, b), a, b * b), TWO)
        for name in COMPARISONS.split()
    },
    **{
        f"{name} {axis} {keepdims}": Case(
            lambda x, f=getattr(np, name), a=axis, k=keepdims: f(x, axis=a, keepdims=k), CUBE
        )
        for name in ("sum", "mean", "prod", "max", "min", "var", "std")
        for axis, keepdims in [(None, False), (1, False), ((0, -1), True)]
    },
    **{f"matmul {shapes}": Case(np.matmul, shapes) for shapes in MATMULS},
    **{f"dot {shapes}": Case(np.dot, shapes) for shapes in [*MATMULS[2:], [(), (2,)]]},
    "power": Case(np.power, TWO, positive=True),
    "powers": Case(lambda x: x**3 + x**-1 + 2**x + (x * x) ** 0.5 + x**0, ONE),
    "scalars": Case(lambda a, b: (1 - a) / b - 2 / a * b, [(), ()]),
    "logic": Case(lambda a, b: np.where((a > 0) & ~(b > 0) | (a > 1) ^ (b > 1), a, 0) * b, TWO),
    "counting": Case(lambda x: x * (x > 0).sum() + ((x > 0) + (x > 1)), ONE),
    "clip": Case(lambda x: np.clip(x, -0.7, 0.9), ONE),
    "sigmoid": Case(lambda x: x.sigmoid(), ONE, scipy.special.expit),
    "relu": Case(lambda x: x.relu(), ONE, lambda x: np.maximum(x, 0)),
    "softplus": Case(lambda x: x.softplus(), ONE, lambda x: np.log(1 + np.exp(x))),
    "softmax": Case(lambda x: x.softmax(), ONE, lambda x: scipy.special.softmax(x, -1)),
    "log_softmax": Case(lambda x: x.log_softmax(0), ONE, lambda x: scipy.special.log_softmax(x, 0)),
    "logsumexp": Case(lambda x: x.logsumexp(1), CUBE, lambda x: scipy.special.logsumexp(x, 1)),
    "norm": Case(lambda x: np.linalg.norm(x, axis=1) + np.linalg.norm(x), ONE),
    "cumsum": Case(lambda x: np.cumsum(x, 1), ONE),
    "sort": Case(np.sort, ONE),
    "interp": Case(lambda x: np.interp(x, [-2, 0, 2], [1, 3, 2]).astype(x.dtype), ONE),
    "solve": Case(np.linalg.solve, [(2, 2), (2, 3)]),
    **{name: Case(f, [(2, 2)]) for name, f in SQUARE.items()},
    "svd": Case(lambda x: (y := np.linalg.svd(x))[0] ** 2 * y[1] @ y[2][:2] ** 2, ONE),
    "argmax": Case(lambda x: x[0, x.argmax(1)] * x[1, x.argmin(1)], ONE),
    "outer": Case(np.outer, TWO),
    "astype": Case(lambda x: x.astype(np.float64), ONE),
    "reshape": Case(lambda x: x.transpose(1, 2, 0).reshape(4, -1).T, CUBE),
    "squeeze": Case(lambda x: np.squeeze(np.expand_dims(x, (0, 2)), 0), ONE),
    "broadcast_to": Case(lambda x: np.broadcast_to(x, (2, 2, 3)), [(2, 1)]),
    "concatenate": Case(lambda a, b: np.concatenate([a, b[None], MASK, a]), TWO),
    "stack": Case(lambda a, b: np.stack([a[0], b, a[1]], axis=-1), TWO),
    "hstack": Case(lambda a, b: np.hstack([np.vstack([a, b]), b[:, None]]), TWO),
    "slices": Case(lambda x: x[1, ::-1, None, 1:3] * x[0, 1, 2] + np.flip(x)[0, 0, :2], CUBE),
    "integer arrays": Case(lambda x: x[[0, 0, 1], :, [3, 3, -1]] + x[[1, 1, 0]][..., 0], CUBE),
    "mask": Case(lambda x: x[MASK], ONE),
    "iteration": Case(lambda x: sum(row * len(x) for row in x), ONE),
}


def random_graph(seed, xp=np):
    """A function with shared nodes and broadcasting, written against `xp`, and its inputs."""
    random = np.random.default_rng(seed)
    unary = [
        *(xp.tanh, xp.sin, xp.arctan, xp.abs, lambda a: xp.exp(xp.cos(a))),
        *(lambda a: xp.log(1 + a * a), lambda a: xp.sqrt(a**2 + 0.1), lambda a: a.T),
        *(lambda a: xp.sum(a, axis=0, keepdims=True), lambda a: xp.mean(a, axis=1, keepdims=True)),
        lambda a: a[::-1],
    ]
    binary = [
        *(xp.add, xp.subtract, xp.multiply, xp.logaddexp, lambda a, b: a / (1 + b * b)),
        *(
            lambda a, b: xp.maximum(a, b + 0.123),
            lambda a, b: (a + xp.eye(3)) @ (b + xp.eye(3)) / 3,
        ),
    ]
    plan = [
        (random.integers(18), *random.integers(4 + i, size=2))
        for i in range(random.integers(3, 11))
    ]

    def f(*inputs):
        nodes = list(inputs)
        for k, i, j in plan:
            nodes.append(unary[k](nodes[i]) if k < 11 else binary[k - 11](nodes[i], nodes[j]))
        return xp.sum(nodes[-1] * nodes[-2] + nodes[-3])

    return f, [random.normal(size=shape) for shape in [(3, 3), (1, 3), (3, 1), (1, 1)]]
