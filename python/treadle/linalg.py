"""Dense linear algebra: the array API's `linalg` extension, and more of NumPy's and SciPy's functions.

Leading axes are a batch, and broadcast. A right-hand side of rank 1 is a vector, and any other a stack of matrices.
"""

from math import inf
from typing import Literal, NamedTuple, TypeAlias, overload

import numpy as np
from numpy.typing import DTypeLike

from treadle import _native
from treadle._array import products
from treadle._array.arguments import ArrayLike, Axes, choice, native, shape_of
from treadle._array.manipulation import matrix_transpose
from treadle._array.products import matmul, tensordot, vecdot
from treadle._errors import InvalidArgument, LinAlgError
from treadle._tensor import Tensor, as_tensor

__all__ = [
    "LinAlgError", "cho_factor", "cho_solve", "cholesky", "cond", "cond_estimate", "cross", "det", "diagonal", "eigh",
    "eigvalsh", "expm", "inv", "lstsq", "lu", "lu_factor", "lu_solve", "matmul", "matrix_norm", "matrix_power",
    "matrix_rank", "matrix_transpose", "norm", "outer", "pinv", "qr", "randomized_svd", "slogdet", "solve",
    "solve_refined", "solve_triangular", "solve_tridiagonal", "svd", "svdvals", "tensordot", "trace", "vecdot",
    "vector_norm",
]  # fmt: skip

MatrixOrder: TypeAlias = float | Literal["fro", "nuc"]
Transposition: TypeAlias = Literal[0, 1, 2, "N", "T", "C"]
Triangle: TypeAlias = Literal["L", "U"]

_linalg = _native.linalg
_MATRIX_ORDERS = ("fro", "nuc", 2, -2, 1, -1, inf, -inf)


