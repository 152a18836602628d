"""The formula tab: a slope, the finite differences that close in on it, and descent."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from .. import viz
from ..checking import Report, find_nan, gradcheck
from ..engine import Array, Value, no_grad
from ..engine.transforms import grad
from ..formula import Formula
from ..locales import mistake, say
from ..training import Minimum, minimize
from ..training.minimize import trend
from ..viz.pages import Tour
from ..viz.tensors import number
from .charts import Chart, LogScale, Scale, height_scale
from .form import Form, Mistaken
from .lesson import Lesson

MOST_CHARACTERS, MOST_VARIABLES = 200, 6
_PLACES = [i / 20 for i in range(-100, 101)]
_STEPS = [0, 1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100, 200, 300, 500]
# The steps of the finite differences: slowly while the secant is seen to turn, and then by tenths.
SIZES = [1, 0.8, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05, *(float(f"1e-{k}") for k in range(2, 18))]
_EXACT = 1e-18  # where a miss of 0 is drawn


class Secants(NamedTuple):
    """One for each step size."""

    ends: Array  # x + h
    heights: Array  # f(x + h)
    one_sided: Array
    central: Array


class Slope(Lesson):
    """A formula at a point. The secant runs `along` one variable."""

    name, parts = "formula", ("slope", "descent", "graph")

    def __init__(self, f: Formula, point: list[float], along: str, lr: float, steps: int) -> None:
        self.f, self.point, self.along, self.lr, self.steps = f, point, along, lr, steps
        self.i, self.sizes = f.names.index(along), np.array(SIZES)
        self.x = point[self.i]

    @classmethod
    def read(cls, form: Form) -> Self:
        f = form.text("formula", "x^2 - sin(2*x) + y^2/2", _read_formula)
        point = [
            form.number(f"at-{name}", _usual(name), _PLACES, -1e9, 1e9, label=name)
            for name in f.names
        ]
        if form.given.get("along", f.names[0]) not in f.names:  # the formula has lost it
            form.given = {**form.given, "along": f.names[0]}
        along = form.choice("along", {name: name for name in f.names})
        return cls(f, point, along, form.rate(0.1), form.whole("steps", 30, _STEPS))

    def at(self, point: Array | list[float]) -> Value:
        """The formula there, with its graph."""
        return self.f(*map(Value, point, self.f.names))

    def slope(self, point: Array | list[float]) -> Array:
        """Its gradient there."""
        return np.ravel(grad(self.f.of_vector)(np.array(point)))

    @cached_property
    def result(self) -> Value:
        """The formula's value, with its graph."""
        result = self.at(self.point)
        if (origin := find_nan(result)) and not np.isfinite([result.item(), *self.gradient]).all():
            raise Mistaken({"formula": say("point_not_finite", origin=origin)})
        result.label = result.label or ("" if "f" in self.f.names else "f")
        return result

    @cached_property
    def gradient(self) -> list[float]:
        """By backpropagation."""
        return list(map(float, self.slope(self.point)))

    def where(self, point: Array | list[float] | None = None, digits: int = 10) -> str:
        """A point in words."""
        pairs = zip(self.f.names, self.point if point is None else point)
        return ", ".join(f"{name} = {number(x, digits)}" for name, x in pairs)

    def check(self) -> Report:
        """What `gradcheck` makes of this point."""
        return gradcheck(self.f, *map(Value, self.point, self.f.names))

    def heights(self, *changed: tuple[int, Array | float]) -> Array:
        """The formula with some variables replaced, each by its position."""
        point = {**dict(enumerate(self.point)), **dict(changed)}
        with no_grad():
            heights = self.f(*map(Value, point.values())).data
        return np.where(abs(heights) < 1e300, heights, np.nan)

    @cached_property
    def secants(self) -> Secants:
        """Each is worked out alone, as the code does it: on arrays the last digit may differ."""
        up, down = (
            np.array([self.heights((self.i, self.x + h)) for h in side])
            for side in (self.sizes, -self.sizes)
        )
        one_sided = (up - self.result.item()) / self.sizes
        return Secants(self.x + self.sizes, up, one_sided, (up - down) / (2 * self.sizes))

    def curve(self, across: Scale, *held: Array | float) -> tuple[Chart, str]:
        """The formula along the secant's variable, on a chart that also holds these heights."""
        heights = self.heights((self.i, xs := across.across(400)))
        finite = heights[np.isfinite(heights)]
        usual = np.quantile(finite, [0.05, 0.95]) if finite.size else finite  # and not a pole's
        chart = Chart(across, Scale(say("value"), np.hstack([usual, *held]), 0.15))
        return chart, chart.path(xs, heights, poles=True)

    def near(self) -> tuple[Chart, str]:
        """The curve around the point."""
        across = Scale(self.along, [self.x - 1.5, self.x + 1.5], 0)
        return self.curve(across, self.result.item(), self.secants.heights[0])

    def line(self, chart: Chart, slope: float) -> str:
        """Through the point."""
        run = np.array([chart.x.low, chart.x.high]) - self.x
        run *= np.minimum(1, 2 * (chart.y.high - chart.y.low) / abs(slope * run))  # if it is steep
        return chart.path(self.x + run, self.result.item() + slope * run)

    def secant_lines(self, chart: Chart) -> list[str]:
        """One for each step size."""
        return [self.line(chart, slope) for slope in self.secants.one_sided]

    def misses(self) -> tuple[Chart, list[Array]]:
        """How far the one-sided and the central difference are from the gradient."""
        found = self.secants.one_sided, self.secants.central
        misses = [np.maximum(abs(slopes - self.gradient[self.i]), _EXACT) for slopes in found]
        axes = LogScale(say("step_size"), self.sizes), LogScale(say("difference_error"), misses)
        return Chart(*axes), misses

    def headings(self) -> list[str]:
        """One for each step size."""
        slopes = zip(SIZES, self.secants.one_sided, self.secants.central)
        return [
            say("secant_frame", h=number(h), secant=number(one, 12), central=number(two, 12))
            for h, one, two in slopes
        ]

    @cached_property
    def found(self) -> Minimum:
        """The descent from the point."""
        found = minimize(self.f.of_vector, self.point, self.lr, self.steps, compile=False)
        if found.status == "diverged":
            beyond = found.x - self.lr * self.slope(found.x)
            origin = abs(beyond).max() < 1e9 and find_nan(self.at(beyond))
            key = "descent_leaves" if origin else "descent_escapes"
            fields = {"step": len(found.path), "point": self.where(beyond, 4), "origin": origin}
            raise Mistaken({"lr": say(key, **fields)})
        return found

    def outcome(self) -> str:
        """How the descent ended."""
        status, values = self.found.status, self.found.values
        return say(f"descent_{trend(values)}" if status == "step limit" else f"status_{status}")

    def ground(self) -> tuple[Chart, str, Array, Array] | None:
        """The curve or contours under the path, and the path. None for over two variables."""
        path, values = self.found.path.T, self.found.values
        if len(path) > 2:
            return None
        scales = [Scale(name, side, 0.4) for name, side in zip(self.f.names, path)]
        if len(path) == 1:
            return *self.curve(scales[0], values), path[0], values
        chart, (xs, ys) = Chart(*scales), (scale.across(60) for scale in scales)
        heights = self.heights((0, xs), (1, ys[:, None]))
        # Levels at quantiles show the valley's floor as well as its walls.
        levels = np.nanquantile(np.append(heights, values[0]), np.linspace(0.08, 0.97, 12) ** 2)
        return chart, chart.contours(xs, ys, heights, np.unique(levels)), path[0], path[1]

    def fall(self) -> Chart:
        """For the value at each step."""
        values, title = self.found.values, say("value")
        heights = height_scale(title, values) if values.min() > 0 else Scale(title, values)
        return Chart(Scale(say("step"), [0, max(self.steps, 4)]), heights)

    def descent_headings(self) -> list[str]:
        """One for each step."""
        return [
            say("descent_frame", step=i, point=self.where(point, 6), value=number(value, 6))
            for i, (point, value) in enumerate(zip(self.found.path, self.found.values))
        ]

    def graph(self) -> tuple[viz.Picture, Tour]:
        """The finished graph, and the steps through it."""
        return viz.graph(self.result), Tour(self.result, lr=self.lr)

    def code(self) -> str:
        """The Python that gives the value, the gradient, one secant and the end of descent."""
        lines = [
            "import numpy as np",
            "import tinygrad_tr as tg",
            "from tinygrad_tr.formula import Formula\n",
            f"f = Formula({self.f.text!r}).of_vector",
            f"point = np.array({self.point})",
            "value, gradient = tg.value_and_grad(f)(point)",
            f"h, along = 0.001, np.array({[int(name == self.along) for name in self.f.names]})",
            "secant = (f(tg.Value(point + h * along)).item() - value) / h",
            f"end = tg.minimize(f, point, lr={self.lr!r}, steps={self.steps}, compile=False)",
            "print(value, *gradient, secant, *end.x, end.status)",
        ]
        return "\n".join(lines)


def _usual(name: str) -> float:
    """1 for x, 1.5 for y, and so on: neighbours differ, so that 1 / (a - b) is finite."""
    return 1 + (ord(name[0]) - ord("x")) % 4 / 2


def _read_formula(text: str) -> Formula:
    if not 0 < len(text.strip()) <= MOST_CHARACTERS:
        raise mistake("characters_between", most=MOST_CHARACTERS)
    if len((f := Formula(text)).names) > MOST_VARIABLES:
        raise mistake("too_many_variables", most=MOST_VARIABLES)
    return f
