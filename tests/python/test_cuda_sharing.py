"""DLPack on an NVIDIA GPU, with whichever of PyTorch, CuPy and JAX are installed."""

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


@pytest.mark.parametrize("library", ["cupy", "jax.numpy"])
def test_other_libraries(cuda: treadle.Device, library: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    arrays = pytest.importorskip(library)
    x = arrays.asarray(np.arange(1000, dtype=np.float32))
    assert treadle.as_tensor(x).device == cuda
    y = arrays.from_dlpack(treadle.Model(NEGATE, cuda).run({"x": x})["y"])
    assert y.tolist() == [-value for value in range(1000)]
