import json
import time
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from playwright.sync_api import Error

import onnx
import treadle
from tests.models.files import find
from tests.models.scenarios import SCENARIOS, largest_error
from tests.models.text import SENTENCES, encoder_inputs
from tests.web.support import ROOT, encode

CASES = ROOT / "tests/onnx/cases"
UP_TO_AVX2 = ",isa=avx2" if "avx512" in Path("/proc/cpuinfo").read_text() else ""
IN_FLOAT64 = {"runtime-qlinear-reductions"}

COUNTING_GPU_OBJECTS = """
    globalThis.made = [];
    for (const name of ["createBuffer", "createBindGroup", "createCommandEncoder", "createQuerySet"]) {
      const create = GPUDevice.prototype[name];
      GPUDevice.prototype[name] = function (descriptor) {
        const object = create.call(this, descriptor);
        made.push(new WeakRef(object));
        return object;
      };
    }
"""


def read_tensors(folder, prefix, values):
    files = [folder / f"{prefix}_{position}.pb" for position in range(len(list(folder.glob(f"{prefix}_*.pb"))))]
    tensors = map(onnx.load_tensor, files)
    return {tensor.name or values[i].name: onnx.numpy_helper.to_array(tensor) for i, tensor in enumerate(tensors)}


@pytest.mark.parametrize("case", sorted(path.parent.name for path in CASES.glob("*/model.onnx")))
def test_cases(shared_tab, provider, case):
    folder, address = CASES / case, f"/tests/onnx/cases/{case}"
    graph = onnx.load(folder / "model.onnx", load_external_data=False).graph
    inputs = [value for value in graph.input if value.name not in {tensor.name for tensor in graph.initializer}]
    sets = sorted(folder.glob("test_data_set_*"))
    external = [{"path": file.name, "data": f"{address}/{file.name}"} for file in folder.glob("*.bin")]
    try:
        results = shared_tab.run_model(
            f"{address}/model.onnx",
            {"executionProviders": [provider], "externalData": external},
            [read_tensors(data, "input", inputs) for data in sets],
        )
    except Error as error:
        if provider == "webgpu" and case in IN_FLOAT64 and error.name == "Unsupported" and "float64" in error.message:
            pytest.skip("WebGPU has no float64")
        raise
    tolerance = json.loads((folder / "data.json").read_text())
    for data, result in zip(sets, results, strict=True):
        for name, expected in read_tensors(data, "output", graph.output).items():
            assert (result[name].dtype, result[name].shape) == (expected.dtype, expected.shape)
            if expected.dtype.kind in "biuO":
                np.testing.assert_array_equal(result[name], expected)
            else:
                np.testing.assert_allclose(result[name].astype(float), expected.astype(float), **tolerance)


@pytest.fixture(scope="module")
def minilm(served):
    (served / "minilm.onnx").symlink_to(find("minilm.onnx"))
    return find("minilm.onnx")


def test_minilm(shared_tab, provider, minilm):
    feed = encoder_inputs(SENTENCES)
    (result,) = shared_tab.run_model("/minilm.onnx", {"executionProviders": [provider]}, [feed])
    (expected,) = onnxruntime.InferenceSession(minilm).run(None, feed)
    error = largest_error([result["last_hidden_state"]], [expected])
    print(f"MiniLM on {provider} differs by {error:.1e}")
    assert error < SCENARIOS["minilm"].tolerance


def test_minilm_takes_at_most_four_times_the_native_time(tab, minilm):
    feed = encoder_inputs(np.arange(1000, 1128)[None])
    natives = [treadle.Model(minilm, f"cpu,threads=1{setting}") for setting in ("", UP_TO_AVX2)]
    opening = """
        const session = await treadle.InferenceSession.create("/minilm.onnx", {executionProviders: ["wasm"]});
        const inputs = each(feed, decode);
        globalThis.time = async (start = performance.now()) => (await session.run(inputs), performance.now() - start);
    """
    tab.visit().run(opening, feed={name: encode(array) for name, array in feed.items()})

    def time_of(native):
        start = time.perf_counter()
        native.run(feed)["last_hidden_state"].numpy()
        return 1e3 * (time.perf_counter() - start)

    # In turns, so that all meet the same load.
    rounds = [(tab.run("return time()"), *map(time_of, natives)) for _ in range(60)]
    browser, widest, narrower = map(min, zip(*rounds, strict=True))
    figures = f"{browser:.1f} ms in the browser, {widest:.1f} ms native, {narrower:.1f} ms without AVX-512"
    print(f"MiniLM on 128 tokens: {figures}")
    assert browser <= 4 * narrower
    if browser > 4 * widest:
        pytest.xfail(f"the limit is missed where AVX-512 has four times WebAssembly's arithmetic: {figures}")


def test_memory_is_flat(tab, provider):
    opening = """
        const options = {executionProviders: [provider], preferredOutputLocation: "gpu-buffer"};
        globalThis.session = await treadle.InferenceSession.create("/digits.onnx", options);
    """
    running = """
        for (let i = 0; i < runs; ++i) await (await session.run(digits(1 + i % 3))).probabilities.getData(true);
        return treadle.memoryUsage(provider);
    """

    def usage_after(runs):
        usage = tab.run(running, runs=runs, provider=provider)
        tab.page.request_gc()
        return usage | {"objects": tab.run("return made.filter((object) => object.deref()).length")}

    tab.visit(before=COUNTING_GPU_OBJECTS).run(opening, provider=provider)
    before, after = usage_after(30), usage_after(1000)
    assert after["device"] == before["device"] > 0
    assert after["heap"] - before["heap"] < 16_000
    assert (before["objects"] > 0) == (provider == "webgpu")
    assert after["objects"] - before["objects"] < 10
