"""DLPack on an NVIDIA GPU, with whichever of PyTorch, CuPy and JAX are installed."""

import time

import numpy as np
import pytest

import treadle
from tests.support.models import parse

NEGATE = parse("negate (float[n] x) => (float[n] y) { y = Neg(x) }")
BUSY_CYCLES = 100_000_000


@pytest.mark.parametrize("own_stream", [False, True])
def test_pytorch_in_stream_order(cuda: treadle.Device, own_stream: bool) -> None:
    torch = pytest.importorskip("torch")
    model = treadle.Model(NEGATE, cuda)
    with torch.cuda.stream(torch.cuda.Stream() if own_stream else None):
        for value in (1, 2, 3):
            x = torch.zeros(1 << 20, device="cuda")
            torch.cuda._sleep(BUSY_CYCLES)
            x += value
            shared = treadle.as_tensor(x)
            output = model.run({"x": shared})["y"]
            y = torch.from_dlpack(output)
            assert (shared.address, output.address) == (x.data_ptr(), y.data_ptr())

            # Treadle must not reuse the output's memory before PyTorch has read it.
            torch.cuda._sleep(BUSY_CYCLES)
            total = y.sum()
            del y, output
            model.run({"x": np.zeros(1 << 20, np.float32)})
            assert total.item() == -value << 20


def test_pytorch_views(cuda: treadle.Device) -> None:
    torch = pytest.importorskip("torch")
    model, x = treadle.Model(NEGATE, cuda), torch.arange(99.0, device="cuda")
    for view in (x[1:], x[::2], x[:0]):
        assert torch.equal(torch.from_dlpack(model.run({"x": view})["y"]), -view)


def test_pytorch_types_and_gradients(cuda: treadle.Device) -> None:
    torch = pytest.importorskip("torch")
    for dtype in (torch.bfloat16, torch.float16, torch.float8_e4m3fn, torch.int64, torch.bool):
        x = torch.arange(5, device="cuda").to(dtype)
        back = torch.from_dlpack(treadle.as_tensor(x))
        assert (back.dtype, back.data_ptr()) == (dtype, x.data_ptr())
    weights = torch.ones(4, device="cuda", requires_grad=True)
    assert treadle.as_tensor(weights).address == weights.data_ptr()


def test_cupy_in_stream_order(cuda: treadle.Device) -> None:
    cupy = pytest.importorskip("cupy")
    model = treadle.Model(NEGATE, cuda)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        for value in (1, 2, 3):
            x = cupy.zeros(1 << 20, np.float32)
            stream.launch_host_func(time.sleep, 0.05)
            x += value
            shared = treadle.as_tensor(x)
            output = model.run({"x": shared})["y"]
            y = cupy.from_dlpack(output)
            assert (shared.address, output.address) == (x.data.ptr, y.data.ptr)
            assert y.sum().item() == -value << 20
        strided = cupy.arange(9, dtype=np.float32)[::-2]
        assert model.run({"x": strided})["y"].numpy().tolist() == [-8, -6, -4, -2, 0]


def test_jax_in_stream_order(cuda: treadle.Device, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    model = treadle.Model(NEGATE, cuda)
    count_slowly = jax.jit(lambda x: jax.lax.fori_loop(0, 2000, lambda _, value: value + 1, x))
    for start in (0, 1, 2):
        x = count_slowly(jax.numpy.full(1 << 20, start, np.float32))
        shared = treadle.as_tensor(x)
        output = model.run({"x": shared})["y"]
        y = jax.numpy.from_dlpack(output)
        assert (shared.address, output.address) == (x.unsafe_buffer_pointer(), y.unsafe_buffer_pointer())
        np.testing.assert_array_equal(y, np.full(1 << 20, -2000 - start))
