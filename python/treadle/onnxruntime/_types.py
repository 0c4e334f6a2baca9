"""Element types, as ONNX names and numbers them."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from treadle import _arrays
from treadle._errors import InvalidArgument

ElementType = DTypeLike | int | None

# In the order of TensorProto.DataType, which starts at 1.
NUMBERED_TYPES = (
    *("float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool", "float16", "float64"),
    *("uint32", "uint64", "complex64", "complex128", "bfloat16"),
    *("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"),
    *("uint4", "int4", "float4_e2m1fn", "float8_e8m0fnu", "uint2", "int2"),
)
# Where ONNX's name for a type is not NumPy's.
ONNX_TYPE_NAMES = {"float32": "float", "float64": "double", "object": "string", "float8_e8m0fnu": "float8e8m0"}


def onnx_type(dtype: np.dtype[Any]) -> str:
    return f"tensor({ONNX_TYPE_NAMES.get(dtype.name, dtype.name.replace('_', ''))})"


def type_number(dtype: np.dtype[Any]) -> int:
    return NUMBERED_TYPES.index("string" if dtype.hasobject else dtype.name) + 1


def numpy_type(element_type: ElementType) -> np.dtype[Any]:
    if not isinstance(element_type, int):
        return np.dtype(element_type)
    if not 1 <= element_type <= len(NUMBERED_TYPES):
        raise InvalidArgument(f"ONNX has no element type {element_type}")
    return _arrays.numpy_type(NUMBERED_TYPES[element_type - 1])
