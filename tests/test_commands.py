import ast
import json
import os
import string
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx

import tinygrad_tr as tg
from tinygrad_tr import Value
from tinygrad_tr.cli import main
from tinygrad_tr.formula import Formula
from tinygrad_tr.locales import LANGUAGES, catalogue

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *argv: (main(list(map(str, argv))), *capsys.readouterr())


def test_survey(run, tmp_path):
    status, out, err = run("survey", "--json")
    facts = json.loads(out)
    assert (status, err, facts["compiled"], facts["gradcheck"]) == (0, "", True, "pass")
    assert facts["learned"] is True
    assert json.loads(run("survey", "--json", "--steps", 200)[1])["learned"] is False
    assert [step for step, _ in facts["errors"]] == list(range(0, 60_001, 10_000))
    assert facts["predictions"] == approx(
        [0.99701713, 0.99672212, 0.00260570, 0.00386756], abs=1e-8
    )
    assert list(tmp_path.iterdir()) == []
    compiled, eager = (
        json.loads(
            run(
                "survey",
                "--json",
                "--steps",
                2001,
                "--optimizer",
                "minibatch",
                "--batch-size",
                3,
                *more,
            )[1]
        )
        for more in ([], ["--eager"])
    )
    assert not eager["compiled"] and compiled["errors"][-1] == approx(eager["errors"][-1])


def test_a_report_of_no_steps(run, tmp_path, renderer):
    assert run("survey", "--steps", 0, "--hidden", 20, "--out", "a/b")[0] == 0
    assert {path.name for path in (tmp_path / "a/b").iterdir()} == {"graph.svg", "report.html"}


