import numpy as np
import pytest

import onnx
import treadle
from tests.support.models import Array, parse, relative_error, run_in_onnx_runtime

FLOAT16_MAX = 65504


def with_weights(model: bytes, **weights: Array) -> bytes:
    proto = onnx.load_from_string(model)
    proto.graph.initializer.extend(
        onnx.numpy_helper.from_array(weight.astype(np.float32), name) for name, weight in weights.items()
    )
    return bytes(proto.SerializeToString())


def errors_of(model: bytes, inputs: dict[str, Array], device: treadle.Device) -> list[float]:
    outputs = treadle.Model(model, device, precision="f16").run(inputs)
    assert all(output.dtype == np.float32 for output in outputs.values())
    return [relative_error(outputs[name].numpy(), y) for name, y in run_in_onnx_runtime(model, inputs).items()]


def test_sums_norms_and_masks_keep_their_range(device: treadle.Device) -> None:
    random = np.random.default_rng(0)
    block = parse("""
        block (float[2, 24, 32] x, float[2, 1, 24] visible) => (float[2, 24, 32] y, float[2, 24, 32] stream)
        <float one = {1.0}, float lowest = {-3.0e38}, float scale = {0.2}, int64[1] last = {-1}> {
            raised = MatMul(x, large)
            stream = Add(raised, x)
            squares = Mul(stream, stream)
            power = ReduceMean(squares, last)
            size = Sqrt(power)
            normal = Div(stream, size)
            queries = MatMul(normal, w)
            keys = Transpose<perm = [0, 2, 1]>(normal)
            products = MatMul(queries, keys)
            scaled = Mul(products, scale)
            hidden = Sub(one, visible)
            mask = Mul(hidden, lowest)
            scores = Add(scaled, mask)
            weights = Softmax(scores)
            y = MatMul(weights, normal)
        }""")
    model = with_weights(block, large=random.normal(0, 3000, (32, 32)), w=random.normal(0, 0.2, (32, 32)))
    # The second sequence is masked whole, which float16's -inf would turn into NaN.
    inputs = {
        "x": random.normal(0, 30, (2, 24, 32)).astype(np.float32),
        "visible": np.array([[np.arange(24) < 17], [np.zeros(24)]], np.float32),
    }
    assert np.abs(run_in_onnx_runtime(model, inputs)["stream"]).max() > 10 * FLOAT16_MAX
    assert all(1e-5 < error < 2e-3 for error in errors_of(model, inputs, device))


@pytest.mark.parametrize(("depth", "largest_weight"), [(1, 1), (16, 1e6)])
def test_shallow_products_and_huge_weights_stay_float32(cpu: treadle.Device, depth: int, largest_weight: float) -> None:
    product = parse(f"product (float[40, {depth}] x) => (float[40, 16] y) {{ y = MatMul(x, w) }}")
    model = with_weights(product, w=np.geomspace(1e-3, largest_weight, depth * 16).reshape(depth, 16))
    positions = np.arange(5001, 5001 + 40 * depth, dtype=np.float32).reshape(40, depth)
    assert errors_of(model, {"x": positions}, cpu)[0] < 1e-6


def test_activations_between_convolutions_are_stored_once_in_float16(cpu: treadle.Device) -> None:
    random = np.random.default_rng(0)
    block = parse("""
        block (float[1, 8, 12, 12] x) => (float[1, 8, 6, 6] y) {
            first = Conv<pads = [1, 1, 1, 1]>(x, w)
            pooled = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(first)
            second = Conv<pads = [1, 1, 1, 1]>(pooled, w)
            positive = Relu(second)
            third = Conv<pads = [1, 1, 1, 1]>(positive, w)
            y = Add(third, pooled)
        }""")
    model = with_weights(block, w=random.normal(0, 0.1, (8, 8, 3, 3)))
    inputs = {"x": random.standard_normal((1, 8, 12, 12), np.float32)}
    steps = treadle.Model(model, cpu, precision="f16").steps(inputs)
    assert [step.results for step in steps] == ["f16[1, 8, 12, 12]", *["f16[1, 8, 6, 6]"] * 2, "f32[1, 8, 6, 6]"]
    assert errors_of(model, inputs, cpu)[0] < 2e-3


@pytest.mark.parametrize(("precision", "tolerance"), [("f32", 1e-6), ("tf32", 1e-3)])
def test_8_bit_floats_multiply_as_codes(device: treadle.Device, precision: str, tolerance: float) -> None:
    float8 = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.FLOAT8E4M3FN)
    random = np.random.default_rng(0)
    x, w = random.standard_normal((40, 300), np.float32), random.standard_normal((300, 72)).astype(float8)
    scales = random.uniform(0.5, 2, 72).astype(np.float32)
    model = onnx.load_from_string(
        parse("""
        product (float[40, 300] x) => (float[40, 72] y) <float half = {0.5}> {
            codes = QuantizeLinear(x, half, zero)
            left = DequantizeLinear(codes, half, zero)
            right = DequantizeLinear(w, scales, zeros)
            y = MatMul(left, right)
        }""")
    )
    weights = {"w": w, "scales": scales, "zero": np.zeros((), float8), "zeros": np.zeros(72, float8)}
    model.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in weights.items())
    loaded = treadle.Model(model.SerializeToString(), device, precision=precision)
    expected = (2 * x).astype(float8).astype(np.float64) / 2 @ (w.astype(np.float64) * scales)
    assert relative_error(loaded.run({"x": x})["y"].numpy(), expected) < tolerance
    assert any("float8_matmul" in step.operations for step in loaded.steps({"x": x}))


def test_a_zero_point_of_another_type_than_its_codes_is_refused(cpu):
    model = parse("g (uint8[2] x, float s, int32 z) => (float[2] y) { y = DequantizeLinear(x, s, z) }")
    feeds = {"x": np.zeros(2, np.uint8), "s": np.array(1, np.float32), "z": np.array(1002, np.int32)}
    with pytest.raises(treadle.Error, match="zero point must be uint8"):
        treadle.Model(model, cpu).run(feeds)
