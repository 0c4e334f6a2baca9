"""The solvers' scratch memory stays within three times their inputs and outputs."""

from functools import partial

import numpy as np
import pytest
import scipy.sparse

import treadle
from tests.support.sparse import laplacian, untidy
from treadle import linalg, sparse

DENSE = {
    "lu": linalg.lu_factor,
    "cholesky": linalg.cholesky,
    "qr": linalg.qr,
    "r": partial(linalg.qr, mode="r"),
    "eigh": linalg.eigh,
    "eigvalsh": linalg.eigvalsh,
    "svd": linalg.svd,
    "svdvals": linalg.svdvals,
    "inv": linalg.inv,
    "pinv": linalg.pinv,
    "expm": linalg.expm,
    "solve": lambda a: linalg.solve(a, a[0]),
    "solve_refined": lambda a: linalg.solve_refined(a, a[0]).x,
    "lstsq": lambda a: linalg.lstsq(a, a[0])[0],
}
SPARSE = {
    "vector": lambda a, x: a @ x,
    "transposed": lambda a, x: x @ a,
    "square": lambda a, _: a @ a,
    "csc": lambda a, _: a.tocsc(),
    "sddmm": lambda a, x: sparse.sddmm(a, x[:, None] * np.ones(16), np.ones((16, 1)) * x),
    "cg": lambda a, x: sparse.cg(a, x, maxiter=20)[0],
    "bicgstab": lambda a, x: sparse.bicgstab(a, x, maxiter=20)[0],
}


def arrays_of(items):
    for item in items if isinstance(items, tuple) else [items]:
        yield from (item.data, item.indices, item.indptr) if sparse.issparse(item) else [item]


def workspace_ratio(device, function, *inputs):
    treadle.eval(*arrays_of(inputs))
    # This fills the pool up to its peak so far, so that the peak follows the function.
    usage = device.statistics()
    room, piece = usage.peak_bytes_in_use - usage.bytes_in_use, 64 << 20
    ballast = [treadle.empty(min(piece, room - at), dtype="uint8", device=device) for at in range(0, room, piece)]
    for each in ballast:
        treadle.eval(each)
    before = device.statistics().bytes_in_use
    outputs = list(arrays_of(function(*inputs)))
    treadle.eval(*outputs)
    input_bytes, output_bytes = (sum(each.nbytes for each in side) for side in (arrays_of(inputs), outputs))
    return (device.statistics().peak_bytes_in_use - before - output_bytes) / (input_bytes + output_bytes)


@pytest.fixture(params=["cpu", "cuda"])
def where(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("name", DENSE)
def test_dense(where, name):
    size = 255 if where.backend == "cpu" else 1023
    a = np.random.default_rng(0).standard_normal((size, size))
    assert workspace_ratio(where, DENSE[name], treadle.asarray(a @ a.T / size + np.eye(size), device=where)) <= 3


def test_solving_reuses_the_memory_of_one_triangle_for_the_other(webgpu):
    a = treadle.asarray(np.random.default_rng(0).standard_normal((300, 300), np.float32), device=webgpu)
    assert workspace_ratio(webgpu, DENSE["solve"], a) <= 2.5


@pytest.mark.parametrize("name", SPARSE)
@pytest.mark.parametrize("kind", ["stencil", "power law"])
def test_sparse(where, kind, name):
    rng, size = np.random.default_rng(0), 90000
    lengths = np.minimum(rng.pareto(1.5, size) * 3, 3000).astype(int)
    matrix = (
        laplacian(300) if kind == "stencil" else scipy.sparse.csr_array(untidy(rng, lengths, size, "float64").tocoo())
    )
    a = sparse.csr_array(matrix, device=where)
    assert workspace_ratio(where, SPARSE[name], a, treadle.ones(size, device=where)) <= 3
