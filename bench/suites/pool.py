"""AveragePool, channels first and padding not counted, against PyTorch and cuDNN."""

from collections.abc import Iterator
from functools import partial

import torch
from onnx.helper import make_node
from torch.nn import functional

from bench import cudnn
from bench.case import TOLERANCES, TYPE_NAMES, Case, Function, Perturbation, Problem, random_inputs, shape_name, widened
from bench.graphs import small_model

F16, F32 = torch.float16, torch.float32
# Type, input, window, stride and pad. The first twelve are from Hugging Face's WebGPU AveragePool package.
SHAPES = (
    (F32, (1, 32, 64, 64), 2, 2, 0),
    (F32, (8, 64, 112, 112), 3, 1, 1),
    (F16, (8, 64, 112, 112), 3, 1, 1),
    (F32, (8, 64, 112, 114), 3, 1, 1),
    (F32, (1, 64, 224, 224), 7, 2, 3),
    (F32, (2, 128, 96, 96), 7, 1, 3),
    (F32, (8, 64, 56, 56), 7, 1, 0),
    (F32, (1, 32, 32, 64, 64), 2, 2, 0),
    (F32, (8, 256, 1024), 3, 2, 0),
    (F32, (2, 256, 96, 96), 96, 1, 0),
    (F32, (1, 16, 56, 56), 28, 28, 0),
    (F32, (1, 64, 14, 14), 14, 1, 6),
    (F32, (32, 256, 56, 56), 3, 1, 1),
    (F32, (32, 64, 112, 112), 7, 1, 3),
    (F32, (32, 64, 112, 112), 7, 2, 3),
    (F32, (256, 2048, 7, 7), 7, 1, 0),
    (F32, (8, 32, 256, 256), 31, 1, 15),
    (F32, (64, 256, 4096), 5, 1, 2),
    (F32, (4, 64, 32, 64, 64), 3, 2, 1),
)


def average_pool(
    dtype: torch.dtype, shape: tuple[int, ...], window: int, stride: int, pad: int, device: str
) -> Problem:
    rank = len(shape) - 2
    function = (functional.avg_pool1d, functional.avg_pool2d, functional.avg_pool3d)[rank - 1]

    def pool(x: torch.Tensor) -> torch.Tensor:
        return function(x, window, stride, pad, count_include_pad=False)

    peers: dict[str, Function] = {"PyTorch": pool}
    if device == "cuda":
        peers["cuDNN"] = partial(cudnn.average_pool, window=window, stride=stride, pad=pad)
    if pad == 0 and set(shape[2:]) == {window}:
        peers["PyTorch mean"] = partial(torch.mean, dim=tuple(range(2, len(shape))), keepdim=True)

    node = make_node(
        "AveragePool", ["x"], ["y"], kernel_shape=[window] * rank, strides=[stride] * rank, pads=[pad] * 2 * rank
    )
    return Problem(
        small_model([node], dtype, {"x": shape}),
        random_inputs(device, dtype, shape),
        reference=widened(pool),
        tolerance=TOLERANCES[dtype],
        peers=peers,
        compilable=pool,
    )


def cases(perturb: Perturbation) -> Iterator[Case]:
    for dtype, original, window, stride, pad in SHAPES:
        # A window that covers the plane goes on covering it.
        if set(original[2:]) == {window}:
            window = perturb(window)
            plane, pad = [window] * len(original[2:]), min(pad, window // 2)
        else:
            plane = [perturb(size) for size in original[2:]]
        shape = (perturb(original[0]), perturb(original[1]), *plane)
        name = f"{TYPE_NAMES[dtype]} {shape_name(*shape)} k{window} s{stride} p{pad}"
        yield Case(name, partial(average_pool, dtype, shape, window, stride, pad))
