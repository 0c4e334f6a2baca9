"""Hugging Face's own packages. They are not in this repository: docs/packages.md says how to run these tests."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.package.support import DATA

# Steps, batch, input and hidden sizes of the published benchmarks.
RNN_CASES = [
    (16, 1, 32, 32, "", "parallel_batch_vec4"),
    (32, 8, 64, 256, "", "parallel_tiled_input_proj_recurrent_subgroup_gemv"),
    (32, 4, 80, 102, "", "parallel_batch_mixed_vector"),
    (4, 2, 64, 512, "", "parallel_batch_vec4"),
    (16, 1, 64, 4096, "", "parallel_input_proj_recurrent_subgroup_gemv"),
    (64, 1, 256, 2048, "", "parallel_input_proj_recurrent_subgroup_gemv"),
    (128, 1, 256, 1024, "", "parallel_input_proj_recurrent_subgroup_gemv"),
    (64, 8, 256, 256, "--input=sequence_lens=int32:8", "parallel_input_proj_vector_seqlens"),
    (64, 8, 256, 256, "--attr=layout=1", "parallel_tiled_input_proj_recurrent_subgroup_gemv"),
    (64, 8, 256, 256, "", "parallel_tiled_input_proj_recurrent_subgroup_gemv"),
]
# The input, window, stride and padding.
POOL_CASES = [
    ("1x32x64x64", 2, 2, 0, "", "nchw2d_unrolled"),
    ("8x64x112x112", 3, 1, 1, "", "nchw2d_w3s1_reuse"),
    ("float16:8x64x112x112", 3, 1, 1, "", "nchw2d_w3s1_reuse"),
    ("float16:1x128x56x56", 3, 1, 1, "", "nchw2d_w3s1_reuse"),
    ("1x64x224x224", 7, 2, 3, "", "nchw2d_k7s2_reuse"),
    ("float16:1x64x224x224", 7, 2, 3, "", "nchw2d_k7s2_reuse"),
    ("8x64x112x114", 3, 1, 1, "", "nchw2d_w3s1_reuse_tail"),
    ("1x32x32x64x64", 2, 2, 0, "", "ncdhw3d"),
    ("8x256x1024", 3, 2, 0, "", "ncl1d"),
    ("1x512x64x64", 64, 1, 0, "", "global_window_parallel"),
    ("2x256x96x96", 96, 1, 0, "", "global_window_parallel"),
    ("4x64x128x128", 7, 1, 3, "", "nchw2d_k7s1_reuse"),
    ("2x128x96x96", 7, 1, 3, "", "nchw2d_k7s1_reuse"),
    ("1x64x112x113", 7, 1, 3, "", "nchw2d_k7s1_reuse_tail"),
    ("1x32x32x64x64", 64, 1, 0, "kernel_shape=[32,64,64]", "global_window_parallel"),
    ("8x64x112x112", 3, 1, None, "auto_pad=SAME_UPPER", "nchw2d_w3s1_reuse"),
    ("8x64x56x56", 7, 1, 0, "", "nchw2d_separable"),
    ("8x64x56x56", 7, 7, 0, "", "nchw2d"),
    ("1x32x24x24", 12, 1, 2, "", "nchw2d"),
    ("1x64x24x24", 12, 1, 2, "", "nchw2d"),
    ("1x16x56x56", 28, 28, 0, "", "window_parallel_nchw2d"),
    ("1x64x14x14", 14, 1, 6, "", "nchw2d"),
    ("1x1x24x24", 12, 2, 2, "count_include_pad=1", "window_parallel_nchw2d"),
    ("1x1x255", 128, 1, 0, "", "window_parallel_ncl1d"),
    ("1x1x256", 128, 1, 0, "", "ncl1d"),
]


@pytest.fixture
def samples():
    if "TREADLE_PACKAGE_SAMPLES" not in os.environ:
        pytest.skip("TREADLE_PACKAGE_SAMPLES names no folder of published packages")
    return Path(os.environ["TREADLE_PACKAGE_SAMPLES"])


def chosen(package, folder, words):
    device = ["--subgroups=32", "--feature=shader-f16"]
    return json.loads(package("render", folder, "--explain", "--json", *device, *filter(None, words)))["cases"][0][
        "chosen"
    ]


@pytest.mark.parametrize("name", ["RNN", "AveragePool", "Identity"])
def test_the_files_that_are_there_match_their_digests(samples, package, name):
    folder = samples / f"ai.onnx.{name}"
    report = json.loads(package("verify", folder, "--json", status=1))
    present = {path.name for path in folder.iterdir()} - {"metadata.json"}
    assert "manifest.json" in present
    assert {row["file"] for row in report["files"] if row["status"] == "intact"} == present
    assert {row["status"] for row in report["files"]} == {"intact", "missing"}


@pytest.mark.parametrize(("steps", "batch", "size", "hidden", "extra", "variant"), RNN_CASES)
def test_rnn_variants(samples, package, steps, batch, size, hidden, extra, variant):
    x = f"{batch}x{steps}x{size}" if "layout" in extra else f"{steps}x{batch}x{size}"
    inputs = [f"x={x}", f"w=1x{hidden}x{size}", f"r=1x{hidden}x{hidden}", f"b=1x{2 * hidden}"]
    assert chosen(package, samples / "ai.onnx.RNN", [*(f"--input={one}" for one in inputs), extra]) == variant


@pytest.mark.parametrize(("x", "window", "stride", "pad", "extra", "variant"), POOL_CASES)
def test_average_pool_variants(samples, package, x, window, stride, pad, extra, variant):
    axes = x.count("x") - 1
    attributes = [f"kernel_shape={[window] * axes}", f"strides={[stride] * axes}", extra]
    if pad is not None:
        attributes.append(f"pads={[pad] * 2 * axes}")
    words = [f"--input=x={x}", *(f"--attr={one}" for one in attributes if one)]
    assert chosen(package, samples / "ai.onnx.AveragePool", words) == variant


def test_identity_passes_its_tests_with_our_templates(samples, package, webgpu):
    shutil.copytree(DATA / "identity", "identity")
    for name in ("manifest.json", "test.json"):
        shutil.copyfile(samples / "ai.onnx.Identity" / name, f"identity/{name}")
    report = json.loads(package("test", "identity", "--unsealed", "--json"))
    cases = json.loads(Path("identity/test.json").read_text())["cases"]
    assert {row["name"] for row in report["results"] if row["status"] == "passed"} == {case["name"] for case in cases}
    assert report["untested_variants"] == []


@pytest.mark.skipif("TREADLE_TEST_HUB" not in os.environ, reason="TREADLE_TEST_HUB does not allow use of the Hub")
@pytest.mark.parametrize("name", ["RNN", "AveragePool"])
def test_packages_from_the_hub(package, webgpu, name):
    package("pull", f"webgpu-kernels/ai.onnx.{name}", "--version=1", "--output=pulled")
    package("verify", "pulled")
    assert json.loads(package("test", "pulled", "--json"))["passed"] > 0
