"""Inputs and outputs that stay where they are from one run to the next."""

import ctypes
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treadle import _native
from treadle._device import Device
from treadle._errors import InvalidArgument
from treadle._tensor import Tensor, as_tensor
from treadle.onnxruntime._types import ElementType, numpy_type
from treadle.onnxruntime._value import OrtValue, device_named, require_same_form

if TYPE_CHECKING:
    from treadle.onnxruntime._session import InferenceSession


class CallersMemory:
    """A dense tensor at an address on the host or on a CUDA device. Each run reads or writes it anew."""

    def __init__(self, device: Device | None, element_type: ElementType, shape: Sequence[int], address: int) -> None:
        self.device, self.address = device, address
        self.dtype, self.shape = numpy_type(element_type), tuple(shape)
        if min(self.shape, default=0) < 0 or (not address and math.prod(self.shape)):
            raise InvalidArgument(f"cannot bind the shape {list(self.shape)} at the address {address}")

    def _array(self) -> NDArray[Any]:
        memory = (ctypes.c_char * (math.prod(self.shape) * self.dtype.itemsize)).from_address(self.address)
        return np.frombuffer(memory, self.dtype).reshape(self.shape)

    def read(self) -> Tensor:
        if self.device is None:
            return as_tensor(self._array())
        return Tensor(_native.read_cuda_memory(self.address, self.dtype.name, self.shape, self.device._handle))

    def write(self, tensor: Tensor) -> None:
        require_same_form(self.dtype, self.shape, tensor)
        if self.device is None:
            self._array()[...] = tensor.numpy()
        else:
            _native.write_cuda_memory(self.address, tensor._handle, self.device._handle)


class IOBinding:
    def __init__(self, session: "InferenceSession") -> None:
        self._device = session.get_model().device
        self._inputs: dict[str, Any] = {}
        # What to fill, or else where to put a new value; None is the host.
        self._outputs: dict[str, OrtValue | CallersMemory | Device | None] = {}
        self._results: list[OrtValue] = []

    def bind_cpu_input(self, name: str, arr_on_cpu: ArrayLike) -> None:
        self._inputs[name] = arr_on_cpu

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: ElementType,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        self._inputs[name] = CallersMemory(device_named(device_type, device_id), element_type, shape, buffer_ptr)

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._inputs[name] = ortvalue

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: ElementType = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        device = device_named(device_type, device_id)
        if buffer_ptr is None:
            self._outputs[name] = device
        elif element_type is None or shape is None:
            raise InvalidArgument(f"the output '{name}' needs an element type and a shape to be bound to an address")
        else:
            self._outputs[name] = CallersMemory(device, element_type, shape, buffer_ptr)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._outputs[name] = ortvalue

    def _feed(self) -> Mapping[str, Any]:
        return {name: each.read() if isinstance(each, CallersMemory) else each for name, each in self._inputs.items()}

    def _receive(self, tensors: Sequence[Tensor]) -> None:
        self._results = []
        for tensor, target in zip(tensors, self._outputs.values(), strict=True):
            if isinstance(target, OrtValue):
                target._assign(tensor)
            elif isinstance(target, CallersMemory):
                target.write(tensor)
                target = OrtValue(tensor)
            else:
                target = OrtValue(tensor.to(target) if target else tensor.to_host())
            self._results.append(target)
        # Callers go on to use the memory through its address, on streams of their own.
        self.synchronize_outputs()

    def get_outputs(self) -> list[OrtValue]:
        return list(self._results)

    def copy_outputs_to_cpu(self) -> list[NDArray[Any]]:
        return [value.tensor.numpy() for value in self._results]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._outputs.clear()
        self._results = []

    def synchronize_inputs(self) -> None:
        self._device.synchronize()

    def synchronize_outputs(self) -> None:
        self._device.synchronize()
        for target in self._outputs.values():
            if isinstance(target, CallersMemory) and target.device:
                target.device.synchronize()
