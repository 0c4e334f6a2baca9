"""Solvers for sparse matrices and linear operators, called as SciPy's are.

An operator is a sparse or dense matrix, an object with `matvec`, or a function of a vector. Those from SciPy and NumPy
are copied to the device of the other operands.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from treadle._array.arguments import ArrayLike, DeviceLike, choice, shape_of
from treadle._array.creation import asarray
from treadle._errors import InvalidArgument
from treadle._tensor import Tensor
from treadle.linalg import norm
from treadle.random import default_rng
from treadle.sparse._array import functions, is_from_scipy, sparray
from treadle.sparse._formats import csr_array

if TYPE_CHECKING:
    from treadle._native_sparse import Matrix, Operator, Solver

__all__ = ["LinearOperator", "bicgstab", "cg", "eigsh", "gmres", "ic0", "ilu0", "jacobi", "spsolve_triangular"]

Callback: TypeAlias = Callable[[Any], object] | None
Function: TypeAlias = Callable[[Tensor], ArrayLike]

_CONVERGED, _ROUNDING_LIMIT, _ITERATION_LIMIT, _BREAKDOWN = range(4)


class LinearOperator:
    """A function of vectors, with the shape, the type and the device of a matrix."""

    def __init__(
        self, shape: tuple[int, int], matvec: Function, dtype: DTypeLike | None = None, *, device: DeviceLike = None
    ) -> None:
        self.shape, self.matvec, self.dtype, self.device = shape, matvec, dtype, device

    def __matmul__(self, x: ArrayLike) -> Tensor:
        return asarray(self.matvec(asarray(x, device=self.device)), device=self.device)

    __call__ = __matmul__


class _Preconditioner(LinearOperator):
    def __init__(self, a: Any, make: "Callable[[Matrix], Operator]") -> None:
        matrix = _compressed(a, None)
        handle = self.handle = make(matrix._handle)
        super().__init__(matrix.shape, lambda x: functions.apply(handle, x), matrix.dtype, device=matrix.device)


def _compressed(a: Any, device: DeviceLike) -> sparray:
    return a.tocsr() if isinstance(a, sparray) else csr_array(a, device=device)


def _device_of(*operands: Any) -> DeviceLike:
    ours = (each for each in operands if isinstance(each, Tensor | sparray | LinearOperator))
    return next((each.device for each in ours if each.device is not None), None)


def _native_operator(a: Any, device: DeviceLike) -> object:
    if isinstance(a, _Preconditioner):
        return a.handle
    if isinstance(a, sparray) or is_from_scipy(a):
        return _compressed(a, device)._handle
    if a is None or hasattr(a, "matvec") or callable(a):
        return getattr(a, "matvec", a)
    return asarray(a, device=device).__matmul__


def jacobi(a: Any, /) -> LinearOperator:
    """Divides by the diagonal."""
    return _Preconditioner(a, functions.jacobi)


def ilu0(a: Any, /) -> LinearOperator:
    """Solves with LU factors that keep to the matrix's own pattern."""
    return _Preconditioner(a, functions.ilu0)


def ic0(a: Any, /) -> LinearOperator:
    """Solves with a Cholesky factor that keeps to the pattern of the lower triangle, which alone is read."""
    return _Preconditioner(a, functions.ic0)


def spsolve_triangular(a: Any, b: ArrayLike, /, lower: bool = True, *, unit_diagonal: bool = False) -> Tensor:
    """Passes over the entries outside the triangle."""
    matrix = a if isinstance(a, sparray) else _compressed(a, _device_of(b))
    return functions.solve_triangular(matrix._handle, b, int(not lower), int(unit_diagonal))


