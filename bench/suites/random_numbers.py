"""Float32 draws, against cuRAND's device functions in PyTorch, and its host generators."""

import math
from collections.abc import Iterator
from functools import cache, partial

import torch

import treadle
from bench.case import ArrayProgram, Case, Perturbation, Problem
from bench.curand import curand_peers

LEVELS = (0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99)
# Treadle's method, PyTorch's function, and the distribution's quantile function.
DISTRIBUTIONS = {
    "normal": ("standard_normal", torch.randn, torch.special.ndtri),
    "uniform": ("random", torch.rand, torch.clone),
}


@cache
def generator_on(device: treadle.Device) -> treadle.random.Generator:
    return treadle.random.Generator(0, device=device)


def draws(name: str, size: int, device: str) -> Problem:
    """The contestants' numbers differ, so they are checked by the share that lies below each of some quantiles."""
    method, peer, quantile = DISTRIBUTIONS[name]
    levels = torch.tensor(LEVELS, dtype=torch.float64, device=device)

    return Problem(
        ArrayProgram(lambda token: getattr(generator_on(token.device), method)(size, dtype=treadle.float32)),
        lambda: [torch.zeros(1, device=device)],
        reference=lambda _: levels,
        tolerance=5 / math.sqrt(size),
        peers={"PyTorch": lambda _: peer(size, device=device)} | curand_peers(device, name == "normal", size),
        summary=lambda x: torch.stack([(x < bound).sum() for bound in quantile(levels).tolist()]).double() / size,
    )


def cases(perturb: Perturbation) -> Iterator[Case]:
    for name in DISTRIBUTIONS:
        size = perturb(2**26)
        yield Case(f"{name} {size}", partial(draws, name, size))
