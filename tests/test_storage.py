import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import tinygrad_tr as tg
from tinygrad_tr import Value, losses, nn, optim, tables
from tinygrad_tr.cli import main

FIXTURES = Path(__file__).parent / "fixtures"
X, Y = nn.survey_data()


def adam(model):
    return optim.Adam(model.parameters(), optim.step_decay(0.1, 0.9, 3), batch_size=3)


def test_resuming_equals_one_long_run(tmp_path):
    long, short = (nn.MLP([3, 5, 1], seed=0, dropout=0.2, dtype="float32") for _ in range(2))
    tg.fit(long, losses.MSE(), adam(long), X, Y, steps=20, compile=False)
    tg.fit(short, losses.MSE(), first := adam(short), X, Y, steps=7, compile=False)
    tg.save(path := tmp_path / "m.safetensors", short, first)
    model = tg.load(path)
    tg.load(path, into=model, optimizer=(second := adam(model)))
    tg.fit(model, losses.MSE(), second, X, Y, steps=13, compile=False)
    assert type(model) is nn.MLP and model(X).dtype == np.float32
    assert (model(X).data == long(X).data).all()


def test_version_1_files_open():
    tensors = safetensors.numpy.load_file(path := FIXTURES / "network-v1.safetensors")
    w0, b0, w1, b1 = (tensors[f"layers.{i}.{name}"] for i in (0, 3) for name in ("weight", "bias"))
    model = tg.load(path)
    np.testing.assert_allclose(model(X).data, np.tanh(X @ w0 + b0) @ w1 + b1)
    tg.load(path, model, descent := adam(model))
    assert descent.steps == 7
    assert (descent.memory()["mean"][0].data == tensors["optimizer/mean/layers.0.weight"]).all()

    # It was trained on the generated survey, where a cat or beer, but not both, means a sale.
    prospects = Path(__file__).parents[1] / "examples/generated_prospects.csv"
    cat, beer = list(tables.read(prospects).values())[2:4]
    chance = tables.predict(FIXTURES / "table-v1.safetensors", prospects).probability
    assert chance[cat != beer].mean() > 0.7 > 0.3 > chance[cat == beer].mean()
    as_released = [
        0.65681533545618,
        0.92538188906488,
        0.34084011349076,
        0.70729631017272,
        0.80612052825554,
        0.69276855241278,
        0.92173717867349,
        0.92784222447811,
        0.058674399945462,
        0.24533595488291,
        0.093643198243847,
        0.10557997095212,
    ]  # by version 0.1.0
    np.testing.assert_allclose(chance, as_released, rtol=1e-12)


def test_a_table_model_of_format_2_predicts_as_it_did_when_saved():
    prospects = Path(__file__).parents[1] / "examples/generated_prospects.csv"
    chance = tables.predict(FIXTURES / "table-v2.safetensors", prospects).probability
    np.testing.assert_allclose(
        chance[:4], [0.69197478249, 0.92471469973, 0.261658146453, 0.688917543185]
    )


def test_own_modules_and_tied_weights_need_into(tmp_path):
    class Mine(nn.Linear):
        pass

    for make in (
        lambda s: Mine(3, 3, seed=s),
        lambda s: nn.Sequential(*[nn.Linear(3, 3, seed=s)] * 2),
    ):
        tg.save(path := tmp_path / "m", make(0))
        with pytest.raises(ValueError, match="into=model"):
            tg.load(path)
        assert (tg.load(path, into=make(1))(X).data == make(0)(X).data).all()


def test_a_misfit_changes_nothing(tmp_path):
    tg.save(path := tmp_path / "m", nn.MLP([3, 4, 1]))
    before = (other := nn.MLP([3, 4, 2], seed=1))(X).data
    with pytest.raises(ValueError, match=r"layers.2.weight has shape \(4, 1\).*\(4, 2\)"):
        tg.load(path, into=other)
    assert (other(X).data == before).all()
    with pytest.raises(ValueError, match="other layers"):
        tg.load(path, into=nn.MLP([3, 4, 1], "tanh"))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda content: content[:-8], "cut short"),
        (lambda content: b"", "cut short"),
        (lambda content: content.replace(b"Linear", b"Lineal"), "damaged"),
        (lambda content: content.replace(b'"version":"1"', b'"version":"3"'), "newer.*upgrade"),
        (lambda content: safetensors.numpy.save({"w": np.ones(1)}), "another program"),
    ],
)
def test_bad_files(tmp_path, spoil, message):
    (path := tmp_path / "m").write_bytes(spoil((FIXTURES / "network-v1.safetensors").read_bytes()))
    with pytest.raises(ValueError, match=message):
        tg.load(path)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    tg.save(path := tmp_path / "m", nn.Linear(1, 1))
    old = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        tg.save(path, nn.SurveyNet())
    assert path.read_bytes() == old and list(tmp_path.iterdir()) == [path]


@pytest.fixture
def survey(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"{i % 7},{'yes' if i % 7 > 3 else 'no'}" for i in range(12)]
    for name in "a.csv", "new.csv":
        Path(name).write_text("\n".join(["age,buys", *rows]))
    return tables.train("a.csv", "buys").model


