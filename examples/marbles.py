"""Three red marbles and one blue. Cross-entropy is lowest when the model's share is the bag's."""

import numpy as np

import tinygrad_tr as tg
from tinygrad_tr import losses

red = [1, 1, 1, 0]
nats, bits = losses.BinaryCrossEntropy(), losses.BinaryCrossEntropy(unit="bits")
for q in 0.5, 0.75, 0.9:
    divergence = losses.KLDivergence()(np.log([q, 1 - q]), [0.75, 0.25])
    print(f"q = {q:<4}  {nats(q, red):.6f} nats  {bits(q, red):.6f} bits  KL {divergence:.6f}")
print(f"q = 1     {nats(1, red):.0f}: the model ruled out a marble that is there")

best = tg.minimize(lambda q: nats(q, red), 0.2, lr=0.05, bounds=(0.01, 0.99))
print(f"descent finds q = {best.x:.4f}")
