"""Each caller here runs on ONNX Runtime too, which must give the same."""

import queue
import subprocess
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime
import pytest

import onnx
import treadle
import treadle.backend
from tests.support.models import ARITHMETIC, DIGITS, parse

X = np.arange(6, dtype=np.float32).reshape(2, 3)
INPUTS = {"x": X, "bias": np.ones(3, np.float32)}
ON_CPU = ["CPUExecutionProvider"]


@pytest.fixture(autouse=True)
def no_device_chosen(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delenv("TREADLE_DEVICE", raising=False)


def describe(ort: Any) -> object:
    session = ort.InferenceSession(ARITHMETIC, providers=ON_CPU)
    groups = session.get_inputs(), session.get_outputs(), session.get_overridable_initializers()
    meta = session.get_modelmeta()
    return (
        [[(value.name, value.type, value.shape) for value in group] for group in groups],
        (meta.producer_name, meta.graph_name, meta.custom_metadata_map),
        session.get_providers(),
    )


def run_with_options(ort: Any) -> object:
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")

    class Subclass(ort.InferenceSession):  # type: ignore[misc]
        pass

    session = Subclass(ARITHMETIC, sess_options=options, providers=[(ON_CPU[0], {})])
    session.run(None, INPUTS)[0][:] = 0
    results = session.run(None, INPUTS) + session.run(["product"], INPUTS, ort.RunOptions())
    return [array.tolist() for array in results], options.get_session_config_entry("session.intra_op.allow_spinning")


def run_with_binding(ort: Any) -> object:
    session = ort.InferenceSession(ARITHMETIC, providers=ON_CPU)
    x, product = ort.OrtValue.ortvalue_from_numpy(X.copy()), np.zeros_like(X)
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", x)
    binding.bind_cpu_input("bias", INPUTS["bias"])
    binding.bind_output("sum")
    binding.bind_ortvalue_output("product", ort.OrtValue.ortvalue_from_numpy(product))
    x.update_inplace(X + 5)
    session.run_with_iobinding(binding)
    first = binding.get_outputs()[0]
    outputs = [array.tolist() for array in binding.copy_outputs_to_cpu()]
    return outputs, product.tolist(), first.shape(), first.data_type(), first.device_name()


def run_with_addresses(ort: Any) -> object:
    session = ort.InferenceSession(ARITHMETIC, providers=ON_CPU)
    x, total, results = X.copy(), np.zeros_like(X), []
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
    binding.bind_cpu_input("bias", INPUTS["bias"])
    binding.bind_output("sum", "cpu", 0, onnx.TensorProto.FLOAT, total.shape, total.ctypes.data)
    for _ in range(2):
        x += 1
        session.run_with_iobinding(binding)
        results.append((total.tolist(), binding.get_outputs()[0].numpy().tolist()))
    return results


def describe_values(ort: Any) -> object:
    values = [ort.OrtValue.ortvalue_from_shape_and_type([2, 3], kind) for kind in (np.int16, np.bool_, 7, 11, 16)]
    values.append(ort.OrtValue.ortvalue_from_numpy_with_onnx_type(np.zeros(4, np.uint16), onnx.TensorProto.BFLOAT16))
    return [(each.data_type(), each.element_type(), each.tensor_size_in_bytes(), each.shape()) for each in values]


def override_dimensions(ort: Any) -> object:
    options = ort.SessionOptions()
    options.add_free_dimension_override_by_name("rows", 2)
    options.add_free_dimension_override_by_name("of another model", 5)
    return ort.InferenceSession(ARITHMETIC, options, ON_CPU).get_inputs()[0].shape


def run_asynchronously(ort: Any) -> object:
    options, answers = ort.SessionOptions(), queue.Queue[Any]()
    options.intra_op_num_threads = 2
    session = ort.InferenceSession(ARITHMETIC, options, ON_CPU)
    session.run_async(["sum"], INPUTS, lambda *answer: answers.put(answer), "mine")
    (total,), user_data, error = answers.get(timeout=60)
    return total.tolist(), user_data, error


def read_the_source(ort: Any) -> object:
    sessions = [ort.InferenceSession(source, providers=ON_CPU) for source in (DIGITS / "model.onnx", ARITHMETIC)]
    return [(session._model_path, session._model_bytes) for session in sessions]


def run_with_sequences(ort: Any) -> object:
    model = parse(
        "g (seq(float[n, 3]) items, float[n, 3] x) => (seq(float[n, 3]) more) { more = SequenceInsert(items, x) }"
    )
    session = ort.InferenceSession(model, providers=ON_CPU)
    (more,) = session.run(None, {"items": [X, X[:1]], "x": -X})
    return [array.tolist() for array in more], session.get_inputs()[0].type


CALLERS = [describe, describe_values, override_dimensions, read_the_source, run_asynchronously]
CALLERS += [run_with_options, run_with_binding, run_with_addresses, run_with_sequences]


@pytest.mark.parametrize("caller", CALLERS)
def test_callers_see_no_difference(caller: Callable[[Any], object]) -> None:
    assert caller(treadle.onnxruntime) == caller(onnxruntime)


def test_a_value_on_a_device_is_updated_in_place(device: treadle.Device) -> None:
    tensor = treadle.as_tensor(X, device)
    treadle.onnxruntime.OrtValue(tensor).update_inplace(X + 1)
    np.testing.assert_array_equal(tensor.numpy(), X + 1)


def test_binding_addresses_on_cuda(cuda: treadle.Device) -> None:
    """Both addresses lie in the middle of other memory, as those of slices do."""
    memory = treadle.as_tensor(np.arange(16, dtype=np.float32), cuda)
    session = treadle.InferenceSession(ARITHMETIC, device=cuda)
    binding = session.io_binding()
    binding.bind_input("x", "cuda", cuda.ordinal, np.float32, (2, 3), memory.address + 4)
    binding.bind_cpu_input("bias", INPUTS["bias"])
    binding.bind_output("product", "cuda", cuda.ordinal, np.float32, (2, 3), memory.address + 36)
    session.run_with_iobinding(binding)
    assert memory.numpy().tolist() == [*range(9), *range(2, 14, 2), 15]


def test_an_output_that_does_not_fit_its_memory_is_refused() -> None:
    session, small = treadle.InferenceSession(ARITHMETIC, device="cpu"), np.zeros(3, np.float32)
    binding = session.io_binding()
    for name, array in INPUTS.items():
        binding.bind_cpu_input(name, array)
    binding.bind_output("sum", "cpu", 0, np.float32, small.shape, small.ctypes.data)
    with pytest.raises(treadle.InvalidArgument, match=r"holds float32 \[3\], but got float32 \[2, 3\]"):
        session.run_with_iobinding(binding)


def test_a_missing_provider_is_passed_over_with_a_warning() -> None:
    with pytest.warns(UserWarning, match="CoreMLExecutionProvider; running on cpu"):
        session = treadle.InferenceSession(ARITHMETIC, providers=["CoreMLExecutionProvider", *ON_CPU])
    assert session.get_providers() == ON_CPU


def test_device_comes_before_the_environment_and_that_before_providers(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("TREADLE_DEVICE", "abacus")
    assert treadle.InferenceSession(ARITHMETIC, device="cpu").get_model().device.backend == "cpu"
    with pytest.raises(treadle.InvalidArgument, match="abacus"):
        treadle.InferenceSession(ARITHMETIC, providers=ON_CPU)


def test_an_unknown_output_is_named() -> None:
    with pytest.raises(treadle.InvalidArgument, match="no output 'total'; it has sum, product"):
        treadle.InferenceSession(ARITHMETIC, device="cpu").run(["total"], INPUTS)


@pytest.mark.parametrize("before", ["", "import onnxruntime"])
def test_replacing_onnxruntime(before: str) -> None:
    program = f"""
{before}
import importlib.util, treadle
treadle.replace_onnxruntime()
import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
assert onnxruntime.InferenceSession is treadle.InferenceSession and InvalidArgument is treadle.InvalidArgument
assert importlib.util.find_spec("onnxruntime") and "CPUExecutionProvider" in onnxruntime.get_available_providers()
from onnxruntime.datasets import get_example
assert onnxruntime.InferenceSession(get_example("sigmoid.onnx"), device="cpu").get_inputs()[0].name == "x"
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_replacing_onnxruntime_where_it_is_not_installed() -> None:
    program = """
import importlib.metadata, sys, treadle
sys.path[:] = [folder for folder in sys.path if "site-packages" not in folder]
assert not importlib.util.find_spec("onnxruntime")
treadle.replace_onnxruntime()
import onnxruntime
assert importlib.metadata.version("onnxruntime") == onnxruntime.__version__
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_onnx_backend() -> None:
    outputs = treadle.backend.run_model(onnx.load_from_string(ARITHMETIC), list(INPUTS.values()))
    np.testing.assert_array_equal(outputs, [X + 1, 2 * X])
    np.testing.assert_array_equal(treadle.backend.run_node(onnx.helper.make_node("Neg", ["x"], ["y"]), [X]), [-X])
    assert treadle.backend.supports_device("CPU") and not treadle.backend.supports_device("CPU:7")


def test_an_optional_input_is_listed_among_the_inputs():
    model = parse("g (optional(float[3]) x) => (bool y) { y = OptionalHasElement(x) }")
    session = treadle.InferenceSession(model, device="cpu")
    assert [(each.name, each.type) for each in session.get_inputs()] == [("x", "optional(tensor(float))")]
    assert not session.get_overridable_initializers()
