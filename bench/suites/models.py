"""Whole forward passes in float16, against PyTorch in a CUDA graph, eager and compiled."""

import copy
from collections.abc import Iterator
from functools import partial

import torch

from bench import architectures
from bench.case import Case, Perturbation, Problem, shape_name, widened, wider_type

BATCHES = (
    ("resnet50", 1),
    ("resnet50", 64),
    ("mobilenet-v2", 1),
    ("minilm", 1),
    ("bert-base", 1),
    ("bert-base", 32),
    ("vit-b16", 32),
)
TOKENS = 128
TOLERANCES = {torch.float16: 1e-2, torch.float32: 1e-4}


def forward_pass(name: str, batch: int, length: int, dtype: torch.dtype, device: str) -> Problem:
    module = architectures.create(name, device).to(dtype)
    return Problem(
        architectures.to_onnx(name, module),
        lambda: [architectures.draw_input(name, batch, length, dtype, device)],
        reference=widened(copy.deepcopy(module).to(wider_type(dtype))),
        tolerance=TOLERANCES[dtype],
        peers={"PyTorch": module},
        compilable=module,
        dimensions=architectures.dimensions(name, batch, length),
        most_input_sets=2,
    )


def case_name(name: str, batch: int, length: int) -> str:
    return f"{name} {shape_name(batch, length) if name in architectures.ENCODERS else batch}"


def cases(perturb: Perturbation) -> Iterator[Case]:
    for name, batch in BATCHES:
        sizes = perturb(batch), perturb(TOKENS)
        yield Case(case_name(name, *sizes), partial(forward_pass, name, *sizes, torch.float16))
