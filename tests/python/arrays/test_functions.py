"""Reductions, rearrangements, sorting and products, on strided views."""

import warnings

import numpy as np
import pytest

import treadle
from tests.support.arrays import assert_matches, random_array, strided, widened

REDUCTIONS = "sum prod min max mean var std all any count_nonzero median".split()
NAN_REDUCTIONS = "nansum nanprod nanmin nanmax nanmean nanvar nanstd nanmedian".split()
ORDERED = {"min", "max", "median", "nanmin", "nanmax", "nanmedian"}


def numpys(function, *arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return function(*arguments, **options)


@pytest.mark.parametrize("dtype", ["bool", "int16", "float32", "float64", "complex64"])
@pytest.mark.parametrize("name", REDUCTIONS + NAN_REDUCTIONS)
def test_reduction(device, rng, name, dtype):
    if name in ORDERED and dtype == "complex64":
        with pytest.raises(treadle.InvalidArgument, match="real numbers"):
            getattr(treadle, name)(treadle.ones(3, dtype, device=device))
        return
    shape = [int(size) for size in rng.permutation([3, 6, 1, 5])]
    a = random_array(rng, shape, dtype)
    if a.dtype.kind == "f":
        a[rng.random(shape) < (0.4 if "nan" in name else 0.02)] = np.nan
    x = strided(rng, a, device)
    for axis in [None, int(rng.integers(-4, 4)), (3, 0), ()]:
        options = {"axis": axis, "keepdims": bool(rng.integers(2))}
        result = getattr(treadle, name)(x, **options)
        assert_matches(result, numpys(getattr(np, name), widened(a), **options), ulps=32, scale=1)
        assert a.dtype.kind in "bi" or result.dtype == numpys(getattr(np, name), a, **options).dtype


def test_reductions_of_nothing(device, rng):
    a = np.zeros((3, 0), np.float32)
    x = treadle.asarray(a, device=device)
    for name in ["sum", "prod", "all", "any", "mean", "median", "count_nonzero"]:
        assert_matches(getattr(treadle, name)(x, axis=1), numpys(getattr(np, name), a, axis=1))
    assert treadle.max(x, axis=0).shape == (0,)
    with pytest.raises(treadle.InvalidArgument, match="is empty"):
        treadle.max(x, axis=1)


CASES = {
    "argmax": lambda xp, x: xp.argmax(x, axis=1, keepdims=True),
    "argmin": lambda xp, x: xp.argmin(x),
    "nanargmax": lambda xp, x: xp.nanargmax(x, axis=2),
    "cumsum": lambda xp, x: xp.cumsum(x),
    "cumulative_sum": lambda xp, x: xp.cumulative_sum(x, axis=1, include_initial=True),
    "cumulative_prod": lambda xp, x: xp.cumulative_prod(x, axis=2),
    "variance": lambda xp, x: xp.var(x, axis=(0, 2), ddof=1),
    "percentile": lambda xp, x: xp.percentile(x, [[0, 12.5], [90, 100]], axis=(0, 2), keepdims=True),
    "nearest quantile": lambda xp, x: xp.quantile(x, 0.3, axis=1, method="nearest"),
    "nanpercentile": lambda xp, x: xp.nanpercentile(x, 40, axis=2),
    "diff": lambda xp, x: xp.diff(x, n=2, axis=1, prepend=x[:, :2], append=x[:, -1:]),
    "sort": lambda xp, x: xp.sort(x, axis=1),
    "argsort": lambda xp, x: xp.argsort(x, axis=-1, stable=True),
    "searchsorted": lambda xp, x: xp.searchsorted(xp.sort(x, axis=None), x, side="right"),
    "nonzero": lambda xp, x: xp.stack(xp.nonzero(x)),
    "unique": lambda xp, x: xp.unique_all(x).values,
    "unique positions": lambda xp, x: xp.concat([xp.ravel(part) for part in xp.unique_all(x)[1:]]),
    "concat": lambda xp, x: xp.concat([x, x[:, :0], x[:, ::2]] * 3, axis=1),
    "stack": lambda xp, x: xp.stack(xp.unstack(x, axis=1)[::-1], axis=-1),
    "split": lambda xp, x: xp.split(x, [1, 4], axis=2)[1],
    "roll": lambda xp, x: xp.roll(xp.roll(x, (-8, 2), axis=(2, 0)), 5),
    "tile": lambda xp, x: xp.tile(x, (2, 1, 2, 3)),
    "repeat": lambda xp, x: xp.repeat(xp.repeat(x, 2, axis=1), [2, 0, 3], axis=0),
    "triangles": lambda xp, x: xp.tril(x, 1) - xp.triu(x, -2),
    "trace": lambda xp, x: xp.trace(x, 1, 1, 2),
    "take": lambda xp, x: xp.take(x, [[4, -1], [0, 2]], axis=1),
    "take_along_axis": lambda xp, x: xp.take_along_axis(x, np.array([[[6, 0, -2]]]), axis=2),
    "constant pad": lambda xp, x: xp.pad(x, [(1, 0), (0, 2), (3, 1)], constant_values=4),
    **{
        f"{mode} pad": lambda xp, x, mode=mode: xp.pad(x, (4, 1), mode)
        for mode in ["reflect", "edge", "wrap", "symmetric"]
    },
    "stacks": lambda xp, x: xp.vstack([xp.hstack([x[0, 0], x[1, 1, 1]]), xp.hstack([x[0], x[1, :, :1]])]),
    "diag": lambda xp, x: xp.diag(x[0, 0], 2) + xp.diag(x[0, 1], -2) + xp.diag(x[1], 1).sum(),
    "decimals": lambda xp, x: xp.round(x / 3, 1) + (x * 13).round(-1) + x.round(2),
    "nan_to_num": lambda xp, x: xp.nan_to_num(x, nan=5, neginf=-7),
    "nancumsum": lambda xp, x: xp.nancumsum(x, axis=2) + xp.nancumprod(x[:, :, :3], axis=0)[:, :, :1],
    "ptp": lambda xp, x: xp.ptp(x, axis=1),
    "divmod": lambda xp, x: xp.stack([*divmod(x, 2), *divmod(7, xp.absolute(x) + 1)]),
    "NumPy's reductions": lambda xp, x: np.sum(x, 0) + np.mean(x) + np.std(x, 0, ddof=1) + np.any(x, 0),
    "matmul": lambda xp, x: x @ x.mT @ x[0, :, 0],
    "tensordot": lambda xp, x: xp.tensordot(x, x, ([2, 0], [2, 0])),
    "vecdot": lambda xp, x: xp.vecdot(x, x[0], axis=-2),
    "dot": lambda xp, x: xp.dot(x, xp.outer(x[0, 0], x[:, 1, 1])),
    "einsum": lambda xp, x: xp.einsum("bij,...kj,kk->ib...", x, x, x[0, :, :5]),
}
REAL_ONLY = ("arg", "percentile", "quantile", "searchsorted", "ptp", "divmod")
TAKE_NANS = ("argmax", "nanargmax", "sort", "argsort", "searchsorted", "nanpercentile", "nan_to_num", "nancumsum")


@pytest.mark.parametrize("dtype", ["int32", "float32", "complex128"])
@pytest.mark.parametrize("name", CASES)
def test_function(device, rng, name, dtype):
    # Whole numbers, so that there are ties and zeros, and sums are exact.
    a = np.round(random_array(rng, (3, 5, 7), dtype)).astype(dtype)
    if a.dtype.kind == "c" and name != "argsort" and any(word in name for word in REAL_ONLY):
        a = a.real
    if a.dtype.kind == "f" and name in TAKE_NANS:
        a[1, 2, 3:6] = np.nan, np.inf if "percentile" not in name else 0, np.nan
    expected = CASES[name](np, a if name == "nan_to_num" else widened(a))
    assert_matches(CASES[name](treadle, strided(rng, a, device)), expected, ulps=16, scale=1)


def test_dividing_a_sum_by_a_constant_zero(device):
    x = treadle.asarray(np.float32([1, 2]), device=device)
    assert float(x.var(ddof=2)) == np.inf and np.isnan(float(x[:1].var(ddof=1)))
    assert float(treadle.compile(lambda x: x.sum() / -0.0)(x)) == -np.inf


@pytest.mark.parametrize("name", ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"])
def test_uint64_and_signed_integers_compare_exactly(device, name):
    a = np.uint64([0, 1, 2**53 + 1, 2**63 - 1, 2**63, 2**64 - 1])[:, None]
    b = np.int64([-(2**63), -1, 0, 1, 2**53, 2**63 - 1])
    for x, y in (a, b), (b, a):
        assert getattr(treadle, name)(treadle.asarray(x, device=device), y).tolist() == getattr(np, name)(x, y).tolist()


def test_corners_of_numpy_s_functions(device):
    x = np.float32([[1, np.nan], [4, np.nan]])
    for function in (
        lambda module, x: module.unique(x),
        lambda module, x: module.diff(x[:, 0], prepend=0, append=np.float32(2)),
        lambda module, x: module.pad(x, (1, 2), constant_values=(7, 8)),
        lambda module, x: module.pad(x, 1, constant_values=((5, 6), (7, 8))),
        lambda module, x: module.linalg.norm(x[:, 0], 1, np.int64(0)),
    ):
        np.testing.assert_array_equal(function(treadle, treadle.asarray(x, device=device)).numpy(), function(np, x))
    assert treadle.linspace(-3, 3, 5, dtype=np.int32, device=device).tolist() == [-3, -2, 0, 1, 3]
    assert treadle.diff(treadle.asarray(np.uint8([4, 1]), device=device), prepend=-1).tolist() == [5, -3]
    narrow = treadle.asarray(np.int8([1, 2, 3]), device=device)
    assert treadle.clip(narrow, [0, 300, -400], [500, 500, -300]).tolist() == [1, 127, -128]
