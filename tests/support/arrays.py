"""Compares array functions with NumPy's, computed in 64 bits."""

import os
import zlib

import numpy as np
import pytest

import treadle

INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
REALS = ["float32", "float64"]
COMPLEX = ["complex64", "complex128"]
SPECIAL = [0.0, -0.0, 1.0, -1.0, np.inf, -np.inf, np.nan]


def generator_for(request, device):
    """Seeded by the test's name. Where compiling is slow, only a sample of the tests runs."""
    seed = zlib.crc32(request.node.name.encode())
    if device.info.is_software and seed % (4 if os.environ.get("TREADLE_TEST_FULL") else 32) != 0:
        pytest.skip("not in this run's sample")
    return np.random.default_rng(seed)


def require_type(device, dtype):
    if np.dtype(dtype) in (np.float64, np.complex128) and device.capabilities()["float64"] == "no":
        pytest.skip(f"{device.name} has no float64")


def random_array(rng, shape, dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind in "iu":
        return np.asarray(rng.integers(0 if dtype.kind == "u" else -9, 10, shape), dtype)
    values = rng.standard_normal(shape) + (1j * rng.standard_normal(shape) if dtype.kind == "c" else 0)
    return np.asarray(values, dtype)


def strided(rng, array, device):
    """`array` on the device, as a view that skips, reverses and transposes at random."""
    require_type(device, array.dtype)
    if array.ndim == 0:
        return treadle.asarray(array, device=device)
    order = rng.permutation(array.ndim)
    steps = rng.choice([1, 1, 2, -1], array.ndim)
    key = tuple(slice(None, None, int(step)) for step in steps)
    whole = random_array(
        rng, [array.shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)], array.dtype
    )
    whole[key] = array.transpose(order)
    return treadle.asarray(whole, device=device)[key].transpose(np.argsort(order).tolist())


def widened(array):
    return array.astype(np.result_type(array, np.float64)) if array.dtype.kind in "fc" else array


def assert_matches(tensor, expected, ulps=0, scale=0):
    """Each element is within `ulps` epsilons of its own magnitude plus `scale`."""
    actual, expected = tensor.numpy(), np.asarray(expected)
    assert actual.shape == expected.shape
    if actual.dtype.kind in "biu":
        return np.testing.assert_array_equal(actual, expected)
    with np.errstate(over="ignore"):
        expected = np.where(np.isinf(expected.astype(actual.dtype)), expected.astype(actual.dtype), expected)
    bound = ulps * float(np.finfo(actual.dtype).eps)
    # Devices may flush subnormals.
    floor = float(np.finfo(actual.dtype).tiny) if ulps else 0
    return np.testing.assert_allclose(widened(actual), expected, rtol=bound, atol=bound * scale + floor)
