"""Not speed but results: losses and optimizers against PyTorch, `train` against scikit-learn."""

import csv
import tempfile
import warnings
from pathlib import Path

import numpy as np
from measure import seconds, show

import tinygrad_tr as tg
from tinygrad_tr import losses, metrics, nn, optim, tables


def pytorch():
    import torch
    from torch.nn import functional as f

    random = np.random.default_rng(0)
    x, numbers = random.normal(size=(32, 5)), random.normal(size=(32, 3))
    shares, yes = random.dirichlet(np.ones(3), 32), (numbers > 0) * 1.0
    pairs = {
        "MSE": (losses.MSE(), f.mse_loss, numbers),
        "HalfSquaredError": (
            losses.HalfSquaredError(),
            lambda p, t: f.mse_loss(p, t, reduction="sum") / 2,
            numbers,
        ),
        "MAE": (losses.MAE(), f.l1_loss, numbers),
        "Huber": (losses.Huber(0.7), lambda p, t: f.huber_loss(p, t, delta=0.7), numbers),
        "BinaryCrossEntropy": (
            losses.BinaryCrossEntropy(),
            lambda p, t: f.binary_cross_entropy(p.sigmoid(), t),
            yes,
        ),
        "...WithLogits": (
            losses.BinaryCrossEntropyWithLogits(),
            f.binary_cross_entropy_with_logits,
            yes,
        ),
        "CrossEntropy, classes": (losses.CrossEntropy(), f.cross_entropy, numbers.argmax(1)),
        "CrossEntropy, shares": (losses.CrossEntropy(), f.cross_entropy, shares),
        "KLDivergence": (
            losses.KLDivergence(),
            lambda p, t: f.kl_div(p.log_softmax(1), t, reduction="batchmean"),
            shares,
        ),
    }
    optimizers = {
        "GD": (lambda p: optim.GD(p, 0.01), lambda p: torch.optim.SGD(p, 0.01)),
        "SGD": (lambda p: optim.SGD(p, 0.01), lambda p: torch.optim.SGD(p, 0.01)),
        "momentum": (
            lambda p: optim.MiniBatch(p, 0.01, 7, momentum=0.9),
            lambda p: torch.optim.SGD(p, 0.01, 0.9),
        ),
        "Adam": (lambda p: optim.Adam(p, 0.01, 7), lambda p: torch.optim.Adam(p, 0.01)),
    }

    def distance(loss, their_loss, y, ours, theirs, compile):
        model = nn.MLP([5, 4, 3], "tanh", seed=0)
        w = [torch.tensor(p.data, requires_grad=True) for p in model.parameters()]
        descent, order = theirs(w), ours([tg.Value(0)])
        for rows in [rows for _ in range(100) for rows in order.batches(32)][:100]:
            descent.zero_grad()
            logits = (torch.tensor(x[rows]) @ w[0] + w[1]).tanh() @ w[2] + w[3]
            their_loss(logits, torch.tensor(y[rows])).backward()
            descent.step()
        if type(loss) is losses.BinaryCrossEntropy:
            model = nn.Sequential(model, nn.Sigmoid())
        tg.fit(model, loss, ours(model.parameters()), x, y, steps=100, compile=compile)
        return max(abs(p.data - q.detach().numpy()).max() for p, q in zip(model.parameters(), w))

    rows = [
        [
            name,
            *(
                max(distance(*pair, *both, c) for c in (False, True))
                for both in optimizers.values()
            ),
        ]
        for name, pair in pairs.items()
    ]
    show(
        "Largest distance from PyTorch's weights after 100 steps, eager or compiled",
        ["", *optimizers],
        rows,
    )
    assert max(max(row[1:]) for row in rows) < 1e-9


def spreadsheets(penguins=None):
    """Both sides get the same five folds. `penguins` is a path to the Palmer penguins as CSV."""
    import pandas as pd
    from sklearn import compose, datasets, impute, neural_network, pipeline, preprocessing

    from tinygrad_tr.tables import dataset, reading, scoring

    paths = {"penguins": (penguins, "species")} if penguins else {}
    folder = tempfile.TemporaryDirectory()
    for name in "breast_cancer", "wine", "diabetes":
        bunch, path = getattr(datasets, f"load_{name}")(), Path(folder.name, f"{name}.csv")
        with path.open("w", newline="") as file:
            rows = np.column_stack([bunch.data, bunch.target]).tolist()
            csv.writer(file).writerows([[*bunch.feature_names, "target"], *rows])
        paths[name] = path, "target"

    def theirs(path, data, folds, results):
        pd.read_csv(path)
        network = neural_network.MLPClassifier(random_state=0)
        if not data.target.classes:
            network = neural_network.MLPRegressor(random_state=0)
            network = compose.TransformedTargetRegressor(
                network, transformer=preprocessing.StandardScaler()
            )
        model = pipeline.make_pipeline(
            impute.SimpleImputer(), preprocessing.StandardScaler(), network
        )
        for k in range(5):
            with warnings.catch_warnings(action="ignore"):
                guess = model.fit(data.x[folds != k], data.y[folds != k]).predict(
                    data.x[folds == k]
                )
            score = metrics.accuracy if data.target.classes else metrics.rmse
            results.append(score(guess, data.y[folds == k]))

    rows = []
    for name, (path, column) in paths.items():
        data, ours, scores = dataset.dataset(reading.Table(path), column, {}, None), [], []
        folds = scoring.deal(data, np.arange(len(data.y)), 5, np.random.default_rng(0))
        our_time = seconds(lambda: ours.append(tables.train(path, column)))  # noqa: B023
        their_time = seconds(lambda: theirs(path, data, folds, scores))  # noqa: B023
        key, score = next(iter(ours[0].scores.items()))
        error = np.std(scores, ddof=1) / 5**0.5
        rows.append([f"{name}, {key}", score, np.mean(scores), error, our_time, their_time])
    folder.cleanup()
    show(
        "train against a scaled MLP",
        ["", "ours", "scikit-learn", "its error", "ours, s", "theirs, s"],
        rows,
    )


def digits():
    from sklearn.datasets import load_digits

    x, y = load_digits(return_X_y=True)
    test, train = np.split(np.random.default_rng(0).permutation(len(x)), [450])
    model = nn.MLP([64, 64, 10], seed=0, dtype="float32")
    descent = optim.Adam(model.parameters(), 0.003, batch_size=32)
    tg.fit(
        model,
        losses.CrossEntropy(),
        descent,
        x[train] / 16,
        y[train],
        epochs=100,
        penalty=losses.L2(1e-4),
    )
    accuracy = metrics.accuracy(model(x[test] / 16), y[test])
    print(f"\nHandwritten digits, 450 held-out rows: {accuracy:.1%}")
    assert accuracy >= 0.97
