import itertools

import numpy as np
import pytest

import treadle
from tests.support.arrays import COMPLEX, INTEGERS, REALS, SPECIAL, assert_matches, random_array, strided, widened

TRANSCENDENTAL = [
    "sqrt",
    "exp",
    "expm1",
    "log",
    "log1p",
    "log2",
    "log10",
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "sinh",
    "cosh",
    "tanh",
    "asinh",
    "acosh",
    "atanh",
]
EXACT = "abs negative positive sign floor ceil trunc round isnan isinf isfinite signbit logical_not real conj".split()
COMPARISONS = "equal not_equal less less_equal greater greater_equal logical_and logical_or logical_xor".split()
OF_REALS = "add subtract multiply divide pow remainder maximum minimum atan2 hypot logaddexp copysign".split()
OF_INTEGERS = "add subtract multiply floor_divide remainder maximum minimum bitwise_and bitwise_or bitwise_xor".split()


def reals(rng, dtype, count=200):
    """Of many magnitudes, with the special values among them."""
    values = rng.standard_normal(count) * 10.0 ** rng.choice([-12, -3, 0, 0, 0, 1, 2, 12], count)
    return np.concatenate([values, SPECIAL]).astype(dtype)


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("name", TRANSCENDENTAL + EXACT)
def test_function_of_reals(device, rng, name, dtype):
    x = reals(rng, dtype)
    result = getattr(treadle, name)(strided(rng, x, device))
    expected = getattr(np, name)(widened(x))
    assert result.dtype == getattr(np, name)(x).dtype
    assert_matches(result, expected, ulps=0 if name in EXACT else 8)
    assert np.array_equal(np.signbit(result.numpy()[expected == 0]), np.signbit(expected[expected == 0]))


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("name", [*TRANSCENDENTAL, "abs", "sign", "angle", "square", "reciprocal", "round", "conj"])
def test_function_of_complex_numbers(device, rng, name, dtype):
    z = (random_array(rng, 300, "complex128") * 10.0 ** rng.choice([-2, 0, 0, 1], 300)).astype(dtype)
    # NumPy's own log1p loses digits near zero.
    expected = getattr(np, name)(z.astype(np.clongdouble)).astype(np.complex128)
    result = getattr(treadle, name)(strided(rng, z, device))
    assert_matches(result, expected if result.dtype.kind == "c" else expected.real, ulps=12)


@pytest.mark.parametrize("name", "sqrt exp log sinh cosh tanh asin acos atan asinh acosh atanh".split())
def test_complex_zeros_infinities_and_cuts(device, rng, name):
    parts = [0.0, -0.0, 0.5, -2.0, 2.0, 1e30, np.inf, -np.inf, np.nan]
    z = np.array([complex(*pair) for pair in itertools.product(parts, parts)], np.complex64)
    result, expected = getattr(treadle, name)(treadle.asarray(z, device=device)), getattr(np, name)(widened(z))
    # C99 leaves the sign open where the other part is not finite.
    is_open = ~np.isfinite(z)
    for actual, wanted in ((result.real, expected.real), (result.imag, expected.imag)):
        assert_matches(treadle.where(is_open, abs(actual), actual), np.where(is_open, abs(wanted), wanted), ulps=12)


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("name", OF_REALS + COMPARISONS)
def test_function_of_two_reals(device, rng, name, dtype):
    a, b = reals(rng, dtype, 30)[:, None], reals(rng, dtype, 20)
    result = getattr(treadle, name)(strided(rng, a, device), strided(rng, b, device))
    assert_matches(result, getattr(np, name)(widened(a), widened(b)), ulps=8, scale=name == "logaddexp")


