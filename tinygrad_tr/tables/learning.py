"""`train`: a model from a table, with scores from rows that it never saw."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from .. import metrics
from ..arrays import positive, whole
from ..files import Where
from ..locales import mistake, say
from ..text import progress_bar
from . import effects, scoring
from .dataset import dataset
from .findings import FEWEST_PEOPLE, Training
from .predictor import Predictor
from .reading import Table
from .selection import FOLDS, LOSSES, RATES, SPLITS, Selection, Settings, base_rate, unchosen

MOST_HIDDEN = 2000  # neurons in all


def train(
    path: Where,
    target: str,
    *,
    kinds: Mapping[str, str] | None = None,
    group: str | None = None,
    yes: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    hidden: Sequence[int] = (32, 32),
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
    in the column `group`, by default in any that says who a person is, stay in one fold.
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
    with progress_bar(len(SPLITS) + 1, say("stage"), progress) as report:
        table = Table(path, decimal, sheet, encoding)
        data = dataset(table, target, kinds or {}, group, yes)
        n, classes = len(data.y), data.target.classes
        loss = loss or ("cross-entropy" if classes else "squared")
        if (loss == "cross-entropy") != bool(classes):
            raise mistake("loss_for_classes" if classes else "loss_for_numbers", loss=loss)
        batch_size = (64 if n < 5000 else 256) if batch_size is None else batch_size
        size = {"gd": n, "sgd": 1}.get(optimizer, min(n, whole("batch_size", batch_size)))
        l2 = None if l2 is None else positive("l2", l2, or_zero=True)
        lr = RATES[optimizer] if lr is None else positive("lr", lr)
        settings = Settings(hidden, optimizer, lr, size, loss, l2, seed)
        report(1)
        if scored := data.groups.max() + 1 >= FEWEST_PEOPLE:
            fold_of = scoring.folds(data, FOLDS, random)
            selection = Selection(data, fold_of, settings, report)
    members = selection.members() if scored else unchosen(data, settings)
    model = Predictor(data.questions, data.target, members, None)
    model.learned_from = [Path(path).resolve()]
    used = [*(question.name for question in data.questions), data.target.name]
    counts = n, data.skipped, data.people, data.copies
    result = Training(
        model, data.target.task, *counts, data.group, data.columns, data.ranges, data.options,
        table.notes(used),
    )  # fmt: skip
    if not scored:
        return result

    ours, theirs = np.empty((2, n, len(classes) or 1))
    models = [selection.members(fold) for fold in range(FOLDS)]
    for fold, members in enumerate(models):
        held = fold_of == fold
        ours[held] = np.mean([member(data.x[held]).array for member in members], 0)
        theirs[held] = base_rate(data, np.flatnonzero(~held))
    gains = scoring.row_losses(theirs, data.y) - scoring.row_losses(ours, data.y)
    gain, error = scoring.mean_and_error(gains, data.groups)
    model.learned = gain > 2 * error
    return result._replace(
        scores=scoring.scores(ours, data.y, fold_of),
        baseline=scoring.scores(theirs, data.y, fold_of),
        learned=model.learned,
        importance=effects.permutation_importance(data, models, fold_of, random),
        effects=effects.effects(data, model.members, ours, random) if model.learned else [],
        giveaways=effects.giveaways(data, random),
        confusion=metrics.confusion_matrix(ours, data.y).tolist() if classes else None,
        calibration=scoring.calibration(ours, data.y, data.groups),
    )
