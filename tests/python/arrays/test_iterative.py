"""Krylov solvers, preconditioners and Lanczos's method, judged on the host and against SciPy's."""

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg

import treadle
from tests.support.arrays import COMPLEX, REALS, assert_matches, random_array, require_type, widened
from tests.support.sparse import finite_elements, laplacian
from treadle import sparse

SOLVERS = ["cg", "bicgstab", "gmres"]
each_solver = pytest.mark.parametrize("solver", SOLVERS)


def system(solver, dtype):
    """Hermitian and positive definite for conjugate gradients, and else not symmetric."""
    base = laplacian(14)
    upper = scipy.sparse.triu(base, 1) * (0.2j if np.dtype(dtype).kind == "c" else -0.2)
    matrix = base + scipy.sparse.diags_array(np.linspace(0.2, 3, base.shape[0])) + upper
    return scipy.sparse.csr_array(matrix + upper.conj().T if solver == "cg" else matrix).astype(dtype)


def relative_residual(matrix, x, b):
    return np.linalg.norm(matrix @ widened(x.numpy()) - b) / np.linalg.norm(widened(b))


def incomplete_lu(dense):
    factors, kept = widened(dense).copy(), dense != 0
    for pivot in range(len(dense)):
        rest = slice(pivot + 1, None)
        factors[rest, pivot] /= factors[pivot, pivot]
        factors[rest, rest] -= np.outer(factors[rest, pivot], factors[pivot, rest]) * kept[rest, rest]
    return (np.tril(factors, -1) + np.eye(len(dense))) @ np.triu(factors)


@each_solver
@pytest.mark.parametrize("dtype", REALS + COMPLEX)
def test_solvers_converge_as_fast_as_scipys(device, rng, solver, dtype):
    require_type(device, dtype)
    matrix, rtol = system(solver, dtype), 1e-10 if np.finfo(dtype).bits == 64 else 1e-4
    a, b = sparse.csr_array(matrix, device=device), random_array(rng, matrix.shape[0], dtype)
    theirs = []
    extra = {"callback_type": "pr_norm"} if solver == "gmres" else {}
    getattr(scipy.sparse.linalg, solver)(matrix, b, rtol=rtol, callback=theirs.append, **extra)
    lengths = []
    for m in None, sparse.jacobi(a), (sparse.ic0 if solver == "cg" else sparse.ilu0)(a):
        history = []
        x, info = getattr(sparse, solver)(a, b, rtol=rtol, M=m, residuals=history)
        assert info == 0 and x.dtype == dtype and relative_residual(matrix, x, b) <= 1.01 * rtol
        assert history[0] == pytest.approx(np.linalg.norm(b), rel=1e-5) and history[-1] <= rtol * history[0]
        lengths.append(len(history) - 1)
    assert abs(lengths[0] - len(theirs)) <= 3 and lengths[2] < 0.6 * lengths[0]


@pytest.mark.parametrize(
    ("name", "solver", "preconditioner"),
    [("bar", "cg", "jacobi"), ("knot", "cg", "ic0"), ("recirc_flow", "bicgstab", "ilu0"), ("airfoil", "gmres", "ilu0")],
)
def test_finite_element_systems(device, rng, name, solver, preconditioner):
    require_type(device, "float64")
    matrix = finite_elements(name)
    a, b = sparse.csr_array(matrix, device=device), rng.standard_normal(matrix.shape[0])
    x, info = getattr(sparse, solver)(a, b, rtol=1e-9, M=getattr(sparse, preconditioner)(a))
    assert info == 0 and relative_residual(matrix, x, b) <= 1.01e-9


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_incomplete_factors_follow_their_definition(device, rng, dtype):
    require_type(device, dtype)
    for solver, make in ("gmres", sparse.ilu0), ("cg", sparse.ic0):
        matrix = system(solver, dtype)
        matrix = matrix @ matrix + 30 * scipy.sparse.eye_array(matrix.shape[0], dtype=dtype)
        given = sparse.coo_array(scipy.sparse.tril(matrix) if solver == "cg" else matrix, device=device)
        b = random_array(rng, (matrix.shape[0], 2), dtype)
        expected = np.linalg.solve(incomplete_lu(matrix.toarray()), b)
        assert_matches(make(given) @ b, expected, 32, abs(expected).max())


