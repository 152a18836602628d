"""Every NumPy function that Values take, over random shapes: its value, and two derivatives."""

import re
from pathlib import Path

import autograd.numpy as anp
import numpy as np
import pytest
from autograd.core import primitive_vjps
from cases import both_ways
from numpy import linalg
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

import tinygrad_tr as tg
from tinygrad_tr import Value
from tinygrad_tr.engine import ancestors, gradients
from tinygrad_tr.engine.operations import NUMPY
from tinygrad_tr.engine.stacks import rerun


def each(names, shapes, how=lambda f, *xs: f(*xs), space=np):
    """Cases that call each named function in one way. Letters in `shapes` are random lengths."""
    return [
        pytest.param(lambda *xs, f=getattr(space, name): how(f, *xs), shapes, id=f"{name} {shapes}")
        for name in names.split()
        if hasattr(space, name)
    ]


def positive(x):
    """A positive definite matrix, plus a lopsided part that NumPy does not read."""
    return x @ x.mT + np.eye(x.shape[-1], dtype=x.dtype) + np.triu(x, 1) / 50


def regular(x):
    return x + 4 * np.eye(x.shape[-1], dtype=x.dtype)


def holes(x):
    """With NaN in places, but never in all of a row or a column."""
    return np.where(np.indices(x.shape).prod(0) % 2 == 1, np.nan, x)


def places(x, axis):
    return np.arange(x.size).reshape(x.shape) ** 2 % x.shape[axis]


def unsigned(result):
    """The sign of a singular vector or an eigenvector is arbitrary."""
    return [part * part for part in result]


SMOOTH = """negative positive exp exp2 expm1 sin cos tan arctan sinh cosh tanh arcsinh absolute fabs
    sign square reciprocal cbrt sinc deg2rad radians rad2deg degrees floor ceil trunc rint round
    around real imag conjugate real_if_close angle copy nan_to_num"""
PAIRS = """add subtract multiply divide maximum minimum fmax fmin logaddexp logaddexp2 arctan2 hypot
    remainder fmod floor_divide divmod copysign heaviside"""
REDUCTIONS = "sum mean prod max amax min amin var std ptp median average"
EINSUMS = """ab,bc->ac ab,bc ba aa aa->a ab-> a,b abc,cb->a ab,ab,ab->b nab,nbc->nac aab,bc->ca
    ab,bc,cd,da-> ,ab->ba na,ab,nb->n"""
ORDERS = 0, 1, 2, 3, 0.5, -1, np.inf, -np.inf

