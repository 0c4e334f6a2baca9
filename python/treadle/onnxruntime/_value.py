from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from treadle._device import Device
from treadle._errors import InvalidArgument
from treadle._tensor import Tensor, as_tensor

# Where ONNX's name for a type is not NumPy's.
ONNX_TYPE_NAMES = {"float32": "float", "float64": "double", "object": "string"}


def onnx_type(dtype: np.dtype[Any]) -> str:
    return f"tensor({ONNX_TYPE_NAMES.get(dtype.name, dtype.name.replace('_', ''))})"


def device_named(device_type: str, device_id: int) -> Device | None:
    """None stands for the host."""
    return None if device_type == "cpu" else Device(f"{device_type}:{device_id}")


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
        cls, shape: tuple[int, ...], element_type: DTypeLike, device_type: str = "cpu", device_id: int = 0
    ) -> "OrtValue":
        return cls.ortvalue_from_numpy(np.zeros(shape, element_type), device_type, device_id)

    def update_inplace(self, array: NDArray[Any]) -> None:
        self._assign(as_tensor(array.copy()))

    def _assign(self, new: Tensor) -> None:
        old = self.tensor
        if (new.shape, new.dtype) != (old.shape, old.dtype):
            raise InvalidArgument(f"the value holds {old.dtype} {old.shape}, but got {new.dtype} {new.shape}")
        if self._array is None:
            self.tensor = new.to(old.device) if old.device else new.to_host()
        else:
            self._array[...] = new.numpy()
            self.tensor = as_tensor(self._array)

    def numpy(self) -> NDArray[Any]:
        return self.tensor.numpy()

    def shape(self) -> list[int]:
        return list(self.tensor.shape)

    def data_type(self) -> str:
        return onnx_type(self.tensor.dtype)

    def data_ptr(self) -> int:
        return self.tensor.address

    def device_name(self) -> str:
        device = self.tensor.device
        return device.backend if device else "cpu"

    def is_tensor(self) -> bool:
        return True

    def has_value(self) -> bool:
        return True

    def __dlpack__(self, **options: Any) -> Any:
        return self.tensor.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.tensor.__dlpack_device__()
