"""Float32 on the CPU device, against ONNX Runtime's CPU provider on as many threads."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import torch

from bench.case import Case, Perturbation, Problem, shape_name
from bench.suites import models, pool, recurrent

F32 = torch.float32


def against_onnx_runtime(build: Callable[[str], Problem], device: str) -> Problem:
    import onnxruntime

    problem = build(device)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    for dimension, size in problem.dimensions.items():
        options.add_free_dimension_override_by_name(dimension, size)
    session = onnxruntime.InferenceSession(problem.model, options, providers=["CPUExecutionProvider"])
    names = [value.name for value in session.get_inputs()]

    def run(*inputs: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(session.run(None, {name: x.numpy() for name, x in zip(names, inputs, strict=True)})[0])

    return replace(problem, peers={"ONNX Runtime": run}, compilable=None)


def cases(perturb: Perturbation) -> Iterator[Case]:
    length = perturb(models.TOKENS)
    sequence = perturb(128), perturb(16), perturb(256), perturb(256)
    planes = perturb(8), perturb(64), perturb(112), perturb(112)
    builders: dict[str, Callable[[str], Problem]] = {
        models.case_name(name, 1, length): partial(models.forward_pass, name, 1, length, F32)
        for name in ("resnet50", "minilm")
    }
    builders["LSTM T{} B{} I{} H{}".format(*sequence)] = partial(recurrent.recurrence, "LSTM", F32, *sequence)
    builders[f"AveragePool {shape_name(*planes)} k3 s1 p1"] = partial(pool.average_pool, F32, planes, 3, 1, 1)
    for name, build in builders.items():
        yield Case(name, partial(against_onnx_runtime, build))
