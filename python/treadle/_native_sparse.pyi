"""The types of `_native.sparse`, whose functions take their arguments by position."""

from collections.abc import Callable
from typing import TypeAlias

from treadle._tensor import Tensor

class Matrix:
    format: int
    shape: tuple[int, int]

class Operator: ...

Solver: TypeAlias = Callable[[object, object, dict[str, object]], tuple[Tensor, int, list[float]]]

class SparseFunctions:
    add: Callable[..., Matrix]
    bsr: Callable[..., Matrix]
    coo: Callable[..., Matrix]
    csc: Callable[..., Matrix]
    csr: Callable[..., Matrix]
    ell: Callable[..., Matrix]
    from_dense: Callable[..., Matrix]
    sddmm: Callable[..., Matrix]
    times_sparse: Callable[..., Matrix]
    to: Callable[..., Matrix]
    to_blocks: Callable[..., Matrix]
    transposed: Callable[..., Matrix]
    with_values: Callable[..., Matrix]

    ic0: Callable[[Matrix], Operator]
    ilu0: Callable[[Matrix], Operator]
    jacobi: Callable[[Matrix], Operator]
    bicgstab: Solver
    cg: Solver
    gmres: Solver
    eigsh: Callable[..., list[Tensor]]

    read: Callable[..., Matrix | Tensor]
    write: Callable[..., None]
    write_dense: Callable[..., None]

    def __getattr__(self, name: str) -> Callable[..., Tensor]: ...
