"""Makes Python's operators of the array functions."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from treadle._array.arguments import native

if TYPE_CHECKING:
    from treadle._tensor import Tensor

Operator: TypeAlias = "Callable[[Any, Any], Tensor]"

# Anything else gets its own turn, through its reflected operator.
FOREIGN_OPERANDS = (int, float, complex, np.ndarray, np.generic, list, tuple)


def is_operand(other: object) -> bool:
    return isinstance(other, (Operators, FOREIGN_OPERANDS))


def forward(function: Callable[..., Tensor]) -> Operator:
    def operator(self: Tensor, other: Any, /) -> Any:
        return function(self, other) if is_operand(other) else NotImplemented

    return operator


def forms(function: Callable[..., Tensor]) -> tuple[Operator, Operator, Operator]:
    """The operator, its reflection, and its form that assigns."""

    def reflected(self: Tensor, other: Any, /) -> Any:
        return function(other, self) if is_operand(other) else NotImplemented

    def in_place(self: Tensor, other: Any, /) -> Any:
        if not is_operand(other):
            return NotImplemented
        native.copyto(self, function(self, other))
        return self

    return forward(function), reflected, in_place


class Operators:
    __slots__ = ()

    # Makes NumPy's operators give way to these.
    __array_priority__ = 100

    __add__, __radd__, __iadd__ = forms(native.add)
    __sub__, __rsub__, __isub__ = forms(native.subtract)
    __mul__, __rmul__, __imul__ = forms(native.multiply)
    __truediv__, __rtruediv__, __itruediv__ = forms(native.divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = forms(native.floor_divide)
    __mod__, __rmod__, __imod__ = forms(native.remainder)
    __pow__, __rpow__, __ipow__ = forms(native.pow)
    __matmul__, __rmatmul__, __imatmul__ = forms(native.matmul)
    __and__, __rand__, __iand__ = forms(native.bitwise_and)
    __or__, __ror__, __ior__ = forms(native.bitwise_or)
    __xor__, __rxor__, __ixor__ = forms(native.bitwise_xor)
    __lshift__, __rlshift__, __ilshift__ = forms(native.bitwise_left_shift)
    __rshift__, __rrshift__, __irshift__ = forms(native.bitwise_right_shift)

    __eq__ = forward(native.equal)  # type: ignore[assignment]
    __ne__ = forward(native.not_equal)  # type: ignore[assignment]
    __lt__ = forward(native.less)
    __le__ = forward(native.less_equal)
    __gt__ = forward(native.greater)
    __ge__ = forward(native.greater_equal)

    def __divmod__(self, other: Any, /) -> tuple[Tensor, Tensor]:
        return native.floor_divide(self, other), native.remainder(self, other)

    def __rdivmod__(self, other: Any, /) -> tuple[Tensor, Tensor]:
        return native.floor_divide(other, self), native.remainder(other, self)

    def __neg__(self) -> Tensor:
        return native.negative(self)

    def __pos__(self) -> Tensor:
        return native.positive(self)

    def __abs__(self) -> Tensor:
        return native.abs(self)

    def __invert__(self) -> Tensor:
        return native.bitwise_invert(self)
