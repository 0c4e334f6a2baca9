import subprocess
import tarfile

import brotli
import pytest

import onnx
from tests.web.support import ROOT, SITE, WITHOUT_SUSPENSION, WITHOUT_WEBGPU


def test_metadata_and_fetches(shared_tab):
    script = """
        const bytes = await (await fetch("/digits.onnx")).arrayBuffer();
        const options = {executionProviders: [{name: "webnn"}, "wasm"], graphOptimizationLevel: "all"};
        const session = await treadle.InferenceSession.create(bytes, options);
        const keys = async (...more) => Object.keys(await session.run(digits(), ...more));
        return [session.device.name, session.inputMetadata, await keys({logSeverityLevel: 3}), await keys([])];
    """
    images = {"name": "images", "isTensor": True, "required": True, "type": "float32", "shape": ["batch", 1, 8, 8]}
    assert shared_tab.run(script) == ["cpu:0", [images], ["probabilities"], []]


def test_tensors_stay_on_the_gpu(shared_tab, served):
    text = '<ir_version: 9, opset_import: ["" : 20]> twice (float[n] x) => (float[n] y) { y = Add(x, x) }'
    onnx.save(onnx.parser.parse_model(text), served / "twice.onnx")
    script = """
        const options = {executionProviders: ["webgpu"], preferredOutputLocation: {y: "gpu-buffer"}};
        const session = await treadle.InferenceSession.create("/twice.onnx", options);
        const {y} = await session.run({x: new treadle.Tensor("float32", new Float32Array([9, 1, 2]).subarray(1))});
        const both = await Promise.all([session.run({x: y}), session.run({x: y})]);
        const seen = [y.location, await failureOf(() => y.data), [...await both[1].y.getData(true)]];
        seen.push(both[1].y.location);
        y.dispose();
        return [...seen, await failureOf(() => session.run({x: y}))];
    """
    assert shared_tab.run(script) == [
        "gpu-buffer",
        "InvalidArgument: this tensor is on the GPU; call getData",
        [4, 8],
        "cpu",
        "InvalidArgument: this tensor has been disposed",
    ]


def test_reading_moves_a_tensor_to_the_host(shared_tab):
    script = """
        const options = {executionProviders: ["webgpu"], preferredOutputLocation: "gpu-buffer"};
        const session = await treadle.InferenceSession.create("/digits.onnx", options);
        const [read, disposed] = [await session.run(digits()), (await session.run(digits())).probabilities];
        await Promise.all([read.probabilities.getData(), read.probabilities.getData()]);
        const reading = disposed.getData();
        disposed.dispose();
        return [answer(read), await failureOf(() => reading), disposed.location];
    """
    assert shared_tab.run(script) == [1, "InvalidArgument: this tensor has been disposed", "none"]


def test_inputs_are_taken_at_the_call(shared_tab, served, provider):
    text = """<ir_version: 9, opset_import: ["" : 20]> halves (float[2] x) => (float[2] y, seq(float[1]) parts) {
        y = Add(x, x)
        parts = SplitToSequence(x)
    }"""
    onnx.save(onnx.parser.parse_model(text), served / "halves.onnx")
    script = """
        const padded = await new Blob(["junk", await (await fetch("/halves.onnx")).blob(), "!"]).arrayBuffer();
        const options = {executionProviders: [provider]};
        const session = await treadle.InferenceSession.create(padded, 4, padded.byteLength - 5, options);
        const x = new treadle.Tensor("float32", [0, 0]);
        const runs = ["y", "parts"].map((name, i) => (x.data.fill(i + 1), session.run({x}, [name])));
        return [session.device.name, ...(await Promise.all(runs)).map((run) => each(run, ({data}) => data[0]))];
    """
    device = "cpu:0" if provider == "wasm" else "webgpu:0"
    assert shared_tab.run(script, provider=provider) == [device, {"y": 2}, {"parts[0]": 2, "parts[1]": 2}]


