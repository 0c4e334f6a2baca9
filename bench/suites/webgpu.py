"""Float32 on the WebGPU device, against ONNX Runtime's WebGPU provider, or Treadle on CUDA where that cannot run."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import torch
from onnx.helper import make_node

from bench.case import TOLERANCES, Baseline, Case, Function, Perturbation, Problem, random_inputs, shape_name, widened
from bench.graphs import small_model
from bench.onnxruntime_webgpu import OnnxRuntimeWebGpu
from bench.suites import dnn, models, pool, recurrent

F32 = torch.float32
PUBLISHED_POOLS = 12


def binary(operator: str, function: Function, size: int, device: str) -> Problem:
    inputs = {"a": (size, size), "b": (size, size)}
    return Problem(
        small_model([make_node(operator, list(inputs), ["y"])], F32, inputs),
        random_inputs(device, F32, *inputs.values()),
        reference=widened(function),
        tolerance=TOLERANCES[F32],
        peers={},
        flops=2 * size**3 if operator == "MatMul" else 0,
    )


def against_webgpu_provider(case: Case, device: str) -> Problem:
    problem = replace(case.problem(device), compilable=None)
    peers: dict[str, Function] = {}
    for name, captured in (("ONNX Runtime WebGPU", False), ("ONNX Runtime WebGPU, captured", True)):
        try:
            peers[name] = OnnxRuntimeWebGpu(problem, captured=captured)
        except Exception as error:
            print(f"{case.name}: no {name}: {str(error)[:200]}", file=sys.stderr)
    if peers:
        return replace(problem, peers=peers, submits_each_call=True)
    return replace(problem, peers={}, baseline=Baseline("on cuda", problem, "cuda"))


def own_cases(perturb: Perturbation) -> Iterator[Case]:
    length = perturb(models.TOKENS)
    for name in ("resnet50", "minilm"):
        yield Case(models.case_name(name, 1, length), partial(models.forward_pass, name, 1, length, F32))
    functions: tuple[tuple[str, Function, int], ...] = (("MatMul", torch.matmul, 2048), ("Add", torch.add, 4096))
    for operator, function, original in functions:
        size = perturb(original)
        yield Case(f"{operator} {shape_name(size, size)}", partial(binary, operator, function, size))
    rowwise: tuple[tuple[str, Callable[[int, int, str], Problem], int, int], ...] = (
        ("Softmax", dnn.softmax, 16384, 512),
        ("LayerNormalization", dnn.layer_norm, 4096, 4096),
    )
    for operator, build, rows, columns in rowwise:
        matrix = perturb(rows), perturb(columns)
        yield Case(f"{operator} {shape_name(*matrix)}", partial(build, *matrix))
    yield from list(recurrent.cases(perturb))[: len(recurrent.PACKAGE_SHAPES)]
    for case in list(pool.cases(perturb))[:PUBLISHED_POOLS]:
        if case.name.startswith("f32"):
            yield Case(f"AveragePool {case.name}", case.problem)


def cases(perturb: Perturbation) -> Iterator[Case]:
    for case in own_cases(perturb):
        yield Case(case.name, partial(against_webgpu_provider, case))
