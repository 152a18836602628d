"""Train the cat-hygiene survey network: first by hand, then with fit."""

import tinygrad_tr as tg
from tinygrad_tr import losses, metrics, nn, optim

x, y = nn.survey_data()
loss = losses.HalfSquaredError()

# One step of learning has four parts.
net = nn.SurveyNet()
descent = optim.GD(net.parameters(), lr=1)
for _ in range(1000):
    descent.zero_grad()  # forget the last gradient
    cost = loss(net(x), y)  # feed forward
    cost.backward()  # backpropagate
    descent.step()  # move downhill
print(f"error after  1,000 steps: {metrics.mae(net(x), y):.8f}")

# fit runs the same loop as machine code, and goes on from where we stopped.
tg.fit(net, loss, descent, x, y, steps=59_000)
print(f"error after 60,000 steps: {metrics.mae(net(x), y):.8f}")
for answers, bought, prediction in zip(x, y, net(x)):
    print(f"answers {answers}, bought {bought}, prediction {prediction:.8f}")
