"""Seeded chains of array functions on random shapes, strides and types, so that the fusions between them vary too.

The elements are small whole numbers, NaN and infinities. Sums are then exact in any order, and so is the comparison.
"""

import math
import os
import warnings

import numpy as np
import pytest

import treadle
from tests.support.arrays import assert_matches, strided

SIZES = [1, 2, 3, 4, 7, 8, 17, 32, 33, 100, 256, 257, 1000, 1025, 4097, 9000, 70001]
MOST_ELEMENTS = 150_000
TYPES = ["int8", "uint8", "int16", "int32", "uint32", "int64", "float32", "float32", "float64"]


def random_shape(rng):
    while True:
        shape = [0 if rng.random() < 0.03 else int(rng.choice(SIZES)) for _ in range(rng.integers(1, 5))]
        if math.prod(max(size, 1) for size in shape) <= MOST_ELEMENTS:
            return shape


def whole_numbers(rng, shape, dtype):
    a = rng.integers(0 if np.dtype(dtype).kind == "u" else -3, 4, shape).astype(dtype)
    if a.dtype.kind == "f" and a.size and rng.random() < 0.5:
        a.reshape(-1)[rng.integers(a.size, size=3)] = rng.choice([np.nan, np.inf, -np.inf], 3)
    return a


def along(axis, key):
    return (slice(None),) * axis + (key,)


def assigned(x, key, value):
    changed = x.copy()
    changed[key] = value
    return changed


# Each takes a namespace, an array, one of its axes, and a number from 0 to 5.
LIGHT = {
    "arithmetic": lambda xp, x, axis, n: xp.where(x > 1, x - 1, xp.minimum(x, n)),
    "mirrored": lambda xp, x, axis, n: xp.maximum(x, xp.flip(x, axis)),
    "broadcast": lambda xp, x, axis, n: x - x[along(axis, slice(0, 1))],
    "slice": lambda xp, x, axis, n: x[along(axis, slice(n % 3, None, [1, 2, -1][n // 2]))],
    "moveaxis": lambda xp, x, axis, n: xp.moveaxis(x, axis, n % x.ndim),
    "merge": lambda xp, x, axis, n: xp.reshape(x, (*x.shape[:axis], math.prod(x.shape[axis:]))),
    "roll": lambda xp, x, axis, n: xp.roll(x, 7 * n - 9, axis),
    "concat": lambda xp, x, axis, n: xp.concat([x[along(axis, slice(n))], x], axis=axis),
    "pad": lambda xp, x, axis, n: xp.pad(x, [(n, 1) if each == axis else (0, 0) for each in range(x.ndim)]),
    "diff": lambda xp, x, axis, n: xp.diff(x, axis=axis),
    "assign slice": lambda xp, x, axis, n: assigned(x, along(axis, slice(n, None, 3)), n),
    "assign mask": lambda xp, x, axis, n: assigned(x, x < 1, n),
}
HEAVY = {
    "sum": lambda xp, x, axis, n: xp.sum(x, axis=axis, keepdims=True, dtype=x.dtype),
    "nansum": lambda xp, x, axis, n: xp.nansum(x, axis=tuple({axis, n % x.ndim}), keepdims=True, dtype=x.dtype),
    "max": lambda xp, x, axis, n: x - xp.max(x, axis=axis, keepdims=True),
    "argmin": lambda xp, x, axis, n: xp.argmin(x, axis=axis, keepdims=True),
    "count_nonzero": lambda xp, x, axis, n: xp.count_nonzero(x, axis=axis, keepdims=True),
    "cumulative_sum": lambda xp, x, axis, n: xp.cumulative_sum(x, axis=axis, dtype=x.dtype, include_initial=n == 0),
    "sort": lambda xp, x, axis, n: xp.sort(x, axis=axis),
    "argsort": lambda xp, x, axis, n: xp.argsort(x, axis=axis, stable=True),
    "mask": lambda xp, x, axis, n: x[x > n - 3],
    "nonzero": lambda xp, x, axis, n: xp.stack(xp.nonzero(x)),
    "searchsorted": lambda xp, x, axis, n: xp.searchsorted(xp.sort(x, axis=None), x),
    "vecdot": lambda xp, x, axis, n: xp.vecdot(x, xp.clip(x, 0, 1), axis=axis - x.ndim)[None],
}
NEEDS_ELEMENTS = {"max", "argmin"}


@pytest.mark.parametrize("seed", range(int(os.environ.get("TREADLE_TEST_PROGRAMS", "40"))))
def test_a_random_program_matches_numpy(device, rng, seed):
    has_float64 = device.capabilities()["float64"] == "yes"
    expected = whole_numbers(rng, random_shape(rng), rng.choice(TYPES if has_float64 else TYPES[:-1]))
    actual = strided(rng, expected, device)
    for table in (LIGHT, LIGHT, HEAVY, LIGHT):
        name, axis, n = rng.choice(list(table)), int(rng.integers(expected.ndim)), int(rng.integers(6))
        if name in NEEDS_ELEMENTS and expected.shape[axis] == 0:
            continue
        print(name, expected.dtype, expected.shape, axis, n)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            expected, actual = table[name](np, expected, axis, n), table[name](treadle, actual, axis, n)
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert_matches(actual, expected)
