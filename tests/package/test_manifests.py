"""What manifests and templates mean. None of it needs a device."""

import json

import pytest

from tests.package.support import manifest, step, write_package

EXPRESSIONS = {
    "[ceil(2.1), floor(-2.1), min(3, 1, 2), max(1, 2.5), pow(2, 10), ceilDiv(7, 2), 8 / 2]": [
        3,
        -3,
        1,
        2.5,
        1024,
        4,
        4,
    ],
    "[pow2ceil(0), pow2ceil(5), pow2ceil(8), log2ceil(1), log2ceil(9)]": [1, 8, 8, 0, 4],
    "[numel(shapes.x), numel([]), dim(shapes.x, -1), dim(shapes.x, 4), ranks.y]": [24, 1, 4, 3, 3],
    "[outer(shapes.x, 2), inner(shapes.x, 0), rows(shapes.x, -2)]": [6, 12, 8],
    "[prefix(shapes.x, 2), suffix(shapes.x, 2), prefix(shapes.x, -1), fill(7, 2)]": [[2, 3], [4], [], [7, 7]],
    "[moveAxis(shapes.x, 0, -1), permuteShape(shapes.x, [-1, 0, 1]), reversedAxes(2)]": [[3, 4, 2], [4, 2, 3], [1, 0]],
    "[broadcastShape([3, 1], [2, 1, 0]), matmulShape([5, 1, 2, 3], [4, 3, 6])]": [[2, 3, 0], [5, 4, 2, 6]],
    "[matmulShape([3], [2, 3, 4]), matmulShape([2, 3], [3]), matmulShape([3], [3])]": [[2, 4], [2], []],
    "[broadcastable([1, 4], shapes.x), broadcastable(shapes.x, [1, 3, 4])]": [True, False],
    "[sameShape(['a'], ['a']), sameShape([1], [1, 1]), [1] == [1]]": [True, False, False],
    "[hasAxis([-1], 2, 3), hasAxis([0], 2, 3), axisValue([7, 8], [0, -1], 2, 3, 9), axisValue([7], [0], 1, 3, 9)]": [
        True,
        False,
        8,
        9,
    ],
    "[isUniqueIntList([0, -1], -3, 3), isUniqueIntList([2, -1], -3, 3, 3), isUniqueIntList([3], 0, 3)]": [
        True,
        False,
        False,
    ],
    "[dtypeBytes('int8'), dtypeBytes('f16'), dtypeBytes('int64'), onnxDtypeCode('bool')]": [4, 2, 8, 9],
    "[pick([[false, 1], [true, 2]], 3), pick([], 3), f16Ok('f16'), f16Ok(dtypes.T)]": [2, 3, False, True],
    "[dtypes.T, logicalDtypes.T, tensorDtypes.y, present.x, has(attrs, 'k'), gone is defined]": [
        "i32",
        "int8",
        "int8",
        True,
        False,
        False,
    ],
    "[device.features.has('subgroups'), has(device.adapterInfo, 'subgroupMinSize'), derive.first]": [False, False, 1],
}


def rendered(package, *words):
    return json.loads(package("render", "p", "--json", *words))["shaders"]


def verdicts(package, *words, status=0):
    report, _ = json.JSONDecoder().raw_decode(package("render", "p", "--explain", "--json", *words, status=status))
    return {row["variant"]: (row["status"], row["reason"]) for row in report["cases"][0]["variants"]}


def variant(name, **fields):
    return {"id": name, "passes": [step()]} | fields


def test_functions_and_namespaces(package):
    write_package("p", manifest(derive={"first": 1, "all": list(EXPRESSIONS)}), "{{ all | tojson }}")
    results = json.loads(rendered(package, "--input=x=int8:2x3x4")[0]["source"])
    assert dict(zip(EXPRESSIONS, results, strict=True)) == EXPRESSIONS


def test_inner_levels_overwrite_without_recomputing(package):
    inner = variant("v", tunables={"N": {"default": 2}}, derive={"a": "tunables.N * 10"}, when=["a == tunables.N"])
    inner["passes"] = [step(derive={"c": "a + b + 0.5", "$comment": "dropped"})]
    description = manifest(tunables={"N": {"default": 1}}, derive={"a": "tunables.N", "b": "a"}, variants=[inner])
    write_package("p", description, "{{ a }} {{ b }} {{ c }} {{ T }} {{ derive.a }}")
    assert rendered(package, "--input=x=4")[0]["source"] == "20 1 21.5 f32 20"
    assert rendered(package, "--input=x=4", "--tunable=N=3")[0]["source"] == "30 3 33.5 f32 30"


def test_declarations_and_the_f16_directive(package):
    fields = [{"name": "n", "type": "u32", "value": 1}, {"name": "_pad0", "type": "f32", "default": 0.5}]
    bindings = [
        {"arg": "x", "name": "src", "elementType": "vec2<f32>", "length": 2},
        "y",
        {"name": "cfg", "struct": fields},
    ]
    write_package(
        "p",
        manifest(variants=[variant("v", passes=[step(bindings=bindings)])]),
        "{{ env.wgsl.resourceDeclarations }} // f16\n",
    )
    assert rendered(package, "--input=x=4")[0]["source"].splitlines() == [
        "struct Params { n: u32, _pad0: f32, _pad1: u32, _pad2: u32 };",
        "@group(0) @binding(0) var<storage, read> src: array<vec2<f32>, 2u>;",
        "@group(0) @binding(1) var<storage, read_write> y: array<f32>;",
        "@group(0) @binding(2) var<uniform> cfg: Params; // f16",
    ]
    assert rendered(package, "--input=x=float16:8")[0]["source"].startswith("enable f16;\nstruct")
    assert "it needs 16 bytes, but 'x' has 12" in package("render", "p", "--input=x=3", status=1)


