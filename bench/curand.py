"""cuRAND's host generators, which PyTorch loads but never calls."""

import ctypes
from collections.abc import Sequence
from functools import cache

import torch

from bench.case import Function
from bench.timing import Replay, ResidentPeer

ENGINES = {"XORWOW": 101, "Philox": 161}
# The order of the numbers may then suit the card, which is the fastest.
DYNAMIC_ORDERING = 104


@cache
def library() -> ctypes.CDLL:
    return ctypes.CDLL("libcurand.so.10")


def call(function: str, *arguments: object) -> None:
    if status := getattr(library(), f"curand{function}")(*arguments):
        raise RuntimeError(f"curand{function} gave status {status}")


class CurandPeer(ResidentPeer):
    """It is called in a plain loop, since its position is on the host. Its calls outlast their launch."""

    def __init__(self, engine: int, is_normal: bool, size: int) -> None:
        self.is_normal, self.size, self.generator = is_normal, size, ctypes.c_void_p()
        call("CreateGenerator", ctypes.byref(self.generator), engine)
        call("SetGeneratorOrdering", self.generator, DYNAMIC_ORDERING)

    def __call__(self, *inputs: torch.Tensor) -> torch.Tensor:
        # Normals come in pairs.
        numbers = inputs[0].new_empty(self.size + self.size % 2)
        arguments = self.generator, ctypes.c_void_p(numbers.data_ptr()), ctypes.c_size_t(numbers.numel())
        if self.is_normal:
            call("GenerateNormal", *arguments, ctypes.c_float(0), ctypes.c_float(1))
        else:
            call("GenerateUniform", *arguments)
        return numbers[: self.size]

    def replay(self, input_sets: Sequence[Sequence[torch.Tensor]]) -> Replay:
        return Replay(lambda: [self(*inputs) for inputs in input_sets], torch.cuda.synchronize, len(input_sets))


def curand_peers(device: str, is_normal: bool, size: int) -> dict[str, Function]:
    engines = ENGINES if device == "cuda" else {}
    return {f"cuRAND {name}": CurandPeer(engine, is_normal, size) for name, engine in engines.items()}
