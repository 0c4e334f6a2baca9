"""The kinds of argument that array functions take."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike as NumPyArrayLike

from treadle import _native
from treadle._device import Device
from treadle._errors import InvalidArgument

if TYPE_CHECKING:
    from treadle._tensor import Tensor

native = _native.arrays

ArrayLike: TypeAlias = "Tensor | NumPyArrayLike"
Axes: TypeAlias = int | Sequence[int] | None
DeviceLike: TypeAlias = str | Device | None
Number: TypeAlias = complex | np.number[Any] | np.bool
ShapeLike: TypeAlias = int | Sequence[int]


def choice(name: str, value: str, options: Sequence[str]) -> int:
    """`options` are in the order of the C++ enumerators."""
    if value not in options:
        raise InvalidArgument(f"{name} must be one of {', '.join(options)}, got {value!r}")
    return options.index(value)


def shape_of(x: ArrayLike) -> tuple[int, ...]:
    """Reads no tensor, since NumPy asks for the attribute first."""
    return np.shape(x)
