import json
import math
import os
import subprocess

import pytest
from playwright.sync_api import expect

import onnx
from tests.web.support import WITHOUT_WEBGPU

expect.set_options(timeout=120_000)

STROKES = {
    "0": [[(128 + 50 * math.sin(turn / 3), 128 - 85 * math.cos(turn / 3)) for turn in range(20)]],
    "1": [[(130, 40), (126, 215)]],
    "2": [[(80, 80), (105, 45), (150, 45), (170, 80), (150, 135), (80, 210), (185, 210)]],
    "7": [[(70, 50), (185, 50), (115, 215)], [(105, 135), (190, 135)]],
    "3": [[(85, 60), (125, 40), (160, 55), (160, 90), (120, 120), (165, 140), (175, 185), (135, 215), (82, 200)]],
}


def draw(page, digit):
    page.click("#clear")
    expect(page.locator("#answer")).to_have_text("?")
    pad = page.locator("#pad").bounding_box()
    for stroke in STROKES[digit]:
        for position, (x, y) in enumerate(stroke):
            page.mouse.move(pad["x"] + x, pad["y"] + y)
            if position == 0:
                page.mouse.down()
        page.mouse.up()


def reads(page, digit):
    draw(page, digit)
    expect(page.locator("#digit .status")).to_have_attribute("aria-busy", "false")
    expect(page.locator("#answer")).to_have_text(digit)


def opened(tab, before=""):
    page = tab.visit("index.html", before).page
    expect(page.locator("#model .status")).to_contain_text("steps")
    return page


def test_the_whole_page(tab):
    page = opened(tab)
    expect(page.locator("#device")).to_have_value("webgpu")
    for digit in STROKES:
        reads(page, digit)
    expect(page.locator("#model tbody")).to_contain_text("conv")

    page.fill("#filter", "ceil")
    page.click("#test")
    expect(page.locator("#package .status")).to_contain_text("passed, 0 failed")
    if picture := os.environ.get("TREADLE_SCREENSHOT"):
        page.screenshot(path=picture, full_page=True)
    with page.expect_download() as download:
        page.click("#save")
    report = json.loads(download.value.path().read_text())
    assert report["package"] == "ai.onnx.AveragePool"
    assert len(report["tests"]) == page.locator("#package tbody tr").count() > 0


def test_benchmarks_of_a_folder(tab, tmp_path, build):
    subprocess.run([build / "bin/treadle", "package", "init", tmp_path / "mine"], check=True)
    page = opened(tab)
    page.set_input_files("#folder", tmp_path / "mine")
    page.click("#bench")
    expect(page.locator("#package .status")).to_contain_text("org.example.Scale")
    with page.expect_download() as download:
        page.click("#save")
    timings = [result["chosen"] for result in json.loads(download.value.path().read_text())["benchmarks"]]
    assert timings and all(timing["seconds"] > 0 and not timing["failure"] for timing in timings)


def drop(page, name, content):
    page.set_input_files("#model-file", {"name": name, "mimeType": "application/octet-stream", "buffer": content})


@pytest.mark.parametrize("operator", ["Relu", "<img src=x>"])
def test_names_are_text(tab, operator):
    page, markup = opened(tab), '"><img src=x onerror=alert(1)>'
    value = [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [markup]) for name in "xy"]
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node(operator, ["x"], ["y"], markup)], markup, value[:1], value[1:]
    )
    drop(page, "<img src=x>.onnx", onnx.helper.make_model(graph).SerializeToString())
    expect(page.locator("#model .status")).to_contain_text(
        "<img src=x>.onnx: 1 step" if operator == "Relu" else operator
    )
    if operator == "Relu":
        expect(page.locator("#sizes label")).to_have_text(markup)
        assert markup in page.locator("#model td").first.get_attribute("title")
    assert page.locator("img").count() == 0


def test_a_bad_file_leaves_the_page_usable(tab):
    page = opened(tab)
    drop(page, "notes.onnx", b"These are no weights.")
    expect(page.locator("#model .fault")).to_contain_text("ONNX")
    reads(page, "1")


def test_without_webgpu(tab):
    page = opened(tab, WITHOUT_WEBGPU)
    expect(page.locator("#device-status")).to_contain_text(
        "Models will run on the CPU, since this browser has no WebGPU"
    )
    reads(page, "7")
    page.click("#test")
    expect(page.locator("#package .fault")).to_contain_text("no WebGPU")


def test_a_lost_device_leaves_the_page_usable(tab):
    page = opened(tab)
    reads(page, "1")
    tab.run("treadle.env.webgpu.device.destroy()")
    page.click("#clear")
    expect(page.locator("#digit .fault")).to_contain_text("was lost")
    reads(page, "0")
