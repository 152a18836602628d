"""A low training cost proves nothing about new rows. The points are generated: a noisy wave."""

import numpy as np

import tinygrad_tr as tg
from tinygrad_tr import losses, metrics, nn, optim, viz

random = np.random.default_rng(1)


def wave(rows):
    x = random.uniform(-3, 3, (rows, 1))
    return x, np.sin(x) + random.normal(0, 0.3, (rows, 1))


(x, y), validation, (new_x, new_y) = wave(20), wave(40), wave(1000)
cures = {
    "no cure": {},
    "L2 penalty": {"penalty": losses.L2(0.003)},
    "early stopping": {"patience": 200},
}
histories = {}
for name, cure in cures.items():
    model = nn.MLP([1, 32, 32, 1], activation="tanh", seed=0)  # the same start for each cure
    adam = optim.Adam(model.parameters(), lr=0.005)
    histories[name] = tg.fit(model, losses.MSE(), adam, x, y, 6000, validation=validation, **cure)
    known, new = metrics.rmse(model(x), y), metrics.rmse(model(new_x), new_y)
    print(f"{name:<14}  RMSE {known:.2f} on the training rows, {new:.2f} on new ones")

axes = viz.loss_curves(histories)
axes.set_xscale("log")
axes.figure.savefig("overfitting.png")