def test_without_the_renderer_survey_writes_dot(run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    status, _, err = run("survey", "--steps", 1, "--out", ".")
    assert status == 2 and "pygraphviz" in err and (tmp_path / "graph.dot").exists()


@pytest.mark.parametrize(
    ("argv", "status", "words"),
    [
        (["gradcheck", "x*y + tanh(x)", "x=2", "y=-3", "--plot", "p.png"], 0, "-2.929349175"),
        (["gradcheck", "--survey"], 0, "syn0["),
        (["gradcheck", "abs(x)", "x=0"], 1, "-1 and 1"),
        (["gradcheck", "log(x)", "x=-1", "--plot", "p.svg"], 1, "log(-1.0)"),
        (["graph", "-x^2", "x=3"], 0, "= -9"),
        (
            ["minimize", "(x-1)^2+2", "x=3", "--lr", "0.3", "--plot", "p.png"],
            0,
            "x = 1\nCost there: 2\n",
        ),
        (
            [
                "minimize",
                "x+y",
                "x=0",
                "y=0",
                "--maximize",
                "--bounds",
                "-inf",
                "1",
                "--plot",
                "p.pdf",
            ],
            0,
            "at bound",
        ),
        (["graph", "-omega^2 + (omega-3)²", "omega=1"], 0, "= 3"),
        (["minimize", "-x^2", "x=1"], 0, "without end"),
        (["graph", "x²2", "x=1"], 2, "cannot read"),
        (["minimize", "x^4", "x=9", "--lr", "1", "--plot", "p.png"], 1, "diverged"),
        (
            ["survey", "--loss", "cross-entropy", "--optimizer", "sgd", "--lr", "1.79e308"],
            1,
            "smaller learning rate",
        ),
        (["minimize", "x^2", "--lr", "1.1", "x=1"], 0, "smaller --lr"),
        (["survey", "--lr", "-1"], 2, "--lr must be a number above 0"),
        (["survey", "--hidden", "0"], 2, "--hidden must be a whole number"),
        (["survey", "--steps", "60.000"], 2, "whole number"),
        (["survey", "--steps", "1000000000000", "--out", f"{__file__}/x"], 2, "cannot write"),
        (["gradcheck", "2x + 1e3*x", "x=1"], 2, "write 2*x + 1e3*x"),
        (["gradcheck", "x", "x=1,5"], 2, "write x=1.5"),
        (["gradcheck", "1,5*x", "x=1"], 2, "write 1.5*x"),
        (["gradcheck", "x*y", "x=1"], 2, "add y=1"),
        (["gradcheck", "tanhh(x)", "x=1"], 2, "try: tanh"),
        (["gradcheck", "x.real", "x=1"], 2, "cannot read"),
        (["gradcheck", "__import__('os')", "x=1"], 2, "no function"),
        (["gradcheck", "x" + "+x" * 300, "x=1"], 2, "200 levels"),
        (["gradcheck", "x*9^9^9^9", "x=1"], 1, "not finite"),
        (["graph", "x", "x=1", "-o", "g.jpg"], 2, ".svg"),
        (["minimize", "log(x)", "x=-1"], 2, "another start"),
        (["train", "none.csv", "--target", "y"], 2, "not found"),
        (["train", EXAMPLES / "generated_survey.csv", "--target", "\x1b[2J"], 2, r'"\x1b[2J"'),
        (["predict", __file__, __file__], 2, "no model file"),
        (["train", "--lang", "tr"], 2, "şunlar gerekli: DOSYA"),
    ],
)
def test_answers_and_mistakes(run, argv, status, words):
    found, out, err = run(*argv)
    assert found == status and words in out + err and (status != 2 or out == "")


def test_powers_bind_as_in_mathematics():
    assert Formula("2^x^2 - x^2*3 + -x²", ["x"])(Value(3)).item() == 512 - 27 - 9


@pytest.mark.parametrize("language", LANGUAGES)
def test_train_and_predict(run, language):
    train = "train", EXAMPLES / "generated_survey.csv", "--target", "Satın aldı mı?", "-o", "m"
    status, out, _ = run(*train, "--lang", language, "--ignore", "yaşınız", "--hidden", 9, 5)
    assert status == 0 and catalogue(language)["learned"] in out
    facts = json.loads(run(*train, "--json", "--lang", language)[1])
    assert facts["task"] == "binary" and facts["scores"]["log_loss"] < facts["baseline"]["log_loss"]
    facts = json.loads(run("predict", "m", EXAMPLES / "generated_prospects.csv", "--json")[1])
    chances = [row["probability"] for row in facts["predictions"]]
    assert len(chances) == 12 and chances == sorted(chances, reverse=True)


@pytest.mark.parametrize(
    "command", ["survey", "gradcheck", "graph", "minimize", "train", "predict"]
)
def test_help_follows_the_locale(command, monkeypatch, capsys):
    monkeypatch.setenv("LC_ALL", "tr_TR.UTF-8")
    with pytest.raises(SystemExit):
        main([command, "--help"])
    out = capsys.readouterr().out
    assert out.startswith("kullanım:") and " the " not in out


def test_a_legacy_code_page():
    command = [sys.executable, "-m", "tinygrad_tr", "survey", "--steps", "1", "--lang", "tr"]
    for page, words in ("cp1254", "İthal bira".encode("cp1254")), ("cp437", rb"\u0130thal"):
        environment = os.environ | {"PYTHONIOENCODING": page}
        assert (
            words
            in subprocess.run(command, env=environment, capture_output=True, check=True).stdout
        )


def test_every_message_is_translated_and_exists():
    def fields(text):
        return {name for _, name, _, _ in string.Formatter().parse(text)} - {None}

    assert list(catalogue("en")) == list(catalogue("tr"))
    for key, english in catalogue("en").items():
        turkish = catalogue("tr")[key]
        assert turkish and fields(english) == fields(turkish), key
        assert english != turkish or key in (
            "model",
            "by_adam",
            "shape_xor",
            "language_en",
            "language_tr",
        ), key
    for path in Path(tg.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            match node:
                case ast.Call(ast.Name("say" | "mistake"), [ast.Constant(key)], keywords):
                    given = {keyword.arg for keyword in keywords}
                    assert None in given or given == fields(catalogue("en")[key]), (path, key)
