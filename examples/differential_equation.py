"""A network solves u'' + u = 0, u(0) = 0, u'(0) = 1, with no data: the equation is its loss."""

import numpy as np

import tinygrad_tr as tg
from tinygrad_tr import nn, optim


class Solution(nn.Module):
    def __init__(self):
        self.net = nn.MLP([1, 16, 16, 1], "tanh", seed=0)

    def u(self, t):
        return t + t**2 * self.net(t)  # which meets both conditions at 0

    def forward(self, t):
        # Each row's u depends on its own t alone, so the gradient of the sum has every slope.
        slope = tg.grad(lambda t: self.u(t).sum())
        curvature = tg.grad(lambda t: slope(t).sum())
        return curvature(t) + self.u(t)


model, times = Solution(), np.linspace(0, np.pi, 64)[:, None]
descent = optim.Adam(model.parameters(), optim.cosine_decay(0.01, 6000), betas=(0.9, 0.99))
tg.fit(model, lambda residual: residual**2, descent, times, steps=6000)

between = np.linspace(0, np.pi, 501)[:, None]
error = abs(model.u(between).data - np.sin(between)).max()
print(f"against sin(t), the largest error: {error:.5f}")
assert error < 0.005
