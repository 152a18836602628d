"""Three deliveries took 2, 4 and 12 hours. The best single guess depends on the cost."""

import tinygrad_tr as tg
from tinygrad_tr import losses, optim

hours = [2, 4, 12]
mse, ridge = losses.MSE(), losses.L2(1)
costs = {
    "squared error: the mean": lambda c: mse(c, hours),
    "absolute error: the median": lambda c: losses.MAE()(c, hours),
    "the last delivery counts twice": lambda c: mse(c, hours, weight=[1, 1, 2]),
    "too low costs three times as much": lambda c: losses.Asymmetric(under=3, over=1)(c, hours),
    "squared error plus a penalty": lambda c: mse(c, hours) + ridge(c),
}
# Costs with corners need a shrinking rate, or descent keeps hopping over the corner.
rate = optim.exponential_decay(0.2, 0.996)
for story, cost in costs.items():
    print(f"{tg.minimize(cost, 0, rate, steps=2000).x:5.2f}  {story}")

bounded = tg.minimize(lambda c: mse(c, hours), 0, lr=0.1, steps=100, bounds=(0, 5))
print(f"{bounded.x:5.2f}  squared error, but at most 5 hours: {bounded.status}")
