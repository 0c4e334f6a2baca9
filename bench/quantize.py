"""Quantises the weights of an exported model, into the operators that ONNX Runtime's tools would use."""

from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray
from onnx.helper import make_node

import onnx
from onnx import TensorProto, helper, numpy_helper

Form = Literal["int8", "int4"]
BLOCK = 32


def codes_and_scales(weight: NDArray[np.float32], form: Form) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """`weight` has its outputs first. int8 has one scale for each of them, and int4 one for each block of the rest."""
    blocks = weight.reshape(len(weight), -1, BLOCK if form == "int4" else weight[0].size)
    scales = np.abs(blocks).max(2) / np.float32(7 if form == "int4" else 127)
    return np.rint(blocks / scales[..., None]).astype(np.int8).reshape(weight.shape), scales


def round_weights(module: torch.nn.Module, form: Form) -> None:
    """Quantising them then loses nothing, so one reference serves both forms."""
    for layer in module.modules():
        if isinstance(layer, torch.nn.Linear) or (isinstance(layer, torch.nn.Conv2d) and form == "int8"):
            codes, scales = codes_and_scales(layer.weight.detach().cpu().numpy(), form)
            layer.weight.copy_(torch.tensor(codes.reshape(*scales.shape, -1) * scales[..., None]).view(codes.shape))


def integer_product(node: onnx.NodeProto, codes: str, scales: str) -> list[onnx.NodeProto]:
    x, x_scale, x_zero = (f"{node.input[0]}.{part}" for part in ("codes", "scale", "zero"))
    sums, real, scale = (f"{node.output[0]}.{part}" for part in ("sums", "real", "factor"))
    product = make_node(f"{node.op_type}Integer", [x, codes, x_zero], [sums])
    product.attribute.extend(node.attribute)
    return [
        make_node("DynamicQuantizeLinear", node.input[:1], [x, x_scale, x_zero]),
        product,
        make_node("Cast", [sums], [real], to=TensorProto.FLOAT),
        make_node("Mul", [x_scale, scales], [scale]),
        make_node("Mul", [real, scale], node.output),
    ]


def quantized_node(
    node: onnx.NodeProto, name: str, weight: NDArray[np.float32], form: Form
) -> tuple[list[onnx.NodeProto], dict[str, NDArray[np.generic]]]:
    """The nodes that take its place, and their constants."""
    codes, scales = codes_and_scales(weight, form)
    names = f"{name}.codes", f"{name}.scales"
    if node.op_type == "Conv":
        return integer_product(node, *names), {names[0]: codes, names[1]: scales[..., None]}
    if form == "int8":
        return integer_product(node, *names), {names[0]: codes.T, names[1]: scales[:, 0]}
    nibbles = (codes + 8).astype(np.uint8).reshape(len(codes), -1, BLOCK)
    sizes = {"N": len(codes), "K": codes.shape[1], "bits": 4, "block_size": BLOCK}
    product = make_node("MatMulNBits", [node.input[0], *names], node.output, domain="com.microsoft", **sizes)
    return [product], {names[0]: nibbles[..., ::2] | nibbles[..., 1::2] << 4, names[1]: scales.ravel()}


def quantize(exported: bytes, form: Form) -> bytes:
    """Takes each MatMul of transposed weights and, for int8, each Conv without a bias."""
    model = onnx.load_from_string(exported)
    graph = model.graph
    weights = {tensor.name: tensor for tensor in graph.initializer}
    transposed = {node.output[0]: node.input[0] for node in graph.node if node.op_type == "Transpose"}
    nodes: dict[str, onnx.NodeProto] = {}
    for node in graph.node:
        name = transposed.get(node.input[1]) if node.op_type == "MatMul" else None
        if node.op_type == "Conv" and len(node.input) == 2 and form == "int8":
            name = node.input[1]
        replacement = [node]
        if name is not None and name in weights:
            replacement, constants = quantized_node(node, name, numpy_helper.to_array(weights[name]), form)
            graph.initializer.extend(numpy_helper.from_array(array, label) for label, array in constants.items())
        # Products of one input share its quantisation.
        nodes |= {each.output[0]: each for each in replacement}
    graph = helper.make_graph(list(nodes.values()), form, graph.input, graph.output, graph.initializer)
    opsets = [*model.opset_import, helper.make_opsetid("com.microsoft", 1)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=model.ir_version).SerializeToString())
