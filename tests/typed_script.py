"""What a user who runs strict mypy might write."""

import numpy as np

import tinygrad_tr as tg
from tinygrad_tr import Value, losses, nn, optim, tables, viz


class Line(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.w, self.layer = Value(1.0), nn.Linear(3, 1, seed=0)

    def forward(self, x: Value) -> Value:
        return (2 * self.w * self.layer(x) - 1).tanh() ** 2


def cost(x: Value) -> Value:
    return (x * np.ones(1)).exp().sum() + x.reshape(-1, 1).T.mean(axis=1)[0] / abs(-x).max()


x, y = nn.survey_data()
model = Line()
descent = optim.MiniBatch(model.parameters(), optim.step_decay(0.1, 0.5, 2), 2, momentum=0.5)
history: tg.History = tg.fit(model, losses.MSE(), descent, x, y, epochs=2, penalty=losses.L2(0.1))
last: float = (
    history.loss[-1] + tg.metrics.rmse(model(x), y) + tg.minimize(cost, [1.0], steps=2).value
)
model.w.data -= 0.1 * model.w.grad
model.w.grad = 0
with tg.no_grad():
    number: float = cost(Value([1, 2])).item()
culprit: str | None = tg.gradcheck(cost, [1, 2]).culprit
slope = tg.grad(cost)(np.ones(2))
source: str = viz.graph(model(x)).source
tg.save("line.safetensors", model)
again: Line = tg.load("line.safetensors", into=Line())
columns = tables.read("examples/generated_survey.csv")
