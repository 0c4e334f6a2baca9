"""MiniLM in the other forms that Xenova/all-MiniLM-L6-v2 publishes, made here with ONNX Runtime's quantisers."""

import tempfile
from functools import cache
from pathlib import Path

import pytest
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.quantization.matmul_bnb4_quantizer import MatMulBnb4Quantizer
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.float16 import convert_float_to_float16

import onnx
from tests.models.files import find
from tests.models.scenarios import SCENARIOS, largest_error
from tests.models.sessions import open_in_onnx_runtime, open_in_treadle
from tests.models.text import SENTENCES, encoder_inputs
from tests.support.models import IS_FULL_RUN


def with_unsigned_bytes(model):
    with tempfile.TemporaryDirectory() as folder:
        quantize_dynamic(model, Path(folder) / "model.onnx", weight_type=QuantType.QUInt8, reduce_range=True)
        return onnx.load(Path(folder) / "model.onnx")


def with_4_bit_integers(model):
    quantizer = MatMulNBitsQuantizer(model, block_size=32, is_symmetric=True)
    quantizer.process()
    return quantizer.model.model


def with_4_bit_integers_in_float16(model):
    return convert_float_to_float16(with_4_bit_integers(model), keep_io_types=True)


def with_4_bit_floats(model):
    quantizer = MatMulBnb4Quantizer(model, MatMulBnb4Quantizer.NF4, block_size=64)
    quantizer.process()
    return quantizer.model.model


# How each is made, the operator that it must then hold, and the tolerance.
FORMS = {
    "uint8": (with_unsigned_bytes, "MatMulInteger", SCENARIOS["minilm_quantized"].tolerance),
    "q4": (with_4_bit_integers, "MatMulNBits", 1e-4),
    "q4f16": (with_4_bit_integers_in_float16, "MatMulNBits", 1e-2),
    "bnb4": (with_4_bit_floats, "MatMulBnb4", 1e-4),
}


@cache
def minilm_as(form):
    convert, operator, _ = FORMS[form]
    model = convert(onnx.load(find("minilm.onnx")))
    assert operator in {node.op_type for node in model.graph.node}
    return model.SerializeToString()


@pytest.mark.parametrize("form", FORMS)
def test_form_matches_onnx_runtime(device, form):
    if device.info.is_software and not IS_FULL_RUN:
        pytest.skip("MiniLM's other forms on a software driver need --full")
    inputs, model = encoder_inputs(SENTENCES), minilm_as(form)
    assert largest_error(open_in_treadle(model, device)(inputs), open_in_onnx_runtime(model)(inputs)) <= FORMS[form][2]
