"""Choosing the model by nested cross-validation.

A model is an average of members. Each member leaves out one more fold than the model does, and
those folds decide the blend of candidates. The model that is saved leaves out no fold, and the one
that scores fold i leaves out fold i. So candidates are trained without each fold and without each
pair of folds, and the pair (i, j) serves the scores of both i and j.
"""

import itertools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import NamedTuple

import numpy as np

from .. import losses, optim
from ..compiler import unavailable
from ..engine import Array, no_grad
from ..losses import Loss
from ..training import fit
from .candidates import Candidates, Penalty
from .dataset import Dataset
from .predictor import Member

FOLDS = 5
SPLITS = [frozenset(out) for n in (1, 2) for out in itertools.combinations(range(FOLDS), n)]
RATES = {"adam": 0.02, "gd": 0.1, "sgd": 0.005, "minibatch": 0.05}
LOSSES: dict[str, type[Loss]] = {
    "cross-entropy": losses.CrossEntropy,
    "squared": losses.MSE,
    "absolute": losses.MAE,
    "huber": losses.Huber,
}

_PICKS = 12  # of a blend, with repeats
_MOST_JUDGING = 4000  # rows of each fold
# Penalties, before they are divided by the number of rows, or for L1 by its root.
_RIDGES, _LASSOS = (0.002, 0.05, 0.5, 2, 8, 32), (0.1, 0.3, 0.7)
_NETWORKS = (0.003, 0.003), (0.01, 0.03), (1, 0.05)  # L2 and L1


class Settings(NamedTuple):
    """The first four are for the networks; the linear models always train alike."""

    hidden: Sequence[int]
    optimizer: str
    lr: float
    batch_size: int
    loss: str
    l2: float | None  # None to choose it
    seed: int


class _Trained(NamedTuple):
    scaling: Member  # with no paths yet
    families: list[Candidates]

    def member(self, shares: Array, binary: bool) -> Member:
        parts = np.split(shares, [self.families[0].count])
        paths = [path for f, part in zip(self.families, parts) for path in f.paths(part, binary)]
        return self.scaling.with_paths(paths)


