from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import onnx
import treadle
from tests.package.support import DATA, manifest, shader, step, write_package

SCALE = DATA / "org.example.Scale"


@pytest.fixture
def load(webgpu, tmp_path):
    return lambda *parts: treadle.get_kernel(write_package(tmp_path, *parts))


def parse(graph):
    header = '<ir_version: 10, opset_import: ["": 21, "org.example": 1]>'
    return onnx.parser.parse_model(header + graph).SerializeToString()


def uniform(**values):
    return {"name": "p", "struct": [{"name": name, "type": "u32", "value": value} for name, value in values.items()]}


def test_calls_with_changing_tensors_and_attributes(webgpu):
    scale = treadle.get_kernel(SCALE, version=1)
    assert (scale.name, scale.inputs, scale.outputs) == ("org.example.Scale", ["x"], ["y"])

    def check(round):
        x = np.arange(8 + round % 2, dtype=np.float32) + round
        y = scale(scale_again({"x": x}, round), attrs={"alpha": np.float32(round % 3)})["y"]
        np.testing.assert_array_equal(y, x * 2 * (round % 3))

    def scale_again(inputs, round):
        return {"x": scale(inputs, attrs={"alpha": 2}, variant="scalar" if round % 5 == 0 else "")["y"]}

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(check, range(24)))
    assert [(one.variant, one.status) for one in scale.explain({"x": np.zeros(3, np.float32)})] == [
        ("vec4", "rejected"),
        ("scalar", "chosen"),
    ]
    with pytest.raises(treadle.InvalidArgument, match="'x' must be float32 or float16, got float64"):
        scale({"x": np.zeros(4)})
    with pytest.raises(treadle.InvalidArgument, match="is version 1, not 2"):
        treadle.get_kernel(SCALE, version=2)
    with pytest.raises(treadle.Unsupported, match="need the device webgpu"):
        treadle.get_kernel(SCALE, device="cpu")


@pytest.mark.parametrize(
    "x",
    [np.int8([-128, 5, 127]), np.uint8([255, 0, 7]), np.int16([-300]), np.array([True, False, True])],
    ids=lambda x: x.dtype.name,
)
def test_narrow_types_take_a_word_each(load, x):
    description = manifest(outputs={"y": {"dtype": "T", "shape": "shapes.x"}, "seen": {"shape": "shapes.x"}})
    description["variants"][0]["passes"] = [step(bindings=["x", "y", "seen"])]
    outputs = load(description, shader("y[i] = x[i]; seen[i] = f32(x[i]) + f32(arrayLength(&x));"))({"x": x})
    np.testing.assert_array_equal(outputs["y"].numpy(), x, strict=True)
    np.testing.assert_array_equal(outputs["seen"], x.astype(np.float32) + len(x))


def test_packed_bytes_and_opaque_int64(load):
    description = manifest(inputs={"x": {"dtype": "uint8", "layout": "packed"}}, outputs={"y": {"dtype": "int64"}})
    kernel = load(description, shader("y[i] = vec2(x[0], x[1] & 255u);"))
    y = kernel({"x": np.uint8([1, 2, 3, 4, 5])}, outputs={"y": {"shape": [1]}})["y"]
    assert y.numpy().tolist() == [0x0504030201]


@pytest.mark.parametrize("narrowing", ["checked", "saturating"])
def test_projected_int64(load, narrowing):
    port = {"dtype": "int64", "storage": "int32"}
    kernel = load(manifest(inputs={"x": port | {"narrowing": narrowing}}, outputs={"y": port | {"shape": "shapes.x"}}))
    np.testing.assert_array_equal(
        kernel({"x": np.int64([-5, 2**31 - 1])})["y"].numpy(), np.int64([-5, 2**31 - 1]), strict=True
    )
    if narrowing == "checked":
        with pytest.raises(treadle.InvalidArgument, match="a value of 'x' does not fit in int32"):
            kernel({"x": np.int64([0, 2**40])})["y"].numpy()
    else:
        assert kernel({"x": np.int64([-(2**40), 2**40])})["y"].numpy().tolist() == [-(2**31), 2**31 - 1]


