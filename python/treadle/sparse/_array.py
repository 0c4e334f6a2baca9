"""What all the formats share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, overload

import numpy as np
from numpy.typing import DTypeLike

from treadle import _native
from treadle._array.arguments import ArrayLike, Number, choice, native, shape_of
from treadle._device import Device
from treadle._errors import InvalidArgument
from treadle._tensor import Tensor

if TYPE_CHECKING:
    from treadle._native_sparse import Matrix

FORMATS = ("csr", "csc", "coo", "bsr", "ell")
functions = _native.sparse


def is_from_scipy(matrix: object) -> bool:
    return type(matrix).__module__.startswith("scipy.sparse") and hasattr(matrix, "tocsr")


class sparray:
    """A matrix whose pattern never changes. Indices may come in any order, and the values for one place add up."""

    format: ClassVar[str]
    ndim = 2
    # NumPy then leaves `array @ matrix` to this class.
    __array_ufunc__ = None
    _classes: ClassVar[dict[str, type[sparray]]] = {}
    _handle: Matrix
    _lent: tuple[Matrix, Tensor] | None = None
    """What `data` last gave, and of which handle."""

    def __init_subclass__(cls) -> None:
        if "format" in vars(cls):
            sparray._classes.setdefault(cls.format, cls)

    @staticmethod
    def _wrap(handle: Matrix) -> sparray:
        matrix = object.__new__(sparray._classes[FORMATS[handle.format]])
        matrix._handle = handle
        return matrix

    def _with(self, values: Tensor) -> sparray:
        return self._wrap(functions.with_values(self._handle, values))

    def _beside(self, other: object) -> Matrix | None:
        """`other` on this device, if it is sparse."""
        if is_from_scipy(other):
            make: Any = self._classes["csr"]
            other = make(other, device=self.device)
        return other._handle if isinstance(other, sparray) else None

    @property
    def shape(self) -> tuple[int, int]:
        return self._handle.shape

    @property
    def data(self) -> Tensor:
        """Assigning to it changes the matrix."""
        if self._lent is None or self._lent[0] is not self._handle:
            self._lent = self._handle, functions.values(self._handle)
        return self._lent[1]

    @data.setter
    def data(self, values: ArrayLike) -> None:
        # `a.data *= 2` ends here too, and must leave the array that compiled functions know.
        if values is not self.data:
            self._handle, self._lent = functions.with_values(self._handle, values), None

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.data.dtype

    @property
    def device(self) -> Device | None:
        return self.data.device

    @property
    def nnz(self) -> int:
        """The entries that are stored, zeros and duplicates included."""
        return self.data.size

    @property
    def T(self) -> sparray:
        return self.transpose()

    def __repr__(self) -> str:
        rows, columns = self.shape
        return f"<{type(self).__name__} of {rows} x {columns} {self.dtype} with {self.nnz} entries on {self.device}>"

    def __array__(self, dtype: object = None, copy: object = None) -> Any:
        raise TypeError("a sparse matrix does not become dense unasked; call toarray() or to_scipy()")

    def transpose(self) -> sparray:
        return self._wrap(functions.transposed(self._handle))

    def conj(self) -> sparray:
        return self._with(native.conj(self.data))

    def copy(self) -> sparray:
        return self._with(self.data)

    def astype(self, dtype: DTypeLike) -> sparray:
        return self._with(self.data.astype(dtype))

    def asformat(self, format: str) -> sparray:
        """A conversion sorts the entries and adds up duplicates."""
        position = choice("format", format, FORMATS)
        return self if format == self.format else self._wrap(functions.to(self._handle, position))

    def tocsr(self) -> sparray:
        return self.asformat("csr")

    def tocsc(self) -> sparray:
        return self.asformat("csc")

    def tocoo(self) -> sparray:
        return self.asformat("coo")

    def toell(self) -> sparray:
        return self.asformat("ell")

    def tobsr(self, blocksize: tuple[int, int] | None = None) -> sparray:
        return self.asformat("bsr") if blocksize is None else self._wrap(functions.to_blocks(self._handle, *blocksize))

    def toarray(self) -> Tensor:
        return functions.dense(self._handle)

    todense = toarray

    def to_scipy(self) -> Any:
        """A copy on the host, in the same format; ELL becomes CSR."""
        import scipy.sparse

        if self.format == "ell":
            return self.tocsr().to_scipy()
        values, indices = np.array(self.data), np.array(functions.indices(self._handle))
        if self.format == "coo":
            return scipy.sparse.coo_array((values, (np.array(functions.rows(self._handle)), indices)), self.shape)
        offsets = np.array(functions.offsets(self._handle))
        return getattr(scipy.sparse, f"{self.format}_array")((values, indices, offsets), self.shape)

    def sum_duplicates(self) -> None:
        """Sorts the indices too."""
        if self.format == "bsr":
            self._handle = functions.to_blocks(self._handle, *self.data.shape[1:])
        else:
            self._handle = functions.to(self._handle, self._handle.format)

    def diagonal(self, k: int = 0) -> Tensor:
        return functions.diagonal(self._handle, k)

    def sum(self, axis: int | None = None) -> Tensor:
        if axis is None:
            return self.sum(1).sum()
        matrix = (self.T, self)[axis]
        return functions.times_dense(matrix._handle, native.ones(matrix.shape[1], (self.dtype, self.device)))

    @overload
    def __matmul__(self, other: sparray) -> sparray: ...
    @overload
    def __matmul__(self, other: ArrayLike) -> Tensor: ...
    def __matmul__(self, other: sparray | ArrayLike) -> sparray | Tensor:
        if (handle := self._beside(other)) is not None:
            return self._wrap(functions.times_sparse(self._handle, handle))
        return functions.times_dense(self._handle, other)

    dot = __matmul__

    def __rmatmul__(self, other: ArrayLike) -> Tensor:
        return functions.dense_times(other, self._handle)

    def __add__(self, other: sparray) -> sparray:
        handle = self._beside(other)
        return NotImplemented if handle is None else self._wrap(functions.add(self._handle, handle))

    def __sub__(self, other: sparray) -> sparray:
        return self + -other

    def __neg__(self) -> sparray:
        return self._with(-self.data)

    def __mul__(self, scale: Number | Tensor) -> sparray:
        return self._with(self.data * _scalar(scale))

    __rmul__ = __mul__

    def __truediv__(self, scale: Number | Tensor) -> sparray:
        return self._with(self.data / _scalar(scale))


def _scalar(scale: Number | Tensor) -> Number | Tensor:
    if shape_of(scale):
        raise InvalidArgument("a sparse matrix is scaled by one number; @ multiplies matrices")
    return scale