class EighResult(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


class QRResult(NamedTuple):
    Q: Tensor
    R: Tensor


class RefinedResult(NamedTuple):
    x: Tensor
    steps: int | None
    """The corrections that it took, or None if `x` comes from a factorisation in float64 after all."""


class SlogdetResult(NamedTuple):
    sign: Tensor
    logabsdet: Tensor


class SVDResult(NamedTuple):
    U: Tensor
    S: Tensor
    Vh: Tensor


def _matrix_order(order: MatrixOrder | None) -> int:
    if order is not None and order not in _MATRIX_ORDERS:
        raise InvalidArgument(f"a matrix norm is one of {', '.join(map(str, _MATRIX_ORDERS))}, got {order!r}")
    return _MATRIX_ORDERS.index(order or "fro")


def _op(trans: Transposition) -> int:
    return choice("trans", str(trans), ("0", "1", "2", "N", "T", "C")) % 3


def _triangle(uplo: Triangle) -> int:
    return choice("UPLO", uplo.upper(), ("L", "U"))


def _require_finite(is_wanted: bool, *arrays: ArrayLike) -> None:
    """SciPy's `check_finite`. It waits for the device, which a compiled function cannot do."""
    if not is_wanted or _linalg.is_tracing():
        return
    if not all((native.isfinite(x) if isinstance(x, Tensor) else np.isfinite(x)).all() for x in arrays):
        raise InvalidArgument("the arrays must hold no NaN or infinity; pass check_finite=False to let them through")


def lu_factor(a: ArrayLike, *, check_finite: bool = True) -> tuple[Tensor, Tensor]:
    """L and U in one matrix, and the row that each was swapped with. A singular matrix leaves a zero in U."""
    _require_finite(check_finite, a)
    factors, pivots = _linalg.lu_factor(a)
    return factors, pivots


def lu(
    a: ArrayLike, permute_l: bool = False, *, p_indices: bool = False, check_finite: bool = True
) -> tuple[Tensor, ...]:
    """P, L and U with a = P @ L @ U; or P @ L and U. With `p_indices`, a = L[P] @ U."""
    factors, pivots = lu_factor(a, check_finite=check_finite)
    rows, inner = factors.shape[-2], min(factors.shape[-2:])
    like = (factors.dtype, factors.device)
    lower = native.tril(factors[..., :inner], -1) + native.eye(rows, inner, 0, like)
    upper = native.triu(factors[..., :inner, :], 0)
    places = native.argsort(_linalg.row_order(factors, pivots), -1, False)
    if permute_l:
        return native.take_along_axis(lower, native.broadcast_to(places[..., None], lower.shape), -2), upper
    if p_indices:
        return places, lower, upper
    is_there = places[..., None] == native.arange(0, rows, 1, (None, factors.device))
    return is_there.astype(factors.real.dtype), lower, upper


def cholesky(x: ArrayLike, /, *, upper: bool = False) -> Tensor:
    """Reads only the triangle that it gives."""
    return _linalg.cholesky(x, int(upper))


def cho_factor(a: ArrayLike, lower: bool = False, *, check_finite: bool = True) -> tuple[Tensor, bool]:
    _require_finite(check_finite, a)
    return cholesky(a, upper=not lower), lower


@overload
def qr(x: ArrayLike, /, mode: Literal["reduced", "complete"] = "reduced") -> QRResult: ...
@overload
def qr(x: ArrayLike, /, mode: Literal["r"]) -> Tensor: ...
def qr(x: ArrayLike, /, mode: str = "reduced") -> QRResult | Tensor:
    result = QRResult(*_linalg.qr(x, choice("mode", mode, ("reduced", "complete", "r")) % 2))
    return result.R if mode == "r" else result


def eigh(x: ArrayLike, /, UPLO: Triangle = "L") -> EighResult:
    """Of the Hermitian matrix that one triangle stands for, in ascending order."""
    return EighResult(*_linalg.eigh(x, _triangle(UPLO)))


def eigvalsh(x: ArrayLike, /, UPLO: Triangle = "L") -> Tensor:
    return _linalg.eigvalsh(x, _triangle(UPLO))


@overload
def svd(x: ArrayLike, /, full_matrices: bool = True, compute_uv: Literal[True] = True) -> SVDResult: ...
@overload
def svd(x: ArrayLike, /, full_matrices: bool = True, *, compute_uv: Literal[False]) -> Tensor: ...
def svd(x: ArrayLike, /, full_matrices: bool = True, compute_uv: bool = True) -> SVDResult | Tensor:
    return SVDResult(*_linalg.svd(x, int(full_matrices))) if compute_uv else svdvals(x)


def svdvals(x: ArrayLike, /) -> Tensor:
    return _linalg.svdvals(x)


def randomized_svd(
    x: ArrayLike, /, n_components: int, *, n_oversamples: int = 10, n_iter: int = 4, seed: int = 0
) -> SVDResult:
    """The largest singular values and their vectors, approximately, from a random sample of the range."""
    return SVDResult(*_linalg.randomized_svd(x, n_components, n_oversamples, n_iter, seed))


def solve(x1: ArrayLike, x2: ArrayLike, /) -> Tensor:
    return _linalg.solve(x1, x2)


def solve_refined(a: ArrayLike, b: ArrayLike, /, *, precision: Literal["f32", "tf32"] = "f32") -> RefinedResult:
    """Solves to the accuracy of float64 from a factorisation in `precision`, by iterative refinement."""
    return RefinedResult(*_linalg.solve_refined(a, b, bool(choice("precision", precision, ("f32", "tf32")))))


def solve_triangular(
    a: ArrayLike,
    b: ArrayLike,
    trans: Transposition = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    *,
    check_finite: bool = True,
) -> Tensor:
    _require_finite(check_finite, a, b)
    return _linalg.solve_triangular(a, b, int(not lower), _op(trans), int(unit_diagonal))


def solve_tridiagonal(
    below: ArrayLike, diagonal: ArrayLike, above: ArrayLike, b: ArrayLike, /, *, check_finite: bool = True
) -> Tensor:
    """The diagonals beside the main one are an element shorter."""
    _require_finite(check_finite, below, diagonal, above, b)
    return _linalg.solve_tridiagonal(below, diagonal, above, b)


def lu_solve(
    lu_and_piv: tuple[ArrayLike, ArrayLike], b: ArrayLike, trans: Transposition = 0, *, check_finite: bool = True
) -> Tensor:
    _require_finite(check_finite, b)
    return _linalg.lu_solve(*lu_and_piv, b, _op(trans))


def cho_solve(c_and_lower: tuple[ArrayLike, bool], b: ArrayLike, *, check_finite: bool = True) -> Tensor:
    factor, lower = c_and_lower
    _require_finite(check_finite, factor, b)
    return _linalg.cho_solve(factor, b, int(not lower))


def inv(x: ArrayLike, /) -> Tensor:
    return _linalg.inv(x)


def lstsq(a: ArrayLike, b: ArrayLike, rcond: "ArrayLike | None" = None) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The shortest best fit, the squared residuals, the rank and the singular values."""
    x, residuals, rank, values = _linalg.lstsq(a, b, rcond)
    return x, residuals[..., None] if residuals.ndim == 0 else residuals, rank, values


def pinv(x: ArrayLike, /, rcond: "ArrayLike | None" = None, *, rtol: "ArrayLike | None" = None) -> Tensor:
    """Singular values of at most `rtol`, or `rcond`, times the largest count as zero."""
    return _linalg.pinv(x, rcond if rtol is None else rtol)


def matrix_rank(x: ArrayLike, /, *, rtol: "ArrayLike | None" = None) -> Tensor:
    return _linalg.matrix_rank(x, rtol)


def det(x: ArrayLike, /) -> Tensor:
    return _linalg.det(x)


def slogdet(x: ArrayLike, /) -> SlogdetResult:
    return SlogdetResult(*_linalg.slogdet(x))


def vector_norm(x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2) -> Tensor:
    return _linalg.vector_norm(x, ord, axis, keepdims)


def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: MatrixOrder | None = "fro") -> Tensor:
    result = _linalg.matrix_norm(x, _matrix_order(ord))
    return result[..., None, None] if keepdims else result


def norm(x: ArrayLike, ord: MatrixOrder | None = None, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """Of vectors along one axis, of matrices along two, or with neither `ord` nor `axis` of all the elements."""
    if ord is None:
        return vector_norm(x, axis=axis, keepdims=keepdims)
    axes = range(len(shape_of(x))) if axis is None else [axis] if isinstance(axis, int | np.integer) else axis
    if len(axes) == 1 and not isinstance(ord, str):
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=ord)
    if len(axes) != 2:
        raise InvalidArgument(f"norm: there is no norm of order {ord!r} over {len(axes)} axes")
    result = matrix_norm(native.moveaxis(x, axes, (-2, -1)), ord=ord)
    return native.expand_dims(result, axes) if keepdims else result


def cond(x: ArrayLike, p: MatrixOrder | None = None) -> Tensor:
    return _linalg.cond(x, _matrix_order(2 if p is None else p))


def cond_estimate(x: ArrayLike, /) -> Tensor:
    """A lower bound on the condition number in the 1-norm, seldom below a third of it, from one LU factorisation."""
    return _linalg.cond_estimate(x)


def matrix_power(x: ArrayLike, n: int, /) -> Tensor:
    return _linalg.matrix_power(x, n)


def expm(x: ArrayLike, /) -> Tensor:
    return _linalg.expm(x)


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> Tensor:
    return native.diagonal(x, offset, -2, -1)


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Tensor:
    return diagonal(x, offset=offset).sum(-1, dtype=dtype)


def outer(x1: ArrayLike, x2: ArrayLike, /) -> Tensor:
    if len(shape_of(x1)) != 1 or len(shape_of(x2)) != 1:
        raise InvalidArgument(f"outer: expected vectors, got the shapes {shape_of(x1)} and {shape_of(x2)}")
    return products.outer(x1, x2)


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Tensor:
    # An operand on the host must follow the other before it is moved about.
    device = next((x.device for x in (x1, x2) if isinstance(x, Tensor) and x.device), None)
    a, b = (
        native.moveaxis(x if isinstance(x, Tensor) and x.device else as_tensor(x, device), axis, -1) for x in (x1, x2)
    )
    if a.shape[-1] != 3 or b.shape[-1] != 3:
        raise InvalidArgument(f"cross: expected vectors of 3 elements, got {a.shape[-1]} and {b.shape[-1]}")
    parts = [a[..., i] * b[..., j] - a[..., j] * b[..., i] for i, j in ((1, 2), (2, 0), (0, 1))]
    return native.stack(parts, axis)
