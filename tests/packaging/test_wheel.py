"""Installs the package as users do, each way in a new virtual environment outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from tests.support.models import DIGITS, IS_FULL_RUN

pytestmark = pytest.mark.skipif(not IS_FULL_RUN, reason="building the package needs --full")

ROOT = DIGITS.parents[1]
CLASSIFY = """
import sys, numpy, treadle
assert treadle.__file__.startswith(sys.prefix)
session = treadle.InferenceSession("digits/model.onnx", device=sys.argv[1])
numpy.save("probabilities.npy", session.run(None, {"images": numpy.load("digits/images.npy")})[0])
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a program of a new environment, which can find nothing of the build."""
    shutil.copytree(DIGITS, tmp_path / "digits")
    monkeypatch.chdir(tmp_path)
    for name in ("PYTHONPATH", "LD_LIBRARY_PATH", "TREADLE_WGPU_LIBRARY"):
        monkeypatch.delenv(name, raising=False)
    subprocess.run([sys.executable, "-m", "venv", "environment"], check=True)
    return lambda program, *words: subprocess.run([f"environment/bin/{program}", *words], check=True)


def check_answers():
    answers = np.load("probabilities.npy").argmax(axis=1)
    Path("probabilities.npy").unlink()
    assert np.mean(answers == np.load("digits/labels.npy")) > 0.95


def check_installation(run):
    run("python", "-c", CLASSIFY, "cpu")
    check_answers()
    run("treadle", "run", "digits/model.onnx", "--input", "digits/images.npy", "--output", ".", "--device", "cpu")
    check_answers()


def test_the_wheel_is_small_and_whole(run, tmp_path):
    subprocess.run([ROOT / "dev", "package", tmp_path / "dist"], check=True)
    (wheel,) = tmp_path.glob("dist/treadle-*manylinux*.whl")
    assert wheel.stat().st_size < 15e6
    assert {"treadle/py.typed", "treadle/_native.pyi"} <= set(zipfile.ZipFile(wheel).namelist())
    run("pip", "install", "--quiet", "--no-compile", f"{wheel}[webgpu]")
    check_installation(run)
    if "webgpu" in os.environ.get("TREADLE_TEST_REQUIRE", ""):
        run("python", "-c", CLASSIFY, "webgpu")
        check_answers()


def test_pip_installs_the_last_commit_from_its_git_url(run, build, tmp_path, monkeypatch):
    if shutil.which("ccache"):
        # With the same compiler, flags and relative paths, pip's build finds this one's objects in the cache.
        configured = dict(re.findall(r"^(\w+):\w+=(.*)", (build / "CMakeCache.txt").read_text(), re.MULTILINE))
        strictness = configured["TREADLE_WARNINGS_AS_ERRORS"]
        monkeypatch.setenv("CXX", configured["CMAKE_CXX_COMPILER"])
        monkeypatch.setenv("SKBUILD_CMAKE_DEFINE", f"TREADLE_WARNINGS_AS_ERRORS={strictness}")
        monkeypatch.setenv("SKBUILD_BUILD_DIR", "build")
        monkeypatch.setenv("CMAKE_CXX_COMPILER_LAUNCHER", "ccache")
        monkeypatch.setenv("CCACHE_BASEDIR", str(tmp_path))
        monkeypatch.setenv("TMPDIR", str(tmp_path))
    commit = subprocess.check_output(["git", "-C", ROOT, "rev-parse", "HEAD"], text=True).strip()
    run("pip", "install", "--quiet", "--no-compile", "--no-cache-dir", f"git+{ROOT.as_uri()}@{commit}")
    check_installation(run)
