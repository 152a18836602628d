"""The start and the rate decide where descent ends."""

import matplotlib.pyplot as plt

import tinygrad_tr as tg
from tinygrad_tr import viz


def f(x):
    return x**4 - 5 * x**3 + x**2 + 21 * x - 18


for start, lr, story in [
    (-2, 0.01, "the global minimum"),
    (6, 0.01, "only the local minimum, and not quite there"),
    (-2, 0.046, "too fast to settle: it hops between two points"),
    (-2, 0.05, "lands on the hilltop, where the slope is zero too"),
    (-2, 0.1, "overflows"),
]:
    result = tg.minimize(f, start, lr, steps=50)
    print(f"from {start:2} at rate {lr:<5}: x = {result.x:<10.6g} {result.status:<10}  {story}")

figure, panels = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
for start, axes in zip((1.6, 1.9), panels):  # either side of the hilltop
    viz.descent(f, tg.minimize(f, start, lr=0.02, steps=100), axes)
figure.savefig("quartic.png")
