"""Operands that are on the host follow the one that is on a device, wherever it stands among them."""

import numpy as np
import pytest

import treadle
from treadle import fft, linalg, primitives, sparse

MATRIX = np.eye(3) * 4 + 1
VECTOR = np.array([1.0, 2.0, 3.0])
PLACES = np.array([0, 2, 1])
CALLS = [
    (linalg.solve, MATRIX, VECTOR),
    (linalg.solve_triangular, MATRIX, VECTOR),
    (linalg.solve_tridiagonal, VECTOR[1:], VECTOR + 9, VECTOR[1:], VECTOR),
    (linalg.solve_refined, MATRIX, VECTOR),
    (linalg.lstsq, MATRIX, VECTOR),
    (linalg.lu_solve, MATRIX, np.arange(3, dtype=np.int32), VECTOR),
    (linalg.cho_solve, MATRIX, VECTOR),
    (linalg.cross, VECTOR, VECTOR),
    (linalg.outer, VECTOR, VECTOR),
    (treadle.matmul, VECTOR, MATRIX),
    (treadle.dot, MATRIX, VECTOR),
    (treadle.vecdot, MATRIX, VECTOR),
    (treadle.tensordot, MATRIX, MATRIX),
    (treadle.einsum, MATRIX, MATRIX, VECTOR),
    (treadle.take, MATRIX[0], PLACES),
    (treadle.take_along_axis, VECTOR, PLACES),
    (treadle.repeat, VECTOR, PLACES),
    (treadle.searchsorted, VECTOR, MATRIX),
    (treadle.where, VECTOR > 1, MATRIX, VECTOR),
    (treadle.clip, MATRIX, VECTOR, VECTOR + 1),
    (treadle.isclose, MATRIX, VECTOR),
    (treadle.stack, VECTOR, VECTOR, VECTOR),
    (treadle.concat, VECTOR, VECTOR),
    (treadle.vstack, VECTOR, MATRIX),
    (treadle.meshgrid, VECTOR, VECTOR),
    (treadle.broadcast_arrays, VECTOR, MATRIX),
    (treadle.diff, VECTOR, VECTOR, VECTOR),
    (fft.fftconvolve, VECTOR, VECTOR),
    (primitives.sort_pairs, VECTOR, PLACES),
]
ARRANGED = {
    linalg.lu_solve: lambda lu, pivots, b: linalg.lu_solve((lu, pivots), b),
    linalg.cho_solve: lambda factor, b: linalg.cho_solve((factor, True), b),
    treadle.einsum: lambda *operands: treadle.einsum("ij,kj,k", *operands),
    treadle.stack: lambda *parts: treadle.stack(parts),
    treadle.vstack: lambda *parts: treadle.vstack(parts),
    treadle.concat: lambda *parts: treadle.concat(parts),
    treadle.diff: lambda x, before, after: treadle.diff(x, prepend=before, append=after),
}


@pytest.fixture
def elsewhere():
    """Not the default device."""
    return treadle.Device("cpu,threads=1")


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call[0].__name__)
def test_dense_functions(elsewhere, call):
    function, *operands = call
    function = ARRANGED.get(function, function)

    def first_result(moved):
        result = function(*(treadle.asarray(x, device=elsewhere) if i in moved else x for i, x in enumerate(operands)))
        return result[0] if isinstance(result, tuple | list) else result

    expected = np.asarray(first_result(range(len(operands))))
    for position in range(len(operands)):
        result = first_result([position])
        assert result.device == elsewhere
        np.testing.assert_array_equal(np.asarray(result), expected)


def test_sparse_functions(elsewhere):
    a = sparse.csr_array(treadle.asarray(MATRIX, device=elsewhere))
    solution = np.linalg.solve(MATRIX, VECTOR)
    for result, expected in [
        (a @ MATRIX, MATRIX @ MATRIX),
        (MATRIX @ a, MATRIX @ MATRIX),
        (sparse.sddmm(a, MATRIX, MATRIX).toarray(), MATRIX @ MATRIX),
        (sparse.linalg.spsolve_triangular(a, VECTOR), np.linalg.solve(np.tril(MATRIX), VECTOR)),
        *(
            (solve(a, VECTOR, VECTOR, rtol=1e-9)[0], solution)
            for solve in (sparse.linalg.cg, sparse.linalg.bicgstab, sparse.linalg.gmres)
        ),
    ]:
        assert result.device == elsewhere
        np.testing.assert_allclose(np.asarray(result), expected)
