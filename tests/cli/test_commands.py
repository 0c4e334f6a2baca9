import json
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from PIL import Image

import onnx
from tests.support.models import ARITHMETIC, DIGITS, parse

X = np.arange(6, dtype=np.float32).reshape(2, 3)
BIAS = np.array([10, 20, 30], np.float32)

Treadle = Callable[..., subprocess.CompletedProcess[str]]


@pytest.fixture
def treadle(build: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Treadle:
    """Runs the program on the CPU, in a folder that holds a model and its inputs."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TREADLE_DEVICE", "cpu")
    Path("model.onnx").write_bytes(ARITHMETIC)
    np.save("x.npy", X)
    onnx.save_tensor(onnx.numpy_helper.from_array(BIAS), "bias.pb")
    np.savez_compressed("both.npz", x=X, bias=BIAS)

    def run(*words: str | Path, status: int = 0) -> subprocess.CompletedProcess[str]:
        result = subprocess.run([build / "bin/treadle", *words], capture_output=True, text=True, timeout=120)
        assert result.returncode == status, result.stderr
        return result

    return run


def json_of(treadle: Treadle, *words: str | Path, status: int = 0) -> Any:
    return json.loads(treadle(*words, "--json", status=status).stdout)


def test_devices_gives_capabilities_or_a_reason(treadle: Treadle) -> None:
    devices = json_of(treadle, "devices")
    assert {device["name"].partition(":")[0] for device in devices} >= {"cpu", "cuda", "vulkan", "webgpu"}
    assert all(device["capabilities"] if device["available"] else device["reason"] for device in devices)
    assert treadle("devices", "--device", "cpu").stdout.startswith("cpu:0")


@pytest.mark.parametrize(
    ("backend", "variable", "remedy"),
    [
        ("hip", "TREADLE_HIP_LIBRARY", "install ROCm"),
        ("levelzero", "TREADLE_LEVEL_ZERO_LIBRARY", "install its loader"),
        ("metal", "TREADLE_METAL_LIBRARY", "part of macOS"),
    ],
)
def test_a_missing_driver_is_named(treadle, monkeypatch, backend, variable, remedy):
    monkeypatch.setenv(variable, "libmissing.so")
    [listed] = [device for device in json_of(treadle, "devices") if device["name"] == backend]
    assert not listed["available"] and remedy in listed["reason"]
    refusal = treadle("selftest", "--device", backend, status=1).stderr
    assert "libmissing.so" in refusal and remedy in refusal


def test_selftest_reports_every_family(treadle: Treadle) -> None:
    report = json_of(treadle, "selftest")
    refusal = treadle("run", "model.onnx", "--variant", "pol=separable", status=1).stderr
    # The parts of a split reduction have no problem of their own, and pointwise work has no variants.
    families = set(refusal.strip().partition("choose from ")[2].split(", ")) - {"reduce_part"} | {"pointwise"}
    assert {result["family"] for result in report["results"]} == families
    assert all(result["error"] <= result["tolerance"] for result in report["results"])
    assert "matmul/wgmma" in report["variants_not_run"]
    assert treadle("selftest").stdout.endswith(f"\n{report['passed']} passed, 0 failed\n")


@pytest.mark.parametrize("inputs", [["--input", "x=x.npy", "--input", "bias=bias.pb"], ["--input", "both.npz"]])
def test_run_writes_each_output(treadle: Treadle, inputs: list[str]) -> None:
    result = treadle("run", *inputs, "model.onnx", "--output", "new földer/inner")
    assert result.stdout.startswith("sum: float32 [2, 3]")
    np.testing.assert_array_equal(np.load("new földer/inner/sum.npy"), X + BIAS)
    np.testing.assert_array_equal(np.load("new földer/inner/product.npy"), 2 * X)


def save_as_version(version):
    def save(path, array):
        with Path(path).open("wb") as file:
            np.lib.format.write_array(file, array, version)

    return save


FILES = {
    "version 1.npy": save_as_version((1, 0)),
    "version 2.npy": save_as_version((2, 0)),
    "version 3.npy": save_as_version((3, 0)),
    "fortran.npy": lambda path, array: np.save(path, np.asfortranarray(array)),
    "big-endian.npy": lambda path, array: np.save(path, array.astype(">f4")),
    "données à lr=3.npy": np.save,
    "named.npz": lambda path, array: np.savez_compressed(path, x=array),
    "unnamed.npz": np.savez,
    "tensor.pb": lambda path, array: onnx.save_tensor(onnx.numpy_helper.from_array(array), path),
}


@pytest.mark.parametrize("file", FILES)
def test_run_reads_files_as_people_save_them(treadle: Treadle, file: str) -> None:
    Path("mon modèle.onnx").write_bytes(parse("g (float[n, 3] x) => (float[n, 3] y) { y = Neg(x) }"))
    for array, name in (X, file), (X[:0], file.upper()):
        FILES[file](file, array)
        Path(file).rename(name)
        treadle("run", "mon modèle.onnx", "--input", name, "--output", ".")
        np.testing.assert_array_equal(np.load("y.npy"), -array, strict=True)


@pytest.mark.parametrize("dtype", ["BFLOAT16", "FLOAT8E4M3FN", "INT4"])
def test_run_writes_types_that_numpy_lacks_as_onnx_tensors(treadle: Treadle, dtype: str) -> None:
    code = onnx.TensorProto.DataType.Value(dtype)
    Path("model.onnx").write_bytes(
        parse(f"g (float[2, 3] x) => ({dtype.lower()}[2, 3] y) {{ y = Cast<to = {code}>(x) }}")
    )
    treadle("run", "model.onnx", "--input", "x.npy", "--output", ".")
    y = onnx.load_tensor("y.pb")
    assert y.data_type == code
    np.testing.assert_array_equal(onnx.numpy_helper.to_array(y).astype(np.float32), X)


def test_run_keeps_outputs_inside_their_folder(treadle: Treadle) -> None:
    model = onnx.load_from_string(parse("g (float[2, 3] x) => (float[2, 3] y) { y = Neg(x) }"))
    model.graph.output[0].name = model.graph.node[0].output[0] = '../50% "y"'
    onnx.save(model, "model.onnx")
    (output,) = json_of(treadle, "run", "model.onnx", "--input", "x.npy", "--output", "out")["outputs"]
    assert output == {"name": '../50% "y"', "dtype": "float32", "shape": [2, 3], "file": 'out/..%2F50%25 "y".npy'}
    np.testing.assert_array_equal(np.load(output["file"]), -X)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float", "double"])
def test_random_inputs_are_spread_and_sized(treadle: Treadle, dtype: str) -> None:
    Path("model.onnx").write_bytes(parse(f"g ({dtype}[n, m] x) => (float[n, m] y) {{ y = Cast<to = 1>(x) }}"))
    treadle("run", "model.onnx", "--random", "--dim", "m=9999", "--output", ".")
    values = np.load("y.npy")
    assert values.shape == (1, 9999)
    np.testing.assert_array_equal(np.unique(values), np.linspace(-1, 1, 257))


@pytest.mark.parametrize(("file", "size"), [("photo.png", (12, 50)), ("photo.JPG", (30, 20))])
def test_images_match_pillow(treadle: Treadle, file: str, size: tuple[int, int]) -> None:
    Path("model.onnx").write_bytes(parse("g (float[1, 3, h, w] x) => (float[1, 3, h, w] y) { y = Neg(x) }"))
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)).save(file, subsampling=0)
    options = "--resize", "{}x{}".format(*size), "--mean", "0.1,0.2,0.3", "--std", "0.5"
    treadle("run", "model.onnx", "--input", file, *options, "--output", ".")
    pixels = (-np.load("y.npy")[0].transpose(1, 2, 0) * 0.5 + [0.1, 0.2, 0.3]) * 255
    # Pillow rounds to bytes after each axis, and JPEG decoders differ a little.
    np.testing.assert_allclose(pixels, np.asarray(Image.open(file).resize(size, Image.Resampling.BILINEAR)), atol=3)


def test_an_image_suits_open_channels_and_float16(treadle: Treadle) -> None:
    Path("model.onnx").write_bytes(parse("g (float16[n, c, h, w] x) => (float16[n, c, h, w] y) { y = Neg(x) }"))
    Image.new("RGB", (2, 1), (255, 0, 51)).save("photo.png")
    treadle("run", "model.onnx", "--input", "photo.png", "--output", ".")
    np.testing.assert_array_equal(np.load("y.npy")[0, :, 0, 0], np.float16([-1, 0, -0.2]))


def test_run_takes_the_items_of_a_sequence(treadle: Treadle) -> None:
    graph = "g (seq(float[rows, 3]) s) => (float[n, 3] y) { y = ConcatFromSequence<axis = 0>(s) }"
    Path("model.onnx").write_bytes(parse(graph))
    treadle("run", "model.onnx", "--input", "s[0]=x.npy", "--input", "s[1]=x.npy", "--output", ".")
    np.testing.assert_array_equal(np.load("y.npy"), np.concatenate([X, X]))
    assert "s[0] is random" in treadle("run", "model.onnx", "--random").stderr


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("", 2, "Usage"),
        ("frobnicate", 2, "frobnicate"),
        ("run", 2, "model"),
        ("check", 2, "directories"),
        ("run model.onnx --dim rows=many", 2, "whole number"),
        ("run model.onnx --precision f8", 2, "f8"),
        ("bench model.onnx --runs 0", 2, "--runs"),
        ("run model.onnx --mean 1,2", 2, "one number or three"),
        ("run model.onnx --input x=photo.png", 1, "cannot take an image"),
        ("run model.onnx --std 1,0,1", 2, "divided by 0"),
        ("run model.onnx --memory-limit lots", 2, "such as 500MB"),
        ("run model.onnx --random --dim rows=9999 --memory-limit 1.5KiB", 1, "memory limit is 1.5 KiB"),
        ("run model.onnx --random --compare abacus", 1, "no device 'abacus'"),
        ("cache burn", 2, "burn"),
        ("run absent.onnx", 1, "absent.onnx"),
        ("run x.npy --random", 1, "x.npy"),
        ("run model.onnx --input x=x.npy", 1, "no value for bias"),
        ("run model.onnx --input z=x.npy", 1, "no input 'z'"),
        ("run model.onnx --input x.npy", 1, "which input"),
        ("run model.onnx --input both.npz --input x=x.npy", 1, "given twice"),
        ("run model.onnx --input x=x.npy --input bias=x.npy", 1, "bias"),
        ("run model.onnx --random --output x.npy", 1, "x.npy"),
        ("run model.onnx --random --device abacus", 1, "no device 'abacus'"),
        ("check nowhere", 1, "nowhere"),
    ],
)
def test_mistakes(treadle: Treadle, words: str, status: int, message: str) -> None:
    result = treadle(*words.split(), status=status)
    assert message in result.stderr and not result.stdout


def test_check_tells_right_from_wrong(treadle: Treadle) -> None:
    for name, factor in (("right", 2), ("wrong", 3)):
        data = Path("cases", name, "test_data_set_0")
        data.mkdir(parents=True)
        (data.parent / "model.onnx").write_bytes(ARITHMETIC)
        for file, array in {"input_0": X, "input_1": BIAS, "output_0": X + BIAS, "output_1": factor * X}.items():
            onnx.save_tensor(onnx.numpy_helper.from_array(array), data / f"{file}.pb")
    assert treadle("check", "cases/right").stdout.endswith("1 passed, 0 failed\n")
    right, wrong = json_of(treadle, "check", "cases/right", "cases/wrong", status=1)["results"]
    assert (right["status"], wrong["status"]) == ("passed", "failed") and "product" in wrong["message"]


def test_run_finds_the_node_at_fault(treadle: Treadle) -> None:
    assert "agrees with cpu,check" in treadle("run", "model.onnx", "--random", "--compare", "cpu,check").stdout
    Path("model.onnx").write_bytes(parse("g (float[2, 3] x) => (float[2, 3] y) { a = Div(x, x) y = Neg(a) }"))
    fault = json_of(treadle, "run", "model.onnx", "--input", "x.npy", "--find-nan", status=1)
    assert (fault["node"], fault["fault"]) == ("Div node that makes 'a'", "1 of its 6 values are NaN")


def test_inspect_shows_the_variants(treadle: Treadle) -> None:
    plan = json_of(treadle, "inspect", DIGITS / "model.onnx")
    choices = [choice for step in plan["steps"] for choice in step["choices"]]
    assert {"pool", "recurrent"} <= {choice["family"] for choice in choices}
    text = treadle("inspect", DIGITS / "model.onnx").stdout
    assert all(choice["variant"] in text for choice in choices)


def test_profile_names_nodes_and_writes_a_trace(treadle: Treadle) -> None:
    assert "GRU" in treadle("profile", DIGITS / "model.onnx", "--trace", "trace.json").stdout
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    assert len(events) > 3 and all(event["dur"] > 0 for event in events)


def test_bench_times_the_runs_asked_for(treadle: Treadle) -> None:
    result = json_of(treadle, "bench", "model.onnx", "--runs", "7")
    assert result["runs"] == 7
    assert 0 < result["minimum_ms"] <= result["median_ms"] <= result["p90_ms"]


def test_cache_clear_removes_only_kernels(treadle: Treadle, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("TREADLE_CACHE_DIR", ".")
    Path("0123.treadle-kernel").write_bytes(bytes(100))
    assert json_of(treadle, "cache") == {"directory": ".", "kernels": 1, "bytes": 100}
    assert json_of(treadle, "cache", "clear")["kernels"] == 0
    assert Path("model.onnx").exists()
