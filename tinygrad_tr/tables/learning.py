"""`train`: five networks from a table, each scored on the fifth of the rows that it never saw."""

import functools
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .. import losses, optim
from ..arrays import positive, whole
from ..engine import Array
from ..files import Where
from ..locales import mistake, say
from ..text import progress_bar
from ..training import fit
from . import scoring
from .dataset import Dataset, dataset
from .predictor import Member, Predictor
from .reading import Table

FOLDS = 5
FEWEST_PEOPLE = 20  # for a score
MOST_HIDDEN = 2000  # neurons in all
_WARM_UP = 40  # steps
RATES = {"adam": 0.01, "gd": 0.1, "sgd": 0.005, "minibatch": 0.05}
LOSSES = {
    "cross-entropy": losses.CrossEntropy,
    "squared": losses.MSE,
    "absolute": losses.MAE,
    "huber": losses.Huber,
}


class Training(NamedTuple):
    """What `train` found. The scores are None if there were too few rows for them."""

    model: Predictor
    task: str
    rows: int
    skipped: int  # rows with no target
    people: int
    group: str | None  # the column that told people apart
    columns: dict[str, str]  # each one's kind, or why it was left out
    ranges: dict[str, tuple[float, float]]  # of each column of numbers
    scores: dict[str, float] | None = None
    baseline: dict[str, float] | None = None
    learned: bool | None = None  # whether the loss beats the baseline's by two standard errors
    importance: dict[str, tuple[float, float]] | None = None  # rise in loss, and standard error


class _Settings(NamedTuple):
    hidden: Sequence[int]
    optimizer: str
    lr: float
    batch_size: int | None
    loss: str
    l2: float


def train(
    path: Where,
    target: str,
    *,
    kinds: Mapping[str, str] | None = None,
    group: str | None = None,
    yes: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    hidden: Sequence[int] = (32,),
    optimizer: str = "adam",
    lr: float | None = None,
    batch_size: int | None = None,
    loss: str | None = None,
    l2: float | None = None,
    seed: int = 0,
    progress: bool | None = None,
) -> Training:
    """Learn to predict the column `target` from the others.

    `kinds` maps a column to "yes_no", "number", "category", "list" or "ignore". Rows that agree
    in the column `group`, by default the e-mail address, are never split between folds.
    `yes` says which of a target's two answers to rank by.

    >>> result = train(answers, "buys")
    >>> result.task, result.learned, next(iter(result.importance))
    ('binary', True, 'has a cat')
    """
    if optimizer not in RATES or loss not in (*LOSSES, None):
        raise ValueError(
            f"the optimizer is one of {list(RATES)}, and the loss one of {list(LOSSES)}"
        )
    if sum(whole("hidden", size) for size in hidden) > MOST_HIDDEN:
        raise mistake("at_most", name="hidden", most=MOST_HIDDEN)
    random = np.random.default_rng(whole("seed", seed, least=0))
    with progress_bar(FOLDS + 1, say("stage"), progress) as report:
        data = dataset(Table(path, decimal, sheet), target, kinds or {}, group, yes)
        n, people, classes = len(data.y), int(data.people.max()) + 1, data.target.classes
        loss = loss or ("cross-entropy" if classes else "squared")
        if (loss == "cross-entropy") != bool(classes):
            raise mistake("loss_for_classes" if classes else "loss_for_numbers", loss=loss)
        if batch_size is None:
            batch_size = 32 if n < 5000 else 128
        size = {"gd": None, "sgd": 1}.get(optimizer, whole("batch_size", batch_size))
        # The fewer the rows, the more the weights are held back.
        l2 = min(0.01, 1 / n) if l2 is None else positive("l2", l2, or_zero=True)
        lr = RATES[optimizer] if lr is None else lr
        settings = _Settings(hidden, optimizer, lr, size, loss, l2)
        report(1)

        scored, everything = people >= FEWEST_PEOPLE, np.arange(n)
        folds = scoring.folds(data, everything, FOLDS, random) if scored else np.full(n, -1)
        members = []
        for fold in range(FOLDS):
            members.append(_fit_member(data, everything[folds != fold], scored, settings, random))
            report(1)
    model = Predictor(data.questions, data.target, members)
    model.learned_from = [Path(path).resolve()]
    result = Training(
        model, data.target.task, n, data.skipped, people, data.group, data.columns, data.ranges
    )
    if not scored:
        return result

    ours, theirs = np.empty((2, n, len(classes) or 1))
    for fold, member in enumerate(members):
        ours[folds == fold] = member(data.x[folds == fold]).array
        theirs[folds == fold] = scoring.baseline(data, everything[folds != fold])
    gains = scoring.row_losses(theirs, data.y) - scoring.row_losses(ours, data.y)
    gain, error = scoring.mean_and_error(gains, data.people)
    return result._replace(
        scores=scoring.scores(ours, data.y),
        baseline=scoring.scores(theirs, data.y),
        learned=gain > 2 * error,
        importance=scoring.permutation_importance(data, members, folds, random),
    )


def _fit_member(
    data: Dataset, rows: Array, stop_early: bool, settings: _Settings, random: np.random.Generator
) -> Member:
    seed, classes = int(random.integers(2**31)), len(data.target.classes)
    member = Member([data.x.shape[1], *settings.hidden, classes or 1], seed)
    _learn_scaling(member, data, rows)

    def prepared(rows: Array) -> tuple[Array, Array]:
        y = (data.y[rows] - member.target_center.array) / member.target_scale.array
        return member.scaled(data.x[rows]), y

    # A few rows repeat, to fill whole batches: then all folds share their machine code.
    validation = None
    if stop_early:
        held = scoring.folds(data, rows, 7, random) == 0
        validation = prepared(np.resize(random.permutation(rows[held]), len(data.y) // 8))
        rows = rows[~held]
    size = min(settings.batch_size or len(rows), len(rows))
    per_epoch = -(-len(rows) // size)
    x, y = prepared(np.resize(random.permutation(rows), per_epoch * size))

    network = member.network
    kind = optim.Adam if settings.optimizer == "adam" else optim.MiniBatch
    descent = kind(network.parameters(), settings.lr, size, seed)
    loss, penalty = LOSSES[settings.loss](), losses.L2(settings.l2)
    train = functools.partial(fit, network, loss, descent, x, y, penalty=penalty, progress=False)
    if validation is None:
        train(epochs=500)
        return member
    # A handful of validation rows can favour the random start by luck, so it may not compete.
    train(epochs=-(-_WARM_UP // per_epoch))
    train(max(100, 2000 // per_epoch), validation=validation, patience=max(8, 200 // per_epoch))
    return member


def _learn_scaling(member: Member, data: Dataset, rows: Array) -> None:
    """From these rows alone. A feature that never varies in them is switched off."""
    x = data.x[rows]
    with warnings.catch_warnings(action="ignore"):  # a number that none of these rows gave
        center, spread = np.nan_to_num(np.nanmean(x, 0)), np.nan_to_num(np.nanstd(x, 0))
    numeric = [q.kind == "number" and i == 0 for q in data.questions for i in range(q.width)]
    varies = spread > 1e-12 * abs(center)
    member.center.data = center
    # Scaling a rare answer by its tiny spread would blow it up.
    member.scale.data = varies / np.where(numeric & varies, spread, 0.5)
    if not data.target.classes:
        member.target_center.data = data.y[rows].mean()
        member.target_scale.data = data.y[rows].std() or 1
