"""Reductions and running totals. The `nan` forms pass over NaNs."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import DTypeLike, NDArray

from treadle._array.arguments import ArrayLike, Axes, choice, native, shape_of
from treadle._errors import InvalidArgument

if TYPE_CHECKING:
    from treadle._tensor import Tensor

__all__ = [
    "all", "any", "count_nonzero", "cumprod", "cumsum", "cumulative_prod", "cumulative_sum", "diff", "max", "mean",
    "median", "min", "nanmax", "nanmean", "nanmedian", "nanmin", "nanpercentile", "nanprod", "nanquantile", "nanstd",
    "nansum", "nanvar", "percentile", "prod", "quantile", "softmax", "std", "sum", "trace", "var",
]  # fmt: skip

Method: TypeAlias = Literal["linear", "lower", "higher", "nearest", "midpoint"]


def _either(correction: float, ddof: float) -> float:
    if correction and ddof:
        raise InvalidArgument("correction and ddof mean the same; give only one")
    return correction or ddof


def _only_axis(x: ArrayLike) -> int:
    if len(shape_of(x)) != 1:
        raise InvalidArgument(f"an array of shape {shape_of(x)} needs an axis")
    return 0


def _quantiles(
    compute: Callable[..., Tensor], x: ArrayLike, fractions: NDArray[Any], axis: Axes, method: Method, keepdims: bool
) -> Tensor:
    found = compute(x, fractions.ravel().tolist(), axis, keepdims, choice("method", method, get_args(Method)))
    return found.reshape(fractions.shape + found.shape[1:])


def sum(x: ArrayLike, /, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Tensor:
    return native.sum(x, axis, keepdims, dtype)


def prod(x: ArrayLike, /, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Tensor:
    return native.prod(x, axis, keepdims, dtype)


def nansum(x: ArrayLike, /, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Tensor:
    return native.nansum(x, axis, keepdims, dtype)


def nanprod(x: ArrayLike, /, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Tensor:
    return native.nanprod(x, axis, keepdims, dtype)


def min(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    return native.min(x, axis, keepdims)


def max(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    return native.max(x, axis, keepdims)


def all(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    return native.all(x, axis, keepdims)


def any(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    return native.any(x, axis, keepdims)


def count_nonzero(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    return native.count_nonzero(x, axis, keepdims)


def median(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    return native.median(x, axis, keepdims)


def nanmin(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    return native.nanmin(x, axis, keepdims)


def nanmax(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    return native.nanmax(x, axis, keepdims)


def nanmedian(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    return native.nanmedian(x, axis, keepdims)


def mean(x: ArrayLike, /, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Tensor:
    return native.mean(x if dtype is None else native.astype(x, dtype), axis, keepdims)


def nanmean(x: ArrayLike, /, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Tensor:
    return native.nanmean(x if dtype is None else native.astype(x, dtype), axis, keepdims)


def var(
    x: ArrayLike, /, axis: Axes = None, *, correction: float = 0, keepdims: bool = False, ddof: float = 0
) -> Tensor:
    return native.var(x, axis, keepdims, _either(correction, ddof))


def std(
    x: ArrayLike, /, axis: Axes = None, *, correction: float = 0, keepdims: bool = False, ddof: float = 0
) -> Tensor:
    return native.stddev(x, axis, keepdims, _either(correction, ddof))


def nanvar(
    x: ArrayLike, /, axis: Axes = None, *, correction: float = 0, keepdims: bool = False, ddof: float = 0
) -> Tensor:
    return native.nanvar(x, axis, keepdims, _either(correction, ddof))


def nanstd(
    x: ArrayLike, /, axis: Axes = None, *, correction: float = 0, keepdims: bool = False, ddof: float = 0
) -> Tensor:
    return native.nanstd(x, axis, keepdims, _either(correction, ddof))


def quantile(
    x: ArrayLike, /, q: ArrayLike, axis: Axes = None, *, method: Method = "linear", keepdims: bool = False
) -> Tensor:
    return _quantiles(native.quantile, x, np.asarray(q), axis, method, keepdims)


def percentile(
    x: ArrayLike, /, q: ArrayLike, axis: Axes = None, *, method: Method = "linear", keepdims: bool = False
) -> Tensor:
    return _quantiles(native.quantile, x, np.asarray(q) / 100, axis, method, keepdims)


def nanquantile(
    x: ArrayLike, /, q: ArrayLike, axis: Axes = None, *, method: Method = "linear", keepdims: bool = False
) -> Tensor:
    return _quantiles(native.nanquantile, x, np.asarray(q), axis, method, keepdims)


def nanpercentile(
    x: ArrayLike, /, q: ArrayLike, axis: Axes = None, *, method: Method = "linear", keepdims: bool = False
) -> Tensor:
    return _quantiles(native.nanquantile, x, np.asarray(q) / 100, axis, method, keepdims)


def cumulative_sum(
    x: ArrayLike, /, *, axis: int | None = None, dtype: DTypeLike | None = None, include_initial: bool = False
) -> Tensor:
    return native.cumulative_sum(x, _only_axis(x) if axis is None else axis, include_initial, dtype)


def cumsum(x: ArrayLike, /, axis: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
    """With no axis, of the flattened array."""
    return cumulative_sum(native.reshape(x, -1, True) if axis is None else x, axis=axis, dtype=dtype)


def cumulative_prod(
    x: ArrayLike, /, *, axis: int | None = None, dtype: DTypeLike | None = None, include_initial: bool = False
) -> Tensor:
    return native.cumulative_prod(x, _only_axis(x) if axis is None else axis, include_initial, dtype)


def cumprod(x: ArrayLike, /, axis: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
    """With no axis, of the flattened array."""
    return cumulative_prod(native.reshape(x, -1, True) if axis is None else x, axis=axis, dtype=dtype)


def spread(number: ArrayLike, shape: list[int], beside: ArrayLike) -> ArrayLike:
    """What is on the host stays there, to follow the other operands to their device."""
    dtype = np.dtype(getattr(beside, "dtype", int))
    if isinstance(number, int | float | complex):
        return np.full(shape, number, None if dtype.kind in "biu" else np.result_type(dtype, number))
    return np.full(shape, number) if isinstance(number, np.generic | np.ndarray) else native.broadcast_to(number, shape)


def diff(
    x: ArrayLike, /, n: int = 1, axis: int = -1, prepend: ArrayLike | None = None, append: ArrayLike | None = None
) -> Tensor:
    if prepend is not None or append is not None:
        edge = list(shape_of(x))
        edge[axis] = 1
        parts = [part for part in (prepend, x, append) if part is not None]
        x = native.concat([part if shape_of(part) else spread(part, edge, x) for part in parts], axis)
    return native.diff(x, n, axis)


def trace(x: ArrayLike, /, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    return sum(native.diagonal(x, offset, axis1, axis2), -1)


def softmax(x: ArrayLike, /, axis: Axes = -1) -> Tensor:
    return native.softmax(x, axis)
