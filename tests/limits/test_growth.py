"""Time and memory as models and the number of runs grow."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import onnx
import treadle
from onnx import TensorProto, helper, numpy_helper
from tests.support.models import IS_FULL_RUN, parse, wire_field

WIDTH = 16


class Graph:
    def __init__(self):
        self.nodes, self.weights = [], []

    def weight(self, array):
        self.weights.append(numpy_helper.from_array(np.asarray(array), f"w{len(self.weights)}"))
        return self.weights[-1].name

    def node(self, operator, *inputs, **attributes):
        self.nodes.append(helper.make_node(operator, inputs, [f"v{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def ones(self):
        return self.weight(np.ones(WIDTH, np.float32))

    def save(self, outputs, path):
        x = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["n", WIDTH])
        graph = helper.make_graph(
            self.nodes, "g", [x], [*map(helper.make_empty_tensor_value_info, outputs)], self.weights
        )
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]), path)


# Each builds about `count` nodes, and gives its outputs and the mean of their values when x is all ones.
def chain(graph, count):
    x = "x"
    for _ in range(count // 2):
        x = graph.node("Relu", graph.node("Add", x, graph.ones()))
    return [x], 1 + count // 2


def residual_layers(graph, count):
    x = "x"
    for _ in range(count // 4):
        product = graph.node("MatMul", graph.node("Softmax", x), graph.weight(np.full((WIDTH, WIDTH), 2, np.float32)))
        x = graph.node("Add", x, graph.node("Sub", product, graph.ones()))
    return [x], 1 + count // 4


def views(graph, count):
    x = "x"
    for _ in range(count // 4):
        x = graph.node("Reshape", graph.node("Transpose", graph.node("Transpose", x)), graph.node("Shape", x))
    return [x], 1


def summed_branches(graph, count):
    return [graph.node("Sum", *(graph.node("Mul", "x", graph.ones()) for _ in range(count)))], count


def joined_branches(graph, count):
    return [graph.node("Concat", *(graph.node("Add", "x", graph.ones()) for _ in range(count)), axis=1)], 2


def many_outputs(graph, count):
    return [graph.node("Add", "x", graph.ones()) for _ in range(count)], 2


def heads_on_a_product(graph, count):
    product = graph.node("MatMul", "x", graph.weight(np.eye(WIDTH, dtype=np.float32)))
    return [graph.node("Add", product, graph.ones()) for _ in range(count)], 2


def branches_on_data(graph, count):
    x, zero = "x", graph.weight(np.float32(0))
    for _ in range(count // 5):
        kept, negated = (
            helper.make_graph(
                [helper.make_node(name, [x], ["r"])], name, [], [helper.make_empty_tensor_value_info("r")]
            )
            for name in ("Relu", "Neg")
        )
        x = graph.node(
            "If", graph.node("Greater", graph.node("ReduceMax", x), zero), then_branch=kept, else_branch=negated
        )
    return [x], 1


MEASURE = """
import json, re, sys, time, numpy, treadle
def peak(): return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
device = treadle.Device("cpu,threads=1")
start, before = time.process_time(), peak()
outputs = treadle.Model(sys.argv[1], device).run({"x": numpy.ones((2, 16), "float32")})
cost = time.process_time() - start, peak() - before
print(json.dumps([*cost, float(numpy.mean([output.numpy() for output in outputs.values()]))]))
"""


def first_run_cost(build_graph, count, path):
    """Processor seconds and bytes, in the quickest of three new processes."""
    graph = Graph()
    outputs, expected = build_graph(graph, count)
    graph.save(outputs, path)
    command = [sys.executable, "-c", MEASURE, path]
    seconds, memory, mean = min(json.loads(subprocess.check_output(command, timeout=600)) for _ in range(3))
    assert mean == pytest.approx(expected)
    return seconds, memory


SHAPES = [
    chain,
    residual_layers,
    views,
    summed_branches,
    joined_branches,
    many_outputs,
    heads_on_a_product,
    branches_on_data,
]


@pytest.mark.parametrize("build_graph", SHAPES if IS_FULL_RUN else SHAPES[:1])
def test_the_first_run_costs_in_proportion_to_the_nodes(build_graph, tmp_path):
    small, large = (first_run_cost(build_graph, count, tmp_path / "model.onnx") for count in (2_000, 20_000))
    # Ten times the nodes outgrow the processor's caches, but would cost a quadratic part a hundred times as much.
    assert large[0] < 25 * small[0] and large[1] < 15 * small[1]


GIB = 1 << 30
PICK = """g (int64[2] i) => (float[2] y) { y = Gather(w, i) }"""


def write_large_model(path, external):
    """Its weight has 2 GiB of zeros, which take no room on the disk, and then a 7."""
    weight = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[GIB // 2 + 1])
    model = onnx.load_from_string(parse(PICK))
    graph, head = model.graph.SerializeToString(), b""
    if external:
        weight.data_location = TensorProto.EXTERNAL
        weight.external_data.add(key="location", value="weights")
        model.graph.initializer.append(weight)
        onnx.save(model, path)
        path = path.with_name("weights")
    else:
        model.ClearField("graph")
        more = 2 * GIB + 4
        tensor = weight.SerializeToString() + wire_field(9, b"", more)
        head = model.SerializeToString() + wire_field(7, graph + wire_field(5, tensor, more), more)
    with path.open("wb") as file:
        file.write(head)
        file.seek(2 * GIB, os.SEEK_CUR)
        file.write(np.float32(7).tobytes())


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


@pytest.mark.parametrize("external", [False, True])
def test_a_model_over_2_gb_loads_without_being_read(cpu, external, tmp_path):
    write_large_model(tmp_path / "model.onnx", external)
    before = resident_bytes()
    model = treadle.Model(tmp_path / "model.onnx", cpu)
    assert resident_bytes() - before < 20e6
    if IS_FULL_RUN:
        assert model.run({"i": [5, GIB // 2]})["y"].numpy().tolist() == [0, 7]
        del model
        cpu.release_memory()


CHANGING = parse("""
    g (float[a, b] x) => (float[a, a] y, int64[2, n] places, float[a, b] scaled) {
        t = Transpose(x)
        product = MatMul(x, t)
        y = Softmax(product)
        places = NonZero(x)
        size = Size(x)
        real = Cast<to = 1>(size)
        scaled = Div(x, real)
    }""")


def test_ten_thousand_changing_shapes_leave_memory_flat(device):
    if device.backend != "cpu" and device.info.is_software:
        pytest.skip("this needs a fast device")
    model, generator = treadle.Model(CHANGING, device), np.random.default_rng(0)
    shapes = generator.permutation([(a, b) for a in range(1, 51) for b in range(1, 201)])
    marks = []
    for part in np.split(shapes, 4):
        for shape in part:
            outputs = model.run({"x": np.ones(shape, np.float32)})
            assert outputs["places"].numpy().shape == (2, shape.prod())
        statistics = device.statistics()
        marks.append((resident_bytes(), statistics.bytes_in_use + statistics.bytes_cached))
    host_growth, device_growth = np.subtract(marks[-1], marks[0])
    assert host_growth < 8e6 and device_growth < 4e6


def test_released_memory_is_not_held_by_replays(cpu):
    model = treadle.Model(parse("relu (float[n] x) => (float[n] y) { y = Relu(x) }"), cpu)
    cpu.release_memory()
    before = resident_bytes()
    for size in (2**23, 2**24):
        x = treadle.ones(size, dtype=treadle.float32, device=cpu)
        for _ in range(3):
            model.run({"x": x})
    del x
    cpu.synchronize()
    cpu.release_memory()
    assert resident_bytes() - before < 2**24
