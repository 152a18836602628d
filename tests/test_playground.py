"""The playground's server: its numbers, its limits, and whom it answers."""

import html
import json
import re
import runpy
import signal
import socket
import subprocess
import sys
import threading
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from tinygrad_tr import nn
from tinygrad_tr.cli import main
from tinygrad_tr.playground import charts, server
from tinygrad_tr.text import heartbeat
from tinygrad_tr.training import survey

pytestmark = pytest.mark.usefixtures("renderer")
client = server.create_app("en").test_client()


def get(path, **settings):
    return client.get(path, query_string=settings).json


def frames(page, marker):
    """The texts in each frame, of the elements whose tag holds the marker."""
    found = re.findall(rf"{marker} data-frames='(.*?)'", page)
    return [json.loads(text)["text"] for text in found]


def floats(texts):
    return [float(text.replace("−", "-")) for text in texts]


def printed(page, capsys, folder):
    code = html.unescape(re.search(r'(?s)<pre class="code".*?>(.*?)</pre>', page)[1])
    (folder / "shown.py").write_text(code, encoding="utf-8")
    runpy.run_path(str(folder / "shown.py"))
    return floats(re.findall(r"-?\d+\.?\d*(?:e[+-]?\d+)?", capsys.readouterr().out))


OWN = {"questions": 4, "customers": 7, "answers": "10011,01001,11100,00110,11111", "ask": "0101"}


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"descent": "sgd", "loss": "absolute", "lr": 30, "steps": 700, "seed": 9},
        {**OWN, "descent": "minibatch", "batch": 3, "loss": "cross-entropy", "hidden": 14},
    ],
)
def test_the_surveys_python_gives_its_predictions(settings, capsys, tmp_path):
    page = get("/survey/run", **settings)["html"]
    last = floats(texts[-1] for texts in frames(page, 'class="result"'))
    assert printed(page, capsys, tmp_path) == pytest.approx(last, abs=6e-7)


@pytest.mark.parametrize(
    "settings",
    [
        {"shape": "spiral", "lr": 0.2, "activation": "relu", "layers": "16 16"},
        {"shape": "xor", "descent": "sgd", "layers": "", "noise": 0.3, "steps": 50},
        {"shape": "placed", "descent": "gd", "points": "0 0 1\n\n1;1;0\n-1, .5, 1"},
    ],
)
def test_the_planes_python_gives_its_losses(settings, capsys, tmp_path):
    page = get("/plane/boundary", **settings)["html"]
    last = floats(texts[-1] for texts in frames(page, 'class="result"'))
    assert printed(page, capsys, tmp_path) == pytest.approx(last, rel=6e-4)


def test_a_formulas_numbers_are_those_of_calculus(capsys, tmp_path):
    settings = {"formula": "a^2 + 3*ş^2", "at-a": 2, "at-ş": -1, "along": "ş", "steps": 5}
    page = get("/formula/saved", **settings)["html"]
    secants, steps = frames(page, "<h3")
    assert "h = 0.5: secant −4.5, central difference −6" in secants
    assert secants[-1] == "h = 1e−17: secant 0, central difference 0"
    assert steps[-1].startswith("Step 5: a = 0.65536, ş = −0.01024")  # 2 * 0.8^5 and -0.4^5
    assert printed(page, capsys, tmp_path) == pytest.approx([7, 4, -6, -5.997, 0.65536, -0.01024])


def test_each_frame_holds_the_loss_of_its_own_weights():
    page = get("/survey/run", **OWN, steps=900, hidden=3)["html"]
    weights = np.array([floats(texts) for texts in frames(page, "<td")]).T.reshape(-1, 3, 5)
    x = np.array(json.loads(re.search(r"x = (.*)", page)[1]))
    y = np.array(json.loads(re.search(r"y = (.*)", page)[1]))
    assert x[:5, 3].tolist() == [1, 0, 0, 1, 1] and len(np.unique(x, axis=0)) == 7
    for heading, w in zip(*frames(page, "<h3"), weights, strict=True):
        misses = expit(expit(x @ w[:, :4].T) @ w[:, 4]) - y
        shown = floats(re.search(r"loss (\S+), .* (\S+)", heading).groups())
        assert shown == pytest.approx([(misses**2).sum() / 2, abs(misses).mean()], rel=5e-3)


