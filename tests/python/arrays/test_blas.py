"""Each routine against its definition in float64. What the BLAS must not reference holds NaN."""

import itertools

import numpy as np
import pytest

import treadle
from tests.support.arrays import COMPLEX, REALS, assert_matches, random_array, require_type, widened
from treadle import blas

OPS = {"N": lambda a: a, "T": lambda a: a.mT, "C": lambda a: a.mT.conj()}


class Problem:
    """Makes operands as views of padded memory, which is shared at random, and checks that the padding stays."""

    def __init__(self, device, rng, dtype):
        require_type(device, dtype)
        self.device, self.rng, self.dtype = device, rng, np.dtype(dtype)
        self.is_complex = self.dtype.kind == "c"
        self.alpha = 0.75 - 0.5j if self.is_complex else 0.75
        self.beta = float(rng.choice([0, 1, -1.5]))
        self.memories = []

    def values(self, *shape):
        return widened(random_array(self.rng, shape, self.dtype))

    def memory(self, size):
        memory = treadle.full(size, 77, self.dtype, device=self.device)
        if self.rng.random() < 0.5:
            memory.address  # noqa: B018
        return memory

    def filled(self, memory, view, values):
        view[...] = values.astype(self.dtype)
        self.memories.append((memory, values.size))
        return view

    def vector(self, values):
        increment = int(self.rng.choice([1, 1, 3, -2]))
        memory = self.memory(values.size * abs(increment) + 5)
        return self.filled(memory, blas.vector(memory, values.size, increment, offset=3), values)

    def matrix(self, values):
        *batch, rows, columns = values.shape
        order = self.rng.choice(["F", "C"])
        leading = max(rows if order == "F" else columns, 1) + int(self.rng.choice([0, 3]))
        stride = leading * (columns if order == "F" else rows)
        memory = self.memory(stride * int(np.prod(batch)))
        view = blas.matrix(
            memory, rows, columns, leading, order=order, batch=batch[0] if batch else None, batch_stride=stride
        )
        return self.filled(memory, view, values)

    def unless_read(self, values):
        return values if self.beta else values * np.nan

    def check(self, tensor, expected, depth=1):
        """Within 4 epsilons for each term of a sum, of the result plus a typical term."""
        assert_matches(tensor, expected, ulps=4 * max(depth, 2), scale=1)
        for memory, used in self.memories:
            assert np.count_nonzero(memory.numpy() == 77) == memory.size - used


@pytest.fixture(params=REALS + COMPLEX)
def problem(request, device, rng):
    return Problem(device, rng, request.param)


def triangle(uplo, n, k=0):
    return np.tri(n, k=-k, dtype=bool) if uplo == "L" else np.tri(n, k=-k, dtype=bool).T


@pytest.mark.parametrize("n", [0, 1, 37])
def test_level_1(problem, n):
    a, b = problem.values(n), problem.values(n)
    x, y = problem.vector(a), problem.vector(b)
    size = abs(a.real) + abs(a.imag)
    problem.check(blas.dot(x, y), a @ b, n)
    problem.check(blas.dotc(x, y), a.conj() @ b, n)
    problem.check(blas.asum(x), size.sum())
    problem.check(blas.nrm2(x), np.linalg.norm(a))
    assert (int(blas.iamax(x)), int(blas.iamin(x))) == ((size.argmax(), size.argmin()) if n else (-1, -1))
    blas.axpy(treadle.asarray(problem.alpha, problem.dtype, device=problem.device), x, y)
    blas.scal(-2.0, x)
    blas.scal(problem.alpha, x)
    blas.swap(x, y)
    a, b = b + problem.alpha * a, -2 * problem.alpha * a
    blas.rot(x, y, 0.6, problem.alpha)
    problem.check(x, 0.6 * a + problem.alpha * b, 4)
    problem.check(y, 0.6 * b - np.conj(problem.alpha) * a, 4)
    blas.copy(x, y)
    assert_matches(y, x.numpy())


def test_norms_and_dots_at_the_limits(device, rng):
    for scale in (1e30, 1e-30, 0, np.inf, np.nan):
        x = treadle.asarray([3 * scale, -4 * scale], "float32", device=device)
        assert_matches(blas.nrm2(x), 5 * scale, ulps=4)
    require_type(device, "float64")
    x = treadle.asarray([2.0**20, 1, -(2.0**20)], "float32", device=device)
    assert float(blas.dsdot(x, abs(x))) == 1


