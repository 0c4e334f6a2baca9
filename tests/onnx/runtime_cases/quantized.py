from typing import Any

import ml_dtypes
import numpy as np

from tests.onnx.runtime_cases.writer import Fed, Node, floats, int32, random, scales, signed, unsigned, write


def nibbles(dtype: Any, *shape: int) -> Any:
    limits = ml_dtypes.iinfo(dtype)
    return random.integers(limits.min, limits.max + 1, shape).astype(dtype)


def write_packed_weights() -> None:
    x = Fed(floats(2, 40))

    def n_bits(bits: int, *more: Any) -> Node:
        return Node(
            "ms:MatMulNBits", x, unsigned(5, 3, 2 * bits), scales(15), *more, K=40, N=5, bits=bits, block_size=16
        )

    write("matmul-n-bits", n_bits(4), n_bits(4, unsigned(10), None, floats(5)), n_bits(4, floats(15) + 8))
    write("matmul-n-bits-widths", n_bits(8, unsigned(15)), n_bits(2), n_bits(2, unsigned(5)))
    write(
        "matmul-bnb4",
        Node("ms:MatMulBnb4", x, unsigned(100), scales(13), K=40, N=5, block_size=16, quant_type=0),
        Node("ms:MatMulBnb4", Fed(floats(3, 64)), unsigned(96), scales(6), K=64, N=3, block_size=32, quant_type=1),
    )
    indices = Fed(np.array([[2, -1], [0, 2]]))
    int4, uint4 = ml_dtypes.int4, ml_dtypes.uint4
    write(
        "gather-block-quantized",
        Node(
            "ms:GatherBlockQuantized", nibbles(int4, 3, 40), indices, scales(3, 3), nibbles(int4, 3, 3), block_size=16
        ),
        Node(
            "ms:GatherBlockQuantized",
            nibbles(uint4, 20, 3),
            indices,
            scales(2, 3),
            block_size=16,
            gather_axis=1,
            quantize_axis=0,
        ),
        Node("ms:GatherBlockQuantized", unsigned(3, 24), indices, scales(3, 3), unsigned(3, 2), block_size=16),
        Node("ms:GatherBlockQuantized", unsigned(3, 32), indices, scales(3, 2), block_size=16, bits=8),
    )
    blocked = Node("DequantizeLinear", nibbles(int4, 40, 3), scales(3, 3), nibbles(int4, 3, 3), axis=0, block_size=16)
    by_row = Node("DequantizeLinear", signed(3, 40), scales(3), axis=0)
    eight_bit_floats = Node("DequantizeLinear", floats(40, 3).astype(ml_dtypes.float8_e4m3fn), scales())
    write(
        "dequantized-weights",
        Node("MatMul", x, blocked),
        Node("Gemm", x, by_row, floats(3), transB=1),
        Node("MatMul", x, Node("Transpose", Node("DequantizeLinear", unsigned(3, 40), scales(), np.uint8(99)))),
        Node("MatMul", x, eight_bit_floats),
        Node("Gather", blocked, indices),
    )


def write_integer_products() -> None:
    x, codes = Fed(floats(2, 3, 37)), Fed(unsigned(2, 3, 37))
    write(
        "integer-products",
        Node("MatMulInteger", codes, unsigned(37, 5), np.uint8(3), unsigned(5)),
        Node("MatMulInteger", codes, Fed(signed(2, 37, 5)), np.uint8(200)),
        Node("ms:DynamicQuantizeMatMul", x, signed(37, 5), scales(5), signed(5), floats(5)),
        Node("ms:DynamicQuantizeMatMul", x, unsigned(37, 5), scales(), np.uint8(128)),
        Node("ms:MatMulIntegerToFloat", codes, signed(37, 5), scales(), scales(5), np.uint8(7), None, floats(5)),
    )
    image = Fed(unsigned(2, 4, 5, 6))
    window = {"pads": [1, 0, 2, 1], "strides": [2, 1], "dilations": [1, 2]}
    result = np.float32(0.21), np.uint8(130)
    real_image = Node("DequantizeLinear", image, scales(), np.uint8(100))
    write(
        "integer-convolutions",
        Node("ConvInteger", image, unsigned(6, 4, 3, 2), np.uint8(9), np.uint8(77), **window),
        Node("ConvInteger", image, unsigned(4, 1, 3, 3), np.uint8(9), np.uint8(77), group=4, **window),
        Node(
            "ConvInteger", Fed(unsigned(1, 180, 5)), unsigned(4, 90, 3), np.uint8(1), np.uint8(2), group=2, pads=[1, 1]
        ),
        Node(
            "QLinearConv",
            image,
            scales(),
            np.uint8(125),
            signed(3, 4, 2, 2),
            scales(3),
            np.zeros(3, np.int8),
            *result,
            int32(900, -70, 0),
            **window,
        ),
        Node("Conv", real_image, Node("DequantizeLinear", signed(3, 4, 2, 2), scales(3), axis=0), floats(3), **window),
    )