@pytest.mark.parametrize("dtype", ["float16", *REALS])
def test_nextafter_and_floor_divide(device, rng, dtype):
    a = np.array([1, 7.5, -7.5, 0.1, -2, 1000, 0.0, -0.0], dtype)
    x = strided(rng, a, device)
    assert_matches(treadle.nextafter(x[:, None], x), np.nextafter(a[:, None], a))
    assert_matches(x[:, None] // x, a[:, None] // a)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_wrap_and_round_down(device, rng, dtype):
    limits = np.iinfo(dtype)
    a = np.concatenate([random_array(rng, 12, dtype), np.array([0, limits.max, limits.min + 1], dtype)])
    counts = np.array([0, 1, 3, limits.bits - 1, limits.bits, 100], dtype)
    x, shifts = strided(rng, a, device), treadle.asarray(counts, device=device)
    results = [getattr(treadle, name)(x[:, None], x).astype(dtype) for name in OF_INTEGERS + COMPARISONS]
    expected = [getattr(np, name)(a[:, None], a).astype(dtype) for name in OF_INTEGERS + COMPARISONS]
    assert_matches(treadle.stack(results), np.stack(expected))
    assert_matches(x[:, None] << shifts, a[:, None] << counts)
    assert_matches(x[:, None] >> shifts, a[:, None] >> counts)
    assert_matches(x[:, None] ** shifts, a[:, None] ** counts)


@pytest.mark.parametrize("dtype", COMPLEX)
def test_complex_arithmetic_with_real_operands(device, rng, dtype):
    a, b = random_array(rng, (5, 7), dtype), random_array(rng, 7, dtype)

    def formula(xp, z, w):
        return (z * w - 2j) / (w.real + z) + xp.where(z.real > 0, w, 1.5) ** z + (1 - z) / 3 * (z != w)

    result = formula(treadle, strided(rng, a, device), strided(rng, b, device))
    assert result.dtype == dtype
    assert_matches(result, formula(np, widened(a), widened(b)), ulps=32, scale=1)
    huge = treadle.asarray(np.array([3e30 + 4e30j], dtype), device=device)
    assert_matches(abs(huge / huge) * abs(huge), abs(widened(huge.numpy())), ulps=4)


def test_logarithms_of_exact_powers(device, rng):
    assert_matches(treadle.log2(treadle.asarray(2.0 ** np.arange(-90, 90), "float32", device=device)), range(-90, 90))
    assert_matches(treadle.log10(treadle.asarray(10.0 ** np.arange(-9, 30), "float32", device=device)), range(-9, 30))


def test_promotion_is_numpys(cpu):
    types = ["bool", *INTEGERS, "float16", *REALS, *COMPLEX]
    for a, b in itertools.product(types, types):
        assert (treadle.zeros(1, a, device=cpu) * treadle.zeros(1, b, device=cpu)).dtype == np.result_type(a, b), (a, b)
    for a, number in itertools.product(types, [True, 2, 2.5, 2j]):
        assert (treadle.zeros(1, a, device=cpu) * number).dtype == (np.zeros(1, a) * number).dtype, (a, number)


def test_numbers_and_numpy_arrays_as_operands(device, rng):
    a = np.array([1, 2, 250], np.uint8)
    x = treadle.asarray(a, device=device)
    assert_matches(x < 300, a < 300)
    assert_matches(treadle.clip(x, -5, 100), [1, 2, 100])
    assert_matches(a + x + np.uint8(3), a + a + np.uint8(3))
    assert_matches(treadle.asarray(2**63 + 1, "uint64", device=device) + 2, np.uint64(2**63 + 3))
    assert treadle.allclose(x / 3, (a / 3).astype("float32")) and not treadle.array_equal(x, a[:2])
    assert (x == "text") is False


def test_creation(device, rng):
    single = {"dtype": "float32", "device": device}
    assert_matches(treadle.arange(17, -4, -3, device=device), np.arange(17, -4, -3))
    assert_matches(treadle.arange(0, 1, 0.1, **single), np.arange(0, 1, 0.1), ulps=2)
    assert_matches(treadle.arange(3, 3, device=device), np.arange(0))
    assert_matches(treadle.linspace(-1, 2j, 7, device=device), np.linspace(-1, 2j, 7), ulps=4)
    assert_matches(treadle.linspace(0, 1, 5, endpoint=False, **single), np.linspace(0, 1, 5, endpoint=False), ulps=2)
    assert_matches(treadle.eye(5, 7, -2, **single), np.eye(5, 7, -2))
    assert_matches(treadle.full((2, 0, 3), 7, device=device), np.full((2, 0, 3), 7))
    rows, columns = treadle.meshgrid(treadle.arange(3, device=device), treadle.arange(5, device=device))
    assert_matches(treadle.stack([rows, columns]), np.meshgrid(np.arange(3), np.arange(5)))
