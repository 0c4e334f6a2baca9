"""Writes small ONNX models."""

from collections.abc import Mapping, Sequence

import torch

import onnx
from onnx import TensorProto, helper

ELEMENT_TYPES = {
    torch.float16: TensorProto.FLOAT16,
    torch.bfloat16: TensorProto.BFLOAT16,
    torch.float32: TensorProto.FLOAT,
    torch.float64: TensorProto.DOUBLE,
    torch.float8_e4m3fn: TensorProto.FLOAT8E4M3FN,
    torch.int8: TensorProto.INT8,
    torch.int32: TensorProto.INT32,
    torch.int64: TensorProto.INT64,
}


def initializer(name: str, tensor: torch.Tensor) -> TensorProto:
    data = tensor.detach().contiguous().flatten().view(torch.uint8).cpu().numpy().tobytes()
    return TensorProto(name=name, data_type=ELEMENT_TYPES[tensor.dtype], dims=tensor.shape, raw_data=data)


def small_model(
    nodes: Sequence[onnx.NodeProto],
    dtype: torch.dtype,
    inputs: Mapping[str, Sequence[int]],
    weights: Mapping[str, torch.Tensor] = {},
    opset: int = 22,
    output_dtype: torch.dtype | None = None,
) -> bytes:
    """The model's output is the last node's first."""
    graph = helper.make_graph(
        nodes,
        "case",
        [helper.make_tensor_value_info(name, ELEMENT_TYPES[dtype], shape) for name, shape in inputs.items()],
        [helper.make_tensor_value_info(nodes[-1].output[0], ELEMENT_TYPES[output_dtype or dtype], None)],
        [initializer(name, weight) for name, weight in weights.items()],
    )
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", opset)])
    return bytes(model.SerializeToString())
