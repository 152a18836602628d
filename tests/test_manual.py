"""What the README, the docs, the examples and the notebook show must run, and be true."""

import ast
import copy
import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tinygrad_tr as tg
from tinygrad_tr import training
from tinygrad_tr.cli import main
from tinygrad_tr.compiler import machine
from tinygrad_tr.engine import operations

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch, renderer):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LC_ALL", "C")  # restored afterwards, for the notebook changes it
    yield
    operations.OPERATIONS.pop("gauss", None)  # which the page on contributing adds


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def run(code, name):
    Path(name).write_text(code, encoding="utf-8")
    runpy.run_path(name)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_pages(page, capsys):
    run(code := "\n".join(blocks(page, "python")), "page.py")
    printed = iter(capsys.readouterr().out.splitlines())
    for promised in re.findall(r"^print\(.*\)  # (.*)", code, re.MULTILINE):
        assert promised in printed
    for link in re.findall(r"\]\((?!https:)(.*?)\)", page.read_text(encoding="utf-8")):
        assert (page.parent / link).exists(), link


def test_the_chapter_quotes_the_real_engine():
    page = (ROOT / "docs/backpropagation.md").read_text(encoding="utf-8")
    quotes = re.findall(r"\]\((\S+\.py)\) \| `(.*?)` \|", page)
    assert len(quotes) > 5
    for file, line in quotes:
        assert line in (ROOT / "docs" / file).read_text(encoding="utf-8"), line


def test_only_the_engine_knows_the_private_fields_of_a_value():
    private = [name for kind in tg.Value.__mro__[:-1] for name in kind.__slots__ if name[0] == "_"]
    for path in (ROOT / "tinygrad_tr").rglob("*.py"):
        found = re.findall(rf"(?<!self)\.({'|'.join(private)})\b", path.read_text(encoding="utf-8"))
        assert path.parent.name == "engine" or not found, path


@pytest.mark.parametrize("name", ["README.md", "README.tr.md"])
def test_readme_commands(name):
    lines = blocks(ROOT / name, "sh")[2].splitlines()
    assert [main(shlex.split(line, comments=True)[1:]) for line in lines] == [0] * 6
    assert blocks(ROOT / name, "sh")[1] in (ROOT / ".ci/run").read_text()


EXPECTED = {
    "attention": r"right on new sequences: (0\.99|1\.00)",
    "autoencoder": r"bound on new digits: (1\d|2[0-4])\.",
    "convolution": r"held-out digits: (0\.9[89]|1)",
    "differential_equation": r"largest error: 0\.00",
    "gaussian_process": r"noise: 0\.(09|1[01])",
    "letters": r"generated words",
    "check_gradient": "rule of cube is wrong",
    "deliveries": r"(?s) 6.00.* 4.00.* 7.50.*12.00.* 3.00.* 5.00",
    "digits": r"held-out rows: 0\.9[7-9]",
    "generate_survey": "",
    "line": r"(?s)(\[.*?\]) converged.*\1",
    "marbles": "q = 0.7500",
    "overfitting": r"(?s)0\.[5-9]\d on new.*0\.[34]\d on new.*0\.[34]\d on new",
    "quartic": "1.75 +stationary",
    "see_backpropagation": "along b: -0.1774",
    "three_descents": "SGD +128 steps in +1 epochs",
    "train_survey": "0.99701713",
}


COURSE = "attention autoencoder convolution differential_equation gaussian_process letters".split()  # noqa: SIM905


def compared_fit(*arguments, **options):
    """It compiles with no option, and its first steps are those that Python takes."""
    weights = []
    for compile in False, True:
        copies = copy.deepcopy(arguments)
        training.fit(*copies, steps=8, compile=compile)
        weights.append(np.concatenate([x.data for x in copies[0].parameters()], axis=None))
    np.testing.assert_allclose(*weights, atol=1e-7)
    history = training.fit(*arguments, **options)
    assert history.compiled, history.reason
    return history


def compared_minimize(*arguments, **options):
    before = machine.compile_step.cache_info()
    found = training.minimize(*arguments, **options)
    assert machine.compile_step.cache_info() != before
    plain = training.minimize(*arguments, **options | {"steps": 20, "compile": False})
    np.testing.assert_allclose(found.path[:21], plain.path, rtol=1e-8)
    return found


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_examples(script, capsys, monkeypatch):
    monkeypatch.setattr(tg.nn.randomness, "SERIES", [0])  # as in a new process
    if script.stem in COURSE:
        monkeypatch.setattr(tg, "fit", compared_fit, raising=False)
        monkeypatch.setattr(tg, "minimize", compared_minimize, raising=False)
    runpy.run_path(str(script))
    assert re.search(EXPECTED[script.stem], capsys.readouterr().out)
    for written in Path().glob("generated_*.csv"):
        assert written.read_bytes() == (ROOT / "examples" / written.name).read_bytes()


def test_the_notebook(capsys):
    cells = []
    for cell in json.loads((ROOT / "examples/uc_ders.ipynb").read_bytes())["cells"]:
        if cell["cell_type"] == "code":
            tree = ast.parse("".join(cell["source"]))
            if isinstance(last := tree.body[-1], ast.Expr):  # a notebook shows this value
                tree.body[-1] = ast.parse(f"shown.append({ast.unparse(last)})").body[0]
            cells.append(ast.unparse(tree))
    shown = (
        "print([(getattr(x, '_repr_svg_', None) or x._repr_html_)() for x in filter(None, shown)])"
    )
    run("\n".join(["shown = []", *cells, shown]), "notebook.py")
    out = capsys.readouterr().out
    assert all(
        words in out
        for words in ("0.99701713", "geçti", "Kedisi var", "12.00 ", "0.811278", "yakınsadı")
    )


def test_numpy_alone_is_enough():
    code = """if True:
        import sys
        blocked = "llvmlite tqdm graphviz pygraphviz matplotlib jinja2 safetensors flask contourpy"
        blocked += " charset_normalizer PIL python_calamine xlsxwriter"
        sys.modules.update(dict.fromkeys(blocked.split()))
        import tinygrad_tr as tg
        net, loss, (x, y) = tg.nn.SurveyNet(), tg.losses.MSE(), tg.nn.survey_data()
        history = tg.fit(net, loss, tg.optim.GD(net.parameters(), 1), x, y, 1000, progress=True)
        report = tg.gradcheck(lambda: loss(net(x), y), wrt=net.parameters())
        print(history.compiled, str(report).split()[-1])
    """
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False pass\n"


def test_a_typed_script_passes_mypy(tmp_path):
    script = Path(__file__).with_name("typed_script.py")
    runpy.run_path(str(script))
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", script]
    assert subprocess.run(command, cwd=ROOT, check=False).returncode == 0


def test_public_names_have_docstrings():
    for package in tg, tg.nn, tg.losses, tg.optim, tg.viz, tg.tables:
        assert all(getattr(package, name).__doc__ for name in package.__all__)
