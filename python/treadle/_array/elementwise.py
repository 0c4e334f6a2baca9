"""Functions of each element. Operands broadcast, and are promoted as in NumPy."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from treadle._array.arguments import ArrayLike, native, shape_of

if TYPE_CHECKING:
    from treadle._tensor import Tensor

__all__ = [
    "abs",
    "acos",
    "acosh",
    "add",
    "allclose",
    "angle",
    "array_equal",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "ceil",
    "clip",
    "conj",
    "copysign",
    "cos",
    "cosh",
    "divide",
    "equal",
    "erf",
    "exp",
    "expm1",
    "floor",
    "floor_divide",
    "greater",
    "greater_equal",
    "hypot",
    "imag",
    "isclose",
    "isfinite",
    "isinf",
    "isnan",
    "less",
    "less_equal",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "make_complex",
    "maximum",
    "minimum",
    "multiply",
    "negative",
    "nextafter",
    "not_equal",
    "positive",
    "pow",
    "real",
    "reciprocal",
    "relu",
    "remainder",
    "round",
    "sigmoid",
    "sign",
    "signbit",
    "sin",
    "sinh",
    "sqrt",
    "square",
    "subtract",
    "tan",
    "tanh",
    "trunc",
    "where",
]  # fmt: skip


def unary(name: str) -> Callable[[ArrayLike], Tensor]:
    compute: Callable[..., Tensor] = getattr(native, name)

    def function(x: ArrayLike, /) -> Tensor:
        return compute(x)

    function.__name__ = function.__qualname__ = name
    return function


def binary(name: str) -> Callable[[ArrayLike, ArrayLike], Tensor]:
    compute: Callable[..., Tensor] = getattr(native, name)

    def function(x1: ArrayLike, x2: ArrayLike, /) -> Tensor:
        return compute(x1, x2)

    function.__name__ = function.__qualname__ = name
    return function


abs = unary("abs")
negative = unary("negative")
positive = unary("positive")
sign = unary("sign")
square = unary("square")
reciprocal = unary("reciprocal")
floor = unary("floor")
ceil = unary("ceil")
trunc = unary("trunc")
real = unary("real")
imag = unary("imag")
conj = unary("conj")
angle = unary("angle")
sqrt = unary("sqrt")
exp = unary("exp")
expm1 = unary("expm1")
log = unary("log")
log1p = unary("log1p")
log2 = unary("log2")
log10 = unary("log10")
sin = unary("sin")
cos = unary("cos")
tan = unary("tan")
asin = unary("asin")
acos = unary("acos")
atan = unary("atan")
sinh = unary("sinh")
cosh = unary("cosh")
tanh = unary("tanh")
asinh = unary("asinh")
acosh = unary("acosh")
atanh = unary("atanh")
erf = unary("erf")
isnan = unary("isnan")
isinf = unary("isinf")
isfinite = unary("isfinite")
signbit = unary("signbit")
logical_not = unary("logical_not")
bitwise_invert = unary("bitwise_invert")
relu = unary("relu")
sigmoid = unary("sigmoid")

add = binary("add")
subtract = binary("subtract")
multiply = binary("multiply")
divide = binary("divide")
pow = binary("pow")
floor_divide = binary("floor_divide")
remainder = binary("remainder")
maximum = binary("maximum")
minimum = binary("minimum")
atan2 = binary("atan2")
hypot = binary("hypot")
logaddexp = binary("logaddexp")
copysign = binary("copysign")
nextafter = binary("nextafter")
equal = binary("equal")
not_equal = binary("not_equal")
less = binary("less")
less_equal = binary("less_equal")
greater = binary("greater")
greater_equal = binary("greater_equal")
logical_and = binary("logical_and")
logical_or = binary("logical_or")
logical_xor = binary("logical_xor")
bitwise_and = binary("bitwise_and")
bitwise_or = binary("bitwise_or")
bitwise_xor = binary("bitwise_xor")
bitwise_left_shift = binary("bitwise_left_shift")
bitwise_right_shift = binary("bitwise_right_shift")
make_complex = binary("make_complex")


def round(x: ArrayLike, /, decimals: int = 0) -> Tensor:
    """Ties go to even. As in NumPy, other places are rounded by scaling."""
    if decimals == 0:
        return native.round(x)
    values = native.copy(x)
    if values.dtype.kind in "iu" and decimals > 0:
        return values
    if decimals > 0:
        return native.round(values * 10.0**decimals) / 10.0**decimals
    return native.astype(native.round(values / 10.0**-decimals) * 10.0**-decimals, values.dtype)


def where(condition: ArrayLike, x1: ArrayLike, x2: ArrayLike, /) -> Tensor:
    return native.where(condition, x1, x2)


def clip(x: ArrayLike, /, min: ArrayLike | None = None, max: ArrayLike | None = None) -> Tensor:
    return native.clip(x, min, max)


def isclose(a: ArrayLike, b: ArrayLike, /, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Tensor:
    return native.isclose(a, b, rtol, atol, equal_nan)


def allclose(a: ArrayLike, b: ArrayLike, /, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> bool:
    return bool(isclose(a, b, rtol, atol, equal_nan).all())


def array_equal(a: ArrayLike, b: ArrayLike, /) -> bool:
    return shape_of(a) == shape_of(b) and bool(equal(a, b).all())
