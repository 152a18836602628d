import os
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import tinygrad_tr as tg
from tinygrad_tr import losses, nn, optim, tables

FIXTURES = Path(__file__).parent / "fixtures"
X, Y = nn.survey_data()


def adam(model):
    return optim.Adam(model.parameters(), optim.step_decay(0.1, 0.9, 3), batch_size=3)


def test_resuming_equals_one_long_run(tmp_path):
    long, short = (nn.MLP([3, 5, 1], dropout=0.2, dtype="float32") for _ in range(2))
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
        (lambda content: content.replace(b'"version":"1"', b'"version":"2"'), "newer.*upgrade"),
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

    (path := tmp_path / "m").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        tg.save(path, nn.SurveyNet())
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]
