"""Each bad model or input gets a clear error, from the command and from Python, in little memory and time."""

import subprocess
from dataclasses import dataclass, field

import numpy as np
import pytest

import onnx
import treadle
from onnx import TensorProto, helper
from tests.support.models import ARITHMETIC, parse, wire_field
from treadle import FileError, InvalidArgument, OutOfMemory, Unsupported

X = np.ones(3, np.float32)


def of_x(body, initializers=""):
    return parse(f"g (float[3] x) => (float[3] y) {initializers} {{ {body} }}")


def with_weight(**fields):
    model = onnx.load_from_string(of_x("y = Add(x, w)"))
    model.graph.initializer.append(TensorProto(name="w", data_type=TensorProto.FLOAT, **fields))
    return model.SerializeToString()


def with_external_weight(location):
    entry = onnx.StringStringEntryProto(key="location", value=location)
    return with_weight(dims=[3], data_location=TensorProto.EXTERNAL, external_data=[entry])


def with_sparse_weight(size):
    model = onnx.load_from_string(of_x("y = Add(x, w)"))
    values, indices = (onnx.numpy_helper.from_array(array, "w") for array in (X[:1], np.zeros(1, np.int64)))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [size]))
    return model.SerializeToString()


def nested(depth):
    graph = b""
    for _ in range(depth):
        graph = wire_field(1, wire_field(4, b"If") + wire_field(5, wire_field(6, graph)))
    return wire_field(7, graph)


def calling(functions, calls_each, last):
    """Each function calls the next."""
    model = onnx.load_from_string(of_x("y = own.F0(x)"))
    for index in range(functions):
        callee = f"F{index + 1}" if index + 1 < functions else last
        nodes = [helper.make_node(callee, [f"v{i}"], [f"v{i + 1}"], domain="own") for i in range(calls_each)]
        model.functions.append(helper.make_function("own", f"F{index}", ["v0"], [f"v{calls_each}"], nodes, []))
    return model.SerializeToString()


def expanded(*shape):
    sizes = f"<int64[{len(shape)}] s = {{{', '.join(map(str, shape))}}}>"
    return parse(f"g (float[3] x) => (float[] y) {sizes} {{ y = Expand(x, s) }}")


@dataclass
class Case:
    model: bytes
    kind: type[treadle.Error]
    message: str
    inputs: dict = field(default_factory=lambda: {"x": X})
    memory_limit: int = 0


NEGATE = of_x("y = Neg(x)")
GATHER = parse("g (float[3] x, int64[3] i) => (float[3] y) { y = Gather(x, i) }")
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 90387606\n"
CASES = {
    "truncated": Case(ARITHMETIC[:-40], FileError, "cut short"),
    "empty": Case(b"", FileError, "empty"),
    "web page": Case(b"<!DOCTYPE html>\n<html>", FileError, "not an ONNX file"),
    "LFS pointer": Case(LFS_POINTER, FileError, "git lfs pull"),
    "cyclic": Case(of_x("a = Add(x, y) y = Neg(a)"), FileError, "has a cycle"),
    "undefined value": Case(of_x("y = Add(x, ghost)"), FileError, "nothing defines: ghost"),
    "ill-typed": Case(of_x("y = Add(x, i)", "<int64 i = {1}>"), InvalidArgument, "float32 and int64"),
    "ill-shaped": Case(of_x("y = Add(x, w)", "<float[2] w = {1, 2}>"), InvalidArgument, "Add node"),
    "unknown operators": Case(of_x("a = Warp(x) y = Weft(a)"), Unsupported, "Warp, Weft"),
    "input name": Case(NEGATE, InvalidArgument, "no input 'z'", {"x": X, "z": X}),
    "input type": Case(NEGATE, InvalidArgument, "'x' must be float32, got float64", {"x": np.ones(3)}),
    "input shape": Case(NEGATE, InvalidArgument, "'x' must have shape [3], got [2]", {"x": X[:2]}),
    "input rank": Case(NEGATE, InvalidArgument, "'x' must have shape [3], got [1, 3]", {"x": X[None]}),
    "index": Case(GATHER, InvalidArgument, "index is out of range", {"x": X, "i": np.array([0, 3, 1])}),
    "data above": Case(with_external_weight("../secret.bin"), FileError, "outside the model's folder"),
    "data by link": Case(with_external_weight("link.bin"), FileError, "outside the model's folder"),
    "data missing": Case(with_external_weight("absent.bin"), FileError, "absent.bin"),
    "larger than memory": Case(expanded(1 << 20, 1 << 20, 3), OutOfMemory, "[1048576, 1048576, 3]"),
    "larger than any memory": Case(expanded(1 << 40, 1 << 40, 3), treadle.Error, "Expand node"),
    "over the limit": Case(expanded(1 << 22, 3), OutOfMemory, "memory limit is 1.0 MiB", memory_limit=1 << 20),
    "sparse": Case(with_sparse_weight(1 << 27), OutOfMemory, "memory limit is 1.0 MiB", memory_limit=1 << 20),
    "size with no data": Case(with_weight(dims=[1 << 40]), FileError, "but there are 0"),
    "elements": Case(with_weight(dims=[1 << 30] * 2), FileError, "the limit, 2^48"),
    "rank of a weight": Case(with_weight(dims=[1] * 33, float_data=[1]), FileError, "the limit is 32"),
    "rank of a result": Case(expanded(*[1] * 33), InvalidArgument, "the limit is 32"),
    "nesting": Case(nested(2000), FileError, "deeper than the limit, 32"),
    "recursion": Case(calling(1, 1, "F0"), FileError, "deeper than the limit, 32"),
    "nodes": Case(wire_field(7, wire_field(1, wire_field(4, b"A")) * 2_000_000), FileError, "the limit, 1000000"),
    "inlined nodes": Case(calling(30, 10, "Leaf"), FileError, "the limit, 1000000"),
}