@each_solver
def test_operators_starts_and_callbacks(cpu, solver):
    matrix, solve = system(solver, "float64"), getattr(sparse, solver)
    b = treadle.ones((matrix.shape[0], 1), device=cpu)
    a, on_host = sparse.csc_array(matrix, device=cpu), scipy.sparse.linalg.aslinearoperator(matrix)
    for operator in matrix, matrix.toarray(), on_host, a.dot, sparse.LinearOperator(a.shape, a.dot):
        x, info = solve(operator, b, rtol=1e-8)
        assert info == 0 and x.device == cpu and relative_residual(matrix, x, np.ones(len(x))) <= 1e-8

    iterates, history = [], []
    extra = {"callback_type": "x"} if solver == "gmres" else {}
    x, _ = solve(a, b, M=lambda r: r / 2, callback=iterates.append, residuals=history, **extra)
    residuals = [np.linalg.norm(matrix @ each.numpy() - 1) for each in iterates]
    np.testing.assert_allclose(residuals, history[1:], rtol=1e-6)
    assert solve(a, b, x, residuals=history)[1] == 0 and len(history) == 1
    assert not solve(a, 0 * b, x)[0].numpy().any()
    with pytest.raises(ZeroDivisionError):
        solve(a, b, M=lambda _: 1 / 0)


@each_solver
@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_the_size_of_b_does_not_matter(cpu, solver, scale):
    matrix = system(solver, "float32")
    b = np.full(matrix.shape[0], scale, np.float32)
    x, info = getattr(sparse, solver)(sparse.csr_array(matrix, device=cpu), b, rtol=1e-4)
    assert info == 0 and relative_residual(matrix, x, b) < 1.1e-4


@each_solver
def test_exact_convergence_and_failures(device, rng, solver):
    solve, ones = getattr(sparse, solver), np.ones(196, np.float32)
    identity = sparse.eye_array(196, dtype="float32", device=device)
    x, info = solve(2 * identity, ones)
    assert info == 0
    assert_matches(x, ones / 2, 4)

    a = sparse.csr_array(system(solver, "float32"), device=device)
    extra = {"restart": 2} if solver == "gmres" else {}
    assert solve(a, ones, maxiter=3, **extra)[1] == 3
    singular = sparse.diags_array(np.arange(196, dtype=np.float32) % 2, device=device)
    for matrix, b in (singular, ones), (0 * identity, ones), (a, ones * np.nan), (a * np.nan, ones):
        assert solve(matrix, b)[1] != 0


def test_bad_pivots_are_reported(cpu):
    indefinite, hollow, singular = ([[1, 2], [2, 1]], [[0, 1], [1, 1]], [[1, 1], [1, 1]])
    for make, dense in (
        (sparse.ic0, indefinite),
        (sparse.jacobi, hollow),
        (sparse.ilu0, hollow),
        (sparse.ilu0, singular),
    ):
        with pytest.raises(np.linalg.LinAlgError):
            make(sparse.csr_array(dense, device=cpu))


@pytest.mark.parametrize("which", ["LM", "SM", "LA", "SA"])
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
def test_eigsh(device, rng, which, dtype):
    require_type(device, dtype)
    matrix = system("cg", dtype) - (1 if which == "SM" else 6) * scipy.sparse.eye_array(196, dtype=dtype)
    everything = np.linalg.eigvalsh(widened(matrix.toarray()))
    ranks = {"LM": -abs(everything), "SM": abs(everything), "LA": -everything, "SA": everything}[which]
    values, vectors = sparse.eigsh(sparse.csr_array(matrix, device=device), 4, which=which)
    assert_matches(values, np.sort(everything[np.argsort(ranks)[:4]]), 64, abs(everything).max())
    vectors, bound = widened(vectors.numpy()), 30 * 196 * np.finfo(dtype).eps / 2
    assert np.linalg.norm(vectors.conj().T @ vectors - np.eye(4), 1) <= bound
    assert np.linalg.norm(matrix @ vectors - vectors * values.numpy(), 1) <= bound * abs(everything).max()


def test_eigsh_leaves_invariant_subspaces_and_reports_failure(cpu):
    projector = sparse.diags_array(np.arange(50) % 10 == 0, device=cpu)
    np.testing.assert_allclose(sparse.eigsh(projector, 6, return_eigenvectors=False), [0, *[1] * 5], atol=1e-14)
    small = sparse.diags_array([3, 1, 2], device=cpu)
    np.testing.assert_allclose(sparse.eigsh(small, 2, return_eigenvectors=False), [2, 3])
    a = sparse.csr_array(laplacian(30), device=cpu)
    for fails in lambda: sparse.eigsh(a, 3, which="SA", maxiter=1), lambda: sparse.eigsh(a * np.nan):
        with pytest.raises(RuntimeError, match="did not converge"):
            fails()


@pytest.mark.parametrize("scale", [1e20, 1e-25])
def test_gmres_on_a_matrix_whose_squares_leave_float32(cpu, scale):
    a = (scale * (4 * np.eye(8) + np.eye(8, k=1))).astype(np.float32)
    x, info = sparse.gmres(sparse.csr_array(a, device=cpu), np.ones(8, np.float32))
    assert info == 0
    np.testing.assert_allclose(a @ x.numpy(), 1, atol=1e-4)
