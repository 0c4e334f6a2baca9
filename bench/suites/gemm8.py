"""Matrix products of int8 and of 8-bit floats by constant weights, M x N x K, against cuBLAS."""

from collections.abc import Iterator
from functools import partial

import torch
from onnx.helper import make_node

from bench.case import TOLERANCES, Case, Perturbation, Problem, shape_name
from bench.graphs import small_model

SHAPES = ((4096, 4096, 4096), (4096, 3072, 768))


def of_integers(m: int, n: int, k: int, device: str) -> Problem:
    draw = partial(torch.randint, -128, 128, dtype=torch.int8, device=device)
    b = draw((n, k)).T
    return Problem(
        small_model(
            [make_node("MatMulInteger", ["a", "b"], ["c"])], torch.int8, {"a": (m, k)}, {"b": b}, 22, torch.int32
        ),
        lambda: [draw((m, k))],
        reference=lambda a: a.double() @ b.double(),
        tolerance=0,
        peers={"cuBLAS": lambda a: torch._int_mm(a, b)},
        flops=2 * m * n * k,
    )


def of_floats(m: int, n: int, k: int, device: str) -> Problem:
    """Tensors of 8-bit floats cannot be shared, so both sides round their bfloat16 input first."""
    codes, scale = torch.float8_e4m3fn, torch.tensor(0.125, device=device)
    b = torch.randn(n, k, device=device).to(codes).T
    weights = {"b": b, "scale": scale.bfloat16(), "zero": torch.zeros((), dtype=codes), "one": scale.bfloat16() * 8}
    nodes = [
        make_node("QuantizeLinear", ["a", "one", "zero"], ["codes"]),
        make_node("DequantizeLinear", ["codes", "scale", "zero"], ["left"]),
        make_node("DequantizeLinear", ["b", "scale", "zero"], ["right"]),
        make_node("MatMul", ["left", "right"], ["c"]),
    ]
    return Problem(
        small_model(nodes, torch.bfloat16, {"a": (m, k)}, weights),
        lambda: [torch.randn(m, k, dtype=torch.bfloat16, device=device)],
        reference=lambda a: a.to(codes).float() @ b.float() * scale**2,
        tolerance=TOLERANCES[torch.bfloat16],
        peers={"cuBLAS": lambda a: torch._scaled_mm(a.to(codes), b, scale, scale, out_dtype=torch.bfloat16)},
        flops=2 * m * n * k,
    )


def cases(perturb: Perturbation) -> Iterator[Case]:
    for label, build in (("int8", of_integers), ("fp8", of_floats)):
        for m, n, k in SHAPES:
            sizes = perturb(m, multiple=16), perturb(n, multiple=16), perturb(k, multiple=16)
            yield Case(f"{label} {shape_name(*sizes)}", partial(build, *sizes))
