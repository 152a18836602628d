"""Not speed but results: losses, layers and optimizers against PyTorch."""

import numpy as np
from measure import show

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
