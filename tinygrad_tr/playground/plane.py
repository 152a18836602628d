"""The plane tab: points in two classes, and the boundary that a network draws between them."""

import re
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from .. import losses, metrics, nn, optim
from ..compiler import unavailable
from ..engine import Array, no_grad
from ..locales import mistake, say
from ..nn.activations import ACTIVATIONS
from ..nn.plane import SHAPES
from ..training import fit, survey
from ..viz.tensors import number
from .charts import Chart, Moving, Scale, StepScale, height_scale
from .form import Form
from .lesson import Lesson

MOST_POINTS, MOST_LAYERS, MOST_NEURONS = 400, 4, 32
_COUNTS = [10, 20, 30, 50, 70, 100, 150, 200, 300, MOST_POINTS]
_STEPS = [0, *(k * 10**power for power in range(4) for k in (1, 2, 3, 5)), 10_000, 20_000]
_NOISES = [i / 100 for i in range(31)]
_BATCHES = [1, 2, 4, 8, 16, 32, 64, 128, 256, MOST_POINTS]
_PLACED = "-0.5 0.5 0\n0.5 0.5 1\n0.5 -0.5 0\n-0.5 -0.5 1"
_HELD_EVERY = 5
_GRID = np.linspace(-1.1, 1.1, 49)  # wider than the chart, so that no outline runs along its edge
_SURE = float(np.log(0.9 / 0.1))


class Scores(NamedTuple):
    """Of the training points or of the held-out ones, in each frame."""

    name: str
    loss: list[float]
    accuracy: list[float]


class Course(NamedTuple):
    """Training, frame by frame."""

    scores: list[Scores]
    regions: dict[str, Moving]  # by their class in the style sheet


