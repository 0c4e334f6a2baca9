"""Sums of products."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from treadle._array.arguments import ArrayLike, native, shape_of
from treadle._errors import InvalidArgument

if TYPE_CHECKING:
    from treadle._tensor import Tensor

__all__ = [
    "dot", "einsum", "matmul", "outer", "tensordot", "vecdot",
]  # fmt: skip

MATRIX_INDEXING = 1


def matmul(x1: ArrayLike, x2: ArrayLike, /) -> Tensor:
    return native.matmul(x1, x2)


def tensordot(x1: ArrayLike, x2: ArrayLike, /, axes: int | Sequence[int | Sequence[int]] = 2) -> Tensor:
    if isinstance(axes, Sequence):
        first, second = axes
        return native.tensordot(x1, x2, first, second)
    if axes < 0:
        raise InvalidArgument(f"tensordot: the number of axes must not be negative, got {axes}")
    return native.tensordot(x1, x2, range(-axes, 0), range(axes))


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Tensor:
    """Conjugates `x1`."""
    return native.vecdot(x1, x2, axis)


def dot(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    if not shape_of(a) or not shape_of(b):
        return native.multiply(a, b)
    return native.tensordot(a, b, -1, -2 if len(shape_of(b)) > 1 else -1)


def outer(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    return native.multiply(*native.meshgrid((a, b), MATRIX_INDEXING))


def einsum(subscripts: str, /, *operands: ArrayLike) -> Tensor:
    """The operands are contracted from left to right, each pair as one matrix product."""
    return native.einsum(subscripts, operands)
