"""The commands that take a formula: `gradcheck`, `graph` and `minimize`."""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import checking, nn, training
from ..arrays import fraction
from ..engine import Value, gradients
from ..files import check_suffix, check_writable, write
from ..formula import Formula, read_point
from ..locales import mistake, say
from ..text import printable, table
from ..training import survey
from ..training.minimize import trend
from .answer import Answer

_MOST_STEPS_SHOWN = 60


def _read(options: Namespace) -> tuple[Formula, list[Value]]:
    point = read_point(options.point)
    return Formula(options.formula, list(point)), [Value(x, name) for name, x in point.items()]


def _plotter(path: str | None) -> Callable[[Callable[[Any, Any], object]], list[str]]:
    """Check a plot's file name now; the function that comes back draws and writes it."""
    if path is None:
        return lambda draw: []
    suffix = check_suffix(path, (".png", ".svg", ".pdf"))
    check_writable(path)

    def plot(draw: Callable[[Any, Any], object]) -> list[str]:
        from ..viz import plots

        with np.errstate(all="ignore"):
            draw(plots, ax := plots.new_axes(None, standalone=True))
            write(path, plots.render(ax, suffix[1:]))
        return [say("wrote", path=printable(path))]

    return plot


def gradcheck(options: Namespace) -> Answer:
    if options.survey == (options.formula is not None):
        raise mistake("formula_or_survey")
    f: Callable[..., Value]
    inputs: list[Value]
    if options.survey:
        run = survey.Run(survey.Recipe(), nn.SurveyNet(), {}, {}, False)
        f, inputs, wrt = run.cost, [], run.model.parameters()
    else:
        (f, inputs), wrt = _read(options), None
    plot = _plotter(options.plot)
    report = checking.gradcheck(f, *inputs, wrt=wrt)
    lines = [repr(report)]
    lines += plot(lambda plots, ax: plots.step_sizes(f, *inputs, wrt=wrt, ax=ax))
    return Answer(lines, report.as_dict(), status=not report)


def graph(options: Namespace) -> Answer:
    from .. import viz

    formula, inputs = _read(options)
    result = formula(*inputs)
    result.label = result.label or ("f" if "f" not in formula.names else "")
    slopes = dict(zip(formula.names, map(float, gradients(result, inputs))))
    picture = viz.graph(result)
    rows = [(x.label, f"{x.item():.10g}", f"{slopes[x.label]:.10g}") for x in inputs]
    lines = [f"{printable(formula.text)} = {result.item():.10g}", ""]
    lines.append(table([say("variable"), say("value"), say("gradient")], rows))
    if options.out:
        suffix = check_suffix(options.out, (*viz.picture.FORMATS, ".html"))
        check_writable(options.out)
        (viz.walkthrough(result) if suffix == ".html" else picture).save(options.out)
    lines += ["", say("wrote", path=printable(options.out)) if options.out else say("graph_hint")]
    facts = {"value": result.item(), "gradients": slopes, "dot": picture.source}
    return Answer(lines, facts | {"file": options.out})


def minimize(options: Namespace) -> Answer:
    formula, inputs = _read(options)
    names, f, plot = formula.names, formula.of_vector, _plotter(options.plot)
    start = [x.item() for x in inputs]
    low, high = options.bounds or (-np.inf, np.inf)
    for name, x in zip(names, start):
        if low <= high and not low <= x <= high:
            raise mistake("start_outside", name=name, x=x, low=low, high=high)
    if origin := checking.find_nan(formula(*inputs)):
        raise mistake("start_not_finite", origin=origin)
    x0, momentum = start if len(start) > 1 else start[0], fraction("--momentum", options.momentum)
    settings = {"bounds": options.bounds, "maximize": options.maximize, "momentum": momentum}
    result = training.minimize(f, x0, options.lr, options.steps, **settings)
    path, values = result.path.reshape(len(result.path), -1), result.values
    costs, last = -values if options.maximize else values, len(values) - 1
    # Of the costs that differ from the lowest only by rounding, the latest is the most settled.
    best = int(np.flatnonzero(costs - costs.min() <= 1e-12 * max(1, abs(costs.min())))[-1])

    shown = list(range(min(last, _MOST_STEPS_SHOWN) + 1))
    if last > _MOST_STEPS_SHOWN:
        shown = shown[:10] + np.linspace(10, last, 20).astype(int).tolist()
    what = say("value" if options.maximize else "cost")
    rows = [(i, *(f"{x:.10g}" for x in (*path[i], values[i]))) for i in shown]
    point = ", ".join(f"{name} = {x:.10g}" for name, x in zip(names, path[best]))
    status = result.status
    if status == "stationary" and options.maximize:
        status = "stationary_max"
    elif status == "step limit":
        status = trend(costs)
    lines = [table([say("step"), *names, what], rows, left=0), ""]
    lines += [say("best_input", point=point) + f" ({say('step')} {best})" * (best != last)]
    lines += [say("value_there" if options.maximize else "cost_there", value=values[best])]
    lines += [say(f"status_{status.replace(' ', '_')}")]

    def draw(plots: Any, ax: Any) -> None:
        if len(names) == 1:
            plots.descent(f, result, ax, names[0])
        elif len(names) == 2:
            plots.contour(f, result, ax, names)
        else:
            ax.plot(values)
            ax.set(xlabel=say("step"), ylabel=what)

    def at(step: int) -> dict[str, object]:
        return {"x": dict(zip(names, path[step].tolist())), "value": float(values[step])}

    facts = {"status": result.status, **at(last), "best": {"step": best, **at(best)}}
    facts |= {"path": path.tolist(), "values": values.tolist()} if options.json else {}
    return Answer(lines + plot(draw), facts, status=result.status == "diverged")