def test_rotg(problem):
    a, b = problem.values(8), problem.values(8)
    a[:2], b[1:3] = 0, 0
    r, z, c, s = (widened(part.numpy()) for part in blas.rotg(problem.vector(a), problem.vector(b)))
    np.testing.assert_allclose(
        [c * a + s * b, c * b - s.conj() * a, abs(c) ** 2 + abs(s) ** 2],
        [r, 0 * r, 0 * r + 1],
        atol=8 * np.finfo(problem.dtype).eps,
    )
    if not problem.is_complex:
        np.testing.assert_allclose(z[3:], np.where(abs(a) > abs(b), s, 1 / c)[3:], rtol=1e-6)
        assert z[:3].tolist() == [1, 0, 0] and all(r * np.where(abs(a) > abs(b), a, b) >= 0)


@pytest.mark.parametrize(
    ("given", "flag"),
    [((2, 3, 4, 1), 0), ((2, 3, 1, 4), 1), ((2, 3, 4, 0), -2), ((1e10, 1e-9, 3, 2), -1), ((1e-9, 1e9, 1, 2), -1)],
)
def test_rotmg_and_rotm(device, rng, given, flag):
    *results, parameters = blas.rotmg(*treadle.asarray(given, "float32", device=device))
    d1, d2, x1 = map(float, results)
    x, y = (treadle.asarray([given[2 + i], 1 - i, i], "float32", device=device) for i in range(2))
    blas.rotm(x, y, parameters)
    rotated = widened(np.stack([x.numpy(), y.numpy()]))
    assert int(parameters[0]) == flag and 2.0**-24 < min(d1, d2) <= max(d1, d2) < 2.0**24
    np.testing.assert_allclose(rotated[:, 0], [x1, 0], rtol=1e-6, atol=1e-6 * abs(rotated[1]).max())
    orthogonal = np.sqrt([[d1], [d2]]) * rotated[:, 1:] / np.sqrt(given[:2])
    np.testing.assert_allclose(orthogonal @ orthogonal.T, np.eye(2), atol=1e-6)


@pytest.mark.parametrize("trans", OPS)
def test_gemv_and_ger(problem, trans):
    a = problem.values(19, 23)
    rows, columns = OPS[trans](a).shape
    u, v = problem.values(columns), problem.values(rows)
    matrix, y = problem.matrix(a), problem.vector(problem.unless_read(v))
    blas.gemv(trans, problem.alpha, matrix, problem.vector(u), problem.beta, y)
    problem.check(y, problem.alpha * OPS[trans](a) @ u + problem.beta * v, columns)
    u, v = problem.values(19), problem.values(23)
    (blas.gerc if trans == "C" else blas.ger)(problem.alpha, problem.vector(u), problem.vector(v), matrix)
    problem.check(matrix, a + problem.alpha * np.outer(u, v.conj() if trans == "C" else v))


@pytest.mark.parametrize(("kind", "uplo"), list(itertools.product(["sy", "he"], "LU")))
def test_symmetric_and_hermitian(problem, kind, uplo):
    n, k, alpha, beta = 13, 6, problem.alpha, problem.beta
    op = "T" if kind == "sy" else "C"
    mirror, stored = OPS[op], triangle(uplo, n)
    own_alpha = alpha if kind == "sy" else alpha.real
    full = problem.values(n, n)
    full = widened((full + mirror(full)).astype(problem.dtype))
    ignored = 5j * np.eye(n) if kind == "he" and problem.is_complex else 0

    def half(values=full):
        return problem.matrix(np.where(stored, values + ignored, np.nan))

    def updated(name, *arguments, values=full):
        getattr(blas, kind + name)(uplo, *arguments, result := half(values))
        assert np.isnan(result.numpy()[~stored]).all()
        return treadle.where(stored, result, 0)

    u, v = problem.values(n, 1), problem.values(n, 1)
    x, y = problem.vector(u[:, 0]), problem.vector(v[:, 0])
    both = alpha * u @ mirror(v)
    problem.check(updated("r", own_alpha, x), stored * (full + own_alpha * u @ mirror(u)))
    problem.check(updated("r2", alpha, x, y), stored * (full + both + mirror(both)), 4)
    getattr(blas, kind + "mv")(uplo, alpha, half(), x, beta, y)
    problem.check(y, (alpha * full @ u + beta * v)[:, 0], n)

    a, b, old = problem.values(n, k), problem.values(n, k), problem.unless_read(full)
    trans = problem.rng.choice(["N", op])
    left, right = problem.matrix(OPS[trans](a)), problem.matrix(OPS[trans](b))
    both = alpha * a @ mirror(b)
    problem.check(
        updated("rk", trans, own_alpha, left, beta, values=old), stored * (own_alpha * a @ mirror(a) + beta * full), k
    )
    problem.check(
        updated("r2k", trans, alpha, left, right, beta, values=old), stored * (both + mirror(both) + beta * full), 2 * k
    )
    for side, b, c in [("L", a, problem.values(n, k)), ("R", a.T, problem.values(k, n))]:
        result = problem.matrix(problem.unless_read(c))
        getattr(blas, kind + "mm")(side, uplo, alpha, half(), problem.matrix(b), beta, result)
        problem.check(result, alpha * (full @ b if side == "L" else b @ full) + beta * c, n)


