import math
import os

import numpy as np
import pytest
import scipy.fft
import scipy.signal

import treadle
from tests.support.arrays import random_array, strided, widened

ONE_AXIS = ["fft", "rfft", "ifft", "irfft", "hfft", "ihfft"]


def drawn(rng, device, shape, is_complex):
    """In either precision, where the device has both."""
    is_double = device.capabilities()["float64"] == "yes" and rng.random() < 0.4
    return random_array(rng, shape, [["float32", "float64"], ["complex64", "complex128"]][is_complex][int(is_double)])


def assert_near(tensor, expected, points, transforms=1):
    """The manual's bound for each transform. In float64, the reference has as much error again."""
    actual = np.asarray(tensor)
    assert actual.shape == expected.shape
    precision = np.finfo(actual.dtype)
    bound = (2 + math.log2(points)) * float(precision.eps) / (2 if precision.bits == 32 else 1)
    assert np.linalg.norm(actual - expected) <= transforms * bound * np.linalg.norm(expected)


def check_lines(rng, device, name, lines, length):
    x = drawn(rng, device, (lines, length), name not in ("rfft", "ihfft"))
    actual = getattr(treadle.fft, name)(treadle.asarray(x, device=device), n=length)
    assert np.finfo(actual.dtype).bits == np.finfo(x.dtype).bits
    assert_near(actual, getattr(np.fft, name)(widened(x), length), length)


