"""The members that a tensor has as an array: NumPy's everyday ones, and those of the standard."""

from __future__ import annotations

import functools
import importlib
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal, ParamSpec

from numpy.typing import NDArray

from treadle._array import dtypes, elementwise, manipulation, products, searching, statistics
from treadle._array.arguments import ArrayLike, choice, native
from treadle._array.operators import Operators
from treadle._errors import InvalidArgument, InvalidIndex

if TYPE_CHECKING:
    from treadle._tensor import Tensor

Parameters = ParamSpec("Parameters")


def spread_or_listed(given: tuple[Any, ...]) -> Any:
    """NumPy's methods take `(2, 3)` and `((2, 3))` alike."""
    return given[0] if len(given) == 1 else given


def reduction(function: Callable[Parameters, Tensor]) -> Callable[Parameters, Tensor]:
    """`numpy.sum(x)` and its kin call the method of their name, and pass None for the options that were not given."""

    @functools.wraps(function)
    def method(*arguments: Parameters.args, **options: Parameters.kwargs) -> Tensor:
        for name in ("out", "dtype"):
            if options.get(name) is None:
                options.pop(name, None)
        return function(*arguments, **options)

    return method


class ArrayMethods(Operators):
    __slots__ = ()

    if TYPE_CHECKING:

        @property
        def dtype(self) -> dtypes.DType: ...
        @property
        def shape(self) -> tuple[int, ...]: ...
        def numpy(self) -> NDArray[Any]: ...

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    @property
    def strides(self) -> tuple[int, ...]:
        """In bytes."""
        return tuple(stride * self.itemsize for stride in native.strides(self))

    @property
    def T(self) -> Tensor:
        return self.transpose()

    @property
    def mT(self) -> Tensor:
        return native.matrix_transpose(self)

    @property
    def real(self) -> Tensor:
        """A new array, not a view."""
        return native.real(self)

    @property
    def imag(self) -> Tensor:
        """A new array, not a view."""
        return native.imag(self)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in dtypes.API_VERSIONS:
            raise InvalidArgument(f"the standard's version must be one of {dtypes.API_VERSIONS}, got {api_version!r}")
        return importlib.import_module("treadle")

    def __getitem__(self, key: Any, /) -> Tensor:
        try:
            return native.index(self, key if isinstance(key, tuple) else (key,))
        except InvalidArgument as error:
            raise InvalidIndex(str(error)) from None

    def __setitem__(self, key: Any, value: ArrayLike, /) -> None:
        try:
            native.assign(self, key if isinstance(key, tuple) else (key,), value)
        except InvalidArgument as error:
            raise InvalidIndex(str(error)) from None

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a tensor of rank 0 has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: ArrayLike) -> bool:
        return bool(native.equal(self, value).any())

    def item(self) -> Any:
        """Waits for the device, and gives the only element as a Python number."""
        if self.size != 1:
            raise InvalidArgument(f"only a tensor of one element is a number, but this has the shape {self.shape}")
        return self.numpy().item()

    def tolist(self) -> Any:
        return self.numpy().tolist()

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        if self.shape or self.dtype.kind not in "iu":
            raise TypeError(f"only an integer tensor of rank 0 is an index, not {self.dtype} of shape {self.shape}")
        return operator.index(self.item())

    def __format__(self, specification: str) -> str:
        return format(self.item(), specification) if specification else str(self)

    def __copy__(self) -> Tensor:
        return native.copy(self)

    def __deepcopy__(self, memo: object) -> Tensor:
        return native.copy(self)

    def fill(self, value: ArrayLike) -> None:
        self[...] = value

    def sort(self, axis: int = -1) -> None:
        """In place, as in NumPy."""
        self[...] = native.sort(self, axis, False)

    def reshape(self, *shape: int | Sequence[int], order: Literal["C"] = "C") -> Tensor:
        choice("order", order, ("C",))
        return native.reshape(self, spread_or_listed(shape), True)

    def transpose(self, *axes: int | Sequence[int]) -> Tensor:
        return native.permute_dims(self, spread_or_listed(axes) if axes else range(self.ndim)[::-1])

    def flatten(self) -> Tensor:
        return native.copy(self).reshape(-1)

    astype = dtypes.astype
    clip = elementwise.clip
    conj = conjugate = elementwise.conj
    round = elementwise.round
    copy = manipulation.copy
    diagonal = manipulation.diagonal
    ravel = manipulation.ravel
    repeat = manipulation.repeat
    squeeze = manipulation.squeeze
    swapaxes = manipulation.swapaxes
    take = manipulation.take
    dot = products.dot
    argmax = searching.argmax
    argmin = searching.argmin
    argsort = searching.argsort
    nonzero = searching.nonzero
    searchsorted = searching.searchsorted
    all = reduction(statistics.all)
    any = reduction(statistics.any)
    cumprod = statistics.cumprod
    cumsum = statistics.cumsum
    max = reduction(statistics.max)
    mean = reduction(statistics.mean)
    min = reduction(statistics.min)
    prod = reduction(statistics.prod)
    std = reduction(statistics.std)
    sum = reduction(statistics.sum)
    trace = statistics.trace
    var = reduction(statistics.var)
