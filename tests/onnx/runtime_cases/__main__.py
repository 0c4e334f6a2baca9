"""Writes the cases again: python -m tests.onnx.runtime_cases"""

from tests.onnx.runtime_cases import attention, fused, quantized, standard

for module in (attention, fused, quantized, standard):
    module.write_cases()
