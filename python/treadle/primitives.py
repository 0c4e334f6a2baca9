"""The parallel primitives that the array API lacks. They keep types, so integers wrap."""

from __future__ import annotations

from typing import Literal, TypeAlias, get_args

import numpy as np

from treadle import _native
from treadle._array.arguments import ArrayLike, choice, shape_of
from treadle._array.creation import asarray
from treadle._errors import InvalidArgument
from treadle._tensor import Tensor

__all__ = [
    "bincount", "histogram", "partition", "run_lengths", "scan", "segmented_reduce", "select", "sort_pairs", "top_k",
]  # fmt: skip

Reduction: TypeAlias = Literal["sum", "product", "min", "max"]


def _reduction(reduction: Reduction) -> int:
    return choice("reduction", reduction, get_args(Reduction))


def _pair(tensors: list[Tensor]) -> tuple[Tensor, Tensor]:
    return tensors[0], tensors[1]


def scan(
    x: ArrayLike,
    /,
    reduction: Reduction = "sum",
    *,
    axis: int = -1,
    exclusive: bool = False,
    heads: ArrayLike | None = None,
) -> Tensor:
    """Running reductions, which start afresh wherever the booleans `heads` are true."""
    return _native.primitives.scan(x, _reduction(reduction), axis, exclusive, heads)


def segmented_reduce(x: ArrayLike, offsets: ArrayLike, /, reduction: Reduction = "sum") -> Tensor:
    """Element i reduces `x[offsets[i]:offsets[i + 1]]`. An empty segment gives the identity."""
    return _native.primitives.segmented_reduce(x, offsets, _reduction(reduction))


def sort_pairs(
    keys: ArrayLike, values: ArrayLike, /, *, axis: int = -1, descending: bool = False
) -> tuple[Tensor, Tensor]:
    """The keys in stable order, and the values, of the same shape, moved with them."""
    return _pair(_native.primitives.sort_pairs(keys, values, axis, descending))


def top_k(x: ArrayLike, k: int, /, *, axis: int = -1, largest: bool = True) -> tuple[Tensor, Tensor]:
    """The first `k` elements of a stable sort, and their positions."""
    return _pair(_native.primitives.top_k(x, k, axis, largest))


def select(x: ArrayLike, mask: ArrayLike, /) -> Tensor:
    """The elements of a vector where `mask` is true. It waits for the device, to learn the shape."""
    return _native.primitives.select(x, mask)


def partition(x: ArrayLike, mask: ArrayLike, /) -> tuple[Tensor, Tensor]:
    """The elements where `mask` is true and then the others, each in their order; and how many the first are."""
    return _pair(_native.primitives.partition(x, mask))


def run_lengths(x: ArrayLike, /) -> tuple[Tensor, Tensor]:
    """The value and the length of each run of equal neighbours. It waits for the device, to learn the shape."""
    return _pair(_native.primitives.run_lengths(x))


def bincount(x: ArrayLike, /, bins: int | None = None) -> Tensor:
    """How often each of 0 to `bins - 1` occurs; others are left out.

    Without `bins`, it waits for the device to find the largest, and refuses negative numbers.
    """
    integers = asarray(x)
    if bins is None:
        if integers.size and (least := int(integers.min())) < 0:
            raise InvalidArgument(f"bincount: expected no negative numbers, got {least}")
        bins = int(integers.max()) + 1 if integers.size else 0
    return _native.primitives.bincount(integers, bins)


def histogram(x: ArrayLike, /, bins: ArrayLike = 10, range: tuple[float, float] | None = None) -> tuple[Tensor, Tensor]:
    """NumPy's: the counts and the edges. `bins` is a number of even bins, or ascending edges.

    Even bins with no `range` wait for the device, to find the smallest and the largest element. Even edges are
    computed in the type of `x`, so in float32 their last bit may differ from NumPy's; the counts agree with them.
    """
    values = asarray(x)
    if shape_of(bins):
        if range is not None:
            raise InvalidArgument("give either edges or a range, not both")
        if not isinstance(bins, Tensor) and (np.ravel(bins)[1:] < np.ravel(bins)[:-1]).any():
            raise InvalidArgument(f"histogram: the edges must ascend, got {bins}")
        edges = bins if isinstance(bins, Tensor) else asarray(bins, device=values.device)
        return _native.primitives.histogram(values, edges), edges
    ends = range if range is not None else (values.min(), values.max()) if values.size else (0, 1)
    low, high = map(float, ends)
    if low == high:
        low, high = low - 0.5, high + 0.5
    return _pair(_native.primitives.even_histogram(values, bins, low, high))
