"""RNN, LSTM and GRU over T steps of batch B, input size I and hidden size H, against cuDNN without TF32."""

import copy
from collections.abc import Iterator
from functools import partial
from itertools import product

import torch
from onnx.helper import make_node

from bench.case import TOLERANCES, TYPE_NAMES, Case, Perturbation, Problem, random_inputs, wider_type
from bench.graphs import small_model

# T, B, I and H of Hugging Face's WebGPU RNN package.
PACKAGE_SHAPES = (
    (16, 1, 32, 32),
    (32, 8, 64, 256),
    (32, 4, 80, 102),
    (4, 2, 64, 512),
    (16, 1, 64, 4096),
    (64, 1, 256, 2048),
    (128, 1, 256, 1024),
    (64, 8, 256, 256),
)
SQUARE_SHAPES = ((256, 1, 128, 128), (256, 1, 512, 512), (128, 16, 256, 256), (128, 64, 1024, 1024))
# Where PyTorch keeps each of ONNX's gates.
GATE_ORDER = {"RNN": (0,), "LSTM": (0, 3, 1, 2), "GRU": (1, 0, 2)}


def recurrence(cell: str, dtype: torch.dtype, steps: int, batch: int, inputs: int, hidden: int, device: str) -> Problem:
    layer = getattr(torch.nn, cell)(inputs, hidden, dtype=dtype, device=device).eval()
    wide_layer = copy.deepcopy(layer).to(wider_type(dtype))

    def in_onnx_order(*parameters: torch.Tensor) -> torch.Tensor:
        return torch.cat([parameter.split(hidden)[gate] for parameter in parameters for gate in GATE_ORDER[cell]])[None]

    weights = {
        "w": in_onnx_order(layer.weight_ih_l0),
        "r": in_onnx_order(layer.weight_hh_l0),
        "b": in_onnx_order(layer.bias_ih_l0, layer.bias_hh_l0),
    }
    node = make_node(cell, ["x", *weights], ["y"], hidden_size=hidden, linear_before_reset=1 if cell == "GRU" else None)
    return Problem(
        small_model([node], dtype, {"x": (steps, batch, inputs)}, weights),
        random_inputs(device, dtype, (steps, batch, inputs)),
        reference=lambda x: wide_layer(x.to(wider_type(dtype)))[0].unsqueeze(1),
        tolerance=TOLERANCES[dtype],
        peers={"cuDNN": lambda x: layer(x)[0].unsqueeze(1)},
        most_input_sets=8,
        flops=2 * steps * batch * (weights["w"].numel() + weights["r"].numel()),
    )


def cases(perturb: Perturbation) -> Iterator[Case]:
    package = product(["RNN"], [torch.float32], PACKAGE_SHAPES)
    square = product(GATE_ORDER, [torch.float32, torch.float16], SQUARE_SHAPES)
    for cell, dtype, (steps, batch, inputs, hidden) in (*package, *square):
        sizes = perturb(steps), perturb(batch), perturb(inputs), perturb(hidden)
        name = "{} {} T{} B{} I{} H{}".format(cell, TYPE_NAMES[dtype], *sizes)
        yield Case(name, partial(recurrence, cell, dtype, *sizes))
