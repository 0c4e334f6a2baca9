"""New arrays. With no `device`, they are where the array that they come from is, or else on the default device."""

from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from treadle._array.arguments import ArrayLike, DeviceLike, Number, ShapeLike, choice, native
from treadle._array.dtypes import DType, NamespaceInfo
from treadle._device import Device
from treadle._errors import InvalidArgument
from treadle._fork import claim_process
from treadle._tensor import Tensor, as_tensor, native_tensor

__all__ = [
    "arange", "asarray", "empty", "empty_like", "eye", "from_dlpack", "full", "full_like", "linspace", "meshgrid",
    "ones", "ones_like", "tril", "triu", "zeros", "zeros_like",
]  # fmt: skip


def options(dtype: DTypeLike | None, device: DeviceLike) -> tuple[DTypeLike | None, DeviceLike]:
    claim_process()
    return dtype, device


def from_lists(numbers: Any, dtype: DTypeLike | None, device: DeviceLike) -> Any:
    """Python's floats have no type of their own, so they take the device's default."""
    try:
        array = np.asarray(numbers, dtype)
    except (OverflowError, TypeError, ValueError) as error:
        raise InvalidArgument(str(error)) from None
    kinds: dict[DType, str] = {np.dtype(float): "real floating", np.dtype(complex): "complex floating"}
    if dtype is None and array.dtype in kinds:
        return array.astype(NamespaceInfo().default_dtypes(device=device)[kinds[array.dtype]], copy=False)
    return array


def asarray(
    obj: Any, /, dtype: DTypeLike | None = None, *, device: DeviceLike = None, copy: bool | None = None
) -> Tensor:
    """Takes tensors, NumPy arrays, buffers, lists, and anything with `__dlpack__` or `__cuda_array_interface__`.

    Host memory is always copied. Device memory is shared, unless the type, the device or `copy` says otherwise.
    """
    if isinstance(obj, bool | int | float | complex) and not isinstance(obj, np.generic) and copy is not False:
        return full((), obj, dtype, device=device)
    target = None if device is None else Device(device)
    typed = from_lists(obj, dtype, device) if isinstance(obj, list | tuple | range) else obj
    source = Tensor(native_tensor(typed, target))
    home = source.device
    stays = home is not None and target in (None, home)
    if stays and (dtype is None or source.dtype == dtype):
        return native.copy(source) if copy else obj if isinstance(obj, Tensor) else source
    if copy is False:
        raise InvalidArgument("copy=False cannot be kept: the elements have to be converted, or moved to the device")
    moved = native.asarray(source, options(dtype, device))
    return native.copy(moved) if copy else moved


def from_dlpack(x: Any, /, *, device: DeviceLike = None, copy: bool | None = None) -> Tensor:
    """CUDA memory is shared. Host memory is copied, to the `cpu` device unless another is given."""
    source = x if isinstance(x, Tensor) else as_tensor(x)
    return asarray(source, device=device or source.device or "cpu", copy=copy)


def full(shape: ShapeLike, fill_value: Number, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Tensor:
    own_type = getattr(fill_value, "dtype", None)
    return native.full(shape, fill_value, options(own_type if dtype is None else dtype, device))


def zeros(shape: ShapeLike, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Tensor:
    return native.zeros(shape, options(dtype, device))


def ones(shape: ShapeLike, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Tensor:
    return native.ones(shape, options(dtype, device))


def empty(shape: ShapeLike, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Tensor:
    """Zeros, which cost nothing until they are stored."""
    return zeros(shape, dtype, device=device)


def full_like(
    x: ArrayLike, /, fill_value: Number, dtype: DTypeLike | None = None, *, device: DeviceLike = None
) -> Tensor:
    return native.full_like(x, fill_value, options(dtype, device))


def zeros_like(x: ArrayLike, /, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Tensor:
    return native.zeros_like(x, options(dtype, device))


def ones_like(x: ArrayLike, /, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Tensor:
    return native.ones_like(x, options(dtype, device))


def empty_like(x: ArrayLike, /, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Tensor:
    return zeros_like(x, dtype, device=device)


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
) -> Tensor:
    first, end = (0, start) if stop is None else (start, stop)
    return native.arange(first, end, step, options(dtype, device))


def linspace(
    start: Number,
    stop: Number,
    /,
    num: int = 50,
    endpoint: bool = True,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Tensor:
    return native.linspace(start, stop, num, endpoint, options(dtype, device))


def eye(
    n_rows: int, n_cols: int | None = None, /, k: int = 0, dtype: DTypeLike | None = None, *, device: DeviceLike = None
) -> Tensor:
    return native.eye(n_rows, n_rows if n_cols is None else n_cols, k, options(dtype, device))


def tril(x: ArrayLike, /, k: int = 0) -> Tensor:
    return native.tril(x, k)


def triu(x: ArrayLike, /, k: int = 0) -> Tensor:
    return native.triu(x, k)


def meshgrid(*arrays: ArrayLike, indexing: Literal["xy", "ij"] = "xy") -> list[Tensor]:
    return native.meshgrid(arrays, choice("indexing", indexing, ("xy", "ij")))
