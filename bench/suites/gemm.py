"""Matrix products of M x N x K, against cuBLAS."""

from collections.abc import Iterator
from functools import partial

import torch
from onnx.helper import make_node
from torch.nn.functional import linear

from bench.case import TOLERANCES, TYPE_NAMES, Case, Perturbation, Problem, random_inputs, shape_name, widened
from bench.graphs import small_model

SHAPES = (
    ("bf16", 4096, 4096, 4096),
    ("bf16", 8192, 8192, 8192),
    ("bf16", 1024, 1024, 1024),
    ("bf16", 4096, 3072, 768),
    ("bf16", 16, 4096, 4096),
    ("bf16", 1, 4096, 14336),
    ("f16", 4096, 4096, 4096),
    ("tf32", 4096, 4096, 4096),
    ("f32", 4096, 4096, 4096),
    ("f64", 4096, 4096, 4096),
)
TYPES = {name: dtype for dtype, name in TYPE_NAMES.items()} | {"tf32": torch.float32}


def linear_in_tf32(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    torch.backends.cuda.matmul.allow_tf32 = True
    try:
        return linear(a, b)
    finally:
        torch.backends.cuda.matmul.allow_tf32 = False


def product(type_name: str, m: int, n: int, k: int, device: str) -> Problem:
    dtype, is_tf32 = TYPES[type_name], type_name == "tf32"
    return Problem(
        small_model([make_node("Gemm", ["a", "b"], ["c"], transB=1)], dtype, {"a": (m, k), "b": (n, k)}),
        random_inputs(device, dtype, (m, k), (n, k)),
        reference=widened(linear),
        tolerance=TOLERANCES[torch.float16 if is_tf32 else dtype],
        peers={"cuBLAS": linear_in_tf32 if is_tf32 else linear},
        precision="tf32" if is_tf32 else "f32",
        flops=2 * m * n * k,
    )


def cases(perturb: Perturbation) -> Iterator[Case]:
    for type_name, m, n, k in SHAPES:
        sizes = perturb(m), perturb(n, multiple=8), perturb(k, multiple=8)
        yield Case(f"{type_name} {shape_name(*sizes)}", partial(product, type_name, *sizes))