def test_repeats_intermediates_and_ports_updated_in_place(load, webgpu):
    add = step(
        shader="add.wgsl",
        bindings=["x", "sum", uniform(k="repeat.k"), uniform(by="args.by") | {"name": "q", "structName": "Q"}],
        dispatch={"x": 3},
    )
    store = step(bindings=[{"name": "sum", "buffer": "read-only-storage"}, "x"], dispatch={"x": 1, "y": 1, "z": 3})
    variant = {
        "intermediates": [{"id": "sum", "dtype": "uint32", "shape": 3, "zeroInit": True}],
        "passes": [{"repeat": {"count": 5, "index": "k"}, "passes": [add]}, store],
    }
    description = manifest(outputs={"x": {"dtype": "T"}}, args={"by": {"kind": "u32"}}, variants=[variant])
    kernel = load(description, shader("x[at.z] = sum[at.z];"), {"add.wgsl": shader("sum[i] += x[i] * p.k + q.by;")})
    x = treadle.as_tensor(np.uint32([1, 2, 3]), webgpu)
    for _ in range(3):
        assert kernel({"x": x}, args={"by": 1})["x"].numpy().tolist() == [15, 25, 35]
    assert x.numpy().tolist() == [1, 2, 3]


def test_one_intermediate_is_read_while_another_is_written(load):
    def copy(source, target):
        return step(
            bindings=[{"arg": source, "name": "x", "buffer": "read-only-storage"}, {"arg": target, "name": "y"}]
        )

    scratch = [{"id": name, "dtype": "float32", "shape": "shapes.x"} for name in "ab"]
    variant = {"intermediates": scratch, "passes": [copy("x", "a"), copy("a", "b"), copy("b", "y")]}
    kernel = load(manifest(variants=[variant]), shader("y[i] = x[i] + 1;"))
    assert kernel({"x": np.float32([1, 2])})["y"].numpy().tolist() == [4, 5]


def test_subgroups_are_enabled_as_in_a_browser(load):
    description = manifest(requires={"features": ["subgroups"]})
    kernel = load(
        description, "enable subgroups;\ndiagnostic(off, subgroup_uniformity);\n" + shader("y[i] = subgroupAdd(x[i]);")
    )
    if kernel.explain({"x": np.float32([7])})[0].status == "rejected":
        pytest.skip("the device has no subgroups")
    assert kernel({"x": np.float32([7])})["y"].numpy().tolist() == [7]


def test_a_package_without_inputs(load):
    description = manifest(inputs={}, outputs={"y": {"dtype": "T"}}, variants=[{"passes": [step(bindings=["y"])]}])
    y = load(description, shader("y[i] = {{ T }}(i);"))({}, outputs={"y": {"dtype": np.int32, "shape": (3,)}})["y"]
    np.testing.assert_array_equal(y.numpy(), np.int32([0, 1, 2]), strict=True)


def test_a_package_is_a_custom_operator_of_one_model(webgpu):
    source = parse(
        """
        scaled (float[n, 3] x) => (float[3, n] y, float[2] z) <float[2] c = {1, 2}> {
            t = Transpose(x)
            r = Relu(t)
            s = org.example.Scale<alpha = 2.5>(r)
            u = org.example.Scale<alpha = 2.0>(s)
            y = Add(u, t)
            z = org.example.Scale<alpha = 3.0>(c)
        }"""
    )
    model = treadle.Model(source, webgpu, packages=[SCALE])
    for rows in (4, 5, 4, 4):
        x = np.arange(3 * rows, dtype=np.float32).reshape(rows, 3) - 4
        outputs = model.run({"x": x})
        np.testing.assert_array_equal(outputs["y"], 5 * np.maximum(x.T, 0) + x.T)
        np.testing.assert_array_equal(outputs["z"], [3, 6])
    assert "package: vec4" in model.inspect({"x": x})
    with pytest.raises(treadle.Unsupported, match=r"org\.example:Scale"):
        treadle.Model(source, webgpu)
    with pytest.raises(treadle.Unsupported, match="need the device webgpu"):
        treadle.Model(source, "cpu", packages=[SCALE])


def test_a_package_replaces_a_built_in_operator(load, webgpu):
    kernel = load(manifest(domain="ai.onnx", name="Relu"), shader("y[i] = x[i] + 100;"))
    source = parse("g (float[1] x) => (float[1] y) { y = Relu(x) }")
    assert treadle.Model(source, webgpu, packages=[kernel]).run({"x": [-1]})["y"].numpy().tolist() == [99]
    assert treadle.Model(source, webgpu).run({"x": [-1]})["y"].numpy().tolist() == [0]
