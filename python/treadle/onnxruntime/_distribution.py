"""Answers libraries that ask `importlib.metadata` whether ONNX Runtime is installed, and which version."""

import os
from collections.abc import Iterable
from importlib.metadata import Distribution, DistributionFinder
from pathlib import Path

from treadle.onnxruntime._environment import VERSION


class StandIn(Distribution):
    def read_text(self, filename: str) -> str | None:
        return {
            "METADATA": f"Metadata-Version: 2.1\nName: onnxruntime\nVersion: {VERSION}\n",
            "top_level.txt": "onnxruntime\n",
        }.get(filename)

    def locate_file(self, path: str | os.PathLike[str]) -> Path:
        return Path(__file__).parents[1] / path


class Finder(DistributionFinder):
    def find_spec(self, *arguments: object, **options: object) -> None:
        return None

    def find_distributions(self, context: DistributionFinder.Context | None = None) -> Iterable[Distribution]:
        name = context.name if context else None
        return [StandIn()] if name and name.lower() == "onnxruntime" else []
