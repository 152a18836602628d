"""Not speed but results: losses, layers and optimizers against PyTorch."""

import numpy as np
from measure import python, show, target

import tinygrad_tr as tg
from tinygrad_tr import losses, metrics, nn, optim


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


def layers():
    """Outputs, buffers and weights after training with decay, clipping and the cosine schedule."""
    import torch

    random, t = np.random.default_rng(0), torch.nn
    images = random.normal(size=(24, 2, 7, 6)).round().clip(0)  # rounded, so that pooling has ties
    tokens, rows = random.integers(9, size=(24, 3)), random.normal(size=(24, 5))
    stacks = {
        "Embedding, LayerNorm, GELU": (
            tokens,
            lambda: [nn.Embedding(9, 4), nn.LayerNorm(4), nn.GELU()],
            lambda: [t.Embedding(9, 4), t.LayerNorm(4), t.GELU("tanh")],
        ),
        "Conv2d, BatchNorm, MaxPool2d": (
            images,
            lambda: [nn.Conv2d(2, 3, 3, 1, 1, bias=False), nn.BatchNorm(3), nn.MaxPool2d(2)],
            lambda: [t.Conv2d(2, 3, 3, 1, 1, bias=False), t.BatchNorm2d(3), t.MaxPool2d(2)],
        ),
        "strides, LeakyReLU": (
            images,
            lambda: [nn.Conv2d(2, 3, (2, 3), (2, 1), (0, 2)), nn.MaxPool2d(3, 1), nn.LeakyReLU()],
            lambda: [t.Conv2d(2, 3, (2, 3), (2, 1), (0, 2)), t.MaxPool2d(3, 1), t.LeakyReLU()],
        ),
        "BatchNorm on rows": (rows, lambda: [nn.BatchNorm(5)], lambda: [t.BatchNorm1d(5)]),
    }

    def distance(x, ours, theirs, adam, compile):
        ours, theirs = nn.Sequential(*ours(), nn.Flatten()), t.Sequential(*theirs(), t.Flatten())
        theirs, steps = theirs.double(), 60
        for p, q in zip(ours.parameters(), theirs.parameters(), strict=True):
            q.data = torch.tensor(p.data)
        y = random.normal(size=ours.eval()(x).shape)
        rate, options = optim.cosine_decay(0.02, steps), {"weight_decay": 0.3, "clip": 0.2}
        descent = (optim.Adam if adam else optim.MiniBatch)(ours.parameters(), rate, 8, **options)
        tg.fit(ours, losses.MSE(), descent, x, y, steps=steps, compile=compile)
        # Without momentum, PyTorch's decay in SGD is decoupled too.
        kind = torch.optim.AdamW if adam else torch.optim.SGD
        descent, order = (
            kind(theirs.parameters(), 0.02, weight_decay=0.3),
            optim.MiniBatch([tg.Value(0)], 1, 8),
        )
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(descent, steps)
        for at in (at for _ in range(steps // 3) for at in order.batches(24)):
            descent.zero_grad()
            t.functional.mse_loss(theirs(torch.tensor(x[at])), torch.tensor(y[at])).backward()
            t.utils.clip_grad_norm_(theirs.parameters(), 0.2)
            descent.step()
            schedule.step()
        state = [x for name, x in theirs.state_dict().items() if "batches" not in name]
        pairs = [
            (p.data.copy(), q.clone()) for (_, p), q in zip(ours.named_values(), state, strict=True)
        ]
        for mode in False, True:
            pairs.append((ours.train(mode)(x).data, theirs.train(mode)(torch.tensor(x)).detach()))
        return max(abs(a - b.numpy()).max() for a, b in pairs)

    found = [
        [name, *(distance(*stack, adam, c) for adam in (False, True) for c in (False, True))]
        for name, stack in stacks.items()
    ]
    header = ["", "descent", "compiled", "Adam", "compiled"]
    show("Largest distance from PyTorch after 60 steps, in train and eval mode", header, found)
    assert max(max(row[1:]) for row in found) < 1e-9


def grid_search():
    """Each in a fresh process, so that ours pays for compiling."""
    code = """if True:
        import sys, time, warnings
        from sklearn import datasets, model_selection, neural_network, pipeline, preprocessing
        from tinygrad_tr.estimators import Classifier
        x, y = datasets.load_digits(return_X_y=True)
        ours, penalties = sys.argv[1] == "ours", [1e-4, 1e-2, 1]
        model = Classifier() if ours else neural_network.MLPClassifier(random_state=0)
        names = ("hidden", "l2") if ours else ("hidden_layer_sizes", "alpha")
        grid = {f"model__{name}": x for name, x in zip(names, [[(32,), (100,)], penalties])}
        steps = pipeline.Pipeline([("scale", preprocessing.StandardScaler()), ("model", model)])
        folds = model_selection.StratifiedKFold(5, shuffle=True, random_state=0)
        warnings.simplefilter("ignore")
        start = time.perf_counter()
        search = model_selection.GridSearchCV(steps, grid, cv=folds).fit(x, y)
        print(time.perf_counter() - start, search.best_score_)
    """
    rows = [
        [who, *map(float, python("-c", code, who).split())] for who in ("ours", "MLPClassifier")
    ]
    show("A 5-fold search over six settings, on the digits", ["", "seconds", "best accuracy"], rows)
    print(target(rows[1][1] / rows[0][1], 10))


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