@pytest.mark.parametrize("descent", survey.OPTIMIZERS)
@pytest.mark.parametrize("at", [0, 1, 5, 17_001])
def test_the_step_that_is_opened_is_the_one_that_training_took(descent, at):
    recipe = survey.Recipe(at + 1, 0.01, optimizer=descent, batch_size=3, seed=4)
    run = survey.train(recipe, keep=[at])
    model = survey.with_weights(run.model, run.weights[at])
    run.cost(model, recipe.rows(at)).backward()
    assert model.syn1.data - 0.01 * model.syn1.grad == pytest.approx(run.model.syn1.data, rel=1e-12)


@pytest.mark.parametrize(
    ("path", "settings", "control", "words"),
    [
        ("/survey/run", {"lr": "0,5"}, "lr", "0.5"),
        ("/survey/run", {"steps": "60.000"}, "steps", "from 0 to 200000"),
        ("/survey/run", {"hidden": "33"}, "hidden", "from 1 to 32"),
        ("/survey/run", {"loss": "huber"}, "loss", "squared error"),
        ("/survey/run", {"answers": "12"}, "answers", "tick a box"),
        ("/survey/run", {"B": "b" * 61}, "B", "60 characters"),
        ("/formula/slope", {"formula": "2x"}, "formula", "2*x"),
        ("/formula/slope", {"formula": "__import__(x)"}, "formula", "no function"),
        ("/formula/slope", {"formula": "a+b+c+d+f+g+h"}, "formula", "at most 6"),
        ("/formula/slope", {"formula": "x + log(y)", "at-y": "-1"}, "formula", "log"),
        ("/formula/descent", {"formula": "x^4", "lr": "9"}, "lr", "diverged at step 5"),
        ("/formula/descent", {"formula": "ln(x)"}, "lr", "step 6 reaches x = −"),
        ("/survey/run", {"at": "70000"}, "at", "from 0 to 60000"),
        ("/plane/boundary", {"layers": "8,8,8,8,8"}, "layers", "at most 4"),
        ("/plane/boundary", {"shape": "placed", "points": "0 0 1\n2 0 1"}, "points", "line 2"),
        (
            "/plane/boundary",
            {"activation": "relu", "descent": "sgd", "lr": "1e9", "layers": "32 32 32 32"},
            "lr",
            "diverged",
        ),
    ],
)
def test_a_mistake_is_told_beside_its_control(path, settings, control, words):
    answer = get(path, **settings)
    assert "html" not in answer and words in answer["problems"][control]
    assert client.get(path.rpartition("/")[0], query_string=settings).status_code == 200


def assert_sound(answer):
    page = re.sub(r"(?s)<(script|style).*?</\1>|base64,[^\"]*", "", answer.get("html", ""))
    assert answer["problems"] or (page and not re.search(r"\b(nan|inf)\b", page))


FORMULAS = (
    "x",
    "1/x",
    "abs(x)*y",
    "tan(x)",
    "sqrt(x)+log(y)",
    "exp(x^3)",
    "0*x",
    "max(x,y)*z",
    "x^x",
)
PLACES = st.sampled_from([0, 1, -1, 1e-300, 0.3, 8.9, 1e9, -1e9])


@given(
    st.sampled_from(FORMULAS), PLACES, PLACES, st.sampled_from([1e-9, 0.1, 1, 1e9]), st.booleans()
)
def test_any_formula_gives_a_page_or_a_message(formula, x, y, lr, steps):
    settings = {"formula": formula, "at-x": x, "at-y": y, "lr": lr, "steps": 9 * steps}
    assert_sound(get("/formula/slope", **settings))
    assert_sound(get("/formula/saved", **settings))


@pytest.mark.parametrize("lr", [1e-9, 1e9])
@pytest.mark.parametrize("steps", [0, 1, 40])
def test_the_smallest_lessons_at_the_extreme_rates(lr, steps):
    one = {"questions": 1, "customers": 1, "answers": "01", "hidden": 1, "loss": "cross-entropy"}
    assert_sound(get("/survey/saved", lr=lr, steps=steps, **one))
    for points in "", "0 0 1", "1 1 0\n" * 5:
        assert_sound(get("/plane/saved", lr=lr, steps=steps, shape="placed", points=points))


