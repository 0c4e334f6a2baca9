"""Finds the wgpu-native library that the extra `webgpu` installs."""

import os
from importlib.util import find_spec
from pathlib import Path


def use_installed_library() -> None:
    """The `wgpu` package is not imported, and TREADLE_WGPU_LIBRARY still has the last word."""
    package = None if os.environ.get("TREADLE_WGPU_LIBRARY") else find_spec("wgpu")
    if package and package.origin:
        library = Path(package.origin).parent / "resources/libwgpu_native-release.so"
        if library.is_file():
            os.environ["TREADLE_WGPU_LIBRARY"] = str(library)
