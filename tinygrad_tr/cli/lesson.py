"""The commands `survey` and `play`."""

import threading
from argparse import Namespace
from pathlib import Path

from ..checking import gradcheck
from ..compiler import unavailable
from ..files import check_writable
from ..locales import say
from ..text import printable, table
from ..training import survey as experiment
from .answer import Answer


def survey(options: Namespace) -> Answer:
    for name in ("graph.svg", "report.html") if options.out else ():
        check_writable(Path(options.out, name), make_folder=True)
    settings = {key: x for key, x in vars(options).items() if key in experiment.Recipe._fields}
    recipe, compile = experiment.Recipe(**settings), False if options.eager else None
    run = experiment.train(recipe, compile, experiment.spread(recipe.steps) if options.out else [])
    check = gradcheck(run.cost, wrt=run.model.parameters())
    x, y = recipe.data()
    predictions = run.model(x).data.ravel().tolist()
    weights = {name: p.data.tolist() for name, p in run.model.named_parameters()}

    errors = [(step, f"{error:.12g}") for step, error in run.errors.items()]
    header = [*(say(f"question_{i}") for i in range(3)), say("bought"), say("prediction")]
    customers = [
        [*(say("yes" if answer else "no") for answer in (*row, *bought)), f"{p:.8f}"]
        for row, bought, p in zip(x, y, predictions)
    ]
    lines = [recipe.sentence(), say("compiled" if run.compiled else "eager"), ""]
    if not (run.compiled or options.eager) and (reason := unavailable()):
        lines.insert(2, say("no_compiler", reason=reason))
    lines += [table([say("step"), say("mean_absolute_error")], errors, left=2), ""]
    lines += [table(header, customers, left=4), ""]
    for name, matrix in weights.items():
        lines += [name, *("".join(f"{w:14.8f}" for w in row) for row in matrix), ""]
    lines += [*check.sentences(), run.verdict()]
    if options.out:
        paths = _write(run, compile, Path(options.out))
        lines += [say("wrote", path=printable(path)) for path in paths]
    facts = {"errors": list(run.errors.items()), "predictions": predictions, **weights}
    facts |= {"learned": run.learned(), "compiled": run.compiled, "gradcheck": check.status}
    return Answer(lines, facts, status=check.status == "fail")


def _write(run: experiment.Run, compile: bool | None, folder: Path) -> list[Path]:
    from .. import viz
    from ..playground.survey import Survey

    picture = viz.graph(run.cost())
    try:
        picture.save(folder / "graph.svg")
    except ImportError as error:
        picture.save(folder / "graph.dot")
        raise ImportError(f"{error} {say('wrote', path=folder / 'graph.dot')}") from error
    (lesson := Survey(run.recipe, compile)).run = run
    lesson.page().save(folder / "report.html")
    return [folder / "graph.svg", folder / "report.html"]


def play(options: Namespace) -> Answer:
    import webbrowser

    from ..playground.server import Playground

    playground = Playground(options.port or 0)

    def serve() -> None:
        if not options.no_browser:  # a browser that runs in the terminal would not return
            threading.Thread(target=webbrowser.open, args=[playground.address], daemon=True).start()
        playground.serve()

    lines = [say("playing", address=playground.address)]
    return Answer(lines, {"address": playground.address}, then=serve)
