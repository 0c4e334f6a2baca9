"""The BLAS, with its arguments in the usual order and its options as the usual letters.

Sizes, increments and leading dimensions are those of the tensors, which may be any views. Leading axes beyond a
vector's or a matrix's own are a batch. Results are assigned to the last arrays.
"""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from treadle import _native
from treadle._array.arguments import Number, choice
from treadle._tensor import Tensor

__all__ = [
    "asum", "axpy", "copy", "dot", "dotc", "dsdot", "gemm", "gemm_grouped", "gemv", "ger", "gerc", "hemm", "hemv",
    "her", "her2", "her2k", "herk", "iamax", "iamin", "matrix", "nrm2", "rot", "rotg", "rotm", "rotmg", "scal", "swap",
    "symm", "symv", "syr", "syr2", "syr2k", "syrk", "trmm", "trmv", "trsm", "trsv", "vector",
]  # fmt: skip

Scalar: TypeAlias = Number | Tensor
Op: TypeAlias = Literal["N", "T", "C"]
Triangle: TypeAlias = Literal["L", "U"]
Side: TypeAlias = Literal["L", "R"]
Diagonal: TypeAlias = Literal["N", "U"]


def _op(trans: Op) -> int:
    return choice("trans", trans.upper(), ("N", "T", "C"))


def _triangle(uplo: Triangle) -> int:
    return choice("uplo", uplo.upper(), ("L", "U"))


def _side(side: Side) -> int:
    return choice("side", side.upper(), ("L", "R"))


def _diagonal(diag: Diagonal) -> int:
    return choice("diag", diag.upper(), ("N", "U"))


def vector(memory: Tensor, count: int, increment: int = 1, *, offset: int = 0) -> Tensor:
    """A view of `count` elements, `increment` apart. As in the BLAS, a negative increment ends at `offset`."""
    return _native.blas.vector(memory, count, increment, offset)


def matrix(
    memory: Tensor,
    rows: int,
    columns: int,
    leading: int,
    *,
    order: Literal["F", "C"] = "F",
    offset: int = 0,
    batch: int | None = None,
    batch_stride: int = 0,
) -> Tensor:
    """A view whose columns, or in the order "C" whose rows, are `leading` elements apart. `batch` adds a first axis."""
    by = choice("order", order, ("F", "C"))
    return _native.blas.matrix(memory, rows, columns, leading, by, batch, batch_stride, offset)


def rotg(a: Tensor, b: Tensor) -> tuple[Tensor, ...]:
    """r, z, c and s, of the rotation that takes (a, b) to (r, 0)."""
    return tuple(_native.blas.rotg(a, b))


def rotmg(d1: Tensor, d2: Tensor, x1: Tensor, y1: Tensor) -> tuple[Tensor, ...]:
    """The new d1, d2 and x1, and the parameters for `rotm`."""
    return tuple(_native.blas.rotmg(d1, d2, x1, y1))


def copy(x: Tensor, y: Tensor) -> None:
    """y = x"""
    _native.blas.copy(x, y)


def swap(x: Tensor, y: Tensor) -> None:
    _native.blas.swap(x, y)


def scal(alpha: Scalar, x: Tensor) -> None:
    """x *= alpha"""
    _native.blas.scal(alpha, x)


def axpy(alpha: Scalar, x: Tensor, y: Tensor) -> None:
    """y += alpha x"""
    _native.blas.axpy(alpha, x, y)


def dot(x: Tensor, y: Tensor) -> Tensor:
    """Conjugates neither."""
    return _native.blas.dot(x, y)


def dotc(x: Tensor, y: Tensor) -> Tensor:
    """Conjugates `x`."""
    return _native.blas.dotc(x, y)


def dsdot(x: Tensor, y: Tensor) -> Tensor:
    """Adds the products in float64."""
    return _native.blas.dsdot(x, y)


def nrm2(x: Tensor) -> Tensor:
    """Nothing on the way overflows or underflows."""
    return _native.blas.nrm2(x)


def asum(x: Tensor) -> Tensor:
    """The sum of |real| + |imaginary|."""
    return _native.blas.asum(x)


def iamax(x: Tensor) -> Tensor:
    """The first position, from 0, of the greatest |real| + |imaginary|; -1 for an empty vector."""
    return _native.blas.iamax(x)


def iamin(x: Tensor) -> Tensor:
    return _native.blas.iamin(x)


def rot(x: Tensor, y: Tensor, c: Scalar, s: Scalar) -> None:
    """x, y = c x + s y, c y - conj(s) x"""
    _native.blas.rot(x, y, c, s)


def rotm(x: Tensor, y: Tensor, parameters: Tensor) -> None:
    """The five parameters are the flag, h11, h21, h12 and h22."""
    _native.blas.rotm(x, y, parameters)


def gemv(trans: Op, alpha: Scalar, a: Tensor, x: Tensor, beta: Scalar, y: Tensor) -> None:
    """y = alpha op(a) x + beta y"""
    _native.blas.gemv(_op(trans), alpha, a, x, beta, y)


def symv(uplo: Triangle, alpha: Scalar, a: Tensor, x: Tensor, beta: Scalar, y: Tensor) -> None:
    """y = alpha a x + beta y"""
    _native.blas.symv(_triangle(uplo), alpha, a, x, beta, y)