def test_a_worker(shared_tab, provider):
    worker = f"""
        import {{answer, digits, treadle}} from "{shared_tab.origin}/tests/web/helpers.js";
        const options = {{executionProviders: ["{provider}"]}};
        const session = await treadle.InferenceSession.create("{shared_tab.origin}/digits.onnx", options);
        postMessage(answer(await session.run(digits())));
    """
    script = """
        const worker = new Worker(URL.createObjectURL(new Blob([source], {type: "text/javascript"})), {type: "module"});
        return (await new Promise((resolve) => worker.onmessage = worker.onerror = resolve)).data;
    """
    assert shared_tab.run(script, source=worker) == 1


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("create('/none.onnx')", "FileError: cannot fetch /none.onnx: the server answered 404"),
        ("create('/blank.html')", "FileError: "),
        ("create(new Uint8Array())", "FileError: "),
        ("create('/digits.onnx', {executionProviders: ['cuda']})", "Unsupported: there is no device 'cuda'"),
        ("create('/digits.onnx', {externalData: [{path: '../x', data: '/blank.html'}]})", "leaves its folder"),
        ("create('/tests/onnx/cases/external-data-offsets/model.onnx')", "in a browser with externalData"),
        ("session.run({})", "images"),
        ("session.run({images: [1]})", "InvalidArgument: the input 'images' must be a Tensor"),
        ("session.run({images: new treadle.Tensor('int32', [1])})", "InvalidArgument: "),
        ("session.run(digits(), ['answer'])", "no output 'answer'"),
        ("new treadle.Tensor('float32', [1, 2], [3])", "the shape [3] takes 3 elements, got 2"),
        ("new treadle.Tensor('float32', new Int32Array(1))", "must be a Float32Array"),
        ("create('/digits.onnx').then((other) => (other.release(), other.run(digits())))", "has been released"),
    ],
)
def test_mistakes_leave_the_library_usable(shared_tab, mistake, message):
    script = f"""
        const {{create}} = treadle.InferenceSession, session = await create("/digits.onnx");
        return [await failureOf(() => {mistake}), answer(await session.run(digits()))];
    """
    failure, answer = shared_tab.run(script)
    assert message in failure
    assert answer == 1


@pytest.mark.parametrize(
    ("lack", "reason"),
    [
        (WITHOUT_WEBGPU, "has no WebGPU"),
        (WITHOUT_SUSPENSION, "Promise Integration"),
        (f"{WITHOUT_WEBGPU}; delete Crypto.prototype.subtle", "not served over HTTPS"),
    ],
)
def test_lesser_browsers_have_the_cpu(tab, lack, reason):
    script = """
        const create = (...names) => treadle.InferenceSession.create("/digits.onnx", {executionProviders: names});
        const session = await create("webgpu", "wasm");
        const attempts = [() => create("webgpu"), () => treadle.getKernel("/packages/AveragePool")];
        return [await Promise.all(attempts.map(failureOf)), answer(await session.run(digits()))];
    """
    failures, answer = tab.visit(before=lack).run(script)
    assert all(failure.startswith("Unsupported") and reason in failure for failure in failures), failures
    assert answer == 1


def test_a_lost_device_is_opened_again(tab):
    script = """
        const create = () => treadle.InferenceSession.create("/digits.onnx", {executionProviders: ["webgpu"]});
        const session = await create();
        await session.run(digits());
        treadle.env.webgpu.device.destroy();
        const failure = await failureOf(() => session.run(digits()));
        await session.release();
        return [failure, answer(await (await create()).run(digits()))];
    """
    failure, answer = tab.visit().run(script)
    assert failure.startswith("DeviceLost: ") and "webgpu:0 was lost" in failure
    assert answer == 1


def test_a_device_that_was_lost_while_idle_is_not_handed_out(tab):
    script = """
        const create = (name) => treadle.InferenceSession.create("/digits.onnx", {executionProviders: [name]});
        await (await create("webgpu:0")).run(digits());
        const first = treadle.env.webgpu.device;
        await create("webgpu");
        const isStillPublished = treadle.env.webgpu.device === first;
        first.destroy();
        await first.lost;
        return [isStillPublished, answer(await (await create("webgpu")).run(digits()))];
    """
    assert tab.visit().run(script) == [True, 1]


def test_the_module_is_small():
    files = [path for path in (SITE / "src").iterdir() if path.suffix in (".js", ".wasm")]
    size = sum(len(brotli.compress(path.read_bytes())) for path in files)
    print(f"{size:,} bytes with Brotli")
    assert 100_000 < size < 1_500_000


def test_the_npm_package_type_checks_and_runs(tmp_path):
    subprocess.run([ROOT / "dev", "web", "--pack", tmp_path], check=True)
    with tarfile.open(next(tmp_path.glob("treadle-*.tgz"))) as archive:
        archive.extractall(tmp_path / "node_modules")
    (tmp_path / "node_modules/package").rename(tmp_path / "node_modules/treadle")
    (tmp_path / "digits.onnx").symlink_to(SITE / "digits.onnx")
    (tmp_path / "program.mts").write_text("""
        import { InferenceSession, Tensor } from "treadle";
        const session = await InferenceSession.create("digits.onnx");
        const failure = await InferenceSession.create("none.onnx").catch((error) => error.name);
        const images = new Tensor("float32", new Float32Array(128), [2, 1, 8, 8]);
        const { probabilities } = await session.run({ images });
        // @ts-expect-error
        const wrong: string = probabilities.size;
        console.log(probabilities.dims.join(), failure);
    """)
    tools = ROOT / ".deps/typescript"
    compiler = [tools / "bin/node", tools / "lib/node_modules/typescript/bin/tsc", "--strict", "--module", "nodenext"]
    subprocess.run([*compiler, "program.mts"], cwd=tmp_path, check=True)
    output = subprocess.check_output([tools / "bin/node", "program.mjs"], cwd=tmp_path, text=True)
    assert output == "2,10 FileError\n"
