"""The lessons' numbers. The survey's errors were published by Andrew Trask in 2015."""

import math

import numpy as np
import pytest
from pytest import approx

import tinygrad_tr as tg
from tinygrad_tr import Value, losses, metrics, nn, optim
from tinygrad_tr.training import survey

PUBLISHED = {
    1: [
        0.496410031903,
        0.00858452565325,
        0.00578945986251,
        0.00462917677677,
        0.00395876528027,
        0.00351012256786,
    ],
    0.1: [
        0.496410031903,
        0.0428880170001,
        0.0240989942285,
        0.0181106521468,
        0.0149876162722,
        0.0130144905381,
    ],
}
HOURS = [2, 4, 12]


@pytest.mark.parametrize("compile", [True, False])
@pytest.mark.parametrize("lr", PUBLISHED)
def test_published_errors(lr, compile):
    run = survey.train(survey.Recipe(steps=50_000, lr=lr), compile)
    assert run.compiled == compile
    assert list(run.errors.values()) == approx(PUBLISHED[lr], rel=1e-10)


def test_cross_entropy_passes_four_nines_at_step_9797():
    net, (x, y) = nn.SurveyNet(), nn.survey_data()
    assert net(x).data.ravel() == approx([0.54384086, 0.48895696, 0.47372957, 0.54470837])
    descent, firsts = optim.GD(net.parameters(), 1), []
    for steps in 9796, 1, 50_203:
        tg.fit(net, losses.BinaryCrossEntropy("sum"), descent, x, y, steps=steps)
        firsts.append(net(x[0]).item())
    assert firsts[0] < 0.9999 < firsts[1] and firsts[2] == approx(0.99998333, abs=1e-8)


def test_the_data_says_nothing_about_those_who_did_not_visit():
    runs = survey.other_starts(survey.Recipe(), 20)
    prospects = survey.Recipe().prospects()
    predictions = [run.model(prospects).data.ravel() for run in runs]
    ranges, visited = np.ptp(predictions, axis=0), prospects[:, 2] == 1
    assert ranges[visited].max() < 0.02 and ranges[~visited].min() > 0.9


def quartic(x):
    return x**4 - 5 * x**3 + x**2 + 21 * x - 18


@pytest.mark.parametrize("compile", [True, False])
def test_the_quartic(compile):
    def descend(start, lr, steps=50):
        return tg.minimize(quartic, start, lr, steps, compile=compile)

    both = tg.value_and_grad(quartic)
    assert [both(x) for x in (-2, -1, 3, -1.25)] == [
        (0, -75),
        (-32, 0),
        (0, 0),
        (-30.48046875, -12.75),
    ]
    assert descend(-2, 1, 1)[:3] == (73, 26_460_000, "step limit")
    assert descend(-2, 0.01).path[:3] == approx([-2, -1.25, -1.1225])
    assert descend(-2, 0.01)[:3] == (approx(-1), approx(-32), "converged")
    assert descend(6, 0.01).path[[1, 50]] == approx([2.43, 2.99997221], abs=1e-8)
    assert sorted(descend(-2, 0.046, 2000).path[-2:]) == approx([-1.1228, -0.8551], abs=1e-4)
    assert descend(-2, 0.05)[:3:2] == (1.75, "stationary")
    overflow = descend(-2, 0.1)
    assert overflow.status == "diverged" and np.isfinite([*overflow.path, *overflow.values]).all()


@pytest.mark.parametrize(
    ("f", "start", "options", "status"),
    [
        (lambda x: x**3, 1, {"steps": 300_000, "compile": True}, "stationary"),
        (lambda x: x**3, 1, {}, "step limit"),
        (lambda x: x**3 + 1000, 0, {}, "stationary"),
        (lambda x: x**4 - 1e-3 * x**2, 0, {}, "stationary"),
        (lambda p: p[0] ** 2 + p[1] ** 2 + 2.001 * p[0] * p[1], [0, 0], {}, "stationary"),
        (lambda x: np.exp(-x), 20, {}, "stationary"),
        (lambda x: x**4, 0.005, {}, "converged"),
        (abs, 0, {}, "converged"),
        (lambda p: (p[0] + p[1]) ** 2, [1, 2], {}, "converged"),
        (lambda x: 5 - (x - 1) ** 2, 0, {"maximize": True}, "converged"),
        (lambda c: c, 1, {"bounds": (0, None)}, "at bound"),
    ],
)
def test_statuses_are_honest(f, start, options, status):
    result = tg.minimize(f, start, **options)
    assert result.status == status and result.value == approx(f(result.x))
    assert len(result.path) == options.get("steps", 1000) + 1


def test_batches_and_parameters_are_counted():
    batches = list(optim.MiniBatch([Value(0)], 1, 16).batches(128))
    assert len(batches) == 8 and sorted(np.concatenate(batches)) == list(range(128))
    assert sum(p.size for p in nn.MLP([3, 4, 4, 1]).parameters()) == 41


@pytest.mark.parametrize(
    ("cost", "best"),
    [
        (lambda c: losses.MSE()(c, HOURS), 6),
        (lambda c: losses.MAE()(c, HOURS), 4),
        (lambda c: losses.MSE()(c, HOURS, weight=[1, 1, 2]), 7.5),
        (lambda c: losses.Asymmetric(under=3, over=1)(c, HOURS), 12),
        (lambda c: losses.MSE()(c, HOURS) + losses.L2(1)(c), 3),
        (lambda c: losses.MSE("sum")(c, HOURS) + losses.L2(1)(c), 4.5),
    ],
)
def test_the_deliveries(cost, best):
    assert tg.minimize(cost, 0, optim.exponential_decay(0.2, 0.996), 4000).x == approx(best)


def test_the_deliveries_costs():
    assert [losses.MSE()(c, HOURS).item() for c in (6, 4)] == approx([56 / 3, 68 / 3])
    assert [losses.MAE()(c, HOURS).item() for c in (4, 6)] == approx([10 / 3, 4])
    assert (metrics.rmse(6, HOURS), metrics.mae(6, HOURS)) == approx((math.sqrt(56 / 3), 4))
    bounded = tg.minimize(lambda c: losses.MSE()(c, HOURS), 0, 0.1, bounds=(0, 5))
    assert bounded[:3] == (5, approx(59 / 3), "at bound")
    assert tg.grad(losses.MSE())(5, HOURS) == approx(-2)


@pytest.mark.parametrize(
    ("q", "nats", "bits", "divergence"),
    [
        (0.5, 0.693147, 1, 0.130812),
        (0.75, 0.562335, 0.811278, 0),
        (0.9, 0.654667, 0.944484, 0.092332),
        (1, *[math.inf] * 3),
    ],
)
def test_the_marbles(q, nats, bits, divergence):
    with np.errstate(divide="ignore"):
        logits = np.log([q, 1 - q])
    found = [
        losses.BinaryCrossEntropy()(q, [1, 1, 1, 0]),
        losses.CrossEntropy()([logits] * 4, [0, 0, 0, 1]),
        losses.CrossEntropy(unit="bits")(logits, [0.75, 0.25]),
        losses.KLDivergence()(logits, [0.75, 0.25]),
    ]
    assert [v.item() for v in found] == approx([nats, nats, bits, divergence], abs=1e-6)
    assert metrics.log_loss([q] * 4, [1, 1, 1, 0]) == approx(nats, abs=1e-6)
