import numpy as np
import pytest

import treadle

RNG = np.random.default_rng(0)


def drawn(shape, dtype):
    x = RNG.standard_normal(shape) + 1j * RNG.standard_normal(shape)
    return (x if np.dtype(dtype).kind == "c" else x.real).astype(dtype)


def assert_near(actual, expected, bound):
    actual = np.asarray(actual)
    assert actual.shape == expected.shape
    assert np.linalg.norm(actual - expected) <= bound * np.linalg.norm(expected)


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
def test_one_axis_matches_numpy(cpu, name):
    x = drawn((6, 9, 4), np.float64 if name in ("rfft", "ihfft") else np.complex128)
    for n, axis, norm in ((None, -1, "backward"), (14, 1, "ortho"), (5, 0, "forward")):
        actual = getattr(treadle.fft, name)(treadle.asarray(x, device=cpu)[:, ::-1], n=n, axis=axis, norm=norm)
        assert_near(actual, getattr(np.fft, name)(x[:, ::-1], n, axis, norm), 1e-15)


@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn", "irfftn"])
def test_several_axes_match_numpy(cpu, name):
    x = drawn((6, 5, 4), np.float32 if name == "rfftn" else np.complex64)
    for s, axes in ((None, None), ((7, -1), (2, 0))):
        actual = getattr(treadle.fft, name)(treadle.asarray(x, device=cpu), s=s, axes=axes)
        expected = getattr(np.fft, name)(x.astype(np.result_type(x, np.float64)), s, axes)
        assert actual.dtype == (treadle.float32 if name == "irfftn" else treadle.complex64)
        assert_near(actual, expected, 5e-7)


def test_frequencies_and_shifts_match_numpy(cpu):
    for n in (1, 6, 7):
        assert np.allclose(treadle.fft.fftfreq(n, d=0.1, device=cpu), np.fft.fftfreq(n, 0.1), rtol=1e-15, atol=0)
        assert np.allclose(treadle.fft.rfftfreq(n, d=0.1, device=cpu), np.fft.rfftfreq(n, 0.1), rtol=1e-15, atol=0)
    x = np.arange(15).reshape(3, 5)
    assert np.array_equal(treadle.fft.fftshift(treadle.asarray(x, device=cpu)), np.fft.fftshift(x))
    assert np.array_equal(treadle.fft.ifftshift(treadle.asarray(x, device=cpu), axes=1), np.fft.ifftshift(x, 1))


def cosine_matrix(kind, n):
    k, j = np.ogrid[:n, :n]
    turns = {1: k * j / (n - 1), 2: k * (j + 0.5) / n, 3: (k + 0.5) * j / n, 4: (k + 0.5) * (j + 0.5) / n}[kind]
    is_single = {1: (j == 0) | (j == n - 1), 3: j == 0}.get(kind, False)
    return np.where(is_single, 1, 2) * np.cos(np.pi * turns)


@pytest.mark.parametrize("kind", [1, 2, 3, 4])
@pytest.mark.parametrize("n", [7, 12])
def test_cosine_transforms_match_their_definitions(cpu, kind, n):
    identity = treadle.eye(n, device=cpu)
    matrix = cosine_matrix(kind, n)
    assert_near(treadle.fft.dct(identity, kind, axis=0), matrix, 1e-14)
    assert_near(treadle.fft.idct(identity, kind, axis=0), np.linalg.inv(matrix), 1e-14)
    orthogonal = np.asarray(treadle.fft.dct(identity, kind, norm="ortho"))
    assert_near(orthogonal @ orthogonal.T, np.eye(n), 1e-14)


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_convolution_matches_the_sum(cpu, mode):
    for own, other, dtype in ((40, 9, np.float64), (6, 21, np.complex128)):
        a, b = drawn((3, own), dtype), drawn((1, other), np.float64)
        full = np.array([np.convolve(row, b[0]) for row in a])
        size = {"full": own + other - 1, "same": own, "valid": abs(own - other) + 1}[mode]
        start = (full.shape[1] - size) // 2
        actual = treadle.fft.fftconvolve(treadle.asarray(a, device=cpu), treadle.asarray(b, device=cpu), mode, axes=1)
        assert_near(actual, full[:, start : start + size], 1e-14)


def test_the_product_of_a_convolution_has_no_kernel_of_its_own(device):
    x, spectrum = drawn((3, 16), np.complex64), drawn(16, np.complex64)
    arrays = [treadle.asarray(each, device=device) for each in (x, spectrum)]
    y = treadle.fft.ifft(treadle.fft.fft(arrays[0]) * arrays[1])
    assert treadle.inspect(y).count("launch ") == 2
    assert_near(y, np.fft.ifft(np.fft.fft(x.astype(complex)) * spectrum), 5e-7)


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
