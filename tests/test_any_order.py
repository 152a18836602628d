"""Everything a user can do to a small model, in random order, against the same thing by hand."""

import copy
import tempfile
from pathlib import Path

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from numpy.testing import assert_allclose

import tinygrad_tr as tg
from tinygrad_tr import Value, losses, nn, optim

X, Y = np.array([[1.0, 2], [-1, 0.5], [0, -1]]), np.array([[1.0], [0], [-2]])
NAMES = "first", "second"
names = st.sampled_from(NAMES)


class Net(nn.Module):
    """x @ first, plus x @ second if asked; with a running mean of its outputs."""

    def __init__(self):
        self.first, self.second = (nn.Linear(2, 1, bias=False, seed=i) for i in range(2))
        self.mean = Value(0, requires_grad=False)

    def forward(self, x, both=True):
        y = self.first(x) + self.second(x) if both else self.first(x)
        self.mean.data = 0.5 * self.mean.data + 0.5 * y.data.mean()
        return y


class ByHand:
    """The same in NumPy. As in PyTorch, a gradient is None until one comes."""

    def __init__(self, net, adam):
        self.w = {name: getattr(net, name).weight.data.copy() for name in NAMES}
        self.grad, self.frozen = dict.fromkeys(NAMES), set()
        self.m, self.v, self.t = (dict.fromkeys(NAMES, 0) for _ in range(3))
        self.mean, self.steps, self.adam = 0, 0, adam

    def forward(self, both):
        used = NAMES if both else NAMES[:1]
        y = sum(X @ self.w[name] for name in used)
        self.mean = 0.5 * self.mean + 0.5 * y.mean()
        return {name: 2 * X.T @ (y - Y) / 3 for name in used if name not in self.frozen}

    def step(self, grads):
        rate = 0.1 * 0.9**self.steps
        self.steps += 1
        for name, g in grads.items():
            if g is None or name in self.frozen:
                continue
            self.t[name] += 1
            self.m[name] = 0.9 * self.m[name] + (0.1 if self.adam else 1) * g
            self.v[name] = 0.999 * self.v[name] + 0.001 * g * g
            change = self.m[name]
            if self.adam:
                size = np.sqrt(self.v[name] / (1 - 0.999 ** self.t[name]))
                change = change / (1 - 0.9 ** self.t[name]) / (size + 1e-3)
            self.w[name] = self.w[name] - rate * change


class AnyOrder(RuleBasedStateMachine):
    @initialize(adam=st.booleans())
    def make(self, adam):
        self.net, rate = Net(), optim.exponential_decay(0.1, 0.9)
        params = self.net.parameters()
        self.optimizer = (
            optim.Adam(params, rate, eps=1e-3) if adam else optim.GD(params, rate, momentum=0.9)
        )
        self.hand, self.costs, self.saved = ByHand(self.net, adam), [], None
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name, "model")

    def teardown(self):
        if hasattr(self, "folder"):
            self.folder.cleanup()

    def weight(self, name):
        return getattr(self.net, name).weight

    @rule(both=st.booleans(), graph=st.booleans())
    def forward(self, both, graph):
        slopes = self.hand.forward(both)
        if graph:
            self.costs += [(losses.MSE()(self.net(X, both), Y), slopes)][: len(slopes)]
        else:
            with tg.no_grad():
                self.net(X, both)

    @precondition(lambda self: self.costs)
    @rule(which=st.integers(0, 9))
    def backward(self, which):
        cost, slopes = self.costs[which % len(self.costs)]
        cost.backward()
        for name in slopes.keys() - self.hand.frozen:
            old = self.hand.grad[name]
            self.hand.grad[name] = slopes[name] + (0 if old is None else old)

    @rule()
    def zero_grad(self):
        self.optimizer.zero_grad()
        self.hand.grad = dict.fromkeys(NAMES)

    @rule()
    def step(self):
        self.optimizer.step()
        self.hand.step(self.hand.grad)

    @rule(name=names, how=st.integers(0, 3), number=st.integers(-2, 2))
    def write(self, name, how, number):
        p = self.weight(name)
        if how == 0:
            p.data = p.data + number
        elif how == 1:
            p.data += number
        elif how == 2:
            p.data[0], p.data[1] = p.data + number
        else:
            with tg.no_grad():
                p += number
        self.hand.w[name] = self.hand.w[name] + number

    @rule(name=names, trained=st.booleans())
    def freeze(self, name, trained):
        getattr(self.net, name).requires_grad = trained
        (self.hand.frozen.discard if trained else self.hand.frozen.add)(name)

    @precondition(lambda self: len(self.hand.frozen) < 2)
    @rule(steps=st.integers(1, 3), compile=st.booleans())
    def fit(self, steps, compile):
        tg.fit(self.net, losses.MSE(), self.optimizer, X, Y, steps, compile=compile)
        for _ in range(steps):
            self.hand.step(self.hand.forward(both=True))

    @rule()
    def save(self):
        tg.save(self.path, self.net, self.optimizer)
        self.saved = copy.deepcopy(self.hand)

    @precondition(lambda self: self.saved)
    @rule(resume=st.booleans())
    def load(self, resume):
        tg.load(self.path, self.net, self.optimizer if resume else None)
        for key in ["w", "mean", *["m", "v", "t", "steps"] * resume]:
            setattr(self.hand, key, copy.deepcopy(getattr(self.saved, key)))

    @invariant()
    def agree(self):
        for name in NAMES:
            p, g = self.weight(name), self.hand.grad[name]
            assert_allclose((+p).data, self.hand.w[name], 1e-9, 1e-11)
            assert_allclose(p.grad, 0 if g is None else g, 1e-9, 1e-11)
        assert_allclose(self.net.mean.item(), self.hand.mean, 1e-9, 1e-11)
        assert self.optimizer.steps == self.hand.steps


TestAnyOrder = AnyOrder.TestCase
TestAnyOrder.settings = settings(max_examples=100, stateful_step_count=40)
