"""Whole models against ONNX Runtime. Where the hub cannot be reached, the ResNets take seeded weights."""

import json
import subprocess
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from onnxruntime.transformers.float16 import convert_float_to_float16
from safetensors.numpy import load_file

import onnx
import treadle
from tests.models.files import Missing, find, from_hub
from tests.models.resnet import resnet, seeded_weights
from tests.models.text import SENTENCES, encoder_inputs
from tests.support.models import DIGITS, IS_FULL_RUN, Array, relative_error, run_in_onnx_runtime


@cache
def resnet_model(depth: int) -> bytes:
    try:
        trained = load_file(from_hub(f"timm/resnet{depth}.a1_in1k", "model.safetensors"))
    except Missing as reason:
        warnings.warn(f"ResNet-{depth} takes seeded weights: {reason}", stacklevel=1)
        trained = None
    return bytes(resnet(depth, (lambda name, _: trained[name]) if trained else seeded_weights).SerializeToString())


def assert_matches(model: treadle.Model, original: Path | bytes, inputs: dict[str, Array], tolerance: float) -> None:
    outputs = model.run(inputs)
    for name, expected in run_in_onnx_runtime(original, inputs).items():
        assert relative_error(outputs[name].numpy(), expected) <= tolerance


def test_digits(device: treadle.Device) -> None:
    model, inputs = treadle.Model(DIGITS / "model.onnx", device), {"images": np.load(DIGITS / "images.npy")}
    assert_matches(model, DIGITS / "model.onnx", inputs, 1e-5)
    answers = model.run(inputs)["probabilities"].numpy().argmax(1)
    assert np.mean(answers == np.load(DIGITS / "labels.npy")) > 0.95


@pytest.mark.parametrize("depth", [18, 50])
def test_resnet(device: treadle.Device, depth: int) -> None:
    if depth == 50 and device.info.is_software and not IS_FULL_RUN:
        pytest.skip("ResNet-50 on a software driver needs --full")
    pixels = np.random.default_rng(0).standard_normal((1, 3, 224, 224), np.float32)
    assert_matches(treadle.Model(resnet_model(depth), device), resnet_model(depth), {"pixels": pixels}, 1e-4)


def test_minilm_in_float16(device: treadle.Device) -> None:
    minilm = find("minilm.onnx")
    halved = convert_float_to_float16(onnx.load(minilm), keep_io_types=True).SerializeToString()
    assert_matches(treadle.Model(halved, device), minilm, encoder_inputs(SENTENCES), 1e-2)


def test_minilm_at_f16_precision(device: treadle.Device) -> None:
    if device.info.is_software and not IS_FULL_RUN:
        pytest.skip("a second precision on a software driver needs --full")
    minilm = find("minilm.onnx")
    assert_matches(treadle.Model(minilm, device, precision="f16"), minilm, encoder_inputs(SENTENCES), 3e-3)


def test_resnet_at_f16_precision(device: treadle.Device) -> None:
    if device.info.is_software and not IS_FULL_RUN:
        pytest.skip("a second precision on a software driver needs --full")
    pixels = np.random.default_rng(0).standard_normal((1, 3, 224, 224), np.float32)
    assert_matches(treadle.Model(resnet_model(18), device, precision="f16"), resnet_model(18), {"pixels": pixels}, 3e-3)


def test_minilm_compiles_nothing_after_prepare(device: treadle.Device) -> None:
    if device.info.is_software and not IS_FULL_RUN:
        pytest.skip("MiniLM at many lengths on a software driver needs --full")
    model = treadle.Model(find("minilm.onnx"), device, dimensions={"batch_size": 1})
    model.prepare({"sequence_length": (1, 512)})

    def kernels_loaded() -> int:
        return device.statistics().kernels_compiled + device.statistics().kernels_read_from_cache

    before, random = kernels_loaded(), np.random.default_rng(0)
    lengths = random.permutation(512) + 1
    takes_all = device.backend == "cuda" or (IS_FULL_RUN and not device.info.is_software)
    for length in lengths if takes_all else [512, *lengths[:6], 1]:
        outputs = model.run(encoder_inputs(random.integers(1000, 30000, (1, length))))
        assert np.isfinite(outputs["last_hidden_state"]).all()
    assert kernels_loaded() == before


def benchmark(build: Path, model: str | Path, *options: str) -> Any:
    """In a new process, where nothing is loaded yet."""
    return json.loads(subprocess.check_output([build / "bin/treadle", "bench", model, "--json", "--runs=1", *options]))


@pytest.mark.usefixtures("cuda")
def test_minilm_answers_soon(build: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("TREADLE_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("CUDA_CACHE_DISABLE", "1")
    minilm = find("minilm.onnx")
    cold, warm = (benchmark(build, minilm, "--device=cuda", "--dim=sequence_length=128") for _ in range(2))
    assert cold["kernels_compiled"] > 0 and cold["first_answer_ms"] < 3000
    assert warm["kernels_compiled"] == 0 and warm["first_answer_ms"] < 1000


@pytest.mark.parametrize("name", ["cpu", "cuda"])
def test_resnet50_fits_its_memory_bound(build: Path, name: str, request: pytest.FixtureRequest, tmp_path: Path) -> None:
    request.getfixturevalue(name)
    (tmp_path / "model.onnx").write_bytes(resnet_model(50))
    weights = sum(len(weight.raw_data) for weight in onnx.load_from_string(resnet_model(50)).graph.initializer)
    # The first stage's sums each have two inputs and an output of this shape, in float32.
    largest_live_set = 3 * (256 * 56 * 56) * 4
    assert benchmark(build, tmp_path / "model.onnx", f"--device={name}")["peak_bytes"] <= weights + 2 * largest_live_set
