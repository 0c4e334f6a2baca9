"""Writes the cases named runtime-*: operators that ONNX's own tests lack, with ONNX Runtime's answers."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

random = np.random.default_rng(0)


def floats(*shape: int) -> Any:
    return random.standard_normal(shape, np.float32)


def packed(*shape: int) -> Any:
    return random.integers(0, 256, shape, np.uint8)


def write(name: str, nodes: list[tuple[str, list[Any], int, dict[str, Any]]]) -> None:
    """Each node is its operator, its inputs (None where omitted), its number of outputs and its attributes."""
    feeds: dict[str, Any] = {}
    protos = []
    for index, (operator, inputs, outputs, attributes) in enumerate(nodes):
        names = ["" if array is None else f"in{index}_{i}" for i, array in enumerate(inputs)]
        feeds.update((key, array) for key, array in zip(names, inputs, strict=True) if key)
        domain, _, kind = operator.rpartition(":")
        results = [f"{kind}{index}_{i}" for i in range(outputs)]
        protos.append(helper.make_node(kind, names, results, domain=domain, **attributes))
    graph = helper.make_graph(
        protos,
        name,
        [helper.make_tensor_value_info(k, helper.np_dtype_to_tensor_dtype(v.dtype), v.shape) for k, v in feeds.items()],
        [helper.make_empty_tensor_value_info(result) for proto in protos for result in proto.output],
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    answers = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)

    folder = Path(__file__).parent / "cases" / f"runtime-{name}"
    (folder / "test_data_set_0").mkdir(parents=True, exist_ok=True)
    onnx.save(model, folder / "model.onnx")
    (folder / "data.json").write_text('{"rtol": 0.0001, "atol": 1e-05}\n')
    for kind, arrays in (("input", list(feeds.values())), ("output", answers)):
        for i, array in enumerate(arrays):
            onnx.save_tensor(numpy_helper.from_array(array), folder / "test_data_set_0" / f"{kind}_{i}.pb")


MS = "com.microsoft:"
tokens = np.array([[1, 4, 2], [0, 3, 3]], np.int32)
mask = np.array([[1, 1, 1], [1, 1, 0]], np.int32)
projection = [floats(2, 3, 4), floats(4, 12), floats(12)]
tables = [floats(5, 4), floats(3, 4), floats(2, 4), floats(4), floats(4)]
blocks = {"K": 40, "N": 3, "bits": 4, "block_size": 16}

write("gelu", [
    (MS + "Gelu", [floats(5)], 1, {}),
    (MS + "BiasGelu", [floats(2, 5), floats(5)], 1, {}),
    (MS + "FastGelu", [floats(2, 5), floats(5)], 1, {}),
    (MS + "QuickGelu", [floats(5)], 1, {}),
])
write("norms", [
    (MS + "SkipLayerNormalization", [floats(2, 3, 4), floats(2, 3, 4), floats(4), floats(4), floats(4)], 1, {}),
    (MS + "SkipSimplifiedLayerNormalization", [floats(2, 3, 4), floats(2, 3, 4), floats(4)], 1, {"epsilon": 0.01}),
    (MS + "EmbedLayerNormalization", [tokens, mask, *tables, mask], 2, {}),
    ("SimplifiedLayerNormalization", [floats(3, 4), floats(4)], 1, {}),
])
write("attention", [
    (MS + "Attention", [*projection, mask], 1, {"num_heads": 2}),
    (MS + "Attention", [*projection, np.array([3, 2], np.int32)], 1, {"num_heads": 2, "unidirectional": 1}),
])
write("products", [
    (MS + "FusedMatMul", [floats(2, 3, 4), floats(2, 5, 4)], 1, {"transB": 1, "alpha": 0.5}),
    (MS + "FusedConv", [floats(1, 2, 4, 4), floats(3, 2, 3, 3)], 1, {"activation": "Clip", "activation_params": [0.0, 2.0]}),
    (MS + "MatMulNBits", [floats(2, 40), packed(3, 3, 8), floats(9) / 8], 1, blocks),
    (MS + "MatMulNBits", [floats(2, 40), packed(3, 3, 8), floats(9) / 8, packed(6)], 1, blocks),
])
write("transposed-phases", [
    ("ConvTranspose", [floats(2, 4, 3, 4), floats(4, 3, 3, 2), floats(6)], 1,
     {"group": 2, "strides": [2, 3], "dilations": [3, 2], "pads": [1, 0, 2, 1]}),
])
