import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.package.support import DATA, edit_json, manifest, shader, step, tensor, write_package

LEAKY_RELU = manifest(domain="ai.onnx", name="LeakyRelu", sinceVersion=16, attributes={"alpha": {"default": 0.01}})
WAVES = {"dtype": "float32", "shape": [3, 7], "data": {"kind": "fillFloat32", "sinStep": 0.7, "cosStep": 0.3}}


def report_of(package, *words, status=0):
    return json.JSONDecoder().raw_decode(package(*words, "--json", status=status))[0]


def outcomes(package, status):
    return [(row["status"], row["message"]) for row in report_of(package, "test", "p", status=status)["results"]]


def test_an_author_from_init_to_run(package, webgpu):
    package("init", "com.acme.Scale")
    build = Path("com.acme.Scale/build/webgpu")
    assert package("verify", build).startswith("com.acme.Scale: 4 of 4")
    report = report_of(package, "test", "com.acme.Scale", "--shaders=shaders")
    assert [(row["variant"], row["status"]) for row in report["results"]] == [
        ("vec4", "passed"),
        ("scalar", "passed"),
        ("scalar", "passed"),
    ]
    assert len(list(Path("shaders").iterdir())) == 3
    assert "array<vec4<f32>>" in package("render", build, "--case=whole_vectors")

    template = build / "scale.wgsl.jinja"
    template.write_text(template.read_text().replace("x[i] *", "x[i] +"))
    assert "does not match its digest" in package("test", build, status=1)
    assert "y: element 0 is 1.5, expected 0.5 (4 of 4 differ)" in package("test", build, "--unsealed", status=1)
    package("seal", build, "--version=2")
    np.save("x.npy", np.float32([1, 2, 3]))
    package("run", build, "--input=x=x.npy", "--attr=alpha=10", "--output=out")
    assert np.load("out/y.npy").tolist() == [11, 12, 13]
    assert "has other files in it" in package("init", "com.acme.Scale", status=1)


def test_a_package_sealed_in_the_first_format_stays_whole(package, webgpu):
    assert report_of(package, "test", DATA / "org.example.Scale")["passed"] == 3
    shutil.copytree(DATA / "org.example.Scale", "copy")
    package("seal", "copy")
    assert Path("copy/metadata.json").read_bytes() == (DATA / "org.example.Scale/metadata.json").read_bytes()


@pytest.mark.parametrize(("slope", "status"), [("{{ attrs.alpha }}", "passed"), ("0.5", "failed")])
def test_missing_values_come_from_the_onnx_operator(package, webgpu, slope, status):
    case = {
        "name": "c",
        "attrs": {"alpha": 2},
        "inputs": {"x": WAVES},
        "outputs": {"y": {"dtype": "float32", "shape": [3, 7]}},
    }
    main = shader(f"y[i] = select(x[i] * {slope}, x[i], x[i] > 0);")
    write_package("p", LEAKY_RELU, main, {"test.json": {"cases": [case]}})
    assert outcomes(package, status=int(status == "failed"))[0][0] == status


