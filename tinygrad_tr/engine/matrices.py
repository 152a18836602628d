"""The rest of the table: operations that LAPACK computes, on a matrix or on a stack of them.

The rules are those of Giles (2008), Murray (2016) for Cholesky's factor, and Townsend (2016) for
the singular vectors. `functions/linalg.py` gives them NumPy's arguments.
"""

from typing import cast

import numpy as np

from .operations import Array, Operation, define, detach, rarely, where

_MOST_MINORS = 40  # rows of a singular matrix whose determinant has a slope


def _eye(a: Array) -> Array:
    return np.eye(a.shape[-1], dtype=a.dtype)


def _symmetric(a: Array) -> Array:
    return cast(Array, (a + a.mT) / 2)


def _inverse_transposed(a: Array) -> Array:
    return solve(a.mT, _eye(a))


def _cofactors(out: Array, a: Array) -> Array:
    """The slopes of a determinant. A singular matrix has no inverse, so it takes the long way."""
    if (n := a.shape[-1]) > _MOST_MINORS or not rarely(out == 0):
        return out[..., None, None] * _inverse_transposed(a)
    others = np.array([np.delete(np.arange(n), i) for i in range(n)])
    signs = ((-1) ** np.indices((n, n)).sum(0)).astype(a.dtype)
    return cast(Array, signs * det(a[..., others[:, None, :, None], others[:, None]]))


def _cholesky(g: Array, out: Array, a: Array) -> Array:
    lower = (out.mT @ g) * (np.tri(a.shape[-1], dtype=a.dtype) - _eye(a) / 2)
    return _symmetric(solve(out.mT, solve(out.mT, lower).mT))


def _over_gaps(x: Array, g: Array, values: Array) -> Array:
    """x[i, j] / (values[j] - values[i]), off the diagonal.

    Vectors whose values are equal have no slope. That gives NaN, unless `g` leaves just those out.
    """
    gaps, used = values[..., None, :] - values[..., None], (g != 0).any(-2)
    unused = ~used & used.any(-1, keepdims=True)
    skipped = (_eye(gaps) == 1) | ((gaps == 0) & unused[..., None] & unused[..., None, :])
    return cast(Array, where(skipped, 0, x / where(skipped, 1, where(gaps == 0, np.nan, gaps))))


def _with_diagonal(left: Array, diagonal: Array, right: Array) -> Array:
    return cast(Array, (left * diagonal[..., None, :]) @ right)


def _singular(g: Array, u: Array, s: Array, vh: Array) -> Array:
    """The share that comes through the left singular vectors."""
    inside = u.mT @ g
    share = u @ _with_diagonal(_over_gaps(inside - inside.mT, g, s * s), s, vh)
    if u.shape[-2] == u.shape[-1]:
        return share
    s = where((s == 0) & ~(g != 0).any(-2), 1, s)
    return cast(Array, share + _with_diagonal(g - u @ inside, 1 / s, vh))


def _pseudoinverse(g: Array, p: Array, a: Array, cutoff: Array) -> Array:
    """Golub and Pereyra (1973), for as long as the rank stays what it is."""
    left, right = g.mT @ p @ p.mT, p.mT @ p @ g.mT
    return cast(Array, left - a @ (p @ left) + right - (right @ p) @ a - p.mT @ g @ p.mT)


def _arbitrary(g: Array, out: Array, a: Array) -> Array:
    """NaN, if any of the result is used."""
    return cast(Array, where((g != 0).any((-2, -1), keepdims=True), np.nan, 0 * detach(a)))


solve: Operation = define(
    "solve",
    np.linalg.solve,
    lambda g, out, a, b: -solve(a.mT, g) @ out.mT,
    lambda g, out, a, b: solve(a.mT, g),
)
det: Operation = define(
    "det", np.linalg.det, lambda g, out, a: g[..., None, None] * _cofactors(out, a)
)
det_sign = define("det_sign", lambda a: np.linalg.slogdet(a)[0], None)
log_det = define(
    "log_det",
    lambda a: np.linalg.slogdet(a)[1],
    lambda g, out, a: g[..., None, None] * _inverse_transposed(a),
)
pinv = define("pinv", np.linalg.pinv, _pseudoinverse, None)
cholesky = define("cholesky", lambda a: np.linalg.cholesky(_symmetric(a)), _cholesky)

# An operation has one result, so each part of a decomposition is an operation of its own.
eigenvalues: Operation = define(
    "eigenvalues",
    lambda a: np.linalg.eigh(_symmetric(a))[0],
    lambda g, out, a: _with_diagonal(v := eigenvectors(a), g, v.mT),
)
eigenvectors: Operation = define(
    "eigenvectors",
    lambda a: np.linalg.eigh(_symmetric(a))[1],
    lambda g, v, a: _symmetric(v @ _over_gaps(v.mT @ g, g, eigenvalues(a)) @ v.mT),
)
singular_values: Operation = define(
    "singular_values",
    lambda a: np.linalg.svd(a, False)[1],
    lambda g, s, a: _with_diagonal(left_vectors(a), where(s == 0, 0, g), right_vectors(a).mT),
)
left_vectors: Operation = define(
    "left_vectors",
    lambda a: np.linalg.svd(a, False)[0],
    lambda g, u, a: _singular(g, u, singular_values(a), right_vectors(a).mT),
)
right_vectors: Operation = define(
    "right_vectors",
    lambda a: np.linalg.svd(a, False)[2].mT,
    lambda g, v, a: _singular(g, v, singular_values(a), left_vectors(a).mT).mT,
)
# The columns that complete those of `a` to a square: any of many.
complement = define(
    "complement", lambda a: np.linalg.qr(a, "complete")[0][..., a.shape[-1] :], _arbitrary
)
