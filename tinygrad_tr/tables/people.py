"""Which rows come from one person, or are copies. Such rows must never score each other."""

import re

import numpy as np

from ..engine import Array
from .kinds import FEW_OPTIONS, PHONE
from .questions import distinct
from .reading import Column

_FEW_ROWS = 10  # of one person, on average


def numbered(keys: Array) -> Array:
    """Numbers from 0 for the different keys, or rows of keys, in the order in which they come."""
    if keys.ndim == 2:
        keys = np.ascontiguousarray(keys).view(f"V{keys.itemsize * keys.shape[1]}").ravel()
    first, inverse = np.unique(keys, return_index=True, return_inverse=True)[1:]
    return np.asarray(first.argsort().argsort()[inverse])


def people_by(column: Column, rows: Array) -> Array:
    """A number for each different answer. A row with none is a person of its own."""
    names, codes = distinct(column)
    phones: dict[str | None, int] = {}  # one phone number has many spellings
    for i, name in enumerate(spelled := [*map(_without_prefix, names)]):
        phones.setdefault(name, i)
    codes = np.array([*map(phones.__getitem__, spelled)])[codes]
    anonymous = np.array([name is None for name in names])[codes[rows]]
    return numbered(np.where(anonymous, len(names) + np.arange(len(rows)), codes[rows]))


def _without_prefix(name: str | None) -> str | None:
    spelled = name and PHONE.fullmatch(name) and re.search(r"\D|^0|^90\d{10}$", name)
    return re.sub(r"\D", "", name)[-10:] if name and spelled else name


def merged(a: Array, b: Array) -> Array:
    """The groups that hold together whatever `a` or `b` does."""
    groups = np.arange(len(a))  # each row points to a row of its group
    while True:
        before = groups
        for labels in a, b:
            lowest = np.full(labels.max() + 1, len(a))
            np.minimum.at(lowest, labels, groups)
            groups = lowest[labels]
        np.minimum.at(groups, before, groups.copy())
        if np.array_equal(groups := groups[groups], before):
            return numbered(groups)


def copies(answers: Array) -> Array:
    """Groups of rows that are equal, or equal but for one answer, from each question's codes.

    In a short survey, strangers give equal answers too. A model will meet those answers again, so
    such rows stay apart.
    """
    n, random = len(answers), np.random.default_rng(0)
    hashes = [random.integers(2**63, size=column.max() + 1)[column] for column in answers.T]
    shares = [np.log(np.bincount(column)[column] / n) for column in answers.T]
    total, chance = sum(hashes), np.log(n) + sum(shares)  # of how many would match by chance

    def alike(keys: Array, likely: Array) -> Array:
        patterns = numbered(keys)
        common = likely | (np.bincount(patterns)[patterns] > max(n / 20, 3))
        return numbered(np.where(common, n + np.arange(n), patterns))

    groups = alike(np.asarray(total), chance > 0)
    for own, share in zip(hashes, shares) if len(hashes) > 5 else ():
        if (near := alike(total - own, chance - share > -8)).max() < n - 1:
            groups = merged(groups, near)
    return groups


def repeats(rows: Array) -> Array:
    """Groups of one row from each copy, if the whole of a matrix was pasted several times."""
    patterns = numbered(rows)
    sizes = np.bincount(patterns)
    times = np.gcd.reduce(sizes) if len(sizes) >= 8 and len(set(sizes)) > 2 else 1
    return np.asarray(patterns.argsort(kind="stable").argsort() // times)


def is_identity(keys: Array, y: Array, groups: Array) -> bool:
    """Whether the options of a column, numbered in order, each cover a few rows with one outcome.

    A quantity may do so too, but then the next option has much the same outcome.
    """
    answered = np.flatnonzero(keys >= 0)
    rows = answered[np.unique(groups[answered], return_index=True)[1]]  # one of each known group
    rows = rows[np.lexsort([np.random.default_rng(0).random(len(rows)), keys[rows]])]
    same, differs = np.diff(keys[rows]) == 0, np.diff(y[rows]) != 0
    options = np.count_nonzero(~same) + 1
    if options <= FEW_OPTIONS or len(rows) > _FEW_ROWS * options or not same.any():
        return False
    within, between, overall = differs[same].mean(), differs[~same].mean(), differs.mean()
    error = np.sqrt(overall * (1 - overall) * (1 / same.sum() + 1 / (options - 1)))
    return bool(2 * within < between and between - within > 4 * error)
