"""Fourier transforms in single precision, against cuFFT."""

from collections.abc import Iterator
from functools import partial

import torch

import treadle
from bench.case import ArrayProgram, Case, Perturbation, Problem, random_inputs, shape_name

# The function, the shape, and how many axes are transformed.
TRANSFORMS = (
    ("fftn", (16384, 1024), 1),
    ("fftn", (4096, 4096), 1),
    ("fftn", (16, 2**20), 1),
    ("fftn", (16384, 1000), 1),
    ("fftn", (16384, 1009), 1),
    ("rfftn", (4096, 4096), 1),
    ("fftn", (4096, 4096), 2),
    ("fftn", (256, 256, 256), 3),
)
TOLERANCE = 1e-6


def in_double(x: torch.Tensor) -> torch.Tensor:
    return x.to(torch.complex128 if x.is_complex() else torch.float64)


def transform(name: str, shape: tuple[int, ...], rank: int, device: str) -> Problem:
    axes = tuple(range(-rank, 0))
    peer = partial(getattr(torch.fft, name), dim=axes)
    return Problem(
        ArrayProgram(partial(getattr(treadle.fft, name), axes=axes)),
        random_inputs(device, torch.float32 if name == "rfftn" else torch.complex64, shape),
        reference=lambda x: peer(in_double(x)),
        tolerance=TOLERANCE,
        peers={"cuFFT": peer},
    )


def convolution(lines: int, length: int, device: str) -> Problem:
    """Circular, with the filter's spectrum given. It holds the scale too, so that the peer needs no pass for that."""

    def peer(x: torch.Tensor, spectrum: torch.Tensor) -> torch.Tensor:
        result: torch.Tensor = torch.fft.ifft(torch.fft.fft(x) * spectrum, norm="forward")
        return result

    return Problem(
        ArrayProgram(lambda x, spectrum: treadle.fft.ifft(treadle.fft.fft(x) * spectrum, norm="forward")),
        random_inputs(device, torch.complex64, (lines, length), (length,)),
        reference=lambda *inputs: peer(*map(in_double, inputs)),
        tolerance=TOLERANCE,
        peers={"cuFFT and a multiply": peer},
    )


def cases(perturb: Perturbation) -> Iterator[Case]:
    for name, listed, rank in TRANSFORMS:
        shape = tuple(map(perturb, listed))
        kind = "real" if name == "rfftn" else "complex"
        yield Case(f"{kind} {rank}-D {shape_name(*shape)}", partial(transform, name, shape, rank))
    sizes = perturb(4096), perturb(4096)
    yield Case(f"convolution {shape_name(*sizes)}", partial(convolution, *sizes))
