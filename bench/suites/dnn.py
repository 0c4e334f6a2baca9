"""Convolution, attention, softmax and layer norm, against cuDNN and PyTorch."""

from collections.abc import Iterator
from functools import partial

import torch
from onnx.helper import make_node
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from bench.case import TOLERANCES, Case, Perturbation, Problem, random_inputs, shape_name, widened
from bench.graphs import small_model

HEAD_SIZE = 128


def convolution(batch: int, inputs: int, outputs: int, size: int, window: int, device: str) -> Problem:
    dtype, shape = torch.float16, (batch, size, size, inputs)
    weight = torch.randn(outputs, window, window, inputs, dtype=dtype, device=device).permute(0, 3, 1, 2)

    def convolve(x: torch.Tensor) -> torch.Tensor:
        return functional.conv2d(x.permute(0, 3, 1, 2), weight.to(x.dtype), padding=window // 2).permute(0, 2, 3, 1)

    nodes = [
        make_node("Transpose", ["x"], ["channels_first"], perm=[0, 3, 1, 2]),
        make_node("Conv", ["channels_first", "weight"], ["convolved"], pads=[window // 2] * 4),
        make_node("Transpose", ["convolved"], ["y"], perm=[0, 2, 3, 1]),
    ]
    return Problem(
        small_model(nodes, dtype, {"x": shape}, {"weight": weight}),
        random_inputs(device, dtype, shape),
        reference=widened(convolve),
        tolerance=TOLERANCES[dtype],
        peers={"cuDNN": convolve},
        flops=2 * batch * size * size * weight.numel(),
    )


def attention(batch: int, heads: int, tokens: int, causal: bool, device: str) -> Problem:
    dtype, shape = torch.bfloat16, (batch, heads, tokens, HEAD_SIZE)
    attend = partial(functional.scaled_dot_product_attention, is_causal=causal)

    def attend_with(backend: SDPBackend, *inputs: torch.Tensor) -> torch.Tensor:
        with sdpa_kernel(backend):
            return attend(*inputs)

    node = make_node("Attention", ["q", "k", "v"], ["y"], is_causal=int(causal))
    return Problem(
        small_model([node], dtype, dict.fromkeys("qkv", shape), opset=23),
        random_inputs(device, dtype, shape, shape, shape),
        reference=widened(attend),
        tolerance=TOLERANCES[dtype],
        peers={
            "cuDNN": partial(attend_with, SDPBackend.CUDNN_ATTENTION),
            "FlashAttention-2": partial(attend_with, SDPBackend.FLASH_ATTENTION),
        },
        flops=4 * batch * heads * tokens * tokens * HEAD_SIZE // (2 if causal else 1),
    )


def softmax(rows: int, columns: int, device: str) -> Problem:
    dtype, function = torch.float32, partial(functional.softmax, dim=1)
    return Problem(
        small_model([make_node("Softmax", ["x"], ["y"])], dtype, {"x": (rows, columns)}),
        random_inputs(device, dtype, (rows, columns)),
        reference=widened(function),
        tolerance=TOLERANCES[dtype],
        peers={"PyTorch": function},
    )


def layer_norm(rows: int, columns: int, device: str) -> Problem:
    dtype, inputs = torch.float32, {"x": (rows, columns), "scale": (columns,), "bias": (columns,)}

    def normalise(x: torch.Tensor, scale: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        return functional.layer_norm(x, (columns,), scale, bias)

    return Problem(
        small_model([make_node("LayerNormalization", list(inputs), ["y"])], dtype, inputs),
        random_inputs(device, dtype, *inputs.values()),
        reference=widened(normalise),
        tolerance=TOLERANCES[dtype],
        peers={"PyTorch": normalise},
    )


def cases(perturb: Perturbation) -> Iterator[Case]:
    for inputs, outputs, size, window in ((64, 64, 56, 3), (256, 256, 14, 3), (1024, 256, 14, 1)):
        sizes = perturb(64), perturb(inputs, multiple=8), perturb(outputs, multiple=8), perturb(size), window
        yield Case("conv f16 NHWC n{} c{} o{} size {} k{}".format(*sizes), partial(convolution, *sizes))
    for causal in (False, True):
        shape = perturb(4), perturb(16), perturb(4096)
        name = f"attention bf16 {shape_name(*shape, HEAD_SIZE)}{' causal' if causal else ''}"
        yield Case(name, partial(attention, *shape, causal))
    for label, build, rows, columns in (("softmax", softmax, 16384, 512), ("layer norm", layer_norm, 4096, 4096)):
        matrix = perturb(rows), perturb(columns)
        yield Case(f"{label} f32 {shape_name(*matrix)}", partial(build, *matrix))
