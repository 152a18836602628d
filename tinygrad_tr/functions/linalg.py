"""`np.linalg`, from the operations in `engine/matrices.py`."""

import math
from typing import NamedTuple, cast

import numpy as np

from ..engine import Array, Tensor, matrices
from ..engine import operations as ops
from ..engine.operations import NUMPY
from .dispatch import Axis, axes_of, composes, implements, only, operand, reduced
from .reductions import length


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


def _identity(a: Array) -> Array:
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise np.linalg.LinAlgError(f"the last two axes must be square, not of shape {a.shape}")
    return np.broadcast_to(np.eye(a.shape[-1], dtype=a.dtype), a.shape)


def _mirrored(a: Array, lower: bool) -> Array:
    """NumPy reads only one triangle of a symmetric matrix, so only that one has a slope."""
    below = np.tril(np.ones_like(_identity(a), bool))
    return ops.where(below if lower else below.mT, a, a.mT)


@composes(np.linalg.solve)
def solve(a: Array, b: Array) -> Array:
    """The x for which a @ x is b."""
    a, b = operand(a), operand(b)
    return matrices.solve(a, b[:, None])[..., 0] if b.ndim == 1 else matrices.solve(a, b)


@composes(np.linalg.inv)
def inv(a: Array) -> Array:
    """The inverse."""
    return matrices.solve(a, _identity(a))


@composes(np.linalg.matrix_power)
def matrix_power(a: Array, n: int) -> Array:
    """By repeated squaring."""
    if not isinstance(n, int | np.integer):
        raise TypeError(f"the power must be a whole number, not {n!r}")
    if n <= 0:
        return matrix_power(inv(a), -n) if n else ops.where(False, a, _identity(a))
    _identity(a)  # for its error
    return a if n == 1 else matrix_power(a, n - 1) @ a if n % 2 else matrix_power(a @ a, n // 2)


@composes(np.linalg.cholesky)
def cholesky(a: Array, *, upper: bool = False) -> Array:
    """The triangular L for which L @ L.T is `a`."""
    factor = matrices.cholesky(_mirrored(a, not upper))
    return factor.mT if upper else factor


@composes(np.linalg.eigvalsh)
def eigvalsh(a: Array, UPLO: str = "L") -> Array:
    """The eigenvalues of a symmetric matrix, rising."""
    only("UPLO", UPLO.upper(), "L", "U")
    return matrices.eigenvalues(_mirrored(a, UPLO in "Ll"))


@implements(np.linalg.eigh)
def eigh(a: Array, UPLO: str = "L") -> EighResult:
    """Those, and a column of eigenvectors for each."""
    return EighResult(eigvalsh(a, UPLO), matrices.eigenvectors(_mirrored(a, UPLO in "Ll")))


@implements(np.linalg.svd)
def svd(a: Array, full_matrices: bool = True, compute_uv: bool = True) -> SVDResult | Array:
    """U, S and Vh, for which U * S @ Vh is `a`."""
    if not compute_uv:
        return matrices.singular_values(a)
    u, v = (
        ops.join(x, matrices.complement(x), x.ndim - 1)
        if full_matrices and x.shape[-1] < x.shape[-2]
        else x
        for x in (matrices.left_vectors(a), matrices.right_vectors(a))
    )
    return SVDResult(u, matrices.singular_values(a), v.mT)


@composes(np.linalg.pinv)
def pinv(a: Array, rcond: float | None = None) -> Array:
    """The pseudoinverse. Singular values up to `rcond` times the largest count as 0."""
    rcond = 1e-15 if rcond is None else rcond
    if rcond <= 1000 * np.finfo(np.result_type(a.dtype, 1.0)).eps:
        return matrices.pinv(a, rcond)
    u, s, vh = cast(SVDResult, svd(a, False))  # what is cut off has slopes too
    kept = s > rcond * s[..., :1]
    return cast(Array, vh.mT @ (ops.where(kept, 1 / ops.where(kept, s, 1), 0)[..., None] * u.mT))


@implements(np.linalg.lstsq)
def lstsq(a: Array, b: Array, rcond: float | None = None) -> tuple[Array, Array, int, Array]:
    """The least-squares solution, its squared residuals, the rank, and the singular values."""
    a, b = operand(a), operand(b)
    if a.ndim != 2 or b.ndim not in (1, 2) or len(a) != len(b):
        raise np.linalg.LinAlgError(f"lstsq cannot pair the shapes {a.shape} and {b.shape}")
    eps = float(np.finfo(np.result_type(a.dtype, 1.0)).eps)
    rcond = eps * max(a.shape) if rcond is None else eps if rcond < 0 else rcond
    x, s = pinv(a, rcond) @ b, matrices.singular_values(a)
    rank, squares = int(np.sum(s > rcond * s[0])), np.atleast_1d(((a @ x - b) ** 2).sum(0))
    return x, squares if rank == a.shape[1] < len(a) else squares[:0], rank, s


@composes(np.linalg.norm)
def norm(
    x: Array, ord: float | str | None = None, axis: Axis = None, keepdims: bool = False
) -> Array:
    """Any of NumPy's norms of vectors or matrices. Its slope is 0 at the origin."""
    axes = (*axes_of(x, axis),)
    if ord is None or ord == ("fro" if len(axes) == 2 else 2):
        return cast(Array, length(cast(Tensor, x), axis, keepdims))
    if len(axes) == 1:
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=cast(float, ord))
    if len(axes) != 2 or ord not in ("nuc", 1, -1, 2, -2, math.inf, -math.inf):
        raise ValueError(f"there is no norm {ord!r} over {len(axes)} axes: give axis=")
    matrix = np.moveaxis(x, axes, (-2, -1))
    sizes = (
        matrices.singular_values(matrix)
        if ord in ("nuc", 2, -2)
        else abs(matrix).sum(-2 if ord in (1, -1) else -1)
    )
    found = sizes.sum(-1) if isinstance(ord, str) else sizes.max(-1) if ord > 0 else sizes.min(-1)
    return cast(Array, found.reshape(reduced(x, axes, keepdims)))


@composes(np.linalg.vector_norm)
def vector_norm(x: Array, *, axis: Axis = None, keepdims: bool = False, ord: float = 2) -> Array:
    """sum(|x| ** ord) ** (1 / ord), over any axes."""
    axes, sizes = (*axes_of(x, axis),), abs(x) * 1.0
    if isinstance(ord, str):
        raise ValueError(f"the norm {ord!r} is for matrices: give two axes")
    if ord in (0, 1, 2):
        terms = sizes if ord == 1 else np.sign(sizes)
        return norm(x, None, axes, keepdims) if ord == 2 else terms.sum(axes, keepdims=keepdims)
    extreme = (np.max if ord > 0 else np.min)(sizes, axes, keepdims=True)
    if abs(ord) < math.inf:  # in units of that element, no power overflows
        fine = (extreme > 0) & (extreme < math.inf)
        unit = ops.detach(ops.where(fine, extreme, 1))
        powers = ops.where(fine, sizes / unit, 1) ** ord
        extreme = ops.where(fine, unit * powers.sum(axes, keepdims=True) ** (1 / ord), extreme)
    return cast(Array, extreme if keepdims else extreme.squeeze(axes))


NUMPY[np.linalg.det] = matrices.det
NUMPY[np.linalg.slogdet] = lambda a: SlogdetResult(matrices.det_sign(a), matrices.log_det(a))
NUMPY[np.linalg.svdvals] = matrices.singular_values
NUMPY[np.linalg.matrix_norm] = lambda x, *, keepdims=False, ord="fro": norm(
    x, ord, (-2, -1), keepdims
)
