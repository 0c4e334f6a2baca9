"""Packages that are damaged, mistaken or hostile."""

import json
from pathlib import Path

import pytest

from tests.package.support import edit_json, manifest, shader, step, write_package


def refusal(package, *words):
    return package("render", "p", "--input=x=4", *words, status=1)


def with_passes(*passes):
    return manifest(variants=[{"passes": list(passes)}])


def repeated(count, *passes):
    return {"repeat": {"count": count, "index": "k"}, "passes": list(passes)}


@pytest.mark.parametrize("name", ["manifest.json", "main.wgsl.jinja", "test.json"])
def test_a_wrong_digest_stops_it_before_anything_is_parsed(package, name):
    write_package("p", "not even JSON", others={"test.json": "{}"})
    Path("p", name).write_text("altered")
    assert f"p/{name} does not match its digest" in refusal(package)


def test_verify_names_each_file(package):
    write_package("p", manifest(), others={"a.wgsl": "a", "b.wgsl": "b"})
    assert "4 of 4 files" in package("verify", "p")
    Path("p/a.wgsl").write_text("other")
    Path("p/b.wgsl").rename("p/c.wgsl")
    assert package("verify", "p", status=1).split()[:6] == [
        "altered",
        "a.wgsl",
        "missing",
        "b.wgsl",
        "unlisted",
        "c.wgsl",
    ]


def test_an_unlisted_file_is_never_used(package):
    write_package("p", manifest(), '{% include "extra.wgsl" %}')
    Path("p/extra.wgsl").write_text("extra")
    assert "main.wgsl.jinja:1: p/extra.wgsl is not listed in metadata.json" in refusal(package)
    assert package("render", "p", "--input=x=4", "--unsealed").endswith("extra\n")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda data: data["digest"]["files"].update({"../secret": "x"}),
            "digest.files: the path '../secret' leaves the package",
        ),
        (lambda data: data["digest"]["files"].update({"/secret": "x"}), "the path '/secret' leaves the package"),
        (lambda data: data["digest"]["files"].pop("manifest.json"), "it must list manifest.json"),
        (
            lambda data: data["webgpu"].update(manifestSpec="1.0"),
            "webgpu.manifestSpec: Treadle takes 2.0 or 2.1, got '1.0'",
        ),
        (lambda data: data["digest"].update(algorithm="md5"), "digest.algorithm: Treadle takes sha256"),
        (lambda data: data.update(name="org.example.Other"), "but the manifest is of org.example.Op"),
    ],
)
def test_bad_metadata(package, change, message):
    edit_json(write_package("p", manifest()) / "metadata.json", change)
    assert message in refusal(package)


def test_a_link_may_not_leave_the_package(package):
    write_package("p", manifest())
    Path("p/main.wgsl.jinja").rename("outside")
    Path("p/main.wgsl.jinja").symlink_to("../outside")
    for message in (refusal(package), refusal(package, "--unsealed"), package("seal", "p", status=1)):
        assert "p/main.wgsl.jinja is a link that leaves the package" in message


