"""Element types, which are NumPy's own, and what the namespace says about itself."""

from __future__ import annotations

import builtins
import contextlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike

from treadle._array.arguments import ArrayLike, DeviceLike, Number, native
from treadle._arrays import numpy_type
from treadle._device import Device, list_devices
from treadle._errors import InvalidArgument, Unsupported

if TYPE_CHECKING:
    from treadle._tensor import Tensor

__all__ = [
    "astype", "bfloat16", "bool", "can_cast", "complex64", "complex128", "finfo", "float16", "float32", "float64",
    "iinfo", "int8", "int16", "int32", "int64", "isdtype", "result_type", "uint8", "uint16", "uint32", "uint64",
]  # fmt: skip

DType: TypeAlias = np.dtype[Any]

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12")

bool = numpy_type("bool")
int8, int16, int32, int64 = SIGNED = tuple(numpy_type(f"int{bits}") for bits in (8, 16, 32, 64))
uint8, uint16, uint32, uint64 = UNSIGNED = tuple(numpy_type(f"uint{bits}") for bits in (8, 16, 32, 64))
float16, bfloat16, float32, float64 = REAL = tuple(map(numpy_type, ("float16", "bfloat16", "float32", "float64")))
complex64, complex128 = COMPLEX = (numpy_type("complex64"), numpy_type("complex128"))

KINDS = {
    "bool": (bool,),
    "signed integer": SIGNED,
    "unsigned integer": UNSIGNED,
    "integral": SIGNED + UNSIGNED,
    "real floating": REAL,
    "complex floating": COMPLEX,
    "numeric": SIGNED + UNSIGNED + REAL + COMPLEX,
}


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def dtype_of(described: Tensor | DTypeLike) -> DType:
    own = getattr(described, "dtype", None)
    return own if isinstance(own, np.dtype) else np.dtype(described)


def astype(x: ArrayLike, dtype: DTypeLike, /, *, copy: builtins.bool = True, device: DeviceLike = None) -> Tensor:
    """Floats become integers by truncating and saturating. Complex numbers do not become real."""
    converted = native.asarray(x, (dtype, device))
    return native.copy(converted) if copy else converted


def result_type(*arrays_and_dtypes: Tensor | Number | DTypeLike) -> DType:
    """As NumPy's, but integers become the device's default float where NumPy's become float64."""
    operands = [
        given if isinstance(given, int | float | complex) or hasattr(given, "device") else np.empty(0, given)
        for given in arrays_and_dtypes
    ]
    return numpy_type(native.result_type(operands))


def can_cast(from_: Tensor | DTypeLike, to: DTypeLike, /) -> builtins.bool:
    """Whether promoting the two gives `to`."""
    return numpy_type(native.promote_types(dtype_of(from_), to)) == to


def finfo(type: Tensor | DTypeLike, /) -> FloatInfo:
    info: Any = ml_dtypes.finfo(dtype_of(type))  # type: ignore[no-untyped-call]
    eps, largest, least, smallest_normal = map(float, (info.eps, info.max, info.min, info.smallest_normal))
    return FloatInfo(info.bits, eps, largest, least, smallest_normal, info.dtype)


def iinfo(type: Tensor | DTypeLike, /) -> IntegerInfo:
    info = np.iinfo(dtype_of(type))
    return IntegerInfo(info.bits, info.max, info.min, info.dtype)


def isdtype(dtype: DType, kind: DType | str | tuple[DType | str, ...]) -> builtins.bool:
    if isinstance(kind, tuple):
        return any(isdtype(dtype, one) for one in kind)
    if isinstance(kind, str) and kind not in KINDS:
        raise InvalidArgument(f"a kind must be one of {', '.join(KINDS)}, got {kind!r}")
    return dtype in KINDS[kind] if isinstance(kind, str) else dtype == kind


class NamespaceInfo:
    """What `__array_namespace_info__` gives."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": None}

    def default_device(self) -> Device:
        return Device()

    def devices(self) -> list[Device]:
        usable = [Device()]
        for info in list_devices():
            with contextlib.suppress(Unsupported):
                usable.append(Device(info.name))
        return list(dict.fromkeys(usable))

    def default_dtypes(self, *, device: DeviceLike = None) -> dict[str, DType]:
        real = numpy_type(native.default_float(device))
        complex_ = complex128 if real == float64 else complex64
        return {"real floating": real, "complex floating": complex_, "integral": int64, "indexing": int64}

    def dtypes(self, *, device: DeviceLike = None, kind: str | tuple[str, ...] | None = None) -> dict[str, DType]:
        """Those of the standard that the device has."""
        left_out = (float16, bfloat16) + (() if native.default_float(device) == "float64" else (float64, complex128))
        wanted = kind or ("bool", "numeric")
        return {one.name: one for one in (bool, *KINDS["numeric"]) if one not in left_out and isdtype(one, wanted)}
