"""Float64 CSR products and conjugate gradients, against cuSPARSE as PyTorch and CuPy call it."""

import importlib
import operator
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

import torch

import treadle
from bench.case import ArrayProgram, Case, Function, Perturbation, Problem, random_inputs
from bench.cupy_peer import cupy_peers

Make = Callable[[str], torch.Tensor]
ITERATIONS = 100


def compressed(rows: torch.Tensor, columns: torch.Tensor, values: torch.Tensor, size: int) -> torch.Tensor:
    matrix = torch.sparse_coo_tensor(torch.stack([rows, columns]), values, (size, size)).coalesce().to_sparse_csr()
    indices = matrix.crow_indices().int(), matrix.col_indices().int()
    return torch.sparse_csr_tensor(*indices, matrix.values(), matrix.shape)


def stencil(side: int, device: str) -> torch.Tensor:
    """The Laplacian on a cube, from seven points."""
    points = torch.arange(side**3, device=device)
    pairs = [(points, points)]
    for stride in (1, side, side**2):
        inner = points[points // stride % side > 0]
        pairs += [(inner, inner - stride), (inner - stride, inner)]
    rows, columns = map(torch.cat, zip(*pairs, strict=True))
    return compressed(rows, columns, torch.where(rows == columns, 6, -1).double(), side**3)


def power_law(size: int, device: str) -> torch.Tensor:
    """The lengths of the rows have a Pareto distribution, and the columns are drawn evenly."""
    lengths = (3 * torch.rand(size, device=device) ** (-1 / 1.2)).clamp(max=size // 4).long()
    rows = torch.repeat_interleave(lengths)
    return compressed(rows, torch.randint_like(rows, size), torch.randn_like(rows, dtype=torch.float64), size)


def arrays_of(matrix: torch.Tensor) -> tuple[torch.Tensor, ...]:
    return matrix.values(), matrix.col_indices(), matrix.crow_indices()


def with_matrix(matrix: torch.Tensor, ours: Function, in_cupy: Function, shape: tuple[int, ...]) -> Problem:
    """Both functions take the matrix and one dense input."""
    device = matrix.device.type

    def upload(where: treadle.Device) -> list[object]:
        arrays = tuple(each.cpu().numpy() for each in arrays_of(matrix))
        return [treadle.sparse.csr_array(arrays, matrix.shape, device=where)]

    @cache
    def cupy_matrix(cupy: Any) -> Any:
        arrays = tuple(map(cupy.from_dlpack, arrays_of(matrix)))
        return importlib.import_module("cupyx.scipy.sparse").csr_matrix(arrays, tuple(matrix.shape))

    return Problem(
        ArrayProgram(ours, waits=True, constants=upload),
        random_inputs(device, torch.float64, shape),
        reference=matrix.matmul,
        tolerance=1e-12,
        peers=cupy_peers(device, "CuPy", lambda cupy, x: in_cupy(cupy_matrix(cupy), x)),
        most_input_sets=4,
    )


def times_dense(make: Make, columns: tuple[int, ...], device: str) -> Problem:
    matrix = make(device)
    problem = with_matrix(matrix, operator.matmul, operator.matmul, (matrix.shape[1], *columns))
    return replace(problem, peers=problem.peers | {"PyTorch": matrix.matmul})


def squared(make: Make, device: str) -> Problem:
    matrix = make(device)

    def values(a: Any, _: object) -> Any:
        return (a @ a).data

    def in_torch(_: object) -> torch.Tensor:
        return (matrix @ matrix).values()

    problem = with_matrix(matrix, values, values, (1,))
    return replace(
        problem,
        reference=lambda x: in_torch(x).msort(),
        peers=problem.peers | {"PyTorch": in_torch},
        summary=torch.msort,
    )


def conjugate_gradients(make: Make, device: str) -> Problem:
    matrix = make(device)

    def reference(b: torch.Tensor) -> torch.Tensor:
        x, r, p = torch.zeros_like(b), b, b
        for _ in range(ITERATIONS):
            q, rho = matrix @ p, r @ r
            alpha = rho / (p @ q)
            x, r = x + alpha * p, r - alpha * q
            p = r + r @ r / rho * p
        return x

    def ours(a: object, b: treadle.Tensor) -> treadle.Tensor:
        return treadle.sparse.cg(a, b, rtol=0, maxiter=ITERATIONS)[0]

    def in_cupy(a: object, b: object) -> Any:
        return importlib.import_module("cupyx.scipy.sparse.linalg").cg(a, b, rtol=0, maxiter=ITERATIONS)[0]

    problem = with_matrix(matrix, ours, in_cupy, (matrix.shape[0],))
    return replace(problem, reference=reference, tolerance=1e-9, most_input_sets=1)


def cases(perturb: Perturbation) -> Iterator[Case]:
    side, small_side, rows, columns = perturb(160), perturb(100), perturb(2_000_000), perturb(32)
    large, small, skewed = partial(stencil, side), partial(stencil, small_side), partial(power_law, rows)
    yield Case(f"SpMV stencil {side}^3", partial(times_dense, large, ()))
    yield Case(f"SpMV power law {rows}", partial(times_dense, skewed, ()))
    yield Case(f"SpMM stencil {small_side}^3 x {columns}", partial(times_dense, small, (columns,)))
    yield Case(f"SpMM power law {rows} x {columns}", partial(times_dense, skewed, (columns,)))
    yield Case(f"SpGEMM stencil {small_side}^3", partial(squared, small))
    yield Case(f"CG stencil {side}^3, {ITERATIONS} iterations", partial(conjugate_gradients, large))
