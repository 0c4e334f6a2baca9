import numpy as np
import pytest
import safetensors.numpy

import treadle
from tests.training import cases
from treadle import nn


def new_state(seed, units=3):
    rng = treadle.random.Generator(seed, device="cpu")
    model = nn.Sequential(nn.Linear(2, units, rng=rng), nn.BatchNorm(units, rng=rng), nn.Dropout(rng=rng))
    return {"model": model, "optimizer": treadle.optim.AdamW(model, 0.1, loss_scaling=treadle.optim.LossScaling(8))}


def take_step(state):
    x = treadle.asarray(cases.seeded("x", (6, 2)).astype(np.float32), device="cpu")
    return float(state["optimizer"].minimize(lambda: ((state["model"](x) - x[:, :1]) ** 2).mean()))


def contents(state):
    return {f"{part}.{name}": tensor.numpy() for part in state for name, tensor in state[part].state().items()}


@pytest.fixture
def saved(tmp_path):
    state, path = new_state(1), tmp_path / "état 1.safetensors"
    take_step(state)
    nn.save_checkpoint(path, state)
    return state, path


def test_other_libraries_read_them_and_write_weights(saved):
    state, path = saved
    np.testing.assert_equal(safetensors.numpy.load_file(path), contents(state))
    assert [file.name for file in path.parent.iterdir()] == [path.name]
    weights = {"weight": np.full((3, 2), 0.5, np.float16), "bias": np.ones(3), "other": np.zeros(1)}
    safetensors.numpy.save_file(weights, path)
    layer = state["model"].layers[0]
    with pytest.raises(treadle.FileError, match="it has other"):
        nn.load_checkpoint(path, layer)
    nn.load_checkpoint(path, layer, allow_extra=True)
    assert layer(np.ones(2, np.float32)).tolist() == [2, 2, 2]


def test_version_1_goes_on_as_it_would_have(saved):
    """The file is that of `saved`, as the first release wrote it."""
    (state, _), resumed = saved, new_state(2)
    nn.load_checkpoint(cases.DATA / "version1.safetensors", resumed)
    assert [take_step(resumed) for _ in range(3)] == pytest.approx([take_step(state) for _ in range(3)], rel=1e-5)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-1] + bytes([data[-1] ^ 1]), r"\w+\.\S+ is damaged"),
        (lambda data: data[:-1], ""),
        (lambda data: data[:40], ""),
        (lambda data: b"", ""),
        (lambda data: data.replace(b'checkpoint":"1"', b'checkpoint":"7"'), "version 7"),
        (lambda data: data.replace(b'"F32"', b'"I32"', 1), "is int32"),
        (lambda data: data.replace(b'"optimizer.step"', b'"optimizer.stop"'), "it lacks optimizer.step"),
    ],
)
def test_a_damaged_file_is_named_and_changes_nothing(saved, damage, message):
    (_, path), state = saved, new_state(2)
    before = contents(state)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(treadle.FileError, match=f"état 1.safetensors: .*{message}"):
        nn.load_checkpoint(path, state)
    np.testing.assert_equal(contents(state), before)


def test_other_shapes_are_named(saved):
    with pytest.raises(treadle.FileError, match=r"model.0.bias is float32 of shape \[3\] here, but must be .* \[4\]"):
        nn.load_checkpoint(saved[1], new_state(1, units=4))


def test_what_cannot_be_saved_leaves_the_old_file(saved):
    state, path = saved
    before = path.read_bytes()
    with pytest.raises(treadle.InvalidArgument, match="cannot hold epoch, which is of type int"):
        nn.save_checkpoint(path, state | {"epoch": 3})
    with pytest.raises(treadle.FileError, match="missing"):
        nn.save_checkpoint(path / "missing", state)
    assert path.read_bytes() == before