CASES = [
    *each(SMOOTH, "ab"),
    *each("sqrt log log2 log10 log1p arccosh", "ab", lambda f, x: f(1 + x * x)),
    *each("arcsin arccos arctanh", "ab", lambda f, x: f(x / 2)),
    *each("sinc arcsinh sinh", "a", lambda f, x: f(x / 100)),
    *each("round", "a", lambda f, x: x * f(x, 1) + f(90 * x, -1)),
    *each(PAIRS, "ab,b"),
    *each(PAIRS, "a", lambda f, x: [f(x, 0.7), f(-2, x)]),
    *each("power float_power", "ab,b", lambda f, a, b: f(abs(a), b)),
    *each("subtract", "ab,c", lambda f, a, b: f.outer(a, b)),
    *each(
        "less less_equal greater greater_equal equal not_equal", "ab,b", lambda f, a, b: a * f(a, b)
    ),
    *each("isnan isinf isfinite", "ab", lambda f, x: np.where(f(holes(x)), x, 2)),
    *each("fmax fmin", "ab,ba", lambda f, a, b: f(holes(a), b.T)),
    *each("nan_to_num", "ab", lambda f, x: f(holes(x), nan=2.0)),
    *each("clip", "ab", lambda f, x: f(x, -0.7, 0.9)),
    *each("select", "a,a", lambda f, a, b: f([a > 0.8, b > 0], [a, b * b], 3)),
    *each(REDUCTIONS, "abc"),
    *each(REDUCTIONS, "abc", lambda f, x: [f(x, 1), f(x, (-1, 0), keepdims=True)]),
    *each("any all", "ab", lambda f, x: x * f(x, 0)),
    *each("nansum nanmean nanvar nanstd nanmax nanmin", "AB", lambda f, x: f(holes(x)) + f(x, 1)),
    *each("average", "abc,cb", lambda f, x, w: f(x, (2, 1), abs(w), True)),
    *each("quantile", "ab", lambda f, x: [f(x, 0.3), f(x, [0, 0.6, 1], 1, keepdims=True)]),
    *each("percentile", "ab", lambda f, x: f(x, 90, axis=0)),
    *each("cov corrcoef", "a5,5", lambda f, a, b: [f(a), f(a, b), f(b), f(a.T, rowvar=False)]),
    *each("cov", "a5", lambda f, x: [f(x, bias=True), f(x, ddof=2)]),
    *each("sort cumsum cumprod", "a5", lambda f, x: [f(x, 0), f(x, axis=-1), f(x, None)]),
    *each("partition", "a3", lambda f, x: f(x, 1)[:, 1]),
    *each("diff", "Ab,1b", lambda f, x, p: [f(x, axis=0), f(x, 2, 0, p), f(x, append=p[0, 0])]),
    *each("gradient", "AB", lambda f, x: [f(x), f(x, 0.5, axis=1), f(x, 2, 3)]),
    *each(
        "trapezoid", "ab,b", lambda f, y, x: [f(y), f(y, x), f(y, dx=0.5, axis=0), f(y, y * x, 0)]
    ),
    *each(
        "convolve correlate", "a,b", lambda f, a, b: [f(a, b, m) for m in ("full", "same", "valid")]
    ),
    *each(
        "interp", "a4,b,b", lambda f, x, p, y: f(x, np.arange(len(p)) * 0.6 + p / 9 - 1, y, right=2)
    ),
    *each("polyval", "a,bc", lambda f, p, x: [f(p, x), f([p[0], p[0] ** 2], x)]),
    *each("vander", "a", lambda f, x: [f(x), f(x, 3, True)]),
    *each("linspace", "a,", lambda f, a, b: [f(a, b, 4), f(0, b, 3, False)]),
    *each("matmul dot", "ab,bc"),
    *each("inner tensordot", "abc,bc"),
    *each(
        "tensordot", "abc,cda", lambda f, a, b: [f(a, b, ([2, 0], [0, 2])), f(a, b, 1), f(a, b, 0)]
    ),
    *each("outer kron", "ab,c"),
    *each("kron", "ab,cd"),
    *each("vdot vecdot", "ab,ab"),
    *each("vecdot", "ab,a1", lambda f, a, b: f(a, b, axis=0)),
    *each("cross", "a3,3", lambda f, a, b: [f(a, b), f(a.T, b, axis=0)]),
    *each("trace diagonal", "abc", lambda f, x: [f(x), f(x, 1, 2, 0)]),
    *(
        case
        for text in EINSUMS.split()
        for case in each("einsum", text.split("->")[0], lambda f, *xs, text=text: f(text, *xs))
    ),
    *each(
        "einsum", "n1ab,cb1", lambda f, a, b: [f("...ij,...jk", a, b), f("...j,kjl->k...", a, b)]
    ),
    *each("ravel squeeze transpose flip fliplr flipud rot90 tril triu matrix_transpose", "abc"),
    *each("diag diagflat", "ab,c", lambda f, a, b: [f(a), f(b, -1)]),
    *each("atleast_1d atleast_2d atleast_3d broadcast_arrays", "a,"),
    *each("meshgrid", "a,b", lambda f, a, b: f(a, b, indexing="ij")),
    *each("swapaxes moveaxis rollaxis roll repeat", "abc", lambda f, x: f(x, 2, 0)),
    *each("tile resize", "ab", lambda f, x: f(x, (2, 1, 3))),
    *each("reshape expand_dims delete take", "ab", lambda f, x: f(x, -1)),
    *each("take", "ab", lambda f, x: f(x, [[0, -1], [0, 0]], axis=1)),
    *each("take_along_axis", "abc", lambda f, x: f(x, places(x, 1), 1)),
    *each("broadcast_to", "1a", lambda f, x: f(x, (2, 3, x.size))),
    *each("split array_split hsplit vsplit dsplit", "444", lambda f, x: [f(x, 2), f(x, [1, 3])]),
    *each("unstack", "ab"),
    *each("concatenate stack hstack vstack dstack column_stack", "ab,ab", lambda f, *xs: f(xs)),
    *each("hstack", "a,", lambda f, a, b: f([a, b, b])),
    *each("block", "ab,cb", lambda f, a, b: f([[a, a], [b, np.ones(b.shape, b.dtype)]])),
    *each("append", "ab,cb", lambda f, a, b: [f(a, b), f(a, values=b, axis=0)]),
    *each("insert", "ab,b", lambda f, a, b: f(a, 1, b, 0)),
    *each("pad", "ab", lambda f, x: [f(x, (1, 2), m) for m in ("edge", "reflect", "wrap")]),
    *each("pad", "ab", lambda f, x: [f(x, 1), f(x, ((0, 1), (2, 0)), constant_values=(1, 2))]),
    *each("sliding_window_view", "Ab", lambda f, x: f(x, 2, 0), np.lib.stride_tricks),
    *each("zeros_like ones_like shape ndim size", "a", lambda f, x: x * np.float32(f(x))),
    *each("full_like", "ab,"),
    *each("astype", "a", lambda f, x: f(x, np.float64)),
    *each("argmax argmin", "a", lambda f, x: x[f(x)]),
    *each("det slogdet inv", "naa", lambda f, x: f(regular(x)), linalg),
    *each("solve", "naa,ab", lambda f, a, b: [f(regular(a), b), f(regular(a), b[:, 0])], linalg),
    *each(
        "matrix_power", "naa", lambda f, x: [f(regular(x) / 4, n) for n in (-2, 0, 1, 5)], linalg
    ),
    *each("cholesky", "naa", lambda f, x: [f(positive(x)), f(positive(x), upper=True)], linalg),
    *each("eigvalsh", "naa", lambda f, x: [f(x), f(x, "U")], linalg),
    *each("eigh", "naa", lambda f, x: unsigned(f(x)), linalg),
    *each(
        "svd", "nab", lambda f, x: [unsigned(f(x, False)), f(x)[1], f(x, compute_uv=False)], linalg
    ),
    *each("pinv svdvals matrix_norm matrix_transpose trace diagonal", "nab", space=linalg),
    *each("pinv", "ab", lambda f, x: [f(x, 0.5), f(np.outer(x[0], x[:, 0]), 1e-5)], linalg),
    *each(
        "lstsq",
        "ab,ac",
        lambda f, a, b: [[f(a, y)[i] for i in (0, 1, 3)] for y in (b, b[:, 0])],
        linalg,
    ),
    *each("norm", "ab", lambda f, x: [f(x), *(f(x, order, 0) for order in ORDERS)], linalg),
    *each(
        "norm",
        "anb",
        lambda f, x: [f(x, o, (2, 0)) for o in ("fro", "nuc", 1, -1, 2, -2, np.inf)],
        linalg,
    ),
    *each("vector_norm", "ab", lambda f, x: f(x, ord=3, keepdims=True), linalg),
    *each("outer cross vecdot matmul", "3,3", space=linalg),
    *each("tensordot", "ab,ab", space=linalg),
    *each("multi_dot", "ab,bc,c", lambda f, *xs: f(xs), linalg),
]
every_case = pytest.mark.parametrize(("f", "shapes"), CASES)


