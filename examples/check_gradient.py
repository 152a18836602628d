"""Compare gradients with finite differences: a right one, a wrong one, and a kink."""

import numpy as np

import tinygrad_tr as tg

print(tg.gradcheck(lambda x, y: x * y + np.tanh(x), 2, -3), end="\n\n")

# This rule forgets the 3 in 3x². The check finds it among the other operations.
cube = tg.primitive(lambda x: x**3, lambda g, out, x: g * x**2, name="cube")
print(tg.gradcheck(lambda x: np.sin(cube(x)).sum(), [0.5, 1.2]), end="\n\n")

# At 0, relu has no derivative to check.
print(tg.gradcheck(lambda x: x.relu(), 0))
