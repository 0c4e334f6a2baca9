"""Several processes that Open MPI's `mpirun` started. One started otherwise is the only rank, and needs no MPI.

All ranks must make the same calls in the same order, with arrays of one type and shape. If they do not, or if one has
ended, the others raise. The functions may be compiled, but have no gradients.
"""

from typing import Literal, TypeAlias, get_args

from treadle import _native
from treadle._array.arguments import ArrayLike, choice
from treadle._device import Device
from treadle._tensor import Tensor

__all__ = [
    "all_gather", "all_reduce", "barrier", "broadcast", "local_device", "local_rank", "rank", "reduce_scatter", "size",
]  # fmt: skip

Operation: TypeAlias = Literal["sum", "mean", "max", "min"]


def rank() -> int:
    return _native.distributed.rank()


def size() -> int:
    return _native.distributed.size()


def local_rank() -> int:
    """Among the ranks on this machine."""
    return _native.distributed.local_rank()


def local_device(name: str | None = None) -> Device:
    """The device of that name. If that has no number, the ranks of a machine take its devices of that kind in turn."""
    return Device._wrap(_native.distributed.local_device(name or ""))


def barrier() -> None:
    """Waits until every rank has called it."""
    _native.distributed.barrier()


def all_reduce(x: ArrayLike, /, operation: Operation = "sum") -> Tensor:
    return _native.distributed.all_reduce(x, choice("operation", operation, get_args(Operation)))


def all_gather(x: ArrayLike, /) -> Tensor:
    """The ranks' arrays, stacked along a new first axis."""
    return _native.distributed.all_gather(x)


def reduce_scatter(x: ArrayLike, /, operation: Operation = "sum") -> Tensor:
    """`all_reduce(x)[rank()]`, for a first axis with an entry for each rank."""
    return _native.distributed.reduce_scatter(x, choice("operation", operation, get_args(Operation)))


def broadcast(x: ArrayLike, /, root: int = 0) -> Tensor:
    """The array of the rank `root`."""
    return _native.distributed.broadcast(x, root)