def inputs(shapes, seed):
    """A small letter is a length from 1 to 4, a capital one from 2 to 4, and a digit itself."""
    random = np.random.default_rng(seed)
    lengths = {
        c: int(c) if c.isdigit() else random.integers(1 + c.isupper(), 5)
        for c in sorted({*shapes} - {","})
    }
    sizes = [[lengths[c] for c in shape] for shape in shapes.split(",")]
    return [np.array(random.uniform(0.3, 1.3, n) * random.choice([-1, 1], n)) for n in sizes]


def parts(result):
    nested = isinstance(result, list | tuple)
    return [part for item in result for part in parts(item)] if nested else [result]


def summed(f):
    """One number from all results. It is not linear, so second derivatives reach each rule."""
    return lambda xs: sum(np.sin(np.ravel(y) + np.arange(y.size)).sum() for y in parts(f(*xs)))


@every_case
def test_value_and_two_derivatives(f, shapes):
    total = summed(f)
    for seed in range(4):
        xs, random = inputs(shapes, seed), np.random.default_rng(seed)
        for dtype in np.float64, np.float32:
            given = [x.astype(dtype) for x in xs]
            for ours, numpys in zip(parts(f(*map(Value, given))), parts(f(*given)), strict=True):
                assert (ours.shape, ours.dtype) == (numpys.shape, numpys.dtype)
                near = 500 * np.finfo(dtype).eps
                assert_allclose(ours.data, numpys, rtol=near, atol=near)

        def along(g, v=[random.normal(size=x.shape) for x in xs], xs=xs):  # noqa: B006
            """The slope of `g` along one direction: ours, and by central differences."""
            ends = (g([np.array(x + h * d) for x, d in zip(xs, v)]) for h in (1e-6, -1e-6))
            return tg.jvp(g, xs, v)[1], np.subtract(*ends) / 2e-6

        def slopes(xs):
            return np.concatenate(tg.grad(total)(xs), axis=None)

        assert_allclose(*along(total), rtol=1e-5, atol=1e-6)
        assert_allclose(*along(slopes), rtol=1e-4, atol=1e-5)
        narrow = tg.grad(total)([x.astype(np.float32) for x in xs])
        assert {slope.dtype for slope in narrow} == {np.dtype(np.float32)}
        wide = slopes(xs)
        assert_allclose(np.concatenate(narrow, axis=None), wide, atol=2e-3 * (1 + abs(wide).max()))


