import os
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import treadle
from tests.support.models import ARITHMETIC, parse

X = np.arange(6, dtype=np.float32).reshape(2, 3)
BIAS = np.array([10, 20, 30], np.float32)
INPUTS = {"x": X, "bias": BIAS}
POOL = parse("pool (float[1, 2, 8, 8] x) => (float[1, 2, 6, 6] y) { y = AveragePool<kernel_shape = [3, 3]>(x) }")


def test_runs_from_a_path_with_spaces_and_accents(device: treadle.Device, tmp_path: Path) -> None:
    path = tmp_path / "modèle à tester.onnx"
    path.write_bytes(ARITHMETIC)
    outputs = treadle.Model(path, device).run(INPUTS)
    assert list(outputs) == ["sum", "product"]
    assert outputs["sum"].device == device
    np.testing.assert_array_equal(outputs["sum"], X + BIAS)
    np.testing.assert_array_equal(outputs["product"], 2 * X)


def test_describes_itself(cpu: treadle.Device) -> None:
    model = treadle.Model(ARITHMETIC, cpu)
    assert model.inputs[0] == treadle.TensorInfo("x", np.dtype("float32"), ("rows", 3), True)
    assert [info.required for info in model.inputs] == [True, True, False]
    assert (model.metadata.producer, model.metadata.properties) == ("tests", {"colour": "red"})


def test_lists_take_the_declared_type_unless_that_changes_an_integer(cpu: treadle.Device) -> None:
    outputs = treadle.Model(ARITHMETIC, cpu).run({"x": [[1, 2, 3]], "bias": [0, 0, 0], "scale": 0.5})
    np.testing.assert_array_equal(outputs["product"], [[0.5, 1, 1.5]])
    negate = treadle.Model(parse("negate (int32[1] x) => (int32[1] y) { y = Neg(x) }"), cpu)
    for value in (0.5, 1 << 40):
        with pytest.raises(treadle.InvalidArgument, match="input 'x': int32 cannot hold"):
            negate.run({"x": [value]})


@pytest.mark.parametrize(
    ("inputs", "culprit"),
    [
        ({"x": X}, "bias"),
        (INPUTS | {"other": X}, "other"),
        (INPUTS | {"x": X.astype(np.float64)}, "float64"),
        (INPUTS | {"bias": BIAS[:2]}, "bias"),
    ],
)
def test_bad_inputs_are_named_and_do_no_harm(cpu: treadle.Device, inputs: dict[str, Any], culprit: str) -> None:
    model = treadle.Model(ARITHMETIC, cpu)
    with pytest.raises(treadle.InvalidArgument, match=culprit):
        model.run(inputs)
    np.testing.assert_array_equal(model.run(INPUTS)["sum"], X + BIAS)


def test_errors_have_their_kinds(cpu: treadle.Device, tmp_path: Path) -> None:
    with pytest.raises(treadle.FileError, match="absent"):
        treadle.Model(tmp_path / "absent.onnx", cpu)
    with pytest.raises(treadle.Unsupported, match="Frobnicate"):
        treadle.Model(parse("g (float[1] x) => (float[1] y) { y = Frobnicate(x) }"), cpu)
    with pytest.raises(treadle.InvalidArgument, match="no device 'abacus'"):
        treadle.Model(ARITHMETIC, "abacus")


def test_a_forced_variant_is_used(cpu: treadle.Device) -> None:
    inputs = {"x": np.ones((1, 2, 8, 8), np.float32)}
    (offered,) = (choice for step in treadle.Model(POOL, cpu).steps(inputs) for choice in step.choices)
    assert len(offered.applicable) > 1
    for variant in offered.applicable:
        model = treadle.Model(POOL, cpu, variants={offered.family: variant})
        assert model.steps(inputs)[0].choices[0].variant == variant
        assert variant in model.inspect(inputs)


def test_profile_times_each_step(device: treadle.Device) -> None:
    (step,) = treadle.Model(POOL, device).profile({"x": np.ones((1, 2, 8, 8), np.float32)})
    assert step.launches == 1 and 0 < step.seconds < 1


def test_a_recording_runs_only_when_replayed_and_reads_its_inputs_then(cpu: treadle.Device) -> None:
    model, x = treadle.Model(ARITHMETIC, cpu), treadle.as_tensor(X, cpu)
    recording = cpu.record(lambda: model.run(INPUTS | {"x": model.run(INPUTS | {"x": x})["sum"]}))
    for value in (1, 2):
        np.from_dlpack(x)[:] = value
        recording.replay()
        np.testing.assert_array_equal(recording.result["sum"], np.full_like(X, value) + 2 * BIAS)


def test_one_model_serves_many_threads(device: treadle.Device) -> None:
    model = treadle.Model(ARITHMETIC, device)

    def is_right(index: int) -> bool:
        x = np.full((1 + index % 7, 3), index, np.float32)
        return np.array_equal(model.run({"x": x, "bias": BIAS})["sum"], x + BIAS)

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(is_right, range(200)))


def test_use_after_fork_is_refused(cpu: treadle.Device) -> None:
    model = treadle.Model(ARITHMETIC, cpu)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if child == 0:
        try:
            model.run(INPUTS)
        except treadle.Unsupported as error:
            os._exit(0 if "spawn" in str(error) else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_a_memory_limit_counts_what_is_still_held(device):
    model = treadle.Model(parse("g (float[n] x) => (float[n] y) { y = Neg(x) }"), device, memory_limit=1 << 20)
    x = np.ones(100_000, np.float32)
    for _ in range(5):
        model.run({"x": x})
    held = model.run({"x": x})
    with pytest.raises(treadle.OutOfMemory, match=r"its memory limit is 1\.0 MiB"):
        model.run({"x": x})
    del held
    np.testing.assert_array_equal(model.run({"x": x})["y"], -x)
