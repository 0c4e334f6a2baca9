"""Sparse matrices on a device, under SciPy's names. The solvers of `treadle.sparse.linalg` are here too."""

from treadle.sparse import linalg
from treadle.sparse._array import sparray
from treadle.sparse._files import mmread, mmwrite
from treadle.sparse._formats import (
    bsr_array,
    coo_array,
    csc_array,
    csr_array,
    diags_array,
    ell_array,
    eye_array,
    issparse,
    sddmm,
)
from treadle.sparse.linalg import LinearOperator, bicgstab, cg, eigsh, gmres, ic0, ilu0, jacobi, spsolve_triangular

__all__ = [
    "LinearOperator", "bicgstab", "bsr_array", "cg", "coo_array", "csc_array", "csr_array", "diags_array", "eigsh",
    "ell_array", "eye_array", "gmres", "ic0", "ilu0", "issparse", "jacobi", "linalg", "mmread", "mmwrite", "sddmm",
    "sparray", "spsolve_triangular",
]  # fmt: skip
