"""NumPy's own names for functions of the standard, and for short compositions of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from treadle._array import creation, dtypes, elementwise, manipulation, searching, statistics
from treadle._array.arguments import ArrayLike, Axes, shape_of
from treadle._errors import InvalidArgument

if TYPE_CHECKING:
    from treadle._tensor import Tensor

__all__ = [
    "absolute", "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctan2", "arctanh", "conjugate", "diag", "hstack",
    "mod", "nan_to_num", "nancumprod", "nancumsum", "power", "ptp", "unique", "vstack",
]  # fmt: skip

absolute = elementwise.abs
arccos = elementwise.acos
arccosh = elementwise.acosh
arcsin = elementwise.asin
arcsinh = elementwise.asinh
arctan = elementwise.atan
arctan2 = elementwise.atan2
arctanh = elementwise.atanh
conjugate = elementwise.conj
mod = elementwise.remainder
power = elementwise.pow


def unique(x: ArrayLike, /) -> Tensor:
    """As in NumPy, and unlike in `unique_values`, all NaNs count as one."""
    values = searching.unique_values(x)
    nans = int(elementwise.isnan(values).sum())
    return values[: values.size - nans + 1] if nans > 1 else values


def with_rank(x: ArrayLike, least: int) -> ArrayLike:
    shape = shape_of(x)
    if len(shape) >= least:
        return x
    raised = (1,) * (least - len(shape)) + shape
    # This calls a tensor's own method. What is on the host stays there, to follow the other operands to their device.
    return np.reshape(x, raised)


def hstack(arrays: Sequence[ArrayLike], /) -> Tensor:
    parts = [with_rank(x, 1) for x in arrays]
    return manipulation.concat(parts, 1 if parts and len(shape_of(parts[0])) > 1 else 0)


def vstack(arrays: Sequence[ArrayLike], /) -> Tensor:
    return manipulation.concat([with_rank(x, 2) for x in arrays])


def diag(x: ArrayLike, /, k: int = 0) -> Tensor:
    """A matrix's diagonal, or the matrix that has a vector as one."""
    values = creation.asarray(x)
    if values.ndim == 2:
        return values.diagonal(k)
    if values.ndim != 1:
        raise InvalidArgument(f"diag: expected a vector or a matrix, got the shape {values.shape}")
    spread = manipulation.pad(values, [(max(k, 0), max(-k, 0))])
    return elementwise.where(creation.eye(spread.size, k=k, dtype=bool, device=values.device), spread, False)


def nan_to_num(
    x: ArrayLike, /, *, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    """By default, infinities become the largest finite numbers."""
    values = creation.asarray(x)
    if values.dtype.kind in "biu":
        return values.copy()
    if values.dtype.kind == "c":
        real, imaginary = (nan_to_num(v, nan=nan, posinf=posinf, neginf=neginf) for v in (values.real, values.imag))
        return elementwise.make_complex(real, imaginary)
    largest = float(dtypes.finfo(values.dtype).max)
    above = elementwise.where(values == float("inf"), largest if posinf is None else posinf, values)
    below = elementwise.where(values == float("-inf"), -largest if neginf is None else neginf, above)
    return elementwise.where(elementwise.isnan(values), nan, below)


def nancumsum(x: ArrayLike, /, axis: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
    return statistics.cumsum(elementwise.where(elementwise.isnan(x), False, x), axis, dtype)


def nancumprod(x: ArrayLike, /, axis: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
    return statistics.cumprod(elementwise.where(elementwise.isnan(x), True, x), axis, dtype)


def ptp(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    return statistics.max(x, axis, keepdims=keepdims) - statistics.min(x, axis, keepdims=keepdims)
