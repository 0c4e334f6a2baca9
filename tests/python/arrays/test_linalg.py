"""Residuals and orthogonality as LAPACK's tests scale them, and the other results against NumPy and SciPy."""

import numpy as np
import pytest
import scipy.linalg

import treadle
from tests.support.arrays import COMPLEX, REALS, random_array, require_type, strided, widened
from treadle import linalg

THRESHOLD = 30
SQUARES = [(0, 0), (1, 1), (3, 5, 5), (2, 32, 32), (33, 33), (2, 70, 70), (161, 161)]
SHAPES = [*SQUARES, (0, 3), (4, 0), (2, 9, 4), (4, 9), (150, 37), (37, 150)]
KINDS = ["random", "ill-conditioned", "rank-deficient", "clustered"]
each_type = pytest.mark.parametrize("dtype", REALS + COMPLEX)


def adjoint(a):
    return a.conj().mT


def spectrum(kind, count, dtype):
    epsilon = float(np.finfo(dtype).eps)
    return {
        "random": np.linspace(1, 0.3, count),
        "ill-conditioned": np.geomspace(1, 1e3 * epsilon, count),
        "rank-deficient": np.where(np.arange(count) <= count // 2, 1.0, 0.0) * np.linspace(1, 0.5, count),
        "clustered": 1 + np.arange(count) % 3 * 4 * epsilon,
    }[kind]


def unitary(rng, shape, dtype):
    return np.linalg.qr(widened(random_array(rng, shape, dtype))).Q


def general(rng, shape, dtype, kind="random"):
    if kind == "random":
        return random_array(rng, shape, dtype)
    *batch, rows, columns = shape
    inner = min(rows, columns)
    u, v = (unitary(rng, (*batch, side, inner), dtype) for side in (rows, columns))
    return (u * spectrum(kind, inner, dtype) @ adjoint(v)).astype(dtype)


def hermitian(rng, shape, dtype, kind="random", signs=(1,)):
    q = unitary(rng, shape, dtype)
    a = (q * spectrum(kind, shape[-1], dtype) * rng.choice(signs, shape[-1]) @ adjoint(q)).astype(dtype)
    return (a + adjoint(a)) / 2


def one_norm(a):
    return np.abs(a).sum(-2).max(initial=0)


def assert_small(difference, scale, dtype):
    bound = THRESHOLD * max(*difference.shape[-2:], 1) * np.finfo(dtype).eps / 2
    assert one_norm(difference) <= bound * scale


def assert_orthonormal(q, dtype):
    assert_small(adjoint(q) @ q - np.eye(q.shape[-1]), 1, dtype)


def assert_solves(a, x, b, dtype):
    a, x = widened(a), widened(x.numpy())
    assert one_norm(a @ x - b) <= THRESHOLD * np.finfo(dtype).eps / 2 * one_norm(a) * one_norm(x)


def assert_close(actual, expected, dtype, slack=100):
    assert actual.shape == np.shape(expected)
    bound = slack * np.finfo(dtype).eps * np.abs(expected).max(initial=0)
    np.testing.assert_allclose(widened(actual.numpy()), expected, rtol=0, atol=bound)


def read(tensors):
    return [widened(tensor.numpy()) for tensor in tensors]


@each_type
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_lu(device, rng, dtype, shape):
    for kind in KINDS:
        a = general(rng, shape, dtype, kind)
        p, lower, upper = read(linalg.lu(strided(rng, a, device)))
        assert np.abs(lower).max(initial=0) <= (1.5 if a.dtype.kind == "c" else 1)
        assert_small(p @ lower @ upper - a, one_norm(a), dtype)


@each_type
@pytest.mark.parametrize("shape", SQUARES, ids=str)
def test_cholesky(device, rng, dtype, shape):
    for kind in "random", "ill-conditioned", "clustered":
        a = hermitian(rng, shape, dtype, kind)
        unread = np.triu(np.full(shape, np.nan, dtype), 1)
        (lower,) = read([linalg.cholesky(strided(rng, a + unread, device))])
        assert not np.triu(lower, 1).any()
        assert_small(lower @ adjoint(lower) - a, one_norm(a), dtype)


@each_type
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_qr(device, rng, dtype, shape):
    for kind, mode in zip(KINDS, ["reduced", "complete"] * 2, strict=True):
        a = general(rng, shape, dtype, kind)
        q, r = read(linalg.qr(strided(rng, a, device), mode))
        assert q.shape == np.linalg.qr(a, mode).Q.shape and not np.tril(r, -1).any()
        assert_orthonormal(q, dtype)
        assert_small(q @ r - a, one_norm(a), dtype)


@each_type
@pytest.mark.parametrize("shape", [(2, 301, 45), (1030, 35)], ids=str)
def test_strips_that_several_workgroups_share(device, rng, dtype, shape):
    a = general(rng, shape, dtype, "rank-deficient")
    on_device = strided(rng, a, device)
    permuted, upper = read(linalg.lu(on_device, permute_l=True))
    assert np.abs(permuted).max() <= (1.5 if a.dtype.kind == "c" else 1)
    assert_small(permuted @ upper - a, one_norm(a), dtype)
    q, r = read(linalg.qr(on_device))
    assert_orthonormal(q, dtype)
    assert_small(q @ r - a, one_norm(a), dtype)


@each_type
@pytest.mark.parametrize("rows", [4000, 8000, 9000, 17000])
def test_the_tallest_strips(cuda, dtype, rows):
    """Each fills the registers in another way."""
    a = random_array(np.random.default_rng(0), (rows, 40), dtype)
    on_device = treadle.asarray(a, device=cuda)
    places, lower, upper = (each.numpy() for each in linalg.lu(on_device, p_indices=True))
    assert np.abs(lower).max() <= (1.5 if a.dtype.kind == "c" else 1)
    assert_small(widened(lower[places]) @ upper - a, one_norm(a), dtype)
    q, r = read(linalg.qr(on_device))
    assert_orthonormal(q, dtype)
    assert_small(q @ r - a, one_norm(a), dtype)


@pytest.mark.parametrize("size", [20, 300])
def test_the_first_of_equal_pivots_is_taken(device, rng, size):
    a = rng.choice([-1, 1], (size, 6)).astype(np.float32)
    pivots = linalg.lu_factor(treadle.asarray(a, device=device))[1]
    np.testing.assert_array_equal(pivots.numpy()[:3], scipy.linalg.lu_factor(a)[1][:3])


def test_qr_of_a_very_tall_matrix(device, rng):
    a = random_array(rng, (9000, 6), "float32")
    q, r = read(linalg.qr(treadle.asarray(a, device=device)))
    assert_orthonormal(q, "float32")
    np.testing.assert_allclose(q @ r, a, atol=1e-4)


@each_type
@pytest.mark.parametrize("shape", SQUARES, ids=str)
def test_eigh(device, rng, dtype, shape):
    require_type(device, dtype)
    for kind in KINDS:
        a = hermitian(rng, shape, dtype, kind, signs=(1, -1))
        values, vectors = read(linalg.eigh(treadle.asarray(np.tril(a), device=device)))
        assert (np.diff(values) >= 0).all()
        assert_orthonormal(vectors, dtype)
        assert_small(vectors * values[..., None, :] @ adjoint(vectors) - a, one_norm(a), dtype)
    assert_close(linalg.eigvalsh(treadle.asarray(np.triu(a), device=device), "U"), values, dtype, 10 * shape[-1])


def tridiagonal(diagonal, beside):
    beside = np.broadcast_to(beside, len(diagonal) - 1)
    return np.diag(diagonal) + np.diag(beside, 1) + np.diag(beside, -1)


@pytest.mark.parametrize("dtype", REALS)
def test_eigh_of_matrices_that_are_hard_to_divide(device, rng, dtype):
    require_type(device, dtype)
    places, epsilon = np.arange(84), float(np.finfo(dtype).eps)
    graded = np.geomspace(1, epsilon**2, 84)
    cases = [
        tridiagonal(abs(places - 41.5), 1),
        tridiagonal(abs(places % 21 - 10), np.where(places[1:] % 21 == 0, epsilon**0.5, 1)),
        tridiagonal(np.ones(84), epsilon),
        tridiagonal(np.full(84, 2), -1),
        tridiagonal(graded, graded[1:]),
        tridiagonal(np.zeros(84), places[1:] % 2),
        np.ones((84, 84)),
        np.zeros((84, 84)),
    ]
    stack = np.array(cases, dtype)
    values, vectors = read(linalg.eigh(treadle.asarray(stack, device=device)))
    (alone,) = read([linalg.eigvalsh(treadle.asarray(stack, device=device))])
    for a, w, v, again in zip(widened(stack), values, vectors, alone, strict=True):
        assert (np.diff(w) >= 0).all()
        assert_orthonormal(v, dtype)
        assert_small(v * w @ v.T - a, one_norm(a), dtype)
        np.testing.assert_allclose(again, np.linalg.eigvalsh(a), rtol=0, atol=THRESHOLD * epsilon * one_norm(a))

    diagonal = rng.permutation(graded).astype(dtype)
    exact = linalg.eigvalsh(treadle.asarray(np.diag(diagonal), device=device))
    np.testing.assert_array_equal(exact.numpy(), np.sort(diagonal))


def test_a_compiled_eigh_keeps_nan_to_its_own_matrix(device, rng):
    a = hermitian(rng, (2, 40, 40), "float32")
    a[1, 3, 2] = np.nan
    values = treadle.compile(linalg.eigvalsh)(treadle.asarray(a, device=device))
    assert_close(values[0], np.linalg.eigvalsh(widened(a[0])), "float32")
    assert np.isnan(values[1].numpy()).all()


@each_type
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_svd(device, rng, dtype, shape):
    require_type(device, dtype)
    inner = min(shape[-2:])
    for kind, is_full in zip(KINDS, [False, True] * 2, strict=True):
        a = general(rng, shape, dtype, kind)
        u, s, vh = read(linalg.svd(treadle.asarray(a, device=device), is_full))
        assert (u.shape, s.shape, vh.shape) == tuple(each.shape for each in np.linalg.svd(a, is_full))
        assert (np.diff(s) <= 0).all() and (s >= 0).all()
        assert_orthonormal(u, dtype)
        assert_orthonormal(adjoint(vh), dtype)
        assert_small(u[..., :inner] * s[..., None, :] @ vh[..., :inner, :] - a, one_norm(a), dtype)
    assert_close(linalg.svdvals(treadle.asarray(a, device=device)), s, dtype, 10 * inner)


@pytest.mark.parametrize("scale", [1e-25, 1e25])
@pytest.mark.parametrize("size", [6, 70])
def test_extreme_scales_neither_overflow_nor_vanish(device, rng, size, scale):
    a = hermitian(rng, (size, size), "float32") * np.float32(scale)
    on_device, wide = treadle.asarray(a, device=device), widened(a)
    assert_close(linalg.svdvals(on_device), np.linalg.svdvals(wide), "float32", 10 * size)
    assert_close(linalg.eigvalsh(on_device), np.linalg.eigvalsh(wide), "float32", 10 * size)
    assert_close(abs(linalg.qr(on_device, "r")), abs(np.linalg.qr(wide, "r")), "float32")
    assert_close(linalg.norm(on_device), np.linalg.norm(wide), "float32")


def test_randomized_svd_finds_a_low_rank(device, rng):
    a = (random_array(rng, (120, 5), "float32") @ random_array(rng, (5, 90), "float32")).astype("float32")
    u, s, vh = read(linalg.randomized_svd(treadle.asarray(a, device=device), 5))
    assert_orthonormal(u, "float32")
    assert_small(u * s @ vh - a, one_norm(a), "float32")


@each_type
@pytest.mark.parametrize("shape", SQUARES, ids=str)
def test_solve_and_inv(device, rng, dtype, shape):
    for kind in "random", "ill-conditioned":
        a, b = general(rng, shape, dtype, kind), random_array(rng, (shape[-1], 3), dtype)
        on_device = strided(rng, a, device)
        assert_solves(a, linalg.solve(on_device, b), b, dtype)
        assert_solves(a, linalg.solve(on_device, b[:, 0])[..., None], b[:, :1], dtype)
        assert_solves(a, linalg.inv(on_device), np.eye(shape[-1]), dtype)


@each_type
@pytest.mark.parametrize("size", [7, 75])
def test_solving_with_factors(device, rng, dtype, size):
    a, b = random_array(rng, (size, size), dtype), random_array(rng, (2, size, 40), dtype)
    factors = linalg.lu_factor(strided(rng, a, device))
    for trans, applied in enumerate([a, a.T, adjoint(a)]):
        assert_solves(applied, linalg.lu_solve(factors, b, trans), b, dtype)
    np.testing.assert_array_equal(factors[1].numpy(), scipy.linalg.lu_factor(a)[1])

    a = hermitian(rng, (size, size), dtype)
    for lower in False, True:
        assert_solves(a, linalg.cho_solve(linalg.cho_factor(strided(rng, a, device), lower), b), b, dtype)
        triangle = np.tril(a) if lower else np.triu(a)
        assert_solves(adjoint(triangle), linalg.solve_triangular(strided(rng, a, device), b, "C", lower), b, dtype)


@each_type
@pytest.mark.parametrize("size", [1, 2, 300])
def test_solve_tridiagonal(device, rng, dtype, size):
    below, diagonal, above = (random_array(rng, (length,), dtype) for length in (size - 1, size, size - 1))
    diagonal[1::7] = 0
    a, b = np.diag(below, -1) + np.diag(diagonal) + np.diag(above, 1), random_array(rng, (2, size, 3), dtype)
    assert_solves(a, linalg.solve_tridiagonal(below, strided(rng, diagonal, device), above, b), b, dtype)


@pytest.mark.parametrize("precision", ["f32", "tf32"])
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_solve_refined(device, rng, dtype, precision):
    b = random_array(rng, (100, 2), dtype)
    for kind in "clustered", "ill-conditioned":
        a = general(rng, (100, 100), dtype, kind)
        x, steps = linalg.solve_refined(strided(rng, a, device), b, precision=precision)
        assert_solves(a, x, b, dtype)
        assert steps is None if kind == "ill-conditioned" else 1 <= steps <= 8


@each_type
@pytest.mark.parametrize("shape", [(9, 4), (4, 9), (80, 50), (41, 70)], ids=str)
def test_least_squares(device, rng, dtype, shape):
    for kind, sides in ("random", 2), ("rank-deficient", 2), ("clustered", 60):
        a, b = general(rng, shape, dtype, kind), random_array(rng, (shape[0], sides), dtype)
        on_device, cutoff = strided(rng, a, device), max(shape) * float(np.finfo(dtype).eps)
        expected, _, expected_rank, expected_values = np.linalg.lstsq(widened(a), b, cutoff)
        x, residuals, rank, values = linalg.lstsq(on_device, b)
        assert int(rank) == int(linalg.matrix_rank(on_device)) == expected_rank
        assert_close(x, expected, dtype, 1000)
        assert_close(values, expected_values, dtype)
        assert_close(linalg.pinv(on_device), np.linalg.pinv(widened(a), cutoff), dtype, 1000)
        np.testing.assert_allclose(residuals.numpy(), (abs(b - a @ expected) ** 2).sum(0), rtol=1e-4, atol=1e-4)


@each_type
@pytest.mark.parametrize("shape", [(0, 0), (1, 1), (3, 5, 5), (41, 41)], ids=str)
def test_determinants_and_functions(device, rng, dtype, shape):
    a = general(rng, shape, dtype, "clustered") * 2
    on_device, wide = strided(rng, a, device), widened(a)
    assert_close(linalg.det(on_device), np.linalg.det(wide), dtype)
    for actual, expected in zip(linalg.slogdet(on_device), np.linalg.slogdet(wide), strict=True):
        assert_close(actual, expected, dtype)
    for exponent in 0, 5, -2:
        assert_close(linalg.matrix_power(on_device, exponent), np.linalg.matrix_power(wide, exponent), dtype)
    assert_close(linalg.expm(on_device * 6), scipy.linalg.expm(wide * 6), dtype, 1000)


@pytest.mark.parametrize("order", ["fro", "nuc", 2, -2, 1, -1, np.inf, -np.inf])
def test_matrix_norms_and_conditions(device, rng, order):
    a = (random_array(rng, (2, 6, 6), "complex64") + 5 * np.eye(6)).astype("complex64")
    on_device = treadle.asarray(a, device=device)
    assert_close(linalg.norm(on_device, order, (2, 1), True), np.linalg.norm(widened(a), order, (2, 1), True), a.dtype)
    assert_close(linalg.cond(on_device, order), np.linalg.cond(widened(a), order).real, a.dtype)


@pytest.mark.parametrize("order", [0, 1, 2, 3.5, -1, np.inf, -np.inf])
def test_vector_norms(device, rng, order):
    x = random_array(rng, (4, 30), "float32")
    assert_close(linalg.norm(strided(rng, x, device), order, 1), np.linalg.norm(widened(x), order, 1), x.dtype)


def test_cond_estimate_is_a_close_lower_bound(device, rng):
    a = random_array(rng, (4, 50, 50), "float32")
    share = linalg.cond_estimate(treadle.asarray(a, device=device)).numpy() / np.linalg.cond(widened(a), 1)
    assert (share > 1 / 3).all() and (share < 1.01).all()


def test_products_and_diagonals(device, rng):
    a, b = random_array(rng, (3, 4, 3), "float32"), random_array(rng, (3, 1, 3), "float32")
    on_device = treadle.asarray(a, device=device)
    assert_close(linalg.cross(on_device, b, axis=-3), np.linalg.cross(a, b, axis=-3), a.dtype)
    assert_close(linalg.trace(on_device, offset=-1), np.linalg.trace(a, offset=-1), a.dtype)
    assert_close(linalg.outer(on_device[0, 0], b[0, 0]), np.outer(a[0, 0], b[0, 0]), a.dtype)


@pytest.mark.parametrize("size", [4, 50, 70])
def test_bad_matrices_are_reported_as_in_numpy(device, rng, size):
    identity = np.eye(size, dtype=np.float32)
    singular, indefinite, undefined = (treadle.asarray(identity, device=device) for _ in range(3))
    singular[2, 2], indefinite[2, 2], undefined[2, 1] = 0, -1, np.nan
    for function, a in [
        (linalg.inv, singular),
        (lambda a: linalg.solve(a, identity[0]), singular),
        (lambda a: linalg.solve_triangular(a, identity[0]), singular),
        (lambda a: linalg.solve_tridiagonal(a[0, 1:], a.diagonal(), a[0, 1:], a[0]), singular),
        (linalg.cholesky, singular),
        (linalg.cholesky, indefinite),
        (linalg.cholesky, undefined),
        (linalg.eigh, undefined),
        (linalg.svd, undefined),
        (linalg.det, singular[:2]),
    ]:
        with pytest.raises(np.linalg.LinAlgError):
            function(a)
    assert float(linalg.det(singular)) == 0 and float(linalg.cond(singular, 1)) == np.inf
    assert np.isnan(linalg.inv(undefined).numpy()).any() and np.isnan(linalg.qr(undefined, "r").numpy()).any()


@pytest.mark.parametrize("flaw", [np.nan, np.inf])
def test_values_that_are_not_finite_are_refused_as_in_scipy(device, flaw):
    good, bad = (treadle.eye(3, dtype="float32", device=device) for _ in range(2))
    bad[1, 2] = flaw
    for call in [
        lambda: linalg.lu(bad),
        lambda: linalg.lu_factor(bad.numpy()),
        lambda: linalg.lu_solve(linalg.lu_factor(good), bad),
        lambda: linalg.cho_factor(bad, lower=True),
        lambda: linalg.cho_solve((good, True), bad),
        lambda: linalg.solve_triangular(bad, good),
        lambda: linalg.solve_tridiagonal(good[0, 1:], good.diagonal(), good[0, 1:], bad[1]),
    ]:
        with pytest.raises(ValueError, match="no NaN or infinity"):
            call()
    for factors, _ in (linalg.lu_factor(bad, check_finite=False), treadle.compile(linalg.lu_factor)(bad)):
        assert not np.isfinite(factors.numpy()).all()


@pytest.mark.parametrize("pivots", [[0, 1, 3], [-1, 1, 2], [0, 2**32 + 1, 2]], ids=str)
@pytest.mark.parametrize("trans", [0, 1])
def test_pivots_out_of_range_are_reported(cpu, pivots, trans):
    with pytest.raises(ValueError, match="out of range"):
        linalg.lu_solve((treadle.eye(3, device=cpu), np.array(pivots)), np.ones(3), trans).numpy()


@pytest.mark.parametrize("function", [linalg.lu_factor, linalg.qr])
def test_many_small_matrices_take_one_kernel(cpu, function):
    a = treadle.asarray(np.random.default_rng(0).standard_normal((100, 8, 8)), device=cpu)
    assert treadle.inspect(*function(a)).count("launch ") == 1


def test_a_negative_rcond_stands_for_the_precision(cpu):
    x, _, rank, _ = linalg.lstsq(treadle.asarray(np.diag([1.0, 0]), device=cpu), [1.0, 1], rcond=-1)
    assert x.tolist() == [1, 0] and int(rank) == 1
