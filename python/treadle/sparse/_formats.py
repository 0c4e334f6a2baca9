"""The formats, and the ways to make a matrix."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from treadle._array.arguments import ArrayLike, DeviceLike, native, shape_of
from treadle._array.creation import asarray
from treadle._errors import InvalidArgument
from treadle._tensor import Tensor
from treadle.sparse._array import functions, is_from_scipy, sparray

if TYPE_CHECKING:
    from treadle._native_sparse import Matrix

Shape = tuple[int, int]


def _extent(indices: ArrayLike) -> int:
    """The least size that holds them."""
    if 0 in shape_of(indices):
        raise InvalidArgument("a matrix with no entries needs a shape")
    return int(indices.max() if isinstance(indices, Tensor) else np.max(indices)) + 1


def _from_arrays(format: str, arrays: Sequence[Any], shape: Shape | None, dtype: Any, device: DeviceLike) -> "Matrix":
    values = asarray(arrays[0], dtype=dtype, device=device)
    if len(arrays) == 2 and format == "ell":
        return functions.ell(shape or (len(values), _extent(arrays[1])), values, arrays[1])
    if len(arrays) == 2:
        rows, columns = arrays[1]
        return functions.coo(shape or (_extent(rows), _extent(columns)), values, rows, columns)
    if len(arrays) != 3 or format in ("coo", "ell"):
        raise InvalidArgument(f"{format}_array cannot be made from {len(arrays)} arrays")
    _, indices, offsets = arrays
    if shape is None:
        major, minor = len(offsets) - 1, _extent(indices)
        height, width = values.shape[1:] if values.ndim == 3 else (1, 1)
        shape = (minor, major) if format == "csc" else (major * height, minor * width)
    return {"csr": functions.csr, "csc": functions.csc, "bsr": functions.bsr}[format](shape, values, indices, offsets)


def _from_scipy(matrix: Any, dtype: DTypeLike | None, device: DeviceLike) -> "Matrix":
    if matrix.format in ("csr", "csc", "bsr"):
        count = matrix.indptr[-1]
        arrays = matrix.data[:count], matrix.indices[:count], matrix.indptr
        return _from_arrays(matrix.format, arrays, matrix.shape, dtype, device)
    matrix = matrix.tocoo()
    return _from_arrays("coo", (matrix.data, (matrix.row, matrix.col)), matrix.shape, dtype, device)


def _handle_of(format: str, source: Any, shape: Shape | None, dtype: DTypeLike | None, device: DeviceLike) -> "Matrix":
    if isinstance(source, sparray):
        values = asarray(source.data, dtype=dtype, device=device)
        if values.device == source.device:
            return functions.with_values(source._handle, values)
        coo = source.tocoo()
        places = functions.rows(coo._handle), functions.indices(coo._handle)
        return _from_arrays("coo", (coo.data, places), source.shape, dtype, device)
    if is_from_scipy(source):
        return _from_scipy(source, dtype, device)
    if not isinstance(source, tuple):
        return functions.from_dense(asarray(source, dtype=dtype, device=device))
    if len(source) == 2 and all(isinstance(size, int | np.integer) for size in source):
        return _from_arrays("coo", ([], ([], [])), source, dtype, device)
    return _from_arrays(format, source, shape, dtype, device)


class _Constructible(sparray):
    def __init__(
        self, source: Any, /, shape: Shape | None = None, dtype: DTypeLike | None = None, *, device: DeviceLike = None
    ) -> None:
        """From a sparse or dense matrix, a shape, `(data, (row, col))`, or the format's own arrays."""
        self._handle = self._wrap(_handle_of(self.format, source, shape, dtype, device)).asformat(self.format)._handle
        if shape is not None and tuple(shape) != self.shape:
            raise InvalidArgument(f"the matrix has the shape {self.shape}, not {tuple(shape)}")


class _Compressed(_Constructible):
    @property
    def indices(self) -> Tensor:
        return functions.indices(self._handle)

    @property
    def indptr(self) -> Tensor:
        return functions.offsets(self._handle)


class csr_array(_Compressed):
    """Compressed rows, `(data, indices, indptr)`. Products are fastest with these."""

    format = "csr"


class csc_array(_Compressed):
    """Compressed columns, `(data, indices, indptr)`."""

    format = "csc"


class bsr_array(_Compressed):
    """Compressed rows of dense blocks, `(data, indices, indptr)`."""

    format = "bsr"

    def __init__(
        self,
        source: Any,
        /,
        shape: Shape | None = None,
        dtype: DTypeLike | None = None,
        *,
        blocksize: Shape | None = None,
        device: DeviceLike = None,
    ) -> None:
        super().__init__(source, shape, dtype, device=device)
        if blocksize is not None and tuple(blocksize) != self.blocksize:
            self._handle = functions.to_blocks(self._handle, *blocksize)

    @property
    def blocksize(self) -> tuple[int, ...]:
        return self.data.shape[1:]


class coo_array(_Constructible):
    """Coordinates, `(data, (row, col))`."""

    format = "coo"

    @property
    def row(self) -> Tensor:
        return functions.rows(self._handle)

    @property
    def col(self) -> Tensor:
        return functions.indices(self._handle)

    @property
    def coords(self) -> tuple[Tensor, Tensor]:
        return self.row, self.col


class ell_array(_Constructible):
    """Rows padded to one length, `(data, indices)`. A column of -1 is padding."""

    format = "ell"

    @property
    def indices(self) -> Tensor:
        return functions.indices(self._handle)

    @property
    def nnz(self) -> int:
        return int((self.indices >= 0).sum())


def issparse(x: object) -> bool:
    return isinstance(x, sparray)


def diags_array(
    diagonals: Any,
    /,
    *,
    offsets: Any = 0,
    shape: Shape | None = None,
    format: str = "csr",
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> sparray:
    """A diagonal is a vector, or one number for all of it."""
    pairs = zip(diagonals, offsets, strict=True) if np.ndim(offsets) else [(diagonals, offsets)]
    bands = [(asarray(values, dtype=dtype, device=device), int(offset)) for values, offset in pairs]
    size = bands[0][0].size + abs(bands[0][1])
    rows, columns = shape or (size, size)
    parts = []
    for values, offset in bands:
        places = native.arange(max(-offset, 0), min(rows, columns - offset), 1, (np.int32, values.device))
        parts.append((native.broadcast_to(values.ravel()[: places.size], places.shape), places, places + offset))
    data, row, col = (native.concat(each, 0) for each in zip(*parts, strict=True))
    return coo_array((data, (row, col)), (rows, columns)).asformat(format)


def eye_array(
    m: int,
    n: int | None = None,
    *,
    k: int = 0,
    dtype: DTypeLike | None = None,
    format: str = "csr",
    device: DeviceLike = None,
) -> sparray:
    return diags_array(1.0, offsets=k, shape=(m, m if n is None else n), format=format, dtype=dtype, device=device)


def sddmm(places: sparray, a: ArrayLike, b: ArrayLike, /) -> sparray:
    """The elements of the dense product `a @ b` where `places` has entries, as CSR."""
    return sparray._wrap(functions.sddmm(places._handle, a, b))
