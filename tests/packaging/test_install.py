import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.models import DIGITS


def output_of(*command: str | Path) -> str:
    environment = os.environ | {"TREADLE_DEVICE": "cpu"}
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def prefix(build: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """An installation that has been moved, as an unpacked archive is."""
    folder = tmp_path_factory.mktemp("install")
    output_of("cmake", "--install", build, "--strip", "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


def test_a_cmake_project_builds_against_the_installed_library(prefix: Path, tmp_path: Path) -> None:
    project = shutil.copytree(DIGITS.parent, tmp_path / "project")
    output_of("cmake", "-S", project, "-B", tmp_path, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", tmp_path)
    answer = re.search(
        r"(\d+) of 200 held-out digits are right", output_of(tmp_path / "classify_digits", project / "digits")
    )
    assert answer and int(answer[1]) > 190


def test_the_c_interface_is_c(prefix: Path, tmp_path: Path) -> None:
    source, program = tmp_path / "main.c", tmp_path / "main"
    source.write_text("#include <treadle/treadle.h>\nint main(void) { return *treadle_last_error(); }\n")
    (library,) = prefix.rglob("libtreadle.so")
    output_of("cc", "-std=c99", "-Wpedantic", "-Werror", "-I", prefix / "include", source, library, "-o", program)
    assert subprocess.call([program], env={"LD_LIBRARY_PATH": library.parent}) == 0


def test_the_installed_program_runs_a_model(prefix: Path) -> None:
    assert "probabilities" in output_of(prefix / "bin/treadle", "run", DIGITS / "model.onnx", "--random")


def test_the_library_is_small_and_needs_only_the_system(prefix: Path) -> None:
    (library,) = prefix.rglob("libtreadle.so")
    assert library.stat().st_size < 15e6
    needed = re.findall(r"NEEDED.*\[(.*?)\.so", output_of("readelf", "--dynamic", library))
    assert {name for name in needed if not name.startswith("ld-")} <= {"libc", "libm", "libgcc_s", "libstdc++"}


def test_the_python_package_carries_the_program() -> None:
    assert output_of(sys.executable, "-m", "treadle", "--version").startswith("treadle ")