def test_each_kind_of_outcome(package, webgpu):
    def case(x, y, **more):
        return {"name": "c", "inputs": {"x": x}, "outputs": {"y": y}} | more

    spaced = {"dtype": "float32", "shape": [3], "data": {"kind": "linspace", "start": 1, "end": 2}}
    cases = [
        (
            case(spaced, tensor([], shape=[3]) | {"data": {"kind": "values", "values": {"$ref": "#/fixtureArrays/a"}}}),
            "passed",
            "",
        ),
        (case(tensor([100]), tensor([101], relTolerance=0.02), tolerance=0), "passed", ""),
        (case(tensor([100]), tensor([101], tolerance=0.5), tolerance=9), "failed", "element 0 is 100, expected 101"),
        (case(tensor([1], "int32"), tensor([2], "int32"), tolerance=9), "failed", "element 0 is 1, expected 2"),
        (case(tensor(["NaN"]), tensor(["NaN"])), "failed", "needs allowNaN"),
        (case(tensor(["NaN", "Infinity"]), tensor(["NaN", "Infinity"]), allowNaN=True), "passed", ""),
        (case(tensor([1]), tensor([1, 1])), "failed", "its shape [1], expected [2]"),
        (
            case(tensor([300], "int8"), tensor([0], "int8")),
            "failed",
            "cases[7].inputs.x.data.values[0]: int8 cannot hold 300",
        ),
        (case(tensor([1]), {"dtype": "float32", "shape": [1]}), "skipped", "lists no expected values"),
        (case(tensor([1], "float64"), {}, skipGpu={"reason": "no float64"}), "skipped", "no float64"),
        (case(tensor([1]), tensor([1]), requires={"features": ["magic"]}), "skipped", "needs the feature magic"),
        (case(tensor([1]), tensor([1]), attrs={"k": 1}, expectError=True), "passed", ""),
        (case(tensor([1]), tensor([1]), expectError=True), "failed", "it expects an error"),
    ]
    write_package(
        "p", manifest(), others={"test.json": {"fixtureArrays": {"a": [1, 1.5, 2]}, "cases": [row[0] for row in cases]}}
    )
    for (_, status, fragment), outcome in zip(cases, outcomes(package, status=1), strict=True):
        assert outcome[0] == status and fragment in outcome[1], outcome


def test_memory_is_zeroed_unless_the_package_needs_none(package, webgpu):
    cases = [{"name": "c", "inputs": {"x": tensor([1, 2])}, "outputs": {"y": tensor([1, 0])}}]
    write_package(
        "p", manifest(variants=[{"passes": [step(dispatch={"x": 1})]}]), others={"test.json": {"cases": cases}}
    )
    assert outcomes(package, status=0) == [("passed", "")]
    package("seal", "p", "--memory=any")
    package("seal", "p")
    assert "element 1 is nan" in outcomes(package, status=1)[0][1].replace("-nan", "nan")


@pytest.mark.parametrize("mistake", ["y[i] = x[i] +;", "y[i] = typo;", "y[i] = x[i] + vec2(i, i);", "x[i] = y[i];"])
def test_shader_errors_point_at_template_lines(package, webgpu, mistake):
    main = shader('{% for n in range(5) %}\n  let a{{ n }} = 1h;\n{% endfor %}\n{% include "part.wgsl" %}')
    write_package("p", manifest(), main, {"part.wgsl": "{# one\ntwo #}\n" + mistake + "\n"})
    np.save("x.npy", np.float32([1]))
    assert "p/part.wgsl:3: the shader of the pass 'pass_0' does not compile" in package(
        "run", "p", "--input=x=x.npy", status=1
    )


def test_bench_discards_tunables_that_break_the_result(package, webgpu):
    description = LEAKY_RELU | {"tunables": {"SLOPE": {"default": 0.01}, "UNUSED": {"default": 0}}}
    case = {
        "name": "c",
        "vars": {"n": 21},
        "inputs": {"x": {"dtype": "float32", "shape": [21], "dist": "normal", "seed": 1}},
        "outputs": {"y": {"dtype": "float32", "shape": [21]}},
        "bench": {"metrics": [{"type": "bandwidth", "value": "args.n * dtypeBytes('float32') * 2"}]},
    }
    benchmarks = {"tunableSpace": {"SLOPE": [0.01, 0.5], "UNUSED": [1, 2]}, "cases": [case]}
    write_package(
        "p", description, shader("y[i] = max(x[i], x[i] * {{ tunables.SLOPE }});"), {"bench.json": benchmarks}
    )
    (result,) = report_of(package, "bench", "p")["results"]
    assert result["bytes"] == 168 and result["built_in_seconds"] > 0
    assert 0 < result["best"]["seconds"] <= result["chosen"]["seconds"]
    assert [(one["tunables"]["SLOPE"], "failure" in one) for one in result["candidates"]] == [
        (0.01, False),
        (0.5, True),
    ] * 2
    assert "chosen      0  only" in package("bench", "p", "--explain")

    edit_json("p/manifest.json", lambda data: data["tunables"]["SLOPE"].update(default=0.5))
    assert "disagrees with Treadle's own operator" in package("bench", "p", "--unsealed", status=1)
