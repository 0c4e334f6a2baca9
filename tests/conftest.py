import os
from functools import cache
from pathlib import Path

import pytest

import treadle

# The checking mode is too slow for whole models, and the C++ tests run each operator in it.
DEVICES = [
    name for name in os.environ.get("TREADLE_TEST_DEVICES", "cpu cuda vulkan webgpu").split() if "check" not in name
]


@cache
def open_device(name: str) -> treadle.Device:
    """A missing device is a skip, unless TREADLE_TEST_REQUIRE names its back end."""
    try:
        return treadle.Device(name)
    except treadle.Error as error:
        if name.split(",")[0].split(":")[0] in os.environ.get("TREADLE_TEST_REQUIRE", "cpu"):
            raise
        pytest.skip(str(error))


@pytest.fixture(params=DEVICES)
def device(request: pytest.FixtureRequest) -> treadle.Device:
    return open_device(request.param)


@pytest.fixture
def cpu() -> treadle.Device:
    return open_device("cpu")


@pytest.fixture
def cuda() -> treadle.Device:
    return open_device("cuda")


@pytest.fixture
def webgpu() -> treadle.Device:
    return open_device("webgpu")


@pytest.fixture(scope="session")
def build() -> Path:
    return Path(os.environ.get("TREADLE_BUILD_DIR") or Path(__file__).parent.parent / "build")
