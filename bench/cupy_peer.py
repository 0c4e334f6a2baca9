"""CuPy's calls into NVIDIA's libraries, as peers where it is installed."""

import importlib
import importlib.util
from collections.abc import Callable, Sequence
from typing import Any

import torch

from bench.case import Function
from bench.timing import Replay, ResidentPeer


class CupyPeer(ResidentPeer):
    """It is called in a plain loop, since some calls cannot be captured. That suits calls that outlast their launch."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.cupy = importlib.import_module("cupy")
        self.function = function

    def __call__(self, *inputs: torch.Tensor) -> torch.Tensor:
        return torch.from_dlpack(self.function(self.cupy, *map(self.cupy.from_dlpack, inputs)))

    def replay(self, input_sets: Sequence[Sequence[torch.Tensor]]) -> Replay:
        arrays = [list(map(self.cupy.from_dlpack, inputs)) for inputs in input_sets]
        return Replay(
            lambda: [self.function(self.cupy, *inputs) for inputs in arrays], torch.cuda.synchronize, len(arrays)
        )


def cupy_peers(device: str, name: str, function: Callable[..., Any]) -> dict[str, Function]:
    """`function` takes the module, and then the inputs."""
    return {name: CupyPeer(function)} if device == "cuda" and importlib.util.find_spec("cupy") else {}
