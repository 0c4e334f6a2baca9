"""Runs the C++ tests, in shards over the cores, then the Python tests, and adds up the results."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

import onnx

ROOT = Path(__file__).resolve().parent.parent
PYTEST_FOUND_NO_TESTS = 5
# These load GPU drivers, whose leaks are not ours to report.
DRIVER_TESTS = "VulkanStart.*:WebGpuDrivers.*:WgpuLibrary.*"

# lavapipe's subgroups are its vector width over 32, and 8 wide by default.
OTHER_GPU_SHAPES = {
    "subgroups of 4": {"TREADLE_TEST_DEVICES": "vulkan webgpu", "LP_NATIVE_VECTOR_WIDTH": "128"},
    "subgroups of 16": {"TREADLE_TEST_DEVICES": "vulkan webgpu", "LP_NATIVE_VECTOR_WIDTH": "512"},
    "no optional features": {"TREADLE_TEST_DEVICES": "vulkan,minimal webgpu,limits=default"},
}
MODELS_ON_EVERY_SHAPE = "(test_resnet and 18) or (test_matches_onnx_runtime and minilm and not quantized)"

# The stand-ins' GPUs: gfx90a, gfx942, gfx1100, gfx1201 and gfx1030; a plain one, dg2 and pvc; and Apple's.
STAND_INS = {
    "HIP": "hip:0 hip:1 hip:2 hip:3 hip:4",
    "Level Zero": "levelzero:0 levelzero:1 levelzero:2",
    "Metal": "metal",
}
SELFTESTS_ON_STAND_INS = "On/Selftest.*/hip_1:On/Selftest.*/levelzero_0:On/Selftest.*/metal"


@dataclass
class Tally:
    passed: int = 0
    failed: list[str] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)

    def add(self, label: str, status: int, report: Path) -> None:
        """Counts a JUnit report. A crash or a leak fails a process even when none of its tests did."""
        failed_before = len(self.failed)
        for case in ElementTree.parse(report).iter("testcase") if report.exists() else ():
            skip = case.find("skipped")
            if case.find("failure") is not None or case.find("error") is not None:
                self.failed.append(f"{case.get('classname')}.{case.get('name')}")
            elif skip is not None:
                self.skipped[(skip.get("message") or "no reason given").strip().splitlines()[-1]] += 1
            else:
                self.passed += 1
        if (status != 0 or not report.exists()) and len(self.failed) == failed_before:
            self.failed.append(f"{label} ended with status {status}")

    def print(self) -> None:
        for reason, count in self.skipped.most_common():
            print(f"skipped {count}: {reason}")
        for name in self.failed:
            print(f"failed: {name}")
        print(f"{self.passed} passed, {len(self.failed)} failed, {self.skipped.total()} skipped")


def with_validation(environment: dict[str, str]) -> dict[str, str]:
    """Turns on Vulkan's validation layer where ./dev has installed it."""
    if not (prefix := environment.get("TREADLE_TEST_GPU_PREFIX")):
        return environment
    devices = environment.get("TREADLE_TEST_DEVICES", "cpu cpu,check cuda vulkan webgpu").split()
    return environment | {
        "TREADLE_TEST_DEVICES": " ".join(f"{name},validate" if name.startswith("vulkan") else name for name in devices),
        # The layer is found there, and so is the C++ library that it needs, which is newer than Debian's.
        "LD_LIBRARY_PATH": f"{prefix}/lib",
    }


def with_stand_ins(build: Path, environment: dict[str, str]) -> dict[str, str]:
    prefix = environment["TREADLE_TEST_VENDOR_PREFIX"]
    return environment | {
        "TREADLE_HIP_LIBRARY": f"{build}/lib/libstand_in_hip.so",
        "TREADLE_HIPRTC_LIBRARY": f"{build}/lib/libstand_in_hip.so",
        "TREADLE_LEVEL_ZERO_LIBRARY": f"{build}/lib/libstand_in_levelzero.so",
        "TREADLE_METAL_LIBRARY": f"{build}/lib/libstand_in_metal.so",
        "TREADLE_TEST_REQUIRE": "hip levelzero metal",
        "TREADLE_TEST_HIPRTC": f"{prefix}/lib/libhiprtc.so",
        "TREADLE_TEST_OCLOC": shutil.which("ocloc") or "ocloc",
        "TREADLE_TEST_CLANG": shutil.which("clang-22") or "clang-22",
        "LD_LIBRARY_PATH": f"{prefix}/lib",
        "OCL_ICD_VENDORS": f"{prefix}/etc/OpenCL/vendors",
        # With its default way of running a workgroup, PoCL 7.1 gets the radix sort wrong.
        "POCL_WORK_GROUP_METHOD": "cbs",
    }