def test_a_model_replaces_only_a_model_and_nothing_replaces_an_input(survey, capsys):
    Path("script.py").write_text("print(1)")
    Path("empty").touch()
    safetensors.numpy.save_file({"w": np.ones(1)}, "theirs.safetensors")
    for name in "empty", "model.csv", "model.csv":
        survey.save(name)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for destroy in (
        lambda: survey.save("a.csv"),
        lambda: tg.save("theirs.safetensors", nn.SurveyNet()),
        lambda: tables.predict("model.csv", "new.csv").save("model.csv"),
        lambda: tables.predict(survey, "new.csv").save("a.csv"),
        lambda: tables.predict(survey, "new.csv").save("./new.csv"),
    ):
        with pytest.raises(ValueError, match="would be lost"):
            destroy()
    assert main(["train", "a.csv", "--target", "buys", "-o", "script.py"]) == 2
    assert "no model file" in capsys.readouterr().err
    assert before == {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.skipif(sys.platform == "win32", reason="needs named pipes")
def test_read_only_files_and_pipes_stay(tmp_path):
    tg.save(path := tmp_path / "m", nn.SurveyNet())
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        tg.save(path, nn.Linear(1, 1))
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(ValueError, match="pipe or a device"):
        tg.save(pipe, nn.SurveyNet())
    assert pipe.is_fifo() and type(tg.load(path)) is nn.SurveyNet


def rewrite(path, tensors=(), **facts):
    with safetensors.safe_open(path, "np") as file:
        metadata = file.metadata() | {key: json.dumps(fact) for key, fact in facts.items()}
    safetensors.numpy.save_file(safetensors.numpy.load_file(path) | dict(tensors), path, metadata)


def test_numbers_that_are_not_finite(survey):
    net = nn.Linear(1, 1)
    net.mask = Value([0, -np.inf], requires_grad=False)
    net.weight.data = 1e300
    tg.save("m", net)
    small = nn.Linear(1, 1, dtype="float32")
    small.mask = Value([0, 0], requires_grad=False)
    with pytest.raises(ValueError, match=r"weight .* infinite in float32"):
        tg.load("m", into=small)
    assert tg.load("m", into=net).mask.tolist() == [0, -np.inf] and not small.mask.any()
    net.weight.data = np.nan
    with pytest.raises(ValueError, match="nothing was saved"):
        tg.save("m", net)
    rewrite("m", {"weight": np.full((1, 1), np.nan)})
    with pytest.raises(ValueError, match=r"weight .* NaN"):
        tg.load("m", into=net)
    survey.save("table")
    rewrite("table", {"members.0.scale": np.full(1, np.nan)})
    with pytest.raises(ValueError, match=r"scale .* NaN"):
        tables.predict("table", "new.csv")
    Path("new.csv").write_text("age,buys\n3,no\n1e308,yes\n")
    for use in lambda: tables.predict(survey, "new.csv"), lambda: tables.train("new.csv", "buys"):
        with pytest.raises(ValueError, match=r'"1e308" in column "age", row 3, is too large'):
            use()


def test_float16_weights_open_as_float32(tmp_path):
    tg.save(path := tmp_path / "m", nn.Linear(1, 1, bias=False))
    rewrite(path, {"weight": np.full((1, 1), 1.5, "float16")})
    assert (out := tg.load(path)([2])).item() == 3 and out.dtype == np.float32


def test_strange_metadata(tmp_path):
    nested = {"type": "Tanh"}
    for _ in range(200):
        nested = {"type": "Sequential", "layers": [nested]}
    for facts, message in [
        ({"architecture": nested}, "more than 30 deep"),
        *(({key: 3}, "damaged") for key in ("optimizer", "architecture", "dropout", "frozen")),
    ]:
        tg.save(path := tmp_path / "m", nn.Tanh())
        rewrite(path, **facts)
        with pytest.raises(ValueError, match=message):
            tg.load(path)


def test_equal_models_are_equal_files(survey):
    net = nn.MLP([3, 4, 1], dropout=0.1)
    for save in survey.save, lambda path: tg.save(path, net, adam(net)):
        assert len({save("m") or Path("m").read_bytes() for _ in range(5)}) == 1


@pytest.mark.parametrize("rate", [optim.step_decay(0.1, 0.5, 2), optim.inverse_time_decay(0.1, 1)])
def test_a_pickled_optimizer_goes_on(rate):
    net = nn.MLP([3, 4, 1], dropout=0.1)
    tg.fit(net, losses.MSE(), first := optim.Adam(net.parameters(), rate, 3), X, Y, steps=3)
    pairs = (net, first), pickle.loads(pickle.dumps((net, first)))
    ours, theirs = (tg.fit(m, losses.MSE(), o, X, Y, 3).loss for m, o in pairs)
    assert ours == theirs


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_while_another_thread_compiles():
    code = """if True:
        import os, signal, threading, time, tinygrad_tr as tg
        def train(hidden):
            net = tg.nn.SurveyNet(hidden=hidden)
            descent = tg.optim.GD(net.parameters(), 1)
            tg.fit(net, tg.losses.MSE(), descent, *tg.nn.survey_data(), 9, compile=True)
        train(1)
        (thread := threading.Thread(target=lambda: [train(n) for n in range(20, 32)])).start()
        for _ in range(4):
            time.sleep(0.02)
            if not (child := os.fork()):
                signal.alarm(30)
                train(2)
                os._exit(0)
            assert os.waitpid(child, 0)[1] == 0
        thread.join()
    """
    subprocess.run([sys.executable, "-W", "ignore", "-c", code], check=True)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("survey --steps 1 >&-", 2, "standard output is closed"),
        ("survey --steps 1 >/dev/full", 2, "standard output (No space left"),
        ("graph x*x x=1 -o g.svg 2>&- && grep -q '<svg' g.svg", 0, ""),
    ],
)
def test_closed_and_full_streams(command, status, message, tmp_path, renderer):
    line = f"set -f; {sys.executable} -m tinygrad_tr {command}"
    done = subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == status and message in done.stderr
    assert len(done.stderr.splitlines()) == bool(message)