def write_lstm() -> None:
    def lstm(steps: int, *state: Any) -> Node:
        weights = signed(2, 6, 16), signed(2, 4, 16)
        parameters = scales(2, 16), np.zeros((2, 16), np.int8), scales(2) / 2, np.zeros(2, np.int8)
        inputs = Fed(floats(steps, 2, 6)), *weights, floats(2, 32), None, *state, None, *parameters
        return Node("ms:DynamicQuantizeLSTM", *inputs, outputs=3, hidden_size=4, direction="bidirectional")

    # ONNX Runtime also rounds the hidden state to 8 bits. This one loses nothing by that.
    hidden = random.integers(-128, 128, (2, 2, 4))
    hidden[:, :, :2] = -128, 127
    write("quantized-lstm-step", lstm(1, Fed((hidden / 128).astype(np.float32)), Fed(floats(2, 2, 4))))
    # Over several steps, the two differ by that rounding: up to 1/255 in each of the state's elements.
    write("quantized-lstm", lstm(4, None, None), atol=1 / 255)


def write_linear_quantized() -> None:
    def operand(*shape: int) -> tuple[Any, ...]:
        return Fed(unsigned(*shape)), scales(), unsigned()

    a, b, image = operand(2, 3, 4), operand(3, 4), operand(1, 2, 5, 4)
    result, unit = (scales(), np.uint8(128)), (np.float32(1 / 256), np.uint8(0))
    write(
        "qlinear-elementwise",
        Node("ms:QLinearAdd", *a, *b, *result),
        Node("ms:QLinearMul", *a, *b, *result),
        Node("ms:QLinearLeakyRelu", *a, *result, alpha=0.2),
        Node("ms:QLinearSigmoid", *a, *unit),
        Node("ms:QLinearWhere", Fed(floats(3, 4) > 0), *a, *b, *result),
        Node("ms:QLinearConcat", *result, *a, *operand(2, 1, 4), axis=1),
        Node("ms:DequantizeLinear", Node("ms:QuantizeLinear", Fed(floats(9)), *result), *result),
    )
    write(
        "qlinear-reductions",
        Node("ms:QLinearSoftmax", *a, *unit, axis=1, opset=13),
        Node("ms:QLinearSoftmax", *a, *unit, axis=1, opset=11),
        Node("ms:QLinearAveragePool", *image, *result, kernel_shape=[3, 2], pads=[1, 0, 1, 0]),
        Node("ms:QLinearGlobalAveragePool", *image, *result, channels_last=1),
    )
    weights = signed(5, 4), scales(5), np.zeros(5, np.int8)
    window = signed(3, 4, 2, 2), scales(), np.int8(0)
    write(
        "qlinear-products",
        Node("ms:QGemm", *b, *weights, int32(5, -900, 0, 77, 1), *result, transB=1, alpha=0.5),
        Node("ms:QGemm", *b, unsigned(3, 5), scales(), np.uint8(31), transA=1),
        Node("ms:QLinearConv", *image, *window, np.float32(0.1), np.uint8(100), channels_last=1),
    )


def write_cases() -> None:
    write_packed_weights()
    write_integer_products()
    write_lstm()
    write_linear_quantized()