def _solve(
    solver: "Solver", a: Any, b: ArrayLike, residuals: list[float] | None, **settings: Any
) -> tuple[Tensor, int]:
    device = _device_of(a, b, settings["start"], settings["preconditioner"])

    def as_vector(x: ArrayLike) -> Tensor:
        tensor = asarray(x, device=device)
        return tensor[:, 0] if tensor.shape[1:] == (1,) else tensor

    settings = {"restart": 20, "on_residual": None, "on_iterate": None} | settings
    settings["preconditioner"] = _native_operator(settings["preconditioner"], device)
    if settings["start"] is not None:
        settings["start"] = as_vector(settings["start"])
    x, outcome, history = solver(_native_operator(a, device), as_vector(b), settings)
    if residuals is not None:
        residuals[:] = history
    # SciPy's gmres alone judges by the true residual, and counts cycles.
    is_gmres = solver is functions.gmres
    if outcome == _CONVERGED or (outcome == _ROUNDING_LIMIT and not is_gmres):
        return x, 0
    if outcome == _BREAKDOWN and solver is functions.bicgstab:
        return x, -10
    iterations = max(len(history) - 1, 1)
    return x, -(-iterations // settings["restart"]) if is_gmres else iterations


def cg(
    A: Any,
    b: ArrayLike,
    x0: "ArrayLike | None" = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
    residuals: list[float] | None = None,
) -> tuple[Tensor, int]:
    """The solution, and 0 if it converged. `residuals` gets the norm at the start and after each iteration."""
    settings = {"start": x0, "max_iterations": maxiter, "preconditioner": M, "on_iterate": callback}
    return _solve(functions.cg, A, b, residuals, rtol=rtol, atol=atol, **settings)


def bicgstab(
    A: Any,
    b: ArrayLike,
    x0: "ArrayLike | None" = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
    residuals: list[float] | None = None,
) -> tuple[Tensor, int]:
    """As `cg`, for any square operator. A breakdown gives -10."""
    settings = {"start": x0, "max_iterations": maxiter, "preconditioner": M, "on_iterate": callback}
    return _solve(functions.bicgstab, A, b, residuals, rtol=rtol, atol=atol, **settings)


def gmres(
    A: Any,
    b: ArrayLike,
    x0: "ArrayLike | None" = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
    callback_type: Literal["x", "pr_norm", "legacy"] | None = None,
    residuals: list[float] | None = None,
) -> tuple[Tensor, int]:
    """As `cg`, but `maxiter` counts cycles of `restart` iterations, and the callback gets the relative residual."""
    cycle = min(20 if restart is None else restart, max((*shape_of(b)[:1], 1)))
    settings = {"start": x0, "max_iterations": maxiter and maxiter * cycle, "preconditioner": M, "restart": cycle}
    if choice("callback_type", callback_type or "legacy", ("x", "pr_norm", "legacy")) == 0:
        settings["on_iterate"] = callback
    elif callback is not None:
        size = float(norm(asarray(b, device=_device_of(A, b))))
        settings["on_residual"] = lambda _, residual: callback(residual / size)
    return _solve(functions.gmres, A, b, residuals, rtol=rtol, atol=atol, **settings)


def eigsh(
    A: Any,
    k: int = 6,
    *,
    which: Literal["LM", "SM", "LA", "SA"] = "LM",
    v0: "ArrayLike | None" = None,
    ncv: int | None = None,
    maxiter: int | None = None,
    tol: float = 0,
    return_eigenvectors: bool = True,
) -> tuple[Tensor, Tensor] | Tensor:
    """`k` eigenvalues of a Hermitian operator in ascending order, and their vectors as columns."""
    device = _device_of(A, v0)
    if v0 is None:
        if not hasattr(A, "shape"):
            raise InvalidArgument("eigsh: a function needs v0, or to be wrapped in a LinearOperator")
        is_narrow = getattr(A, "dtype", None) in (np.float32, np.complex64)
        v0 = default_rng(0, device=device).random(A.shape[0], dtype=np.float32 if is_narrow else None) * 2 - 1
    wanted = choice("which", which, ("LM", "SM", "LA", "SA"))
    settings: dict[str, object] = {"count": k, "wanted": wanted, "tolerance": tol, "basis_size": ncv}
    settings["max_restarts"] = maxiter
    values, vectors = functions.eigsh(_native_operator(A, device), asarray(v0, device=device), settings)
    return (values, vectors) if return_eigenvectors else values