class Plane(Lesson):
    """Each fifth point is held out of training."""

    name, parts = "plane", ("boundary",)

    def __init__(self, form: Form) -> None:
        self.shape = form.choice(
            "shape", {name: say(f"shape_{name}") for name in (*SHAPES, "placed")}, "rings"
        )
        self.lr, self.steps = form.rate(0.03), form.whole("steps", 3000, _STEPS)
        self.layers = form.text("layers", "8, 8", _read_layers)
        self.activation = form.choice("activation", {name: name for name in ACTIVATIONS}, "tanh")
        descents = {name: say(f"by_{name}") for name in ("adam", *survey.OPTIMIZERS)}
        self.descent = form.choice("descent", descents)
        self.batch = None
        if self.descent in ("adam", "minibatch"):
            self.batch = form.whole("batch", 32, _BATCHES)
        self.seed = form.seed(0)
        if self.shape == "placed":
            form.choice("pen", {"0": say("class_0"), "1": say("class_1")})
            table = form.text("points", _PLACED, _read_points, "points")
            self.x, self.y = table[:, :2], table[:, 2:]
            self.source = f"np.array({self.x.tolist()}), np.array({self.y.astype(int).tolist()})"
        else:
            count, noise = form.whole("count", 200, _COUNTS), form.number("noise", 0.05, _NOISES)
            self.x, self.y = nn.plane_data(self.shape, count, noise, self.seed)
            self.source = f'tg.nn.plane_data("{self.shape}", {count}, {noise=}, seed={self.seed})'
        self.held = np.arange(len(self.x)) % _HELD_EVERY == _HELD_EVERY - 1
        self.frames, self.compile = survey.spread(self.steps, 32), not unavailable()
        self.chart = Chart(Scale("x₁", [-1, 1], 0.025), Scale("x₂", [-1, 1], 0.025))

    @classmethod
    def read(cls, form: Form) -> Self:
        return cls(form)

    def _optimizer(self) -> tuple[type[optim.Optimizer], dict[str, float]]:
        kinds = {"adam": optim.Adam, "gd": optim.GD, "sgd": optim.SGD, "minibatch": optim.MiniBatch}
        settings = {"lr": self.lr} | ({"batch_size": self.batch} if self.batch else {})
        return kinds[self.descent], settings | ({} if self.descent == "gd" else {"seed": self.seed})

    @cached_property
    def course(self) -> Course:
        """Train, and then score and draw the weights of each frame."""
        net = nn.MLP([2, *self.layers, 1], self.activation, self.seed)
        loss, (kind, settings) = losses.BinaryCrossEntropyWithLogits(), self._optimizer()
        descent = kind(net.parameters(), **settings)  # type: ignore[arg-type]
        rows = self.x[~self.held], self.y[~self.held]
        history = fit(
            *(net, loss, descent, *rows),
            steps=self.steps,
            keep=self.frames,
            compile=self.compile,
            progress=False,
        )
        sides = {"training": ~self.held} | ({"validation": self.held} if self.held.any() else {})
        scores = [Scores(name, [], []) for name in sides]
        regions: dict[str, Moving] = {name: {"d": []} for name in ("sure-0", "side-1", "sure-1")}
        grid = np.dstack(np.meshgrid(_GRID, _GRID)).reshape(-1, 2)
        for weights in history.weights.values():
            for name, p in net.named_parameters():
                p.data = weights[name]
            with no_grad():
                logits = net(grid).data.reshape(len(_GRID), -1)
                for score, side in zip(scores, sides.values()):
                    found = net(self.x[side])
                    score.loss.append(loss(found, self.y[side]).item())
                    score.accuracy.append(metrics.accuracy(found.data > 0, self.y[side]))
            levels = (-logits, _SURE), (logits, 0), (logits, _SURE)
            for region, (heights, level) in zip(regions.values(), levels):
                region["d"].append(self.chart.above(_GRID, _GRID, heights, level))
        return Course(scores, regions)

    def curve(self) -> Chart:
        """For the losses."""
        heights = height_scale(say("loss"), [scores.loss for scores in self.course.scores])
        return Chart(StepScale(say("step"), self.frames), heights)

    def texts(self, scores: Scores) -> tuple[list[str], list[str]]:
        """The loss and the accuracy in each frame."""
        shares = [say("percent", share=100 * share) for share in scores.accuracy]
        return [number(loss) for loss in scores.loss], shares

    def headings(self) -> list[str]:
        """One for each frame."""
        return [say("plane_frame", step=step) for step in self.frames]

    def sentence(self) -> str:
        """The settings in words."""
        sizes = "-".join(map(str, [2, *self.layers, 1]))
        if self.layers:
            sizes += f" ({self.activation})"
        settings = {"lr": self.lr, "steps": self.steps, "seed": self.seed}
        descent, shape = say(f"by_{self.descent}"), say(f"shape_{self.shape}")
        descent = say("in_batches", descent=descent, size=self.batch) if self.batch else descent
        shape = shape if self.shape == "placed" else say("plane_generated", shape=shape)
        return say("plane_recipe", shape=shape, sizes=sizes, descent=descent, **settings)

    def code(self) -> str:
        """The Python that gives the last losses."""
        kind, settings = self._optimizer()
        options = ", ".join(f"{name}={x!r}" for name, x in settings.items())
        lines = [
            "import numpy as np",
            "import tinygrad_tr as tg\n",
            f"x, y = {self.source}",
            f"held = np.arange(len(x)) % {_HELD_EVERY} == {_HELD_EVERY - 1}",
            f'net = tg.nn.MLP({[2, *self.layers, 1]}, "{self.activation}", seed={self.seed})',
            "loss = tg.losses.BinaryCrossEntropyWithLogits()",
            f"descent = tg.optim.{kind.__name__}(net.parameters(), {options})",
            f"tg.fit(net, loss, descent, x[~held], y[~held], steps={self.steps}, "
            f"compile={self.compile})",
            "print(loss(net(x[~held]), y[~held]).item())",
        ]
        return "\n".join(
            lines + ["print(loss(net(x[held]), y[held]).item())"] * bool(self.held.any())
        )


def _read_layers(text: str) -> list[int]:
    sizes = re.findall(r"[^\s,;]+", text)
    if len(sizes) > MOST_LAYERS or not {*sizes} <= {str(n + 1) for n in range(MOST_NEURONS)}:
        raise mistake("layers_unreadable", most=MOST_LAYERS, widest=MOST_NEURONS)
    return list(map(int, sizes))


def _read_points(text: str) -> Array:
    """A row for each line: two coordinates and a class."""
    lines = {i: line for i, line in enumerate(text.splitlines(), 1) if line.strip()}
    if len(lines) > MOST_POINTS:
        raise mistake("too_many_points", most=MOST_POINTS)
    table = np.empty((len(lines), 3))
    for row, (i, line) in zip(table, lines.items()):
        try:
            x1, x2, label = map(float, re.findall(r"[^\s,;]+", line.replace("−", "-")))
        except ValueError:
            raise mistake("point_unreadable", line=i) from None
        if not (abs(x1) <= 1 and abs(x2) <= 1 and label in (0, 1)):
            raise mistake("point_unreadable", line=i)
        row[:] = x1, x2, label
    return table
