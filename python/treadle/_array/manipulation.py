"""Views, and new arrays of the same elements."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
import numpy.typing as npt

from treadle._array.arguments import ArrayLike, Axes, ShapeLike, choice, native, shape_of
from treadle._errors import InvalidArgument, InvalidIndex

if TYPE_CHECKING:
    from treadle._tensor import Tensor

__all__ = [
    "broadcast_arrays", "broadcast_to", "concat", "concatenate", "copy", "copyto", "diagonal", "expand_dims", "flip",
    "matrix_transpose", "moveaxis", "pad", "permute_dims", "ravel", "repeat", "reshape", "roll", "split", "squeeze",
    "stack", "swapaxes", "take", "take_along_axis", "tile", "transpose", "unstack",
]  # fmt: skip


def copy(x: ArrayLike, /) -> Tensor:
    """No memory is copied until one of the two is assigned to."""
    return native.copy(x)


def copyto(dst: Tensor, src: ArrayLike, /) -> None:
    native.copyto(dst, src)


def reshape(x: ArrayLike, /, shape: ShapeLike, *, copy: bool | None = None) -> Tensor:
    """A view, wherever NumPy gives one."""
    return native.reshape(native.copy(x) if copy else x, shape, copy is not False)


def ravel(x: ArrayLike, /) -> Tensor:
    return reshape(x, -1)


def permute_dims(x: ArrayLike, /, axes: Sequence[int]) -> Tensor:
    return native.permute_dims(x, axes)


def transpose(x: ArrayLike, /, axes: Sequence[int] | None = None) -> Tensor:
    """By default, reverses the axes."""
    return permute_dims(x, range(len(shape_of(x)))[::-1] if axes is None else axes)


def matrix_transpose(x: ArrayLike, /) -> Tensor:
    return native.matrix_transpose(x)


def swapaxes(x: ArrayLike, axis1: int, axis2: int, /) -> Tensor:
    return native.swapaxes(x, axis1, axis2)


def moveaxis(x: ArrayLike, source: int | Sequence[int], destination: int | Sequence[int], /) -> Tensor:
    return native.moveaxis(x, source, destination)


def expand_dims(x: ArrayLike, /, axis: int | Sequence[int] = 0) -> Tensor:
    try:
        return native.expand_dims(x, axis)
    except InvalidArgument as error:
        raise InvalidIndex(str(error)) from None


def squeeze(x: ArrayLike, /, axis: Axes = None) -> Tensor:
    return native.squeeze(x, axis)


def flip(x: ArrayLike, /, axis: Axes = None) -> Tensor:
    return native.flip(x, axis)


def diagonal(x: ArrayLike, /, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """A view that can be assigned to."""
    return native.diagonal(x, offset, axis1, axis2)


def broadcast_to(x: ArrayLike, /, shape: ShapeLike) -> Tensor:
    return native.broadcast_to(x, shape)


def broadcast_arrays(*arrays: ArrayLike) -> list[Tensor]:
    return native.broadcast_arrays(arrays)


def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[Tensor, ...]:
    return tuple(native.unstack(x, axis))


def split(x: ArrayLike, /, indices_or_sections: int | Sequence[int], axis: int = 0) -> list[Tensor]:
    """Views of so many equal parts, or of those between the positions."""
    if not isinstance(indices_or_sections, int | np.integer):
        return native.split(x, indices_or_sections, axis)
    sections, size = int(indices_or_sections), moveaxis(x, axis, 0).shape[0]
    if sections < 1 or size % sections != 0:
        raise InvalidArgument(f"cannot split an axis of size {size} into {sections} equal parts")
    return native.split(x, [size // sections * part for part in range(1, sections)], axis)


def concat(arrays: Sequence[ArrayLike], /, axis: int | None = 0) -> Tensor:
    return native.concat(arrays, axis)


concatenate = concat


def stack(arrays: Sequence[ArrayLike], /, axis: int = 0) -> Tensor:
    return native.stack(arrays, axis)


def tile(x: ArrayLike, repetitions: ShapeLike, /) -> Tensor:
    return native.tile(x, repetitions)


def repeat(x: ArrayLike, repeats: ArrayLike, /, axis: int | None = None) -> Tensor:
    """An array of counts waits for the device, to learn the shape."""
    return native.repeat(x, repeats, axis)


def roll(x: ArrayLike, /, shift: int | Sequence[int], axis: Axes = None) -> Tensor:
    return native.roll(x, shift, axis)


def pad(
    x: ArrayLike,
    /,
    pad_width: int | Sequence[int] | Sequence[Sequence[int]],
    mode: Literal["constant", "reflect", "edge", "wrap", "symmetric"] = "constant",
    *,
    constant_values: npt.ArrayLike = 0,
) -> Tensor:
    try:
        widths = np.broadcast_to(pad_width, (len(shape_of(x)), 2)).tolist()
    except ValueError:
        raise InvalidArgument(f"pad: the widths {pad_width} do not suit the shape {shape_of(x)}") from None
    modes = ("constant", "reflect", "edge", "wrap", "symmetric")
    if mode != "constant" or not np.ndim(constant_values):
        return native.pad(x, widths, choice("mode", mode, modes), constant_values if mode == "constant" else 0)
    padded = native.copy(x)
    for (axis, side), value in np.ndenumerate(np.broadcast_to(constant_values, (len(widths), 2))):
        one_side = np.zeros_like(widths)
        one_side[axis, side] = widths[axis][side]
        padded = pad(padded, one_side.tolist(), constant_values=value.item())
    return padded


def take(x: ArrayLike, indices: ArrayLike, /, axis: int | None = None) -> Tensor:
    return native.take(x, indices, axis)


def take_along_axis(x: ArrayLike, indices: ArrayLike, /, axis: int = -1) -> Tensor:
    return native.take_along_axis(x, indices, axis)