@pytest.mark.parametrize("part", range(12))
def test_compiled_equals_eager(part):
    cases = [case.values for case in CASES[part::12] if "lstsq" not in case.id]  # it reads the rank
    leaves = [[*map(Value, inputs(shapes, 0))] for _, shapes in cases]

    def step():
        totals = [summed(f)(xs) + xs[0].sum() for (f, _), xs in zip(cases, leaves)]
        return [x for y, xs in zip(totals, leaves) for x in (y.array, *gradients(y, xs))]

    flat = [x for xs in leaves for x in xs]
    assert_allclose(*both_ways(step, flat, [-0.9 * x.data for x in flat]), rtol=1e-9, atol=1e-11)


@every_case
def test_a_jacobian_from_stacked_passes_equals_one_from_single_passes(f, shapes):
    def flat(xs):  # long enough to be stacked
        return np.tile(np.concatenate([np.ravel(y) for y in parts(f(*xs))] + [xs[0].ravel()]), 8)

    xs = inputs(shapes, 1)
    y = flat(leaves := [*map(Value, xs)])
    seed = np.random.default_rng(0).normal(size=y.size)
    for block, expected in zip(tg.jacobian(flat)(xs), gradients(y, leaves, seed), strict=True):
        assert_allclose(np.tensordot(seed, block, 1), expected, rtol=1e-9, atol=1e-9)
    points = {x: np.stack([x.data, x.data * 1.001], -1) for x in leaves}
    alone = rerun(ancestors(y), {x: both[..., 1][()] for x, both in points.items()}, False)
    assert_allclose(rerun(ancestors(y), points).T, [y.data, alone], rtol=1e-9, atol=1e-9)


def test_every_function_has_a_case(monkeypatch):
    reached = set()
    for key, function in NUMPY.items():

        def watched(*args, key=key, function=function, **kwargs):
            reached.add(key)
            return function(*args, **kwargs)

        monkeypatch.setitem(NUMPY, key, watched)
    for f, shapes in (case.values for case in CASES):
        f(*map(Value, inputs(shapes, 0)))
    # These take booleans, which are never Values. The operations' own tests have them.
    logic = {np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.invert}
    assert {f for f in NUMPY if callable(f)} - reached == logic