@given(
    st.sampled_from([charts.Scale, charts.LogScale]),
    st.lists(st.floats(allow_nan=True), max_size=4),
)
def test_a_tick_stands_where_its_label_belongs(kind, numbers):
    with np.errstate(all="ignore"):
        scale = kind("", numbers)
        places, labels = zip(*scale.ticks)
        assert scale.shares(floats(labels)) == pytest.approx(places, abs=0.02)
    assert 2 <= len(set(labels)) == len(labels) <= 6 and min(places) >= 0 and max(places) <= 100


def test_sentences_follow_the_users_own_survey():
    settings = {"answers": "1011,1010,0011", "customers": 3, "steps": 99, "B": "<b>Tea?</b>"}
    page = get("/survey/saved", **settings)["html"]
    assert "Customers 1 and 2 gave the same answers" in page and "pet shop" not in page
    assert "No customer said yes to “&lt;b&gt;Tea?" in page and "<b>Tea" not in page


def test_a_saved_formula_tells_of_a_descent_that_diverged():
    page = get("/formula/saved", formula="x^4", lr=9)["html"]
    assert "descent diverged at step 5" in page and "Backpropagation, step by step" in page


def test_save_and_the_command_write_the_same_sections(tmp_path):
    assert main(["survey", "--steps", "900", "--out", str(tmp_path)]) == 0
    pages = (tmp_path / "report.html").read_text("utf-8"), get("/survey/saved", steps=900)["html"]
    ours, saved = (frames(page, "<h3") + re.findall("<h2>.*", page) for page in pages)
    assert ours == saved and len(ours) > 5


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "127.0.0.1:8000", "Sec-Fetch-Site": "none"}, 200),
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "rebound.example"}, 400),
        ({"Host": "localhost.example"}, 400),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://localhost:9"}, 403),
    ],
)
def test_whom_it_answers(headers, status):
    for path in "/formula", "/formula/slope":
        assert client.get(path, headers=headers).status_code == status


def test_a_newer_request_ends_an_older_one_in_the_middle_of_training(monkeypatch):
    started, train, answers = threading.Event(), survey.train, {}

    def endless(recipe, *arguments, **options):
        while recipe.seed == 77:
            started.set()
            train(recipe._replace(steps=10**9), *arguments, **options)
        return train(recipe, *arguments, **options)

    def ask(turn, seed):
        headers = {"Page": "a", "Turn": turn}
        answers[turn] = client.application.test_client().get(
            f"/survey/run?seed={seed}", headers=headers
        )

    monkeypatch.setattr(survey, "train", endless)
    (older := threading.Thread(target=ask, args=[1, 77], daemon=True)).start()
    assert started.wait(60)
    ask(2, 78)
    older.join()
    assert answers[1].json == {} and "seed: 78" in answers[2].json["html"]
    heartbeat.get()()  # nothing is left to stop a later job


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_the_command_serves_until_it_is_stopped(capsys):
    command = [sys.executable, "-m", "tinygrad_tr", "play", "--no-browser", "--lang", "tr"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            address, port = re.search(
                r"http://127.0.0.1:(\d+)/", str(process.stdout.readline())
            ).group(0, 1)
            with build_opener(ProxyHandler({})).open(address) as response:
                assert "Öğrenme oranı" in response.read().decode()
            assert main(["play", "--port", port]) == 2
            assert "leave out --port" in capsys.readouterr().err
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0 and not process.stderr.read()


def test_it_listens_on_the_loopback_address_and_opens_the_browser(monkeypatch):
    opened, seen = threading.Event(), []

    def serve(playground):
        assert opened.wait(30) and seen == [playground.address]
        assert playground.server.socket.family == socket.AF_INET
        assert playground.server.socket.getsockname()[0] == "127.0.0.1"
        playground.server.server_close()

    monkeypatch.setattr("webbrowser.open", lambda address: (seen.append(address), opened.set()))
    monkeypatch.setattr(server.Playground, "serve", serve)
    assert main(["play"]) == 0 and seen


def test_the_generated_shapes():
    (x, y), (spiral, side) = nn.plane_data("rings", noise=0), nn.plane_data("spiral", noise=0)
    assert ((np.hypot(*x.T) < 0.5) == y.ravel()).all()
    turns = (np.hypot(*spiral.T) - 0.1) / 0.8 * 3 + side.ravel()
    assert np.exp(1j * np.pi * turns) == pytest.approx(np.exp(1j * np.arctan2(*spiral.T[::-1])))
