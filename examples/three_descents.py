"""All rows, one row, or sixteen rows a step: three ways down. The points are generated."""

import numpy as np

import tinygrad_tr as tg
from tinygrad_tr import Value, losses, nn, optim, viz

random = np.random.default_rng(0)
x = random.normal(0.5, 1, 128)
y = 3 * x + 1 + random.normal(0, 1, 128)


class Line(nn.Module):
    def __init__(self):
        self.w, self.bias = Value(-1), Value(4)

    def forward(self, x):
        return self.w * x + self.bias


descents = {
    "GD": lambda p: optim.GD(p, lr=0.05),
    "SGD": lambda p: optim.SGD(p, lr=optim.inverse_time_decay(0.05, 0.01)),
    "mini-batch": lambda p: optim.MiniBatch(p, lr=0.05, batch_size=16),
}
paths = {}
for name, make in descents.items():
    line = Line()
    history = tg.fit(line, losses.MSE(), make(line.parameters()), x, y, steps=128, keep=range(129))
    paths[name] = [(kept["w"], kept["bias"]) for kept in history.weights.values()]
    print(f"{name:<10} 128 steps in {len(history.loss):3} epochs: {line.w:.2f} x + {line.bias:.2f}")

axes = viz.contour(lambda p: losses.MSE()(p[0] * x + p[1], y), paths, names=("w", "b"))
axes.figure.savefig("three_descents.png")