def test_the_reference_lists_just_these_functions():
    page = (Path(__file__).parents[1] / "docs/reference.md").read_text(encoding="utf-8")
    table = page.partition("## Operations")[2].partition("\n\n|")[2].partition("\n\n")[0]
    listed = set()
    for row in table.splitlines():
        space = linalg if row.startswith("| `linalg") else np
        names = re.findall(r"`(\w+)`", row.partition(" | ")[2])
        listed |= {sliding_window_view if "window" in n else getattr(space, n, n) for n in names}
    ours = {f for f in NUMPY if callable(f)}
    assert {f for f in listed if callable(f)} == ours
    assert all(hasattr(Value, name) for name in listed - ours - {"unstack"})  # from NumPy 2.1


def test_all_that_autograd_differentiates_is_here():
    spaces = {np: anp, linalg: anp.linalg}
    theirs = {
        getattr(space, name)
        for space, wrapped in spaces.items()
        for name, f in vars(wrapped).items()
        if callable(f) and f in primitive_vjps and hasattr(space, name) and name[0] != "_"
    }
    # NumPy does not hand `full` to its arguments, and `eig` is complex.
    assert len(theirs) > 100 and theirs - set(NUMPY) == {np.full, linalg.eig}


@pytest.mark.parametrize(
    "call",
    [
        lambda x: np.pad(x, 1, "median"),
        lambda x: np.pad(x, 1, "reflect", reflect_type="odd"),
        lambda x: np.take(x, [5], mode="wrap"),
        lambda x: np.quantile(x, 0.5, method="nearest"),
        lambda x: np.einsum("ij->i", x, dtype=float),
        lambda x: np.cov(x, fweights=[1, 2]),
        lambda x: np.interp(x, [0, 1], [0, 1], period=1),
        lambda x: np.gradient(x, edge_order=1),
        lambda x: np.sum(x, where=[True, False]),
        lambda x: np.linalg.svd(x, hermitian=True)[1],
    ],
)
def test_an_argument_that_we_lack_is_an_error_unless_no_gradient_is_needed(call):
    x = np.array([[1.0, 2], [2, 5]])
    with pytest.raises(TypeError):
        call(Value(x))
    assert_array_equal(call(Value(x, requires_grad=False)), call(x))


@pytest.mark.parametrize(
    ("f", "x", "slope"),
    [
        (linalg.det, [[1.0, 2], [2, 4]], [[4, -2], [-2, 1]]),
        (lambda x: linalg.eigvalsh(x).sum(), np.eye(2), np.eye(2)),
        (lambda x: linalg.eigh(x)[1][::2, 2].prod(), np.diag([0.0, 0, 1]), np.eye(3, k=-2)),
        (lambda x: linalg.pinv(x).sum(), np.eye(2), -np.ones((2, 2))),
        (lambda x: linalg.norm(x, 3), [0.0, 0], [0, 0]),
        (lambda x: linalg.norm(x, 3), [1e200, 0], [1, 0]),
        (lambda x: np.cumprod(x).sum(), [2.0, 0, 3], [1, 8, 0]),
        (lambda x: np.hypot(x[0], x[1]), [3e200, 4e200], [0.6, 0.8]),
        (tg.grad(np.sinc), 0.0, -(np.pi**2) / 3),
        (np.arcsinh, 0.0, 1),
        (np.arcsinh, -1e200, 1e-200),
        (np.nanmean, [1, np.nan, 3], [0.5, 0, 0.5]),
        (lambda x: 1.0 % x, 0.1, -9),
    ],
)
def test_slopes_where_the_usual_formula_fails(f, x, slope):
    assert_allclose(tg.grad(f)(x), slope, rtol=1e-12)


def test_vectors_with_no_slope_never_get_a_wrong_one():
    def logarithm(x):
        w, v = linalg.eigh(x)
        return ((v * np.log(w)) @ v.T).sum()

    assert np.isnan(tg.grad(logarithm)(np.eye(2))).any()
    assert np.isnan(tg.grad(lambda x: linalg.svd(x)[0].sum())(inputs("32", 0)[0])).all()