@pytest.mark.parametrize(("uplo", "trans"), list(itertools.product("LU", OPS)))
def test_triangular(problem, uplo, trans):
    n, diag, side = (problem.rng.choice(options) for options in ([1, 9, 32, 75], ["N", "U"], ["L", "R"]))
    batch = (2,) if problem.rng.random() < 0.3 else ()
    a = widened((problem.values(*batch, n, n) / n + 2 * np.eye(n)).astype(problem.dtype))
    stored = triangle(uplo, n, int(diag == "U"))
    whole = OPS[trans](np.where(stored, a, np.eye(n) * (diag == "U")))
    matrix = problem.matrix(np.where(stored, a, np.nan))
    for routine, factor in [("m", whole), ("s", np.linalg.inv(whole))]:
        b = problem.values(*batch, *((n, 5) if side == "L" else (5, n)))
        getattr(blas, f"tr{routine}m")(side, uplo, trans, diag, problem.alpha, matrix, result := problem.matrix(b))
        problem.check(result, problem.alpha * (factor @ b if side == "L" else b @ factor), 4)
        u = problem.values(n)
        getattr(blas, f"tr{routine}v")(uplo, trans, diag, matrix[0] if batch else matrix, x := problem.vector(u))
        problem.check(x, (factor[0] if batch else factor) @ u, 4)


@pytest.mark.parametrize(("transa", "transb"), ["NN", "NT", "TC", "CN"])
def test_gemm_alone_strided_and_grouped(problem, transa, transb):
    def operands(m, n, k, *batch):
        a, b, c = problem.values(*batch, m, k), problem.values(k, n), problem.values(*batch, m, n)
        matrices = map(problem.matrix, (OPS[transa](a), OPS[transb](b), problem.unless_read(c)))
        return *matrices, problem.alpha * a @ b + problem.beta * c

    for sizes in [(33, 18, 21), (5, 6, 7, 3), (4, 3, 0)]:
        a, b, c, expected = operands(*sizes)
        blas.gemm(transa, transb, problem.alpha, a, b, problem.beta, c)
        problem.check(c, expected, sizes[2])
    a, b, c, expected = zip(operands(3, 5, 7), operands(0, 2, 2), operands(9, 1, 6), strict=True)
    blas.gemm_grouped(transa, transb, problem.alpha, a, b, problem.beta, c)
    for result, wanted in zip(c, expected, strict=True):
        problem.check(result, wanted, 7)


def test_a_zero_alpha_references_no_factor(cpu):
    a = treadle.full((2, 2), np.nan, device=cpu)
    for alpha in (0, treadle.zeros((), device=cpu)):
        blas.gemm("N", "N", alpha, a, a, 3, c := treadle.ones((2, 2), device=cpu))
        assert c.tolist() == [[3, 3], [3, 3]]


MISTAKES = {
    r"gemm: the right factor must end in the sizes \[3, 3\], got \[2, 3\]": lambda a: blas.gemm(
        "N", "N", 1, a, a, 0, a
    ),
    "axpy: expected arrays of one type": lambda a: blas.axpy(1, a[0], a[1].astype("float32")),
    "scal: float64 cannot hold a complex number": lambda a: blas.scal(1j, a[0]),
    "dot: expected vectors of one length": lambda a: blas.dot(a[0], a[0, :1]),
    "trans must be one of N, T, C": lambda a: blas.gemv("X", 1, a, a[0], 0, a[:, 0]),  # type: ignore[arg-type]
    "leading dimension must be at least 3": lambda a: blas.matrix(a, 3, 2, 2),
    "reaches outside an array of 6": lambda a: blas.vector(a, 4, 2),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes_are_named(cpu, message):
    with pytest.raises(treadle.InvalidArgument, match=message):
        MISTAKES[message](treadle.ones((2, 3), device=cpu))


def test_real_factors_leave_infinities_and_nans_as_they_are(device):
    for length in (1, 5):  # A small part of an array is written in place.
        y = treadle.asarray(np.full(length, complex(np.inf, 1), np.complex64), device=device)[:1]
        blas.axpy(1.0, treadle.ones_like(y), y)
        blas.scal(2.0, y)
        assert y.tolist() == [complex(np.inf, 2)]
    for dtype, tiny in (np.float32, 1e-60), (np.float16, 1e-9):
        x = treadle.asarray(np.array([np.nan], dtype), device=device)
        blas.scal(tiny, x)
        assert np.isnan(x.item())