class Selection:
    """All candidates, trained for each of `SPLITS`."""

    def __init__(
        self, data: Dataset, folds: Array, settings: Settings, report: Callable[[int], object]
    ) -> None:
        self.data, self.folds, self.settings = data, folds, settings

        def train(out: frozenset[int]) -> _Trained:
            return _train(
                data, np.flatnonzero(~np.isin(folds, list(out))), settings, SPLITS.index(out)
            )

        self.trained: dict[frozenset[int], _Trained] = {}
        # Machine code runs without Python's lock. Each thread speaks the caller's language.
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 4) if data.x.size < 2e7 else 1)
        try:
            jobs = [pool.submit(copy_context().run, train, out) for out in SPLITS]
            for out, job in zip(SPLITS, jobs):
                self.trained[out] = job.result()
                report(1)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def members(self, *without: int) -> list[Member]:
        """A model for which neither training nor any choice has seen these folds."""
        inner = {
            j: self.trained[frozenset([*without, j])] for j in range(FOLDS) if j not in without
        }
        outputs, targets = [], []
        for j, (scaling, families) in inner.items():
            rows = np.flatnonzero(self.folds == j)
            x, y = _scaled(scaling, self.data, rows[:: len(rows) // _MOST_JUDGING + 1])
            with no_grad():
                outputs.append(np.concatenate([family(x).array for family in families], 1))
            targets.append(y)
        loss = _loss(self.data, self.settings, "none")
        shares = _blend(np.concatenate(outputs), np.concatenate(targets), loss)
        return [
            trained.member(shares, self.data.target.task == "binary") for trained in inner.values()
        ]


def unchosen(data: Dataset, settings: Settings) -> list[Member]:
    """For too few rows to choose by: networks on all of them, with one penalty."""
    settings = settings._replace(l2=0.01 if settings.l2 is None else settings.l2)
    rows = np.arange(len(data.y))
    return [
        _train(data, rows, settings, i).member(np.array([0, 0, 1]), data.target.task == "binary")
        for i in range(FOLDS)
    ]


def _blend(outputs: Array, y: Array, loss: Loss) -> Array:
    """Each candidate's share, by adding whichever helps most (Caruana and others, 2004)."""
    total, picks = np.zeros_like(outputs[:, :1]), np.zeros(outputs.shape[1])
    y = y[:, None].repeat(len(picks), 1)
    for count in range(1, _PICKS + 1):
        best = loss((total + outputs) / count, y).array.reshape(y.shape).mean(0, float).argmin()
        total, picks[best] = total + outputs[:, [best]], picks[best] + 1
    return picks / _PICKS


def _penalties(roles: Array, n: int, l2: float | None) -> tuple[list[Penalty], list[Penalty]]:
    """For the linear models, of which the first is the base rate, and for the networks."""
    even, bends = np.ones(len(roles)), roles == "bend"
    if l2 is not None:
        return [Penalty(even * np.inf), Penalty(even * l2)], [Penalty(even * l2)]
    usual = np.where(roles == "amount", 2, np.where(bends, 0.5, 1)) / n
    kinds = [np.where(bends, np.inf, usual), usual] if bends.any() else [usual]
    linear = [Penalty(kind * l2) for kind in kinds for l2 in _RIDGES]
    linear += [Penalty(usual * 0.1, l1 / n**0.5) for l1 in _LASSOS]
    networks = [Penalty(even * l2 / n, l1 / n**0.5) for l2, l1 in _NETWORKS]
    return [Penalty(even * np.inf), *linear], networks


def _train(data: Dataset, rows: Array, settings: Settings, number: int) -> _Trained:
    random = np.random.default_rng([settings.seed, number])
    roles = np.array([role for question in data.questions for role in question.roles])
    scaling, n = _scaling(data, rows, roles), len(rows)
    start = np.log(base_rate(data, rows)) if data.target.classes else np.zeros(1)
    start = np.diff(start) if data.target.task == "binary" else start
    seed, order, families = int(random.integers(2**31)), random.permutation(rows), []
    # Each fit is too short to be compiled on its own account, but they share their machine code.
    compile = not unavailable()
    for hidden, penalties in zip([(), settings.hidden], _penalties(roles, n, settings.l2)):
        family = Candidates(hidden, penalties, start, seed)
        descent, size, steps = _descent(family, data, n, settings, seed)
        # Rows repeat, at a share of their weight, so that all splits have one shape.
        at = np.arange(-(-len(data.y) // size) * size) % n
        x, y = _scaled(scaling, data, order[at])
        options = {"steps": steps, "weight": 1 / np.bincount(at)[at], "penalty": Candidates.penalty}
        y, loss = y[:, None].repeat(family.count, 1), _loss(data, settings, "mean")
        fit(family, loss, descent, x, y, **options, compile=compile, progress=False)  # type: ignore[arg-type]
        families.append(family)
    return _Trained(scaling, families)


def _descent(
    family: Candidates, data: Dataset, n: int, settings: Settings, seed: int
) -> tuple[optim.Optimizer, int, int]:
    """The optimizer for `n` rows, its batch size, and its steps. Its rate fades as they go by."""
    # With few features, steps are cheap, and there are finer shapes to find.
    effort = np.clip(75 / data.x.shape[1], 1 / 3, 1)
    if len(family.matrices) == 1:
        name, lr, size = "adam", 0.1, min(len(data.y), 32 if len(data.y) < 5000 else 128)
        steps, fade = max(int(effort * 1200), 25 * n // size), 0.003
    else:
        name, lr, size = settings.optimizer, settings.lr, settings.batch_size
        steps, fade = int(effort * max(800, 60 * n // size)), 0.03
    steps = min(steps, 4000 * max(1, 64 // size))
    # A candidate's gradient is a share of the mean's. Adam's steps do not depend on its size.
    kind, lr = (optim.Adam, lr) if name == "adam" else (optim.MiniBatch, lr * family.count)
    rate = optim.exponential_decay(lr, fade ** (1 / steps))
    return kind(family.parameters(), rate, size, seed), size, steps


def _loss(data: Dataset, settings: Settings, reduction: str) -> Loss:
    if data.target.task == "binary":  # one logit is half the work of two
        return losses.BinaryCrossEntropyWithLogits(reduction)
    return LOSSES[settings.loss](reduction=reduction)


def base_rate(data: Dataset, rows: Array) -> Array:
    """The best guess that these rows allow without any answers: their shares, or their mean."""
    if not data.target.classes:
        return np.array([data.y[rows].mean()])
    counts = np.bincount(data.y[rows], minlength=len(data.target.classes)) + 0.5
    return counts / float(counts.sum())


def _scaled(member: Member, data: Dataset, rows: Array) -> tuple[Array, Array]:
    y = (data.y[rows] - member.target_center.array) / member.target_scale.array
    return member.scaled(data.x[rows]).astype("f"), y


def _scaling(data: Dataset, rows: Array, roles: Array) -> Member:
    """From these rows alone. A feature that never varies in them is switched off."""
    member, x = Member(len(roles)), data.x[rows]
    known = ~np.isnan(x)
    counts = known.sum(0).clip(1)
    center = x.sum(0, where=known) / counts
    spread = np.sqrt(((x - center) ** 2).sum(0, where=known) / counts)
    varies = spread > 1e-12 * abs(center)
    member.center.data = center
    # Scaling a rare answer by its tiny spread would blow it up.
    unit = np.where(varies & (roles == "amount"), spread, np.where(roles == "bend", 1, 0.5))
    member.scale.data = varies / unit
    if not data.target.classes:
        member.target_center.data = data.y[rows].mean()
        member.target_scale.data = data.y[rows].std() or 1
    return member
