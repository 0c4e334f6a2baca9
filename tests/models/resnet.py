"""ResNets as ONNX graphs, built from timm's weights or from a seed, with no need for PyTorch."""

import math
from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

import onnx
from onnx import helper, numpy_helper

Weights = Callable[[str, tuple[int, ...]], NDArray[np.float32]]

BLOCKS = {18: (2, 2, 2, 2), 50: (3, 4, 6, 3)}


def seeded_weights(name: str, shape: tuple[int, ...]) -> NDArray[np.float32]:
    """Scaled so that activations stay near 1."""
    random = np.random.default_rng(list(name.encode()))
    if len(shape) > 1:
        return random.normal(0, math.prod(shape[1:]) ** -0.5, shape).astype(np.float32)
    centre = 1 if name.endswith(("weight", "running_var")) else 0
    return random.uniform(centre - 0.2, centre + 0.2, shape).astype(np.float32)


class Builder:
    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[onnx.TensorProto] = []
        self.names = (f"value{index}" for index in count())

    def weight(self, name: str, *shape: int) -> str:
        self.initializers.append(numpy_helper.from_array(self.weights(name, shape), name))
        return name

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [next(self.names)], **attributes))
        return str(self.nodes[-1].output[0])

    def convolve(self, x: str, names: tuple[str, str], inputs: int, outputs: int, window: int, stride: int) -> str:
        """A convolution and its batch norm."""
        kernel = self.weight(f"{names[0]}.weight", outputs, inputs, window, window)
        x = self.node("Conv", x, kernel, strides=[stride] * 2, pads=[window // 2] * 4)
        parts = ("weight", "bias", "running_mean", "running_var")
        return self.node("BatchNormalization", x, *(self.weight(f"{names[1]}.{part}", outputs) for part in parts))

    def block(self, x: str, name: str, inputs: int, layers: list[tuple[int, int, int]]) -> str:
        """Each layer is its outputs, window and stride."""
        y, channels = x, inputs
        for index, (outputs, window, stride) in enumerate(layers, 1):
            y = self.node("Relu", y) if index > 1 else y
            y = self.convolve(y, (f"{name}.conv{index}", f"{name}.bn{index}"), channels, outputs, window, stride)
            channels = outputs
        if channels != inputs:
            stride = max(layer[2] for layer in layers)
            x = self.convolve(x, (f"{name}.downsample.0", f"{name}.downsample.1"), inputs, channels, 1, stride)
        return self.node("Relu", self.node("Add", x, y))


def resnet(depth: int, weights: Weights) -> onnx.ModelProto:
    builder = Builder(weights)
    x = builder.node("Relu", builder.convolve("pixels", ("conv1", "bn1"), 3, 64, 7, 2))
    x = builder.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    channels = 64
    for stage, blocks in enumerate(BLOCKS[depth]):
        width = 64 << stage
        for index in range(blocks):
            stride = 2 if stage and not index else 1
            basic = [(width, 3, stride), (width, 3, 1)]
            bottleneck = [(width, 1, 1), (width, 3, stride), (4 * width, 1, 1)]
            layers = basic if depth == 18 else bottleneck
            x = builder.block(x, f"layer{stage + 1}.{index}", channels, layers)
            channels = layers[-1][0]
    x = builder.node("Flatten", builder.node("GlobalAveragePool", x))
    logits = builder.node(
        "Gemm", x, builder.weight("fc.weight", 1000, channels), builder.weight("fc.bias", 1000), transB=1
    )

    graph = helper.make_graph(
        builder.nodes,
        f"resnet{depth}",
        [helper.make_tensor_value_info("pixels", onnx.TensorProto.FLOAT, ["batch", 3, 224, 224])],
        [helper.make_tensor_value_info(logits, onnx.TensorProto.FLOAT, ["batch", 1000])],
        builder.initializers,
    )
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
