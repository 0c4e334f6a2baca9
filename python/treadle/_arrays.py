"""Converts between NumPy arrays and native tensors."""

from functools import cache
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from treadle import _native
from treadle._errors import InvalidArgument

# ml_dtypes gives each of these a byte; Treadle packs them, the first element in a byte's lowest bits.
PACKED_BITS = {"float4_e2m1fn": 4, "int4": 4, "uint4": 4, "int2": 2, "uint2": 2}


@cache
def numpy_type(name: str) -> np.dtype[Any]:
    return np.dtype(object if name == "string" else getattr(ml_dtypes, name, name))


@cache
def type_name(dtype: np.dtype[Any]) -> str:
    """NumPy works the name out anew each time, which takes microseconds."""
    return dtype.name


def bytes_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    return array.reshape(-1).view(np.uint8)


def pack(elements: NDArray[np.uint8], bits: int) -> NDArray[np.uint8]:
    low_bits = np.unpackbits(elements[:, None], axis=1, count=bits, bitorder="little")
    return np.packbits(low_bits, bitorder="little")


def unpack(packed: NDArray[np.uint8], bits: int, count: int) -> NDArray[np.uint8]:
    low_bits = np.unpackbits(packed, count=count * bits, bitorder="little").reshape(count, bits)
    return np.packbits(low_bits, axis=1, bitorder="little")


def text_of(item: object) -> str:
    if not isinstance(item, str | bytes):
        raise InvalidArgument(f"an array of objects must hold strings, got {type(item).__name__}")
    try:
        return (item.encode() if isinstance(item, str) else item).decode()
    except UnicodeError as error:
        raise InvalidArgument(f"strings must be Unicode text: {error}") from None


def from_numpy(array: NDArray[Any]) -> _native.Tensor:
    """Shares the array's memory if that is dense, aligned and in the machine's byte order."""
    if array.dtype.kind in "OSTU":
        return _native.Tensor.from_strings([text_of(item) for item in array.flat], array.shape)
    if not (array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative):
        array = np.array(array, array.dtype.newbyteorder("="), order="C")
    name = type_name(array.dtype)
    data = np.empty(0, np.uint8) if array.dtype.hasobject else bytes_of(array)
    return _native.Tensor.borrow(name, array.shape, pack(data, PACKED_BITS[name]) if name in PACKED_BITS else data)


def to_numpy(tensor: _native.Tensor) -> NDArray[Any]:
    name = tensor.dtype()
    array = np.empty(tensor.shape(), numpy_type(name))
    if name == "string":
        array.reshape(-1)[:] = tensor.strings()
    elif name in PACKED_BITS:
        packed = np.empty(tensor.bytes(), np.uint8)
        tensor.copy_to(packed)
        bytes_of(array)[:] = unpack(packed, PACKED_BITS[name], array.size).reshape(-1)
    else:
        tensor.copy_to(bytes_of(array))
    return array
