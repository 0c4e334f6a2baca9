"""Sorting and searching. NaN sorts last. `nonzero` and the `unique` functions wait for the device."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple

from treadle._array.arguments import ArrayLike, choice, native

if TYPE_CHECKING:
    from treadle._tensor import Tensor

__all__ = [
    "argmax", "argmin", "argsort", "nanargmax", "nanargmin", "nonzero", "searchsorted", "sort", "unique_all",
    "unique_counts", "unique_inverse", "unique_values",
]  # fmt: skip


class UniqueAll(NamedTuple):
    values: Tensor
    indices: Tensor
    inverse_indices: Tensor
    counts: Tensor


class UniqueCounts(NamedTuple):
    values: Tensor
    counts: Tensor


class UniqueInverse(NamedTuple):
    values: Tensor
    inverse_indices: Tensor


def argmax(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
    return native.argmax(x, axis, keepdims)


def argmin(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
    return native.argmin(x, axis, keepdims)


def nanargmax(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
    return native.nanargmax(x, axis, keepdims)


def nanargmin(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
    return native.nanargmin(x, axis, keepdims)


def sort(x: ArrayLike, /, axis: int | None = -1, *, descending: bool = False, stable: bool = True) -> Tensor:
    """Always stable. With `axis=None`, of the flattened array."""
    return native.sort(native.reshape(x, -1, True) if axis is None else x, axis or 0, descending)


def argsort(x: ArrayLike, /, axis: int | None = -1, *, descending: bool = False, stable: bool = True) -> Tensor:
    """Always stable. With `axis=None`, of the flattened array."""
    return native.argsort(native.reshape(x, -1, True) if axis is None else x, axis or 0, descending)


def searchsorted(
    x1: ArrayLike, x2: ArrayLike, /, side: Literal["left", "right"] = "left", sorter: ArrayLike | None = None
) -> Tensor:
    ordered = x1 if sorter is None else native.take(x1, sorter, 0)
    return native.searchsorted(ordered, x2, choice("side", side, ("left", "right")))


def nonzero(x: ArrayLike, /) -> tuple[Tensor, ...]:
    return tuple(native.nonzero(x))


def unique_all(x: ArrayLike, /) -> UniqueAll:
    """The values ascend, and NaNs all differ."""
    return UniqueAll(*native.unique_all(x))


def unique_counts(x: ArrayLike, /) -> UniqueCounts:
    found = unique_all(x)
    return UniqueCounts(found.values, found.counts)


def unique_inverse(x: ArrayLike, /) -> UniqueInverse:
    found = unique_all(x)
    return UniqueInverse(found.values, found.inverse_indices)


def unique_values(x: ArrayLike, /) -> Tensor:
    return unique_all(x).values
