"""Primitives on a long float32 vector, against CUB, called directly and through PyTorch."""

from collections.abc import Iterator
from functools import partial

import torch

import treadle
from bench import cub
from bench.case import ArrayProgram, Case, Perturbation, Problem, random_inputs
from bench.cub import cub_peers

BINS = 256
REACH = 4.0


def summed(size: int, device: str) -> Problem:
    return Problem(
        ArrayProgram(treadle.sum),
        lambda: [torch.rand(size, device=device)],
        reference=lambda x: x.double().sum(),
        tolerance=1e-5,
        peers={"PyTorch": torch.sum} | cub_peers(device, cub.total),
    )


def scanned(size: int, device: str) -> Problem:
    return Problem(
        ArrayProgram(treadle.cumulative_sum),
        random_inputs(device, torch.float32, (size,)),
        reference=lambda x: x.double().cumsum(0),
        tolerance=1e-4,
        peers={"PyTorch": lambda x: x.cumsum(0)} | cub_peers(device, cub.scan),
    )


def sorted_with_positions(size: int, device: str) -> Problem:
    def peer(x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(x.sort(stable=True))

    def summary(keys: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
        return torch.stack([keys.double(), positions.double()])

    return Problem(
        ArrayProgram(lambda x: treadle.primitives.top_k(x, size, largest=False)),
        random_inputs(device, torch.float32, (size,)),
        reference=lambda x: summary(*peer(x)),
        tolerance=0,
        peers={"PyTorch": peer} | cub_peers(device, cub.sort_with_positions),
        summary=summary,
    )


def sorted_keys(size: int, device: str) -> Problem:
    return Problem(
        ArrayProgram(treadle.sort),
        random_inputs(device, torch.float32, (size,)),
        reference=torch.msort,
        tolerance=0,
        peers={"PyTorch": torch.msort} | cub_peers(device, cub.sort_keys),
    )


def selected(size: int, device: str) -> Problem:
    return Problem(
        ArrayProgram(lambda x: treadle.primitives.select(x, x > 0), waits=True),
        random_inputs(device, torch.float32, (size,)),
        reference=lambda x: x[x > 0],
        tolerance=0,
        peers={"PyTorch": lambda x: x[x > 0]} | cub_peers(device, cub.select_positive),
    )


def counted(size: int, device: str) -> Problem:
    return Problem(
        ArrayProgram(lambda x: treadle.primitives.histogram(x, BINS, (-REACH, REACH))[0]),
        random_inputs(device, torch.float32, (size,)),
        reference=lambda x: x.double().histc(BINS, -REACH, REACH),
        tolerance=1e-5,
        peers={"PyTorch": lambda x: x.histc(BINS, -REACH, REACH)}
        | cub_peers(device, lambda x: cub.histogram(x, BINS, -REACH, REACH)),
    )


PROBLEMS = {
    "sum": summed,
    "scan": scanned,
    "sort with indices": sorted_with_positions,
    "sort keys": sorted_keys,
    "select": selected,
    "histogram": counted,
}


def cases(perturb: Perturbation) -> Iterator[Case]:
    for name, problem in PROBLEMS.items():
        size = perturb(2**26)
        yield Case(f"{name} {size}", partial(problem, size))