def hemv(uplo: Triangle, alpha: Scalar, a: Tensor, x: Tensor, beta: Scalar, y: Tensor) -> None:
    """y = alpha a x + beta y"""
    _native.blas.hemv(_triangle(uplo), alpha, a, x, beta, y)


def ger(alpha: Scalar, x: Tensor, y: Tensor, a: Tensor) -> None:
    """a += alpha x y^T"""
    _native.blas.ger(alpha, x, y, a)


def gerc(alpha: Scalar, x: Tensor, y: Tensor, a: Tensor) -> None:
    """a += alpha x y^H"""
    _native.blas.gerc(alpha, x, y, a)


def syr(uplo: Triangle, alpha: Scalar, x: Tensor, a: Tensor) -> None:
    """a += alpha x x^T"""
    _native.blas.syr(_triangle(uplo), alpha, x, a)


def her(uplo: Triangle, alpha: Scalar, x: Tensor, a: Tensor) -> None:
    """a += alpha x x^H"""
    _native.blas.her(_triangle(uplo), alpha, x, a)


def syr2(uplo: Triangle, alpha: Scalar, x: Tensor, y: Tensor, a: Tensor) -> None:
    """a += alpha x y^T + alpha y x^T"""
    _native.blas.syr2(_triangle(uplo), alpha, x, y, a)


def her2(uplo: Triangle, alpha: Scalar, x: Tensor, y: Tensor, a: Tensor) -> None:
    """a += alpha x y^H + conj(alpha) y x^H"""
    _native.blas.her2(_triangle(uplo), alpha, x, y, a)


def trmv(uplo: Triangle, trans: Op, diag: Diagonal, a: Tensor, x: Tensor) -> None:
    """x = op(a) x"""
    _native.blas.trmv(_triangle(uplo), _op(trans), _diagonal(diag), a, x)


def trsv(uplo: Triangle, trans: Op, diag: Diagonal, a: Tensor, x: Tensor) -> None:
    """x = op(a)^-1 x"""
    _native.blas.trsv(_triangle(uplo), _op(trans), _diagonal(diag), a, x)


def gemm(transa: Op, transb: Op, alpha: Scalar, a: Tensor, b: Tensor, beta: Scalar, c: Tensor) -> None:
    """c = alpha op(a) op(b) + beta c"""
    _native.blas.gemm(_op(transa), _op(transb), alpha, a, b, beta, c)


def gemm_grouped(
    transa: Op, transb: Op, alpha: Scalar, a: Sequence[Tensor], b: Sequence[Tensor], beta: Scalar, c: Sequence[Tensor]
) -> None:
    """A `gemm` for each triple of matrices, whose sizes may differ."""
    _native.blas.gemm_grouped(_op(transa), _op(transb), alpha, a, b, beta, c)


def symm(side: Side, uplo: Triangle, alpha: Scalar, a: Tensor, b: Tensor, beta: Scalar, c: Tensor) -> None:
    """c = alpha a b + beta c, or on the right alpha b a + beta c"""
    _native.blas.symm(_side(side), _triangle(uplo), alpha, a, b, beta, c)


def hemm(side: Side, uplo: Triangle, alpha: Scalar, a: Tensor, b: Tensor, beta: Scalar, c: Tensor) -> None:
    """c = alpha a b + beta c, or on the right alpha b a + beta c"""
    _native.blas.hemm(_side(side), _triangle(uplo), alpha, a, b, beta, c)


def syrk(uplo: Triangle, trans: Op, alpha: Scalar, a: Tensor, beta: Scalar, c: Tensor) -> None:
    """c = alpha op(a) op(a)^T + beta c"""
    _native.blas.syrk(_triangle(uplo), _op(trans), alpha, a, beta, c)


def herk(uplo: Triangle, trans: Op, alpha: Scalar, a: Tensor, beta: Scalar, c: Tensor) -> None:
    """c = alpha op(a) op(a)^H + beta c"""
    _native.blas.herk(_triangle(uplo), _op(trans), alpha, a, beta, c)


def syr2k(uplo: Triangle, trans: Op, alpha: Scalar, a: Tensor, b: Tensor, beta: Scalar, c: Tensor) -> None:
    """c = alpha op(a) op(b)^T + alpha op(b) op(a)^T + beta c"""
    _native.blas.syr2k(_triangle(uplo), _op(trans), alpha, a, b, beta, c)


def her2k(uplo: Triangle, trans: Op, alpha: Scalar, a: Tensor, b: Tensor, beta: Scalar, c: Tensor) -> None:
    """c = alpha op(a) op(b)^H + conj(alpha) op(b) op(a)^H + beta c"""
    _native.blas.her2k(_triangle(uplo), _op(trans), alpha, a, b, beta, c)


def trmm(side: Side, uplo: Triangle, trans: Op, diag: Diagonal, alpha: Scalar, a: Tensor, b: Tensor) -> None:
    """b = alpha op(a) b, or on the right alpha b op(a)"""
    _native.blas.trmm(_side(side), _triangle(uplo), _op(trans), _diagonal(diag), alpha, a, b)


def trsm(side: Side, uplo: Triangle, trans: Op, diag: Diagonal, alpha: Scalar, a: Tensor, b: Tensor) -> None:
    """b = alpha op(a)^-1 b, or on the right alpha b op(a)^-1"""
    _native.blas.trsm(_side(side), _triangle(uplo), _op(trans), _diagonal(diag), alpha, a, b)