@pytest.fixture(params=CASES)
def case(request, tmp_path, monkeypatch):
    (tmp_path / "secret.bin").write_bytes(X.tobytes())
    folder = tmp_path / "model"
    folder.mkdir()
    (folder / "link.bin").symlink_to("../secret.bin")
    (folder / "model.onnx").write_bytes(CASES[request.param].model)
    monkeypatch.chdir(folder)
    return CASES[request.param]


def run_command(build, inputs, *options):
    """Within 256 MiB of address space and 2 seconds of processor time."""
    np.savez("inputs.npz", **inputs)
    caps = "prlimit", f"--as={256 << 20}", "--cpu=2"
    words = "run", "model.onnx", "--input", "inputs.npz", "--device", "cpu,threads=1", "--output", "out", *options
    return subprocess.run([*caps, build / "bin/treadle", *words], capture_output=True, text=True)


def test_the_command_refuses(build, case):
    result = run_command(build, case.inputs, "--memory-limit", str(case.memory_limit))
    assert (result.returncode, result.stdout) == (1, "") and case.message in result.stderr


def test_python_refuses_and_the_device_still_works(cpu, case):
    with pytest.raises(case.kind) as raised:
        treadle.Model("model.onnx", cpu, memory_limit=case.memory_limit).run(case.inputs)["y"].numpy()
    assert case.message in str(raised.value)
    np.testing.assert_array_equal(treadle.Model(NEGATE, cpu).run({"x": X})["y"], -X)


@pytest.mark.parametrize(
    ("graph", "warns"),
    [
        ("(float[3] x, float[2] z) => (float[9, 9] y) { y = Concat<axis = 0>(x, z) }", True),
        ("(float[3] x, float[2] z) => (float[5] y) <float[7] a> { a = Abs(x) y = Concat<axis = 0>(a, z) }", True),
        ("(float[n] x, float[n] z) => (float[n] y) { y = Concat<axis = 0>(x, z) }", False),
    ],
)
def test_wrong_declarations_do_no_harm(build, cpu, graph, warns, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.onnx").write_bytes(parse("g " + graph).replace(b"\x12\x01n", b"\x12\x01?"))
    inputs = {"x": X, "z": -X[:2]}
    result = run_command(build, inputs)
    for y in np.load("out/y.npy"), treadle.Model("model.onnx", cpu).run(inputs)["y"]:
        np.testing.assert_array_equal(y, [1, 1, 1, -1, -1])
    assert ("warning" in result.stderr) == ("warning" in capfd.readouterr().err) == warns


def test_a_split_into_millions_of_parts_is_refused(cpu):
    model = parse("g (float[n] x) => (seq(float) y) { y = SplitToSequence(x) }")
    with pytest.raises(Unsupported, match="at most 65536 parts"):
        treadle.Model(model, cpu).run({"x": np.zeros(1 << 24, np.float32)})


def test_a_path_does_not_end_at_a_zero_byte(cpu, tmp_path):
    (tmp_path / "model.onnx").write_bytes(ARITHMETIC)
    with pytest.raises(FileError, match="zero byte"):
        treadle.Model(f"{tmp_path}/model.onnx\0.txt", cpu)
