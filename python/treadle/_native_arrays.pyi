"""The types of the native functions of tensors, which take all their arguments by position."""

from collections.abc import Callable, Sequence
from typing import Any

from treadle import _native
from treadle._tensor import Tensor

class ArrayFunctions:
    def set_conversions(
        self,
        tensor_class: type[Tensor],
        tensor: Callable[[Any], _native.Tensor],
        dtype: Callable[[Any], str],
        device: Callable[[Any], _native.Device],
        /,
    ) -> None: ...
    def compile(self, body: Callable[[list[Tensor]], list[Tensor]], /) -> Callable[[Sequence[Any]], list[Tensor]]: ...

    assign: Callable[..., None]
    copyto: Callable[..., None]
    eval: Callable[..., None]

    default_float: Callable[..., str]
    inspect: Callable[..., str]
    promote_types: Callable[..., str]
    result_type: Callable[..., str]

    broadcast_shapes: Callable[..., tuple[int, ...]]
    strides: Callable[..., tuple[int, ...]]

    broadcast_arrays: Callable[..., list[Tensor]]
    meshgrid: Callable[..., list[Tensor]]
    nonzero: Callable[..., list[Tensor]]
    split: Callable[..., list[Tensor]]
    unique_all: Callable[..., list[Tensor]]
    unstack: Callable[..., list[Tensor]]

    def __getattr__(self, name: str) -> Callable[..., Tensor]: ...

class BlasRoutines:
    rotg: Callable[..., list[Tensor]]
    rotmg: Callable[..., list[Tensor]]

    def __getattr__(self, name: str) -> Callable[..., Tensor]: ...