@pytest.mark.parametrize(
    ("description", "message"),
    [
        ('{\n"name": "Op",\n}', "p/manifest.json: line 3, column 1"),
        ('{"derive": ' + "[" * 100_000, "derive: lists and objects nest more than 64 deep"),
        (manifest(constants={}), "p/manifest.json: constants: unknown key"),
        (manifest(variants=[]), "variants: it needs a variant"),
        (manifest(derive={"a": "1 +"}), "derive.a: expected an expression, got the end"),
        (manifest(derive={"a": "(" * 9999}), "derive.a: expressions and statements nest more than"),
        (
            manifest(derive={"a": "fill(0, 1000000000000)"}),
            "derive.a: fill: a value or the output grows past the limit",
        ),
        (manifest(derive={"a": "b", "b": 1}), "derive.a: the name 'b' is unknown here"),
        (manifest(derive={"numel": 1}), "derive.numel: 'numel' is the name of a function"),
        (
            manifest(outputs={"y": {"shape": ["-1"]}}),
            "outputs.y.shape: expected a whole number that is not negative, got -1",
        ),
        (
            manifest(variants=[{"id": "a", "supersededBy": ["a"], "passes": [step()]}]),
            "'a' is not a variant that ranks higher",
        ),
        (
            with_passes(step(shader="../main.wgsl.jinja")),
            "variants[0].passes[0].shader: the path '../main.wgsl.jinja' leaves",
        ),
        (with_passes(step(bindings=["x", "z"])), "passes[0].bindings[1]: 'z' is neither a port nor an intermediate"),
        (with_passes(step(bindings=["y", {"arg": "y", "name": "again"}])), "can bind it only once"),
        (
            with_passes(step(bindings=[{"arg": "y", "elementType": "f32>; fn f() {} //"}])),
            "elementType: expected a WGSL type",
        ),
        (
            with_passes(step(bindings=[{"name": "p", "struct": [{"name": "n", "type": "u32", "value": True}]}])),
            "struct[0]: expected a number, got true",
        ),
        (with_passes(step(dispatch={"x": "3 / 2"})), "dispatch.x: expected a whole number from 0 to 65535, got 1.5"),
        (with_passes(repeated(65535, repeated(65535, step()))), "expands to over 131072 passes"),
        (with_passes(repeated(65535, repeated(65535, repeated(0, step())))), "is a loop running away?"),
    ],
    ids=lambda value: None if isinstance(value, dict) else value[:40],
)
def test_bad_manifests(package, description, message):
    write_package("p", description)
    assert message in refusal(package)


@pytest.mark.parametrize(
    ("main", "message"),
    [
        ('\n{% include "lib/cycle.wgsl" %}', "cycle: main.wgsl.jinja -> lib/cycle.wgsl -> main.wgsl.jinja"),
        ('{% include "../outside" %}', "main.wgsl.jinja:1: the path '../outside' leaves the package"),
        ("a\nb\0", "p/main.wgsl.jinja:2: WGSL cannot hold a NUL"),
        ('{% include "/outside" %}', "the path '/outside' leaves the package"),
        ('{% include "lib/many.wgsl" %}' * 100, "with its includes, main.wgsl.jinja is over the limit"),
        ('a\n{% include "lib/wrong.wgsl" %}', "p/lib/wrong.wgsl:2: there is no filter 'nope'"),
        ('{% include "lib/fine.wgsl" %}\n\n{{ raise_exception("no") }}', "p/main.wgsl.jinja:3: no"),
        (
            "\n{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
            "jinja:2: the work goes past the limit",
        ),
        (
            "{% for a in range(9999) %}{{ 'x' * 99999 }}{% endfor %}",
            "jinja:1: a value or the output grows past the limit",
        ),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "is a macro calling itself forever?"),
    ],
    ids=lambda value: value[:40],
)
def test_bad_templates(package, main, message):
    others = {
        "lib/cycle.wgsl": '{% include "../main.wgsl.jinja" %}',
        "lib/fine.wgsl": "a\nb\nc\n",
        "lib/many.wgsl": '{% include "./fine.wgsl" %}' * 100,
        "lib/wrong.wgsl": "\n{{ 1 | nope }}",
    }
    write_package("p", manifest(), main, others)
    assert message in refusal(package)


def test_a_byte_order_mark_and_crlf_are_fine(package):
    def as_windows_saves(text):
        return "\ufeff" + text.replace("\n", "\r\n")

    main, part = shader('{% if true %}\n{% include "part.wgsl" %}\n{% endif %}'), "y[i] = x[i];\n"
    write_package("plain", manifest(), main, {"part.wgsl": part})
    write_package(
        "p",
        as_windows_saves(json.dumps(manifest(), indent=2)),
        as_windows_saves(main),
        {"part.wgsl": as_windows_saves(part)},
    )
    assert package("render", "p", "--input=x=4", "--json") == package("render", "plain", "--input=x=4", "--json")
    Path("plain/part.wgsl").write_bytes(as_windows_saves(part).encode())
    assert "CRLF line endings since it was sealed" in package("render", "plain", "--input=x=4", status=1)
