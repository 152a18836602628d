"""A line wx + b has two parameters, so its cost is a surface. The points are generated."""

import numpy as np

import tinygrad_tr as tg
from tinygrad_tr import losses, viz

x = np.linspace(0, 2, 20)
y = 3 * x + 1 + np.random.default_rng(0).normal(0, 0.2, 20)


def cost(line):
    w, b = line
    return losses.MSE()(w * x + b, y)


plain = tg.minimize(cost, [0, 4], lr=0.1, steps=600)
rolling = tg.minimize(cost, [0, 4], lr=0.1, steps=600, momentum=0.7)
print("descent:      ", plain.x.round(4), plain.status)
print("least squares:", np.polyfit(x, y, 1).round(4))
paths = {"plain": plain, "with momentum": rolling}
viz.contour(cost, paths, names=("w", "b")).figure.savefig("line.png")