@pytest.mark.parametrize("length", range(1, 301))
def test_every_length_to_300(device, rng, length):
    if not os.environ.get("TREADLE_TEST_FULL") and rng.random() < 0.9:
        pytest.skip("not in this run's sample")
    check_lines(rng, device, ONE_AXIS[length // 2 % 4], 5, length)


@pytest.mark.parametrize("length", [1009, 2 * 2039, 4099, 8191, 65537, 1_000_003])
def test_large_primes(device, rng, length):
    check_lines(rng, device, "fft" if length % 2 else "rfft", 200_000 // length + 1, length)


@pytest.mark.parametrize("name", ONE_AXIS)
def test_one_axis_matches_numpy(device, rng, name):
    x = drawn(rng, device, rng.integers(2, 40, 3), name not in ("rfft", "ihfft"))
    for n, axis, norm in ((None, -1, "backward"), (44, 1, "ortho"), (5, 0, "forward")):
        actual = getattr(treadle.fft, name)(strided(rng, x, device), n=n, axis=axis, norm=norm)
        assert_near(actual, getattr(np.fft, name)(widened(x), n, axis, norm), n or x.shape[axis])


@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn", "irfftn", "fft2", "ifft2", "rfft2", "irfft2"])
def test_several_axes_match_numpy(device, rng, name):
    x = drawn(rng, device, rng.integers(2, 40, 3), not name.startswith("r"))
    for options in ({}, {"s": (7, -1), "axes": (2, 0)}):
        actual = getattr(treadle.fft, name)(strided(rng, x, device), **options)
        assert actual.dtype == getattr(np.fft, name)(x, **options).dtype
        assert_near(actual, getattr(np.fft, name)(widened(x), **options), 40, transforms=2)


def test_frequencies_and_shifts_match_numpy(cpu):
    for n in (1, 6, 7):
        assert np.allclose(treadle.fft.fftfreq(n, d=0.1, device=cpu), np.fft.fftfreq(n, 0.1), rtol=1e-15, atol=0)
        assert np.allclose(treadle.fft.rfftfreq(n, d=0.1, device=cpu), np.fft.rfftfreq(n, 0.1), rtol=1e-15, atol=0)
    x = np.arange(15).reshape(3, 5)
    assert np.array_equal(treadle.fft.fftshift(treadle.asarray(x, device=cpu)), np.fft.fftshift(x))
    assert np.array_equal(treadle.fft.ifftshift(treadle.asarray(x, device=cpu), axes=1), np.fft.ifftshift(x, 1))


@pytest.mark.parametrize("kind", [1, 2, 3, 4])
@pytest.mark.parametrize(("name", "norm"), [("dct", None), ("idct", None), ("dct", "ortho"), ("idct", "ortho")])
def test_cosine_transforms_match_scipy(device, rng, kind, name, norm):
    x = drawn(rng, device, (2 * rng.integers(1, 20), 2 * rng.integers(1, 20) + 1), False)
    for axis in (0, 1):
        actual = getattr(treadle.fft, name)(strided(rng, x, device), kind, axis=axis, norm=norm)
        assert_near(actual, getattr(scipy.fft, name)(widened(x), kind, axis=axis, norm=norm), 2 * x.shape[axis])


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_convolution_matches_scipy(device, rng, mode):
    for own, other, axes, is_complex in (((3, 40), (1, 9), 1, False), ((4, 6), (5, 21), None, True)):
        a = drawn(rng, device, own, is_complex)
        b = random_array(rng, other, a.real.dtype)
        actual = treadle.fft.fftconvolve(strided(rng, a, device), strided(rng, b, device), mode, axes)
        assert_near(actual, scipy.signal.fftconvolve(widened(a), widened(b), mode, axes), 64, transforms=2)


FILTERS = {
    "complex": (True, lambda fft, x, gain: fft.ifft(fft.fft(x) * gain)),
    "gain first": (True, lambda fft, x, gain: fft.ifft(gain * fft.fft(x), norm="ortho").real),
    "real gain": (True, lambda fft, x, gain: fft.ifft(fft.fft(x) * gain.real)),
    "real": (False, lambda fft, x, gain: fft.irfft(fft.rfft(x) * gain[: x.shape[1] // 2 + 1])),
    "real, gain first": (False, lambda fft, x, gain: 2 * fft.irfft(gain[: x.shape[1] // 2 + 1] * fft.rfft(x))),
}


@pytest.mark.parametrize(("length", "kernels"), [(16, 1), (360, 1), (2 * 101, 2)])
@pytest.mark.parametrize("name", FILTERS)
def test_the_product_of_a_convolution_has_no_kernel_of_its_own(device, rng, name, length, kernels):
    is_complex, filtered = FILTERS[name]
    x = drawn(rng, device, (7, length), is_complex)
    gain = random_array(rng, length, np.result_type(x, np.complex64))
    y = filtered(treadle.fft, treadle.asarray(x, device=device), treadle.asarray(gain, device=device))
    assert treadle.inspect(y).count("launch ") == (2 if device.info.is_software else kernels)
    assert_near(y, filtered(np.fft, widened(x), widened(gain)), length, transforms=2)


def test_a_product_that_only_resembles_a_filter_is_not_taken_for_one(cpu):
    rng = np.random.default_rng(0)
    x, a, b = (random_array(rng, (3, 16), np.complex128) for _ in range(3))

    def crossed(xp, join, x, a, b):
        z = xp.fft.fft(x)
        return xp.fft.ifft(join(z.real * a.real - z.imag * a.imag, z.real * a.imag + z.imag * b.real))

    actual = crossed(treadle, treadle.make_complex, *(treadle.asarray(each, device=cpu) for each in (x, a, b)))
    assert_near(actual, crossed(np, lambda real, imaginary: real + 1j * imaginary, x, a, b), 16, transforms=2)


def test_empty_batches_pass_and_bad_arguments_raise_at_the_call(cpu):
    assert np.asarray(treadle.fft.rfft(treadle.zeros((0, 8), device=cpu))).shape == (0, 5)
    x = treadle.ones((2, 4), device=cpu)
    for call, message in (
        (lambda: treadle.fft.fft(x, n=0), "points"),
        (lambda: treadle.fft.fftn(x, axes=(0, -2)), "twice"),
        (lambda: treadle.fft.fft(x, norm="both"), "norm"),
        (lambda: treadle.fft.rfft(x * 1j), "complex"),
        (lambda: treadle.fft.dct(x, 5), "type"),
    ):
        with pytest.raises(treadle.Error, match=message):
            call()
