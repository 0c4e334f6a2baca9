from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from treadle import _arrays, _dlpack, _native
from treadle._array.methods import ArrayMethods
from treadle._device import Device
from treadle._errors import Error, InvalidArgument
from treadle._fork import claim_process


class Tensor(ArrayMethods):
    """An array on a device or on the host. `asarray` and `as_tensor` make one.

    Operations on tensors are computed when their results are read, so that expressions fuse.
    """

    __slots__ = ("_handle",)

    def __init__(self, handle: _native.Tensor) -> None:
        self._handle = handle

    @property
    def dtype(self) -> np.dtype[Any]:
        """Types that NumPy lacks are those of ml_dtypes."""
        return _arrays.numpy_type(self._handle.dtype())

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._handle.shape())

    @property
    def device(self) -> Device | None:
        """None for a host tensor."""
        handle = self._handle.device()
        return None if handle is None else Device._wrap(handle)

    @property
    def address(self) -> int:
        """Of the first element; 0 on a device that has no addresses. From now on, the memory counts as shared."""
        return self._handle.address()

    def to(self, device: str | Device) -> "Tensor":
        """Copies, unless the tensor is there already."""
        return Tensor(self._handle.to(Device(device)._handle))

    def to_device(self, device: str | Device, /, *, stream: None = None) -> "Tensor":
        """The array API standard's name for `to`."""
        if stream is not None:
            raise InvalidArgument("a Device is its own stream, so `stream` must be None")
        return self.to(device)

    def to_host(self) -> "Tensor":
        claim_process()
        return Tensor(self._handle.to_host())

    def numpy(self) -> NDArray[Any]:
        """Waits for the device, and gives a fresh array."""
        claim_process()
        return _arrays.to_numpy(self._handle)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise InvalidArgument("converting a tensor to NumPy copies it; numpy.from_dlpack does not")
        return np.asarray(self.numpy(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.location(self.device)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        is_moving = dl_device is not None and tuple(dl_device) != self.__dlpack_device__()
        if not copy and not is_moving:
            return _dlpack.export_tensor(self._handle, self.device, stream, max_version)
        if copy is False or (is_moving and dl_device != (_dlpack.CPU, 0)):
            raise BufferError(f"{self!r} cannot be shared with DLPack device {dl_device}")
        device = "cpu" if is_moving else self.device or "cpu"
        return self.to_host().to(device).__dlpack__(stream=stream, max_version=max_version)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        device = self.device
        if device is None or device.backend != "cuda":
            raise AttributeError("only a tensor on a CUDA device has __cuda_array_interface__")
        return {
            "version": 3,
            "shape": self.shape,
            "typestr": self.dtype.str,
            "strides": self.strides,
            "data": (self.address if self.size else 0, False),
            "stream": _native.cuda_stream(device._handle) or _dlpack.DEFAULT_STREAM,
        }

    def __str__(self) -> str:
        return str(self.numpy())

    def __repr__(self) -> str:
        device = self.device
        summary = f"treadle.Tensor {self.dtype} {list(self.shape)} on {device.name if device else 'the host'}"
        try:
            return f"<{summary}:\n{self.numpy()}>"
        except Error as error:
            return f"<{summary}: {error}>"


def native_tensor(value: Any, near: Device | None, list_type: np.dtype[Any] | None = None) -> _native.Tensor:
    """Leaves the elements where they are. Python's own numbers and lists have no type, so they take `list_type`."""
    if isinstance(value, Tensor):
        return value._handle
    if isinstance(value, np.ndarray | np.generic):
        return _arrays.from_numpy(np.asarray(value))
    if hasattr(value, "__dlpack__"):
        return _dlpack.import_tensor(value, near)
    if hasattr(value, "__cuda_array_interface__"):
        return _dlpack.import_cuda_array(value, near)
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise InvalidArgument(str(error)) from None
    return _arrays.from_numpy(array if list_type is None else converted(array, list_type))


def converted(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    if dtype.hasobject:
        return array.astype(object)
    if array.dtype.kind not in "biufc":
        raise InvalidArgument(f"expected numbers, got {array.dtype}")
    with np.errstate(invalid="ignore"):
        result = array.astype(dtype)
    if dtype.kind in "biu" and not np.array_equal(result, array):
        raise InvalidArgument(f"{dtype} cannot hold these values")
    return result


def as_tensor(value: Any, device: str | Device | None = None) -> Tensor:
    """Takes a NumPy array, anything with `__dlpack__`, or numbers in lists.

    The tensor shares dense memory with `value`, unless it has to move to `device`.
    """
    target = None if device is None else Device(device)
    tensor = Tensor(native_tensor(value, target))
    return tensor if target is None else tensor.to(target)


_native.arrays.set_conversions(
    Tensor,
    lambda value: native_tensor(value, None),
    lambda dtype: _arrays.type_name(np.dtype(dtype)),
    lambda device: Device(device)._handle,
)
