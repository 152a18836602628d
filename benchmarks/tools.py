"""Everything else, at a usual size and at ten times that, beside a peer where there is one."""

import functools
import tempfile
from pathlib import Path

import numpy as np
from measure import medians, python, seconds, show

import tinygrad_tr as tg
from tinygrad_tr import losses, nn, optim, tables, viz


def rosenbrock(x):
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def write_survey(path, rows):
    """Generated answers: 20 columns of numbers, categories and yes/no, the last the target."""
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, 19))
    columns = [np.char.mod("%.2f", 50 + 9 * column) for column in x.T[:11]]
    columns += [np.where(column > 0, "yes", "no") for column in x.T[11:15]]
    columns += [np.array(list("abcde"))[np.digitize(c, [-1, -0.3, 0.3, 1])] for c in x.T[15:]]
    columns.append(np.where(x[:, 0] * x[:, 11] + x[:, 15] > random.normal(size=rows), "yes", "no"))
    lines = map(",".join, zip(*(column.tolist() for column in columns)))
    path.write_text(",".join(f"q{i}" for i in range(20)) + "\n" + "\n".join(lines))
    return path


def scaling():
    import autograd
    import torch

    def derivative(name, n):
        x = np.linspace(0, 1, n)
        return [lambda f=library: getattr(f, name)(rosenbrock)(x) for library in (tg, autograd)]

    def gradcheck(n):
        w, x = np.random.default_rng(0).normal(size=(2, 10, n // 10))
        tensor = torch.tensor(w, requires_grad=True)
        return (
            lambda: tg.gradcheck(lambda w: (w * x).tanh().sum(), w),
            lambda: torch.autograd.gradcheck(lambda w: (w * torch.tensor(x)).tanh().sum(), tensor),
        )

    def minimize(n):
        def with_autograd(slope=autograd.grad(rosenbrock)):
            functools.reduce(lambda x, _: x - 1e-3 * slope(x), range(n), np.zeros(2))

        return lambda: tg.minimize(rosenbrock, [0, 0], 1e-3, n), with_autograd

    def graph(n):
        chain = functools.reduce(lambda y, _: y * 1.0001, range(n), tg.Value(1))
        return [lambda: viz.graph(chain).render()]

    def bowl(hidden):
        from tinygrad_tr.viz.plots import new_axes, render

        net, data = nn.SurveyNet(hidden=hidden), nn.survey_data()
        history = tg.fit(
            net, losses.MSE(), optim.GD(net.parameters(), 1), *data, steps=99, keep=range(100)
        )
        return [
            lambda: render(
                viz.bowl(net, history, *data, ax=new_axes(None, True, projection="3d")), "png"
            )
        ]

    folder = tempfile.TemporaryDirectory()
    file = functools.cache(lambda rows: write_survey(Path(folder.name, f"{rows}.csv"), rows))
    model = tables.train(file(10_000), "q19").model
    jobs = {
        "grad, variables (autograd)": (functools.partial(derivative, "grad"), 1000),
        "hessian, variables (autograd)": (functools.partial(derivative, "hessian"), 200),
        "gradcheck, elements (PyTorch)": (gradcheck, 200),
        "minimize, steps (autograd)": (minimize, 300),
        "viz.graph, nodes": (graph, 10_000),
        "viz.bowl, hidden neurons": (bowl, 4),
        "train, rows": (lambda n: [functools.partial(tables.train, file(n), "q19")], 10_000),
        "predict, rows": (lambda n: [functools.partial(tables.predict, model, file(n))], 100_000),
    }
    rows = []
    for name, (make, size) in jobs.items():
        row = [name, size]
        for n in size, 10 * size:
            times = [seconds(run) for run in make(n)]
            times = times if times[0] > 1.5 else list(medians(dict(enumerate(make(n))), 3).values())
            row += [*(1e3 * time for time in times), ""][:2]
        rows.append(row)
    show("Milliseconds", ["", "size", "ours", "peer", "ours at 10x", "peer at 10x"], rows)

    saved, small = Path(folder.name, "m.safetensors"), file(300)
    commands = {
        "survey": [],
        "gradcheck": ["x*y", "x=1", "y=2"],
        "graph": ["x*y", "x=1", "y=2", "-o", Path(folder.name, "g.svg")],
        "minimize": ["x^2", "x=1"],
        "train": [small, "--target", "q19", "-o", saved],
        "predict": [saved, small],
    }
    runs = {
        c: functools.partial(python, "-m", "tinygrad_tr", c, *rest) for c, rest in commands.items()
    }
    show("Whole commands, seconds", list(commands), [medians(runs, 3).values()])
    folder.cleanup()
