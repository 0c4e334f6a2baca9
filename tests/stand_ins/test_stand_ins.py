"""What a user sees of the back ends that run on stand-ins, and that the device suite notices a wrong emitter."""

import json
import os
import subprocess
from pathlib import Path

import pytest

DEVICES = ["hip:1", "levelzero:0", "metal"]
CASES = Path(__file__).parent.parent / "onnx/cases"

# Each is a device, a change to what its emitter writes, and a part of the suite. For SPIR-V, opcodes are changed.
PLANTS = [
    ("hip:1", "__syncthreads(); => ;", "DeviceMemory.Barriers*"),
    ("hip:1", "__builtin_amdgcn_wave_barrier(); => ;", "DeviceSubgroups.Barrier*"),
    ("hip:1", "4 * part + i => 4 * i + part", "DeviceFragments.Products*"),
    ("hip:2", "2 * i + part => 8 * part + i", "DeviceFragments.Products*"),
    ("hip:2", "rint( => trunc(", "DeviceArithmetic.Float32*"),
    ("hip:2", "typedef signed char => typedef unsigned char", "DeviceConversions.Between*"),
    ("metal", "simd_shuffle_xor( => simd_shuffle(", "DeviceSubgroups.Shuffles*"),
    ("metal", "0), true) => 0), false)", "DeviceFragments.Products*"),
    ("metal", " && seen == expected =>  && false", "DeviceMemory.AtomicsReturn*"),
    ("metal", "u64(scalars[ => u64((u32)scalars[", "DeviceIndices.Scalar*"),
    ("levelzero:0", "195 => 194", "DeviceArithmetic.Int32*"),  # An arithmetic shift becomes a logical one,
    ("levelzero:0", "114 => 113", "DeviceConversions.Between*"),  # a signed widening an unsigned one,
    ("levelzero:0", "236 => 237", "DeviceMemory.IntegerAtomics*"),  # and a signed minimum an unsigned one.
]


def run(program, *arguments, **environment):
    return subprocess.run([program, *arguments], env=os.environ | environment, capture_output=True, text=True)


@pytest.mark.parametrize(("device", "plant", "tests"), PLANTS)
def test_a_planted_error_gives_a_wrong_result(build, device, plant, tests):
    arguments = build / "bin/treadle_tests", f"--gtest_filter=On/{tests}"
    result = run(*arguments, TREADLE_TEST_DEVICES=device, TREADLE_TEST_PLANT=plant)
    assert result.returncode == 1 and "[  FAILED  ]" in result.stdout
    assert "exception" not in result.stdout


@pytest.mark.parametrize("device", DEVICES)
def test_models_run_and_their_kernels_are_cached(build, device, tmp_path):
    cases = sorted(path.parent for path in CASES.glob("*/model.onnx"))
    cases = cases if "TREADLE_TEST_FULL" in os.environ else cases[::8]

    def check():
        result = run(build / "bin/treadle", "check", "--device", device, *cases, TREADLE_CACHE_DIR=str(tmp_path))
        assert result.returncode == 0, result.stdout + result.stderr
        return {path: path.stat().st_ino for path in tmp_path.rglob("*") if path.is_file()}

    cached = check()
    assert cached and check() == cached


def test_auto_passes_them_over(build):
    listed = json.loads(run(build / "bin/treadle", "devices", "--json").stdout)
    assert {"hip:0", "levelzero:0", "metal:0"} <= {device["name"] for device in listed if device["available"]}
    [chosen] = json.loads(run(build / "bin/treadle", "devices", "--json", "--device", "auto").stdout)
    assert chosen["name"].partition(":")[0] not in ("hip", "levelzero", "metal")


@pytest.mark.skipif(Path("/dev/kfd").exists(), reason="there is an AMD GPU")
def test_the_real_hip_has_every_function(build):
    compiler = Path(os.environ["TREADLE_TEST_HIPRTC"])
    libraries = {
        "TREADLE_HIP_LIBRARY": str(compiler.with_name("libamdhip64.so")),
        "TREADLE_HIPRTC_LIBRARY": str(compiler),
    }
    assert "HIP sees no GPU" in run(build / "bin/treadle", "devices", "--device", "hip", **libraries).stderr


@pytest.mark.skipif(Path("/dev/dri").exists(), reason="there may be an Intel GPU")
def test_the_real_level_zero_loader_has_every_function(build):
    result = run(build / "bin/treadle", "devices", "--device", "levelzero", TREADLE_LEVEL_ZERO_LIBRARY="")
    assert "found no driver with a GPU" in result.stderr
