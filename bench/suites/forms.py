"""Other forms of a model, against Treadle's own run of its plain form: sizes left open, and quantised weights."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import torch

from bench import architectures
from bench.case import Baseline, Case, Perturbation, Problem, widened
from bench.quantize import Form, quantize, round_weights
from bench.suites import models

# int8 rounds the activations too.
TOLERANCES = {"int8": 5e-2, "int4": 1e-4}
QUANTIZED: tuple[tuple[str, int, Form], ...] = (
    ("minilm", 1, "int8"),
    ("bert-base", 32, "int8"),
    ("resnet50", 1, "int8"),
    ("resnet50", 64, "int8"),
    ("minilm", 1, "int4"),
    ("bert-base", 1, "int4"),
    ("bert-base", 32, "int4"),
)


def with_open_sizes(batch: int, length: int, device: str) -> Problem:
    fixed = models.forward_pass("bert-base", batch, length, torch.float16, device)
    return replace(fixed, dimensions={}, peers={}, compilable=None, baseline=Baseline("with fixed sizes", fixed))


def quantized(name: str, batch: int, length: int, form: Form, device: str) -> Problem:
    module = architectures.create(name, device)
    round_weights(module, form)
    exported = architectures.to_onnx(name, module)
    plain = Problem(
        exported,
        lambda: [architectures.draw_input(name, batch, length, torch.float32, device)],
        reference=widened(copy.deepcopy(module).double()),
        tolerance=models.TOLERANCES[torch.float32],
        peers={},
        dimensions=architectures.dimensions(name, batch, length),
        most_input_sets=2,
    )
    return replace(
        plain, model=quantize(exported, form), tolerance=TOLERANCES[form], baseline=Baseline("in float32", plain)
    )


def cases(perturb: Perturbation) -> Iterator[Case]:
    for batch in (1, 32):
        sizes = perturb(batch), perturb(models.TOKENS)
        yield Case(f"{models.case_name('bert-base', *sizes)} open sizes", partial(with_open_sizes, *sizes))
    for name, batch, form in QUANTIZED:
        sizes = perturb(batch), perturb(models.TOKENS)
        yield Case(f"{models.case_name(name, *sizes)} {form}", partial(quantized, name, *sizes, form))
