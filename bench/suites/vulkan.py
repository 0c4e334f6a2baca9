"""The `models` cases on the Vulkan device, against Treadle's own CUDA device."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from bench.case import Baseline, Case, Perturbation, Problem
from bench.suites import models


def against_cuda(case: Case, device: str) -> Problem:
    problem = case.problem(device)
    return replace(problem, peers={}, compilable=None, baseline=Baseline("on cuda", problem, "cuda"))


def cases(perturb: Perturbation) -> Iterator[Case]:
    for case in models.cases(perturb):
        yield Case(case.name, partial(against_cuda, case))
