"""What `train` chooses and reports, on generated tables whose truth is known."""

import html

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model, metrics
from test_tables import save

import tinygrad_tr as tg
from tinygrad_tr import tables
from tinygrad_tr.tables import scoring, selection
from tinygrad_tr.tables.dataset import dataset
from tinygrad_tr.tables.reading import Table

LEVELS = np.array(["Disagree", "Neutral", "Agree"])
HEADER = [f"q{i}" for i in range(12)]


def generated(n, seed):
    """Only the first two answers matter. Gives the rows, the answers' levels, and the chances."""
    random = np.random.default_rng(seed)
    x = random.integers(3, size=(n, 12))
    chance = 0.5 + 0.25 * (x[:, 0] - 1) - 0.15 * (x[:, 1] - 1)
    return np.column_stack(
        [LEVELS[x], np.where(random.random(n) < chance, "yes", "no")]
    ).tolist(), x


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    rows = [["<b>who", "pet", *HEADER, "y"]]
    for i, row in enumerate(generated(600, 0)[0]):
        rows.append(
            [f"secret{i}@example.com", "<rare>" if i < 3 else ["<cat>", "dog"][i % 2], *row]
        )
    return tables.train(save(tmp_path_factory.mktemp("f") / "a.csv", rows), "y")


def test_it_matches_logistic_regression_and_its_own_estimate(trained, tmp_path):
    (rows, x), (new, new_x) = generated(600, 0), generated(20_000, 1)
    path = save(tmp_path / "new.csv", [["pet", *HEADER, "y"], *(["dog", *row] for row in new)])
    y, new_y = ([row[-1] for row in part] for part in (rows, new))
    ours = metrics.log_loss(new_y, tables.predict(trained.model, path).probability)
    strength = {"alpha": 10} if hasattr(linear_model.LogisticRegression(), "alpha") else {"C": 0.1}
    peer = linear_model.LogisticRegression(**strength).fit(x, y)
    assert ours <= 1.01 * metrics.log_loss(new_y, peer.predict_proba(new_x))
    assert trained.learned and trained.scores["log_loss"] == pytest.approx(ours, abs=0.04)


def test_the_effects_cover_the_true_ones_in_the_order_of_the_scale(trained):
    true = {"q0": [-0.25, 0, 0.25], "q1": [0.15, 0, -0.15]}
    for name in HEADER:
        own = [effect for effect in trained.effects if effect.question == name]
        assert [effect.answer for effect in own] == LEVELS.tolist()
        for effect, change in zip(own, true.get(name, [0] * 3)):
            assert abs(effect.change - change) < 1.5 * effect.margin < 0.13
            assert effect.clear == bool(change)
    assert not trained.giveaways and sum(map(sum, trained.confusion)) == 600


@pytest.mark.parametrize("language", ["en", "tr"])
def test_the_report_and_the_model_hold_no_personal_data(trained, language, tmp_path):
    with tg.language(language):
        page = trained.report().source
    assert html.escape("<cat>") in page and "<cat>" not in page and "<b>who" not in page
    assert "secret" not in page and "rare&gt;" not in page and "http" not in page
    assert page.count("<circle") == len(trained.calibration) == 10
    trained.model.save(path := tmp_path / "m.safetensors")
    assert not any(word in path.read_bytes() for word in (b"secret", b"cat>", b"Agree"))


def test_noise_gets_the_base_rate_and_predict_says_so(tmp_path):
    random = np.random.default_rng(0)
    rows = np.column_stack([LEVELS[random.integers(3, size=(80, 12))], random.integers(2, size=80)])
    path = save(tmp_path / "t.csv", [[*HEADER, "y"], *rows.tolist() * 2])
    result = tables.train(path, "y")
    assert (result.learned, result.copies, result.effects) == (False, 80, [])
    result.model.save(model := tmp_path / "m.safetensors")
    predictions = tables.predict(model, path)
    assert abs(predictions.probability - (rows[:, -1] == "1").mean()).mean() < 0.1
    assert "Do not rely" in predictions.notes[0]


def test_a_short_survey_is_scored_although_its_answers_recur(tmp_path):
    random = np.random.default_rng(0)
    x = random.integers(2, size=(200, 3))
    y = x[:, 0] ^ x[:, 1] ^ (random.random(200) < 0.1)
    result = tables.train(save(tmp_path / "t.csv", [[*"abcy"], *np.c_[x, y].tolist()]), "y")
    assert (result.learned, result.copies) == (True, 0)
    assert result.scores["accuracy"] == np.mean(y == x[:, 0] ^ x[:, 1])


def test_a_column_that_gives_the_answer_away_is_named(tmp_path):
    rows = [[20 + i * 7 % 45, 5 * i if i % 3 else None, int(i % 3 > 0)] for i in range(90)]
    path = save(tmp_path / "t.csv", [["age", "paid", "y"], *rows])
    assert tables.train(path, "y").giveaways == ["paid"]


def test_the_model_that_scores_a_fold_knows_nothing_of_its_targets(tmp_path):
    data = dataset(
        Table(save(tmp_path / "t.csv", [[*HEADER, "y"], *generated(100, 0)[0]])), "y", {}, None
    )
    folds = scoring.folds(data, 5, np.random.default_rng(0))
    settings = selection.Settings((4,), "adam", 0.02, 32, "cross-entropy", None, 0)
    both = [
        selection.Selection(data._replace(y=y), folds, settings, lambda done: None)
        for y in (data.y, np.where(folds == 2, 1 - data.y, data.y))
    ]
    assert_array_equal(*([member(data.x).data for member in s.members(2)] for s in both))
    assert not np.allclose(*([member(data.x).data for member in s.members()] for s in both))


def test_rankings_are_scored_as_scikit_learn_and_arithmetic_say():
    random = np.random.default_rng(0)
    chances, y = random.dirichlet([1, 1, 1], 50), random.integers(3, size=50)
    auc = scoring.scores(chances, y, np.zeros(50))["auc"]
    assert_allclose(auc, metrics.roc_auc_score(y, chances, multi_class="ovr"))
    # The top tenth is the first row, and one place that the next two share.
    p, y = np.array([0.9, 0.8, 0.8, *[0.1] * 17]), np.array([1, 1, 0, 1, *[0] * 16])
    found = scoring.scores(np.column_stack([1 - p, p]), y, np.zeros(20))
    assert_allclose([found["auc"], found["top_tenth"]], [metrics.roc_auc_score(y, p), 0.75])


@pytest.mark.parametrize(
    "options",
    [{"optimizer": "gd"}, {"optimizer": "sgd", "loss": "huber"}, {"l2": 0, "loss": "absolute"}],
)
def test_other_settings_learn_a_curve(options, tmp_path):
    x = np.random.default_rng(0).normal(size=(60, 2))
    rows = [[*"aby"], *np.c_[x, 100 + 9 * abs(x[:, 0])].tolist()]
    result = tables.train(save(tmp_path / "t.csv", rows), "y", hidden=[8], **options)
    assert result.scores["rmse"] < 0.4 * result.baseline["rmse"]