def run_cpp_tests(title: str, build: Path, pattern: str, environment: dict[str, str], tally: Tally) -> None:
    cores = os.cpu_count() or 1
    # More shards than cores, so that one slow shard does not leave the other cores idle.
    shards = 2 * cores

    def run_shard(index: int) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [build / "bin/treadle_tests", f"--gtest_filter={pattern}", f"--gtest_output=xml:{reports}/{index}.xml"],
            env=environment | {"GTEST_TOTAL_SHARDS": str(shards), "GTEST_SHARD_INDEX": str(index)},
            cwd=ROOT,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )

    start = time.monotonic()
    with tempfile.TemporaryDirectory() as reports, ThreadPoolExecutor(cores) as pool:
        for index, result in enumerate(pool.map(run_shard, range(shards))):
            label = f"{title}, shard {index + 1} of {shards}"
            print(f"{label}: {'failed' if result.returncode else 'ok'} ({time.monotonic() - start:.0f} s)", flush=True)
            if result.returncode:
                print(without_passing_tests(result.stdout), flush=True)
            tally.add(label, result.returncode, Path(reports) / f"{index}.xml")


def without_passing_tests(log: str) -> str:
    kept: list[str] = []
    start = 0
    for line in log.splitlines():
        if line.startswith("[ RUN      ]"):
            start = len(kept)
        if line.startswith(("[       OK ]", "[  SKIPPED ]")):
            del kept[start:]
        elif line and not line.startswith("[----------]"):
            kept.append(line)
        if line.startswith(("[  FAILED  ]", "[==========]")):
            start = len(kept)
    return "\n".join(kept)


def run_python_tests(
    build: Path, only: str, environment: dict[str, str], report: Path, tally: Tally, *folders: str
) -> None:
    report.unlink(missing_ok=True)
    status = subprocess.call(
        [sys.executable, "-m", "pytest", "--quiet", "-k", only, f"--junit-xml={report}", *folders],
        env=environment | {"PYTHONPATH": str(build / "python"), "TREADLE_BUILD_DIR": str(build)},
        cwd=ROOT,
    )
    tally.add("pytest", 0 if only and status == PYTEST_FOUND_NO_TESTS else status, report)


def run_on_other_shapes(build: Path, only: str, report: Path, tally: Tally) -> None:
    for title, settings in OTHER_GPU_SHAPES.items():
        environment = with_validation(os.environ | settings)
        run_cpp_tests(title, build, f"On/*{only}*", environment, tally)
        if not only:
            run_python_tests(build, MODELS_ON_EVERY_SHAPE, environment, report, tally)


def run_on_stand_ins(build: Path, only: str, report: Path, tally: Tally) -> None:
    environment = with_stand_ins(build, dict(os.environ))
    pattern = f"On/*{only}*" if only else f"On/Device*:{SELFTESTS_ON_STAND_INS}"
    # Each has its own process, since the vendors' compilers bring their own copies of LLVM.
    for title, devices in STAND_INS.items():
        run_cpp_tests(title, build, pattern, environment | {"TREADLE_TEST_DEVICES": devices}, tally)
    run_python_tests(build, only, environment, report, tally, "tests/stand_ins")


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev test", description=__doc__)
    parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--full", action="store_true", help="run the long matrices whole")
    parser.add_argument("--gpu-shapes", action="store_true", help="also imitate other GPUs with lavapipe")
    parser.add_argument("--sanitize", action="store_true", help="run the CPU device's C++ tests under the sanitizers")
    parser.add_argument("--web", action="store_true", help="run the browser's build in Chromium, and nothing else")
    parser.add_argument("--stand-ins", action="store_true", help="run HIP, Level Zero and Metal, and nothing else")
    parser.add_argument("--only", default="", metavar="PATTERN", help="run the tests whose names contain PATTERN")
    options = parser.parse_args()

    os.environ.setdefault("TREADLE_ONNX_TEST_DATA", str(Path(onnx.__file__).parent / "backend/test/data"))
    if options.full:
        os.environ["TREADLE_TEST_FULL"] = "1"
    if options.sanitize:
        os.environ["TREADLE_TEST_DEVICES"] = "cpu"
        os.environ.setdefault("ASAN_OPTIONS", "allocator_may_return_null=1")
        os.environ.setdefault("UBSAN_OPTIONS", "print_stacktrace=1")

    tally = Tally()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.setdefault("TREADLE_CACHE_DIR", f"{scratch}/cache")
        report = Path(scratch) / "pytest.xml"
        if options.sanitize:
            run_cpp_tests("Sanitized", options.build, f"*{options.only}*-{DRIVER_TESTS}", dict(os.environ), tally)
        elif options.web:
            run_python_tests(options.build, options.only, dict(os.environ), report, tally, "tests/web")
        elif options.stand_ins:
            run_on_stand_ins(options.build, options.only, report, tally)
        else:
            run_cpp_tests("C++ tests", options.build, f"*{options.only}*", with_validation(dict(os.environ)), tally)
            if options.gpu_shapes:
                run_on_other_shapes(options.build, options.only, report, tally)
            run_python_tests(options.build, options.only, dict(os.environ), report, tally)
    tally.print()
    return 0 if tally.passed and not tally.failed else 1


if __name__ == "__main__":
    sys.exit(main())
