"""Matrix Market files."""

import os
from typing import Any

from numpy.typing import DTypeLike

from treadle._array.arguments import DeviceLike
from treadle._array.creation import options
from treadle._tensor import Tensor
from treadle.sparse._array import functions, is_from_scipy, sparray
from treadle.sparse._formats import coo_array


def mmread(
    source: str | os.PathLike[str], *, dtype: DTypeLike | None = None, device: DeviceLike = None
) -> sparray | Tensor:
    """Coordinates become a `coo_array`, and an array a dense matrix. The file may be gzipped."""
    content = functions.read(os.fspath(source), options(dtype, device))
    return content if isinstance(content, Tensor) else sparray._wrap(content)


def mmwrite(target: str | os.PathLike[str], a: Any, comment: str = "") -> None:
    if isinstance(a, sparray) or is_from_scipy(a):
        functions.write(os.fspath(target), coo_array(a)._handle, comment)
    else:
        functions.write_dense(os.fspath(target), a, comment)
