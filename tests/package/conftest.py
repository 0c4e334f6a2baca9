import os
import subprocess

import pytest

from tests.conftest import open_device


@pytest.fixture
def webgpu():
    if "webgpu" not in os.environ.get("TREADLE_TEST_DEVICES", "webgpu"):
        pytest.skip("packages run on webgpu alone")
    return open_device("webgpu")


@pytest.fixture
def package(build, tmp_path, monkeypatch):
    """Runs `treadle package` in an empty folder, and gives its output, or its messages too if it is to fail."""
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        command = [build / "bin/treadle", "package", *words]
        result = subprocess.run(command, capture_output=True, text=True, timeout=600)
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout + (result.stderr if status else "")

    return run
