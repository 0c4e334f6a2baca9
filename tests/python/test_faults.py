"""Finding the first node at which a run goes wrong."""

import numpy as np

import treadle
from tests.support.models import DIGITS, parse

# The NaN appears beyond the first few hundred nodes, and never reaches the output.
CHAIN = "\n".join(f"x{i + 1} = Neg(x{i})" for i in range(300))
HIDDEN_NAN = parse(f"g (float[3] x0) => (bool[3] y) {{ {CHAIN} root = Sqrt(x300) sine = Sin(root) y = IsNaN(sine) }}")


def test_the_first_nan_is_found(cpu):
    model = treadle.Model(HIDDEN_NAN, cpu)
    assert model.find_nan({"x0": [1, 0, np.inf]}).value == "sine"
    assert model.find_nan({"x0": [1, -1, -2]}) == treadle.Fault(
        "Sqrt node that makes 'root'", "root", "2 of its 3 values are NaN"
    )
    assert model.find_nan({"x0": [1, np.nan, 2]}).node == "an input"
    assert model.find_nan({"x0": [1, 0, 2]}) is None


def test_the_first_difference_is_found(cpu):
    """What is left of these rows' sums depends on the order of adding, which differs between the two devices."""
    model = treadle.Model(
        parse("g (float[4, 1000] x) => (float[4, 1] y) { a = Neg(x) b = ReduceSum<keepdims = 1>(a) y = Abs(b) }"), cpu
    )
    x = np.random.default_rng(0).standard_normal((4, 500), np.float32)
    fault = model.find_difference({"x": np.hstack([x, -x])}, "cpu,check")
    assert fault and fault.value == "b" and "values differ" in fault.description
    assert model.find_difference({"x": np.abs(np.hstack([x, x]))}, "cpu,check") is None


def test_a_device_agrees_with_the_cpu_at_every_node(device):
    inputs = {"images": np.load(DIGITS / "images.npy")[:2]}
    assert treadle.Model(DIGITS / "model.onnx", device).find_difference(inputs) is None
