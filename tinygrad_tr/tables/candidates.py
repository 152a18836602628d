"""Models of one shape with different penalties, trained side by side by one call of `fit`."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import nn
from ..engine import Array, Value, as_value

_STEEPEST = (
    0.01  # L2 penalty; a stronger one is had by shrinking the input, which keeps descent calm
)


class Penalty(NamedTuple):
    """`l2` is on the squares of each feature's weights, and infinity leaves the feature out. Later
    layers take its smallest. `l1` is on their length, so it switches useless features off."""

    l2: Array
    l1: float = 0


class Candidates(nn.Module):
    """Linear models, or ReLU networks, which start near the output `start`.

    Its own output has the axes (row, candidate, class).
    """

    def __init__(
        self, hidden: Sequence[int], penalties: Sequence[Penalty], start: Array, seed: int
    ) -> None:
        l2, l1 = map(np.array, zip(*penalties))
        (self.count, width), random = l2.shape, np.random.default_rng(seed)
        shapes = list(itertools.pairwise([width, *hidden, len(start)]))
        matrices = [
            random.uniform(-1, 1, (self.count, m, n)) * np.sqrt(6 / (m + n)) * bool(hidden)
            for m, n in shapes
        ]
        biases: list[Array] = [np.zeros((self.count, 1, n)) for _, n in shapes]
        biases[-1] += start
        # The first layers stand side by side in one matrix, which makes one wide product.
        matrices[0], biases[0] = np.hstack(list(matrices[0])), biases[0].ravel()
        self.matrices = [Value(matrix, dtype="float32") for matrix in matrices]
        self.biases = [Value(bias, dtype="float32") for bias in biases]
        first = l2.T.repeat(shapes[0][1], 1)
        self.gain = np.sqrt(_STEEPEST / first.clip(_STEEPEST)).astype("f")
        # Divided by their count, since a loss takes the mean over the candidates too.
        strengths = [first.clip(0, _STEEPEST), *[l2.min(1)[:, None, None]] * len(hidden)]
        self.l2 = [(strength / self.count).astype("f") for strength in strengths]
        self.l1 = (l1 / self.count).astype("f")

    def forward(self, x: Array | Value) -> Value:
        h = as_value(x) @ (self.matrices[0] * self.gain) + self.biases[0]
        h = h.reshape(len(h), self.count, -1).transpose(1, 0, 2)
        for matrix, bias in zip(self.matrices[1:], self.biases[1:]):
            h = h.relu() @ matrix + bias
        return as_value(h.transpose(1, 0, 2))

    def penalty(self) -> Value:
        """The mean of the candidates' penalties."""
        squares = [matrix**2 for matrix in self.matrices]
        lengths = (squares[0].reshape(len(self.gain), self.count, -1).sum(-1) + 1e-7).sqrt()
        ridges = ((strength * w).sum() for strength, w in zip(self.l2, squares))
        return as_value(sum(ridges, (self.l1 * lengths).sum()))

    def paths(self, shares: Array, binary: bool) -> list[nn.MLP]:
        """Plain networks whose outputs add up to the candidates', each times its share."""
        first = np.hsplit(self.matrices[0].array * self.gain, self.count)
        layers = [np.array(first), self.biases[0].array.reshape(self.count, 1, -1)]
        layers += [p.array for pair in zip(self.matrices[1:], self.biases[1:]) for p in pair]
        layers[-2:] = (x * shares[:, None, None] for x in layers[-2:])
        if binary:  # the logit of no is 0
            layers[-2:] = (np.concatenate([0 * x, x], -1) for x in layers[-2:])
        if len(layers) == 2:  # a sum of linear models is one
            return [_network([x.sum(0) for x in layers])]
        return [_network([x[k] for x in layers]) for k in np.flatnonzero(shares)]


def _network(layers: list[Array]) -> nn.MLP:
    network = nn.MLP([len(layers[0]), *(weight.shape[1] for weight in layers[::2])], seed=0)
    for parameter, numbers in zip(network.parameters(), layers):
        parameter.data = numbers.reshape(parameter.shape)
    return network
