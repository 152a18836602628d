"""Settings for all tests, and the names that docstring examples may use."""

import os
import sys

import numpy as np
import pytest
from hypothesis import settings

import tinygrad_tr as tg

os.environ.update(LC_ALL="C.UTF-8", MPLBACKEND="agg")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


def _lacks(what):
    (pytest.fail if os.environ.get("TINYGRAD_TR_NO_SKIPS") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def lacks():
    """Skip for want of a program; in CI, fail."""
    return _lacks


@pytest.fixture(scope="session")
def renderer():
    try:
        import pygraphviz  # noqa: F401
    except ImportError as error:
        _lacks(f"Graphviz's libraries: {error}")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture(autouse=True)
def _docstring_names(request, doctest_namespace):
    if not isinstance(request.node, pytest.DoctestItem):
        return
    if request.node.name.endswith("walkthrough"):
        request.getfixturevalue("renderer")
    folder, net = request.getfixturevalue("tmp_path"), tg.nn.SurveyNet()
    descent = tg.optim.GD(net.parameters(), lr=1)
    history = tg.fit(net, tg.losses.MSE(), descent, *tg.nn.survey_data(), 9, keep=range(10))
    rows = [f"{20 + i * 7 % 45},{cat},{cat}" for i, cat in enumerate(["yes", "no"] * 30)]
    (answers := folder / "answers.csv").write_text("\n".join(["age,has a cat,buys", *rows]))
    doctest_namespace.update({name: getattr(tg, name) for name in tg.__all__})
    doctest_namespace.update(np=np, tg=tg, folder=folder, answers=answers, net=net, history=history)
