import gc
from typing import Any

import ml_dtypes
import numpy as np
import pytest

import treadle
from tests.support.models import Array, parse

NARROW = ["bfloat16", "float8_e4m3fn", "float8_e5m2fnuz", "float4_e2m1fn", "int4", "uint4", "int2", "uint2"]
TYPES = [np.dtype(code) for code in "?bBhHiIlLefdFD"] + [np.dtype(getattr(ml_dtypes, name)) for name in NARROW]
GRID = np.arange(12, dtype=np.float32).reshape(3, 4)
LAYOUTS = {
    "strided": GRID[::2, ::-2],
    "fortran": np.asfortranarray(GRID),
    "broadcast": np.broadcast_to(GRID[0], (2, 4)),
    "big-endian": GRID.astype(">f4"),
    "unaligned and read-only": np.frombuffer(b"\0" + GRID.tobytes(), np.float32, offset=1),
    "empty": GRID[:0],
    "rank 0": np.array(3.5),
    "scalar": np.int16(-7),
    "list": [[1, 2], [3, 4]],
}


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_every_type_comes_back_unchanged(cpu: treadle.Device, dtype: np.dtype[Any]) -> None:
    array = np.array([[1, 0, -2, 1, -1]] * 3).astype(dtype)
    tensor = treadle.as_tensor(array, cpu)
    assert (tensor.dtype, tensor.shape, tensor.device) == (dtype, (3, 5), cpu)
    np.testing.assert_array_equal(tensor.numpy(), array, strict=True)


@pytest.mark.parametrize("array", LAYOUTS.values(), ids=list(LAYOUTS))
def test_arrays_as_people_pass_them(device: treadle.Device, array: Array) -> None:
    result = np.asarray(treadle.as_tensor(array, device))
    assert result.shape == np.shape(array) and result.dtype.isnative
    np.testing.assert_array_equal(result, array)


@pytest.mark.parametrize("array", LAYOUTS.values(), ids=list(LAYOUTS))
def test_sessions_take_arrays_as_people_pass_them(array: Array) -> None:
    dense = np.array(array, np.asarray(array).dtype.newbyteorder("="), order="C")
    element = {"f": "float", "d": "double", "h": "int16", "l": "int64"}[dense.dtype.char]
    model = parse(f"g ({element}[] x) => ({element}[] y) {{ y = Add(x, x) }}")
    (y,) = treadle.InferenceSession(model, device="cpu").run(None, {"x": array})
    np.testing.assert_array_equal(y, dense + dense, strict=True)


@pytest.mark.parametrize("value", [np.array(["2026"], "datetime64[D]"), [[1], [2, 3]], None])
def test_what_is_no_tensor_is_refused(value: Any) -> None:
    with pytest.raises(treadle.InvalidArgument):
        treadle.as_tensor(value)


class OnlyDlpack:
    def __init__(self, array: Array) -> None:
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_dlpack_import_shares_memory_and_keeps_it_alive() -> None:
    array = np.arange(100_000)
    tensor = treadle.as_tensor(OnlyDlpack(array))
    assert tensor.address == array.ctypes.data
    del array
    gc.collect()
    np.testing.assert_array_equal(tensor.numpy(), np.arange(100_000))


def test_dlpack_import_copies_what_is_strided() -> None:
    np.testing.assert_array_equal(treadle.as_tensor(OnlyDlpack(GRID.T[::2])), GRID.T[::2])


def test_dlpack_export_shares_memory_and_keeps_it_alive(cpu: treadle.Device) -> None:
    tensor = treadle.as_tensor(GRID, cpu)
    view = np.from_dlpack(tensor)
    assert view.ctypes.data == tensor.address
    assert np.from_dlpack(tensor, copy=True).ctypes.data != tensor.address
    del tensor
    treadle.as_tensor(0 * GRID, cpu)
    np.testing.assert_array_equal(view, GRID)


def test_dlpack_export_to_the_host(device: treadle.Device) -> None:
    np.testing.assert_array_equal(np.from_dlpack(treadle.as_tensor(GRID, device), device="cpu"), GRID)


def test_a_borrowed_array_is_not_exported_as_writable() -> None:
    assert not np.from_dlpack(treadle.as_tensor(np.frombuffer(b"constant", np.uint8))).flags.writeable
