import shutil
import subprocess

import pytest


@pytest.fixture(scope="module")
def starter(served, build):
    """Makes a package whose shader has been changed, and gives its address."""

    def make(name, change=lambda shader: shader, seals=True):
        folder = served / name
        shutil.rmtree(folder, ignore_errors=True)
        subprocess.run([build / "bin/treadle", "package", "init", folder], check=True)
        shader = folder / "build/webgpu/scale.wgsl.jinja"
        shader.write_text(change(shader.read_text()))
        if seals:
            subprocess.run([build / "bin/treadle", "package", "seal", folder], check=True)
        return f"/{name}"

    return make


@pytest.mark.parametrize("operator", ["AveragePool", "RNN"])
def test_exported_packages_pass_their_tests(shared_tab, operator):
    script = "return (await treadle.getKernel(`/packages/${operator}`, {withChecks: true})).test()"
    results = shared_tab.run(script, operator=operator)
    assert [result for result in results if result["status"] == "failed"] == []
    assert [result for result in results if result["status"] == "skipped" and "f16" not in result["message"]] == []
    assert sum(result["status"] == "passed" for result in results) > 30


def test_calls(shared_tab, starter):
    script = """
        const scale = await treadle.getKernel(address, {expectedOpId: "org.example.Scale"});
        const x = {data: new Float32Array([1, 2, 3]), shape: [1, 3]};
        const {y: resident} = await scale({x}, {attrs: {alpha: 2}, output: "gpu"});
        const {y} = await scale({x: resident}, {attrs: {alpha: 0.25}});
        return [scale.opId, scale.manifest.name, resident.location, [...y.data], y.shape, y.dtype];
    """
    expected = ["org.example.Scale", "Scale", "gpu-buffer", [0.5, 1, 1.5], [1, 3], "float32"]
    assert shared_tab.run(script, address=starter("scale")) == expected


def test_scalars_are_not_altered(shared_tab, starter):
    script = """
        const scale = await treadle.getKernel(address), x = {data: new Float32Array([2]), shape: [1]};
        const call = async (alpha) => (await scale({x}, {attrs: {alpha}})).y.data[0];
        return [await call(-Infinity), await call(3n), await failureOf(() => call(2n ** 53n + 1n))];
    """
    expected = [-float("inf"), 6, "InvalidArgument: 9007199254740993 is too large for a scalar"]
    assert shared_tab.run(script, address=starter("scalars")) == expected


def test_the_hub_is_asked_only_through_the_given_fetch(shared_tab, starter):
    script = """
        const asked = [];
        const fetchImpl = (url, {headers}) => (asked.push([url, headers]), fetch(url.replace(/.*\\/v3/, address)));
        await treadle.getKernel("webgpu-kernels/org.example.Scale", {version: 3, token: "secret", fetchImpl});
        return [asked, await failureOf(() => treadle.getKernel("webgpu-kernels/other", {version: 3, fetchImpl}))];
    """
    asked, failure = shared_tab.run(script, address=starter("hub"))
    base = "https://huggingface.co/kernels/webgpu-kernels/org.example.Scale/resolve/v3/build/webgpu"
    names = "metadata.json", "manifest.json", "scale.wgsl.jinja"
    assert asked[:3] == [[f"{base}/{name}", {"Authorization": "Bearer secret"}] for name in names]
    assert "holds the operator 'org.example.Scale', and not 'other'" in failure


def test_refusals(shared_tab, starter):
    def failure(source, **options):
        script = """
            const fetchImpl = source.startsWith("/") ? fetch : () => Promise.reject(new Error("it was fetched"));
            const x = {data: new Float32Array(1), shape: [1]};
            return failureOf(async () => (await treadle.getKernel(source, {...options, fetchImpl}))({x}));
        """
        return shared_tab.run(script, source=source, options=options)

    assert "trustRemoteCode" in failure("stranger/op", version=1)
    assert "trustRemoteCode" in failure("https://example.invalid/op")
    assert "give a version" in failure("webgpu-kernels/op")
    altered = starter("altered", lambda shader: shader + "\n", seals=False)
    assert "scale.wgsl.jinja" in failure(altered)
    assert failure(altered, verifyHashes=False) == "nothing was thrown"
    broken = failure(starter("broken", lambda shader: "\nconst broken = missing;\n" + shader))
    assert "scale.wgsl.jinja:2" in broken and "unresolved value 'missing'" in broken
