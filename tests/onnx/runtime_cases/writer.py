import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

import onnx
from onnx import helper, numpy_helper

random = np.random.default_rng(0)


def floats(*shape: int) -> Any:
    return random.standard_normal(shape, np.float32)


def unsigned(*shape: int) -> Any:
    return random.integers(0, 256, shape, np.uint8)


def signed(*shape: int) -> Any:
    """Seven bits, since ONNX Runtime's products of uint8 and int8 saturate on AVX2."""
    return random.integers(-64, 64, shape, np.int8)


def scales(*shape: int) -> Any:
    return random.uniform(0.01, 0.03, shape).astype(np.float32)


def int32(*values: Any) -> Any:
    return np.array(values, np.int32)


@dataclass
class Fed:
    """An input of the model. Every other array is an initializer."""

    array: Any


class Node:
    """An input is an array, a `Fed` one, another node's first output, or None. The prefix ms: is com.microsoft."""

    def __init__(self, operator: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> None:
        self.domain = "com.microsoft" if operator.startswith("ms:") else ""
        self.type = operator.removeprefix("ms:")
        self.inputs, self.outputs, self.attributes = inputs, outputs, attributes


class GraphBuilder:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[onnx.TensorProto] = []
        self.feeds: dict[str, Any] = {}
        self.names: dict[int, str] = {}

    def add(self, node: Node) -> list[str]:
        inputs = [self.name_of(value) for value in node.inputs]
        outputs = [f"{node.type}{len(self.nodes)}_{i}" for i in range(node.outputs)]
        self.nodes.append(helper.make_node(node.type, inputs, outputs, domain=node.domain, **node.attributes))
        return outputs

    def name_of(self, value: Any) -> str:
        if value is None:
            return ""
        if isinstance(value, Node):
            return self.add(value)[0]
        if id(value) not in self.names:
            name = self.names[id(value)] = f"x{len(self.names)}"
            if isinstance(value, Fed):
                self.feeds[name] = np.asarray(value.array)
            else:
                self.initializers.append(numpy_helper.from_array(np.asarray(value), name))
        return self.names[id(value)]


def write(name: str, *nodes: Node, opset: int = 21, atol: float = 1e-5) -> None:
    builder = GraphBuilder()
    outputs = [helper.make_empty_tensor_value_info(output) for node in nodes for output in builder.add(node)]
    inputs = [
        helper.make_tensor_value_info(key, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for key, array in builder.feeds.items()
    ]
    model = helper.make_model(
        helper.make_graph(builder.nodes, name, inputs, outputs, builder.initializers),
        opset_imports=[helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)],
        ir_version=10,
    )
    # The optimiser would replace some nodes with less accurate ones.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    answers = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, builder.feeds)

    folder = Path(__file__).parent.parent / "cases" / f"runtime-{name}"
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "test_data_set_0").mkdir(parents=True)
    onnx.save(model, folder / "model.onnx")
    (folder / "data.json").write_text(json.dumps({"rtol": 1e-4, "atol": atol}) + "\n")
    for kind, arrays in (("input", list(builder.feeds.values())), ("output", answers)):
        for i, array in enumerate(arrays):
            onnx.save_tensor(numpy_helper.from_array(array), folder / "test_data_set_0" / f"{kind}_{i}.pb")
