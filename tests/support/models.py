"""Small models and comparisons for the Python tests."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

import onnx

DIGITS = Path(__file__).parents[2] / "examples/digits"
IS_FULL_RUN = bool(os.environ.get("TREADLE_TEST_FULL"))

Array = NDArray[Any]


def parse(graph: str) -> bytes:
    """`graph` is in ONNX's textual syntax."""
    header = '<ir_version: 10, opset_import: ["" : 21], producer_name: "tests", metadata_props: ["colour": "red"]>'
    return bytes(onnx.parser.parse_model(header + graph).SerializeToString())


# Its outputs are not in alphabetical order, and `scale` has a default.
ARITHMETIC = parse("""
    arithmetic (float[rows, 3] x, float[3] bias, float scale) => (float[rows, 3] sum, float[rows, 3] product)
    <float scale = {2.0}> {
        sum = Add(x, bias)
        product = Mul(x, scale)
    }""")


def wire_field(number: int, content: bytes, more_bytes: int = 0) -> bytes:
    """A field of a message, for files that protobuf's own classes refuse. Its content may go on for `more_bytes`."""
    length, digits = len(content) + more_bytes, b""
    while length > 127:
        length, digits = length >> 7, digits + bytes([length & 127 | 128])
    return bytes([number << 3 | 2]) + digits + bytes([length]) + content


def run_in_onnx_runtime(model: str | Path | bytes, inputs: Mapping[str, Array]) -> dict[str, Array]:
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    return dict(zip((output.name for output in session.get_outputs()), session.run(None, inputs), strict=True))


def relative_error(actual: Array, expected: Array) -> float:
    assert actual.shape == expected.shape
    return float(np.linalg.norm(actual.astype(np.float64) - expected) / np.linalg.norm(expected.astype(np.float64)))
