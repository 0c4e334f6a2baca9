"""What a suite is made of."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import torch

import treadle

Function = Callable[..., Any]

TYPE_NAMES = {torch.float16: "f16", torch.bfloat16: "bf16", torch.float32: "f32", torch.float64: "f64"}
# Relative L2 error against a reference of higher precision.
TOLERANCES = {torch.float16: 2e-3, torch.bfloat16: 1e-2, torch.float32: 1e-4, torch.float64: 1e-12}


@dataclass
class ArrayProgram:
    """A function of Treadle's arrays, which gives one or a tuple."""

    function: Function
    # It reads from the device to learn a shape, so neither it nor its peers can be recorded.
    waits: bool = False
    # Makes the arguments that come before the inputs, and are the same in every call.
    constants: Callable[[treadle.Device], Sequence[object]] = lambda _: ()


@dataclass
class Problem:
    """One computation, as an ONNX model of one output or an array program, and as functions of the same inputs."""

    model: bytes | ArrayProgram
    draw_inputs: Callable[[], list[torch.Tensor]]
    reference: Function
    tolerance: float
    peers: dict[str, Function]
    # torch.compile turns this into one more peer.
    compilable: Function | None = None
    baseline: "Baseline | None" = None
    precision: Literal["f32", "tf32"] = "f32"
    dimensions: dict[str, int] = field(default_factory=dict)
    # Long calls need few sets of inputs, and a graph of many would be slow to build.
    most_input_sets: int = 128
    # The peers cannot put several calls in one submission, so Treadle may not either.
    submits_each_call: bool = False
    flops: int = 0
    # Makes of a contestant's outputs what is compared with the reference.
    summary: Function = lambda output: output


@dataclass
class Baseline:
    """One more peer: Treadle itself, on another form of the problem or on another device."""

    label: str
    problem: Problem
    device: str | None = None


@dataclass
class Entrant:
    """Something that keeps state of its own, and so times itself."""

    output: torch.Tensor
    microseconds: Callable[[], float]
    peak_bytes: int | None = None


@dataclass
class Race:
    """In place of a `Problem`. Making an entrant compiles it."""

    expected: torch.Tensor
    tolerance: float
    ours: Callable[[treadle.Device], Entrant]
    peers: dict[str, Callable[[treadle.Device], Entrant]]
    compiled_peer: Callable[[treadle.Device], Entrant] | None = None
    bytes: int = 0
    flops: int = 0


@dataclass
class Case:
    name: str
    # Takes the PyTorch device for the inputs and the peers.
    build: Callable[[str], Problem | Race]

    def problem(self, device: str) -> Problem:
        built = self.build(device)
        assert isinstance(built, Problem)
        return built


class Perturbation:
    """Moves sizes to neighbouring and odd ones. Without a seed, it leaves them alone."""

    def __init__(self, seed: int | None) -> None:
        self.random = None if seed is None else random.Random(seed)

    def __call__(self, size: int, multiple: int = 1) -> int:
        if self.random is None or size == 1:
            return size
        return max(1, round(size * self.random.uniform(0.75, 1.25) / multiple)) * multiple


def widened(function: Function) -> Function:
    """`function` on its inputs in the next higher precision."""

    def wider(tensor: torch.Tensor) -> torch.Tensor:
        return tensor.to(wider_type(tensor.dtype)) if tensor.is_floating_point() else tensor

    return lambda *inputs: function(*map(wider, inputs))


def wider_type(dtype: torch.dtype) -> torch.dtype:
    return torch.float32 if dtype.itemsize == 2 else torch.float64


def random_inputs(device: str, dtype: torch.dtype, *shapes: tuple[int, ...]) -> Callable[[], list[torch.Tensor]]:
    return lambda: [torch.randn(shape, dtype=dtype, device=device) for shape in shapes]


def shape_name(*sizes: int) -> str:
    return "x".join(map(str, sizes))
