"""Sparse matrices against SciPy's."""

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg

import treadle
from tests.support.arrays import COMPLEX, REALS, assert_matches, random_array, require_type, strided, widened
from tests.support.sparse import finite_elements, untidy
from treadle import sparse

FORMATS = ["csr", "csc", "coo", "bsr", "ell"]
KINDS = ["short rows", "one huge row", "power law", "no entries", "finite elements"]
each_type = pytest.mark.parametrize("dtype", REALS + COMPLEX)
each_kind = pytest.mark.parametrize("kind", KINDS)


def example(rng, kind, dtype):
    if kind == "finite elements":
        return scipy.sparse.csr_array(finite_elements("airfoil").astype(dtype))
    lengths = {
        "short rows": rng.integers(0, 9, 900) * (rng.random(900) < 0.7),
        "one huge row": np.where(np.arange(60) == 31, 20000, rng.integers(0, 3, 60)),
        "power law": np.minimum(rng.pareto(0.8, 600), 3000).astype(int),
        "no entries": np.zeros(6, int),
    }[kind]
    return untidy(rng, lengths, 330, dtype)


def uploaded(matrix, device):
    require_type(device, matrix.dtype)
    return sparse.csr_array(matrix, device=device)


def wide(matrix):
    return matrix.copy().astype(np.result_type(matrix.dtype, np.float64))


def magnitudes(matrix):
    """Taken before duplicates are summed, as they bound the rounding."""
    return scipy.sparse.csr_array((abs(widened(matrix.data)), matrix.indices, matrix.indptr), matrix.shape, copy=True)


def assert_same(matrix, expected, scale=1):
    assert matrix.shape == expected.shape
    difference = abs(wide(matrix.to_scipy()) - expected)
    assert difference.nnz == 0 or difference.max() <= 16 * np.finfo(matrix.dtype).eps * scale


@each_type
@each_kind
def test_products_with_dense(device, rng, kind, dtype):
    matrix = example(rng, kind, dtype)
    a, (rows, columns) = uploaded(matrix, device), matrix.shape
    for shape in (columns,), (columns, 8), (columns, 3):
        x = random_array(rng, shape, dtype)
        assert_matches(a @ strided(rng, x, device), wide(matrix) @ x, 8, (magnitudes(matrix) @ abs(x)).max())
    x = random_array(rng, (2, rows), dtype)
    assert_matches(x @ a, x @ wide(matrix), 8, (abs(x) @ magnitudes(matrix)).max())


@each_kind
@pytest.mark.parametrize("format", FORMATS)
def test_conversions(device, rng, kind, format):
    matrix = example(rng, kind, "complex64" if kind == "short rows" else "float32")
    expected, scale = wide(matrix), magnitudes(matrix).toarray().max()
    a = uploaded(matrix, device).asformat(format)
    assert a.format == format
    assert_same(a, expected, scale)
    assert_same(a.T, expected.T, scale)
    assert_matches(a.toarray(), expected.toarray(), 8, scale)
    for k in 0, 2, -3, 1000:
        assert_matches(a.diagonal(k), expected.diagonal(k), 8, scale)
    assert_matches(a.sum(1), expected.sum(1), 8, magnitudes(matrix).sum(1).max())
    if format != "csr":
        tidy = a.tocsr().to_scipy()
        assert tidy.has_canonical_format and tidy.nnz == matrix.tocoo().tocsr().nnz


@pytest.mark.parametrize("format", ["csr", "csc", "coo", "bsr", "lil", "dia"])
def test_scipys_formats_cross_both_ways(device, rng, format):
    dense = random_array(rng, (6, 8), "float32") * (rng.random((6, 8)) < 0.3)
    given = scipy.sparse.csr_matrix(dense)
    given = given.tobsr((3, 2)) if format == "bsr" else given.asformat(format)
    a = getattr(sparse, f"{format}_array", sparse.csr_array)(given, device=device)
    assert a.to_scipy().format == a.format
    np.testing.assert_array_equal(a.to_scipy().toarray(), dense)
    np.testing.assert_array_equal(sparse.csc_array(dense, device=device).tobsr((2, 4)).T.toarray().numpy(), dense.T)


def test_constructors_and_arithmetic(cpu):
    expected = np.array([[1.0, 0, 2], [0, 0, 0], [0, 7, 0]])
    for a in [
        sparse.csr_array(([1, 2, 3, 4], [0, 2, 1, 1], [0, 2, 2, 4]), device=cpu),
        sparse.csc_array(([1, 2, 7], ([0, 0, 2], [0, 2, 1])), device=cpu),
        sparse.ell_array(([[2, 1], [np.nan, np.nan], [np.nan, 7]], [[2, 0], [-1, -1], [-1, 1]]), device=cpu),
        sparse.bsr_array(([[[1, 0, 2]], [[0, 7, 0]]], [0, 0], [0, 1, 1, 2]), device=cpu),
    ]:
        np.testing.assert_array_equal(a @ np.eye(3), expected)
        combined = 2 * a - a.T / 2 + sparse.eye_array(3, k=1, device=cpu)
        np.testing.assert_array_equal(combined.toarray(), 2 * expected - expected.T / 2 + np.eye(3, k=1))
        twin = a.copy()
        a.data[...] = 0
        assert float(a.sum()) == 0 and float(twin.sum()) == 10
    for shape in (0, 0), (0, 3), (3, 0):
        a = sparse.csr_array(shape, device=cpu)
        assert (a @ np.ones(shape[1])).tolist() == [0] * shape[0] and (a @ a.T).toell().shape == (shape[0],) * 2
    ours = sparse.diags_array([-1, [2, 3, 4], -1], offsets=[-1, 0, 1], shape=(3, 4), device=cpu)
    np.testing.assert_array_equal(ours.toarray(), [[2, -1, 0, 0], [-1, 3, -1, 0], [0, -1, 4, -1]])


