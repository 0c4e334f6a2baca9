from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treadle import _native
from treadle._device import Device
from treadle._errors import InvalidArgument
from treadle._tensor import Tensor, as_tensor
from treadle.onnxruntime._types import ElementType, numpy_type, onnx_type, type_number


def device_named(device_type: str, device_id: int) -> Device | None:
    """None stands for the host."""
    return None if device_type == "cpu" else Device(f"{device_type}:{device_id}")


def require_same_form(dtype: np.dtype[Any], shape: tuple[int, ...], tensor: Tensor) -> None:
    if (tensor.dtype, tensor.shape) != (dtype, shape):
        raise InvalidArgument(f"the memory holds {dtype} {list(shape)}, but got {tensor.dtype} {list(tensor.shape)}")


class OrtValue:
    """A tensor that can stay on a device between runs."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor
        # The caller's array that a host value stands for, and that writes to the value must reach.
        self._array: NDArray[Any] | None = None

    @classmethod
    def ortvalue_from_numpy(cls, numpy_obj: ArrayLike, /, device_type: str = "cpu", device_id: int = 0) -> "OrtValue":
        array, device = np.asarray(numpy_obj), device_named(device_type, device_id)
        value = cls(as_tensor(array, device))
        value._array = None if device else array
        return value

    @classmethod
    def ortvalue_from_shape_and_type(
        cls, shape: Sequence[int], element_type: ElementType, device_type: str = "cpu", device_id: int = 0
    ) -> "OrtValue":
        return cls.ortvalue_from_numpy(np.zeros(shape, numpy_type(element_type)), device_type, device_id)

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(cls, data: NDArray[Any], /, onnx_element_type: int) -> "OrtValue":
        """Reads the array's bits as that type."""
        return cls.ortvalue_from_numpy(data.view(numpy_type(onnx_element_type)))

    @classmethod
    def from_dlpack(cls, data: Any, /) -> "OrtValue":
        return cls(as_tensor(data))

    def update_inplace(self, data: "NDArray[Any] | OrtValue") -> None:
        self._assign(data.tensor if isinstance(data, OrtValue) else as_tensor(data))

    def _assign(self, new: Tensor) -> None:
        require_same_form(self.tensor.dtype, self.tensor.shape, new)
        if self.tensor.device:
            _native.copy_into(self.tensor._handle, new._handle)
            return
        if self._array is None:
            self._array = new.numpy()
        else:
            self._array[...] = new.numpy()
        self.tensor = as_tensor(self._array)

    def numpy(self) -> NDArray[Any]:
        """The array that a host value was made from, or else a fresh one."""
        return self.tensor.numpy() if self._array is None else self._array

    def __array__(self, dtype: np.dtype[Any] | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.numpy(), dtype, copy=copy)

    def shape(self) -> list[int]:
        return list(self.tensor.shape)

    def data_type(self) -> str:
        return onnx_type(self.tensor.dtype)

    def element_type(self) -> int:
        return type_number(self.tensor.dtype)

    def tensor_size_in_bytes(self) -> int:
        return self.tensor._handle.bytes()

    def data_ptr(self) -> int:
        return self.tensor.address

    def device_name(self) -> str:
        device = self.tensor.device
        return device.backend if device else "cpu"

    def is_tensor(self) -> bool:
        return True

    def is_sparse_tensor(self) -> bool:
        return False

    def is_tensor_sequence(self) -> bool:
        return False

    def has_value(self) -> bool:
        return True

    def __dlpack__(self, **options: Any) -> Any:
        return self.tensor.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.tensor.__dlpack_device__()