@pytest.mark.parametrize(
    ("text", "adds"), [("1.5h", True), ("/* /* */ f16 */ width", False), ("enable subgroups, f16; f16", False)]
)
def test_when_f16_is_enabled(package, text, adds):
    write_package("p", manifest(), text)
    assert rendered(package, "--input=x=1")[0]["source"] == "enable f16;\n" * adds + text


def test_each_reason_for_a_choice(package):
    variants = [
        variant("last"),
        variant("feature", priority=9, requires={"features": ["subgroups"], "subgroupMinSize": 32}),
        variant("limit", priority=8, requires={"limits": {"maxComputeWorkgroupSizeX": 512}}),
        variant("false", priority=7, when=["true", "n > 9"]),
        variant("number", priority=6, when=["n"]),
        variant("unknown", priority=5, when=["true or typo"]),
        variant("demoted", priority=4, demoteWhen=["n == 4"]),
        variant("first", priority=3, supersededBy=["demoted"]),
        variant("superseded", priority=3, supersededBy=["first"]),
    ]
    write_package("p", manifest(derive={"n": "numel(shapes.x)"}, variants=variants))
    assert verdicts(package, "--input=x=4") == {
        "feature": ("rejected", "it needs the feature subgroups"),
        "limit": ("rejected", "it needs maxComputeWorkgroupSizeX >= 512, but the device has 256"),
        "false": ("rejected", "`n > 9` (n is 4) is false"),
        "number": ("rejected", "`n` is 4, not true"),
        "unknown": ("rejected", "p/manifest.json: variants[5].when[0]: the name 'typo' is unknown here"),
        "demoted": ("demoted", "`n == 4` (n is 4) makes it a last resort"),
        "first": ("chosen", "it is the first whose conditions hold"),
        "superseded": ("rejected", "it is superseded by first"),
        "last": ("eligible", "first ranks higher"),
    }
    assert verdicts(package, "--input=x=4", "--subgroups=32")["feature"][0] == "chosen"
    assert verdicts(package, "--input=x=4", "--subgroups=8")["feature"][0] == "rejected"
    assert verdicts(package, "--input=x=4", "--limit=maxComputeWorkgroupSizeX=512")["limit"][0] == "chosen"
    assert verdicts(package, "--input=x=4", "--variant=demoted")["demoted"][0] == "chosen"
    assert (
        verdicts(package, "--input=x=4", "--limit=maxStorageBuffersPerShaderStage=1", status=1)["last"][0] == "rejected"
    )
    assert "false is not eligible: `n > 9`" in package("render", "p", "--input=x=4", "--variant=false", status=1)


def test_repeat_groups_and_folded_grids(package):
    inner = {"repeat": {"count": "repeat.k + 1", "index": "j"}, "passes": [step(dispatch={"workgroups": 70000})]}
    passes = [{"repeat": {"count": 3, "index": "k"}, "passes": [inner]}, step(dispatch={"x": 5, "y": 0})]
    write_package(
        "p", manifest(variants=[variant("v", passes=passes)]), "{{ repeat.k }}/{{ repeat.k_count }}/{{ repeat.count }}"
    )
    shaders = rendered(package, "--input=x=1")
    assert [(one["source"], one["dispatches"]) for one in shaders] == [("0/3/1", 1), ("1/3/2", 2), ("2/3/3", 3)]
    assert shaders[0]["workgroups"] == [65535, 2, 1]
    assert rendered(package, "--input=x=0") == []


def test_families(package):
    pattern = variant("by{n}", priority="{n}", when=["numel(shapes.x) % {n} == 0", "{more}"], derive="{derive}")
    cases = [{"n": 2, "more": [], "derive": None}, {"n": 4, "more": ["true", "ranks.x == 1"], "derive": {"a": 5}}]
    write_package("p", manifest(variants=[{"cases": cases, "variants": [pattern]}]), "{{ a }}")
    assert [(one["variant"], one["source"]) for x in ("8", "2x4") for one in rendered(package, f"--input=x={x}")] == [
        ("by4", "5"),
        ("by2", ""),
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "the input 'x' is missing"),
        ("--input=x=2 --input=q=2", "there is no input 'q', only [x, w]"),
        ("--input=x=int32:2", "'x' must be float32 or float16, got int32"),
        ("--input=x=2 --input=w=float16:2", "'x' and 'w' must have one type"),
        ("--input=x=2 --attr=mode=c", """the attribute 'mode': expected one of ["a", "b"], got the string 'c'"""),
        ("--input=x=2 --attr=mod=a", "there is no attribute 'mod'"),
        ("--input=x=2 --arg=n=-1", "the argument 'n': -1 does not fit in a u32"),
        ("--input=x=2 --tunable=N=1", "there is no tunable 'N'"),
        ("--input=x=2 --want=z", "cannot tell the shape of the output 'z'"),
        ("--input=x=2 --variant=other", "there is no variant 'other', only [only]"),
        ("--input=x=70000", "dispatch.x: expected a whole number from 0 to 65535, got 70000"),
    ],
)
def test_wrong_calls(package, words, message):
    description = manifest(
        inputs={"x": {"dtype": "T"}, "w": {"dtype": "T", "optional": True}},
        typeConstraints={"T": ["float32", "float16"]},
        attributes={"mode": {"default": "a"}},
        attributeConstraints={"mode": {"values": ["a", "b"]}},
        args={"n": {"kind": "u32", "required": False}},
    )
    description["outputs"]["z"] = {"optional": True}
    write_package("p", description)
    assert message in package("render", "p", *words.split(), status=1)