@each_type
@each_kind
def test_product_of_sparse_matrices(device, rng, kind, dtype):
    left = example(rng, kind, dtype)
    right = untidy(rng, rng.integers(0, 40, left.shape[1]), 70000, dtype)
    product = uploaded(left, device) @ uploaded(right, device)
    bound = magnitudes(left) @ magnitudes(right)
    assert product.to_scipy().has_canonical_format and product.nnz == bound.nnz
    assert_same(product, wide(left) @ wide(right), bound.max())


@each_type
def test_sddmm(device, rng, dtype):
    places = example(rng, "power law", dtype)
    a, b = random_array(rng, (places.shape[0], 9), dtype), random_array(rng, (9, places.shape[1]), dtype)
    expected = (widened(a) @ b) * (magnitudes(places).toarray() > 0)
    assert_same(sparse.sddmm(uploaded(places, device), a, b), scipy.sparse.csr_array(expected), 9)


@each_type
@pytest.mark.parametrize("lower", [True, False])
@pytest.mark.parametrize("columns", [(), (40,)], ids=str)
def test_triangular_solve(device, rng, dtype, lower, columns):
    size = 700
    matrix = untidy(rng, rng.integers(0, 6, size), size, dtype).tocoo()
    places = [np.concatenate([each, np.arange(size)]) for each in matrix.coords]
    matrix = scipy.sparse.coo_array((np.concatenate([matrix.data / 8, np.full(size, 2, dtype)]), places))
    require_type(device, dtype)
    a, b = sparse.coo_array(matrix, device=device), random_array(rng, (size, *columns), dtype)
    triangle = (scipy.sparse.tril if lower else scipy.sparse.triu)(wide(matrix), format="csr")
    for unit in False, True:
        expected = scipy.sparse.linalg.spsolve_triangular(triangle, widened(b), lower, unit_diagonal=unit)
        assert_matches(sparse.spsolve_triangular(a, b, lower, unit_diagonal=unit), expected, 16, abs(expected).max())


def test_infinities_reach_only_the_rows_that_meet_them(device, rng):
    matrix = example(rng, "power law", "float32")
    x = np.where(np.arange(matrix.shape[1]) == 0, np.inf, 1).astype(np.float32)
    np.testing.assert_array_equal(np.isfinite(uploaded(matrix, device) @ x), np.isfinite(matrix @ x))


def test_a_compiled_function_may_be_the_first_to_multiply(cpu):
    dense = np.triu(np.arange(16.0).reshape(4, 4))
    a = sparse.csc_array(dense, device=cpu)
    twice = treadle.compile(lambda x: a @ (a @ x))
    for scale in 1, 2:
        np.testing.assert_array_equal(twice(treadle.ones(4, device=cpu)), scale**2 * dense @ dense @ np.ones(4))
        a.data[...] *= 2


@pytest.mark.parametrize(
    ("make", "arrays", "message"),
    [
        (sparse.csr_array, ([1, 2], [0, 3], [0, 1, 2, 2]), "columns must be from 0 to 2, but one is 3"),
        (sparse.csr_array, ([1, 2], [0, 2**32], [0, 1, 2, 2]), "but one is 4294967296"),
        (sparse.csc_array, ([1, 2], [-1, 0], [0, 1, 2, 2]), "rows must be from 0 to 2, but one is -1"),
        (sparse.csr_array, ([1, 2], [0, 1], [0, 2, 1, 2]), "never fall"),
        (sparse.csr_array, ([1, 2], [0, 1], [0, 1, 1, 1]), "from 0 to 2"),
        (sparse.csr_array, ([1, 2], [0, 1], [0, 2]), r"offsets must be integers of shape \[4\]"),
        (sparse.coo_array, ([1, 2], ([0, 1], [0.0, 1.0])), "columns must be integers"),
        (sparse.ell_array, ([[1]] * 3, [[-2]] * 3), "but one is -2"),
        (sparse.bsr_array, ([[[1, 2]]], [0], [0, 1, 1, 1]), "do not divide"),
    ],
)
def test_bad_indices_are_refused(cpu, make, arrays, message):
    with pytest.raises(ValueError, match=message):
        make(arrays, (3, 3), device=cpu)


def test_operands_that_do_not_fit_are_refused(cpu):
    a = sparse.eye_array(3, 4, device=cpu)
    for wrong in lambda: a @ np.ones(3), lambda: np.ones(4) @ a, lambda: a @ a, lambda: a + a.T, lambda: a * np.ones(4):
        with pytest.raises(ValueError):
            wrong()
    with pytest.raises(np.linalg.LinAlgError, match="zero on the diagonal"):
        sparse.spsolve_triangular(sparse.eye_array(3, k=-1, device=cpu), np.ones(3))


def test_a_compiled_product_sees_values_that_change_in_place(cpu):
    a = sparse.diags_array([1.0], offsets=np.array([0]), shape=(2, 2), device=cpu)
    product, x = treadle.compile(lambda x: a @ x), treadle.ones(2, device=cpu)
    for expected in (1, 5, 25):
        assert product(x).tolist() == [expected] * 2
        a.data *= 5
