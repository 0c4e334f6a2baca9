"""Float32 draws, against cuRAND's device functions in PyTorch and its host generators in CuPy."""

import math
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import torch

import treadle
from bench.case import ArrayProgram, Case, Perturbation, Problem
from bench.cupy_peer import cupy_peers

LEVELS = (0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99)
# Treadle's method, PyTorch's function, CuPy's method, and the distribution's quantile function.
DISTRIBUTIONS = {
    "normal": ("standard_normal", torch.randn, "standard_normal", torch.special.ndtri),
    "uniform": ("random", torch.rand, "random_sample", torch.clone),
}


@cache
def generator_on(device: treadle.Device) -> treadle.random.Generator:
    return treadle.random.Generator(0, device=device)


@cache
def curand_generator(cupy: Any, engine: str) -> Any:
    return cupy.random.RandomState(0, method=getattr(cupy.cuda.curand, f"CURAND_RNG_PSEUDO_{engine}"))


def draws(name: str, size: int, device: str) -> Problem:
    """The contestants' numbers differ, so they are checked by the share that lies below each of some quantiles."""
    method, peer, cupy_method, quantile = DISTRIBUTIONS[name]
    levels = torch.tensor(LEVELS, dtype=torch.float64, device=device)

    def from_curand(engine: str, cupy: Any, _: Any) -> Any:
        return getattr(curand_generator(cupy, engine), cupy_method)(size, dtype="float32")

    return Problem(
        ArrayProgram(lambda token: getattr(generator_on(token.device), method)(size, dtype=treadle.float32)),
        lambda: [torch.zeros(1, device=device)],
        reference=lambda _: levels,
        tolerance=5 / math.sqrt(size),
        peers={"PyTorch": lambda _: peer(size, device=device)}
        | cupy_peers(device, "cuRAND XORWOW", partial(from_curand, "XORWOW"))
        | cupy_peers(device, "cuRAND Philox", partial(from_curand, "PHILOX4_32_10")),
        summary=lambda x: torch.stack([(x < bound).sum() for bound in quantile(levels).tolist()]).double() / size,
    )


def cases(perturb: Perturbation) -> Iterator[Case]:
    for name in DISTRIBUTIONS:
        size = perturb(2**26)
        yield Case(f"{name} {size}", partial(draws, name, size))
