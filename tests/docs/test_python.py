import sys

import pytest

from tests.docs.snippets import Setting, snippets_in

SNIPPETS = snippets_in("python")

START = """
import numpy, treadle
from numpy.testing import assert_allclose, assert_array_equal
random = numpy.random.default_rng(0).standard_normal
array = lambda values: treadle.asarray(values, device="cuda")
ids, mask = numpy.load("ids.npy"), numpy.load("mask.npy")
feeds = inputs = {"input_ids": ids, "attention_mask": mask}
"""
SESSION = Setting(
    after="import onnxruntime; assert issubclass(onnxruntime.InferenceSession, treadle.InferenceSession)\n"
    "assert_allclose(outputs[0].sum(axis=1), 1, 1e-6)"
)
EXPORT_POOL = (
    "import subprocess; subprocess.run('treadle package export AveragePool --output pool'.split(), check=True)\n"
)
NETWORK = """
from treadle import nn, optim
rng = treadle.random.Generator(0, device="cuda")
model = nn.Linear(4, 2, rng=rng)
optimizer = optim.AdamW(model, 1e-3)
"""

SETTINGS = {
    "README-1": SESSION,
    "arrays-1": Setting("samples = random((999, 3))", "assert 2.5 < float(abs(z).max()) <= 3"),
    "arrays-2": Setting(
        "weights, rate, x = array(numpy.zeros(3)), 0.01, array(random((50, 3)))",
        "losses = [float(step({'x': x, 'y': x.sum(axis=1)})) for _ in range(9)]; assert losses[-1] < losses[0] / 100",
    ),
    "blas-1": Setting(
        "a, b, c = map(array, (random((5, 7)), random((6, 7)), numpy.zeros((5, 70))))\n"
        "r, x = array(2 * numpy.eye(4)), array(numpy.ones((4, 2)))",
        "assert_allclose(c[:, 64:], 2 * numpy.asarray(a) @ numpy.asarray(b).T); assert_allclose(x, 0.5)",
    ),
    "distributed-1": Setting(after="assert_array_equal(total, 2)"),
    "fft-1": Setting(
        "frames, window = array(random((4, 64))), array(numpy.hanning(64))",
        "assert_allclose(power, abs(numpy.fft.rfft(numpy.asarray(frames) * numpy.hanning(64))) ** 2)",
    ),
    "kernels-1": Setting(
        """
ptx_text = open("blur.ptx").read()
image, result = array(numpy.zeros(4, "f")), array(numpy.zeros(4, "f"))
x, y = (treadle.ones(64, dtype=treadle.float32, device="webgpu") for _ in range(2))
wgsl_text = '''
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> a: f32;
@compute @workgroup_size(1) fn main(@builtin(global_invocation_id) i: vec3u) { y[i.x] += a * x[i.x]; }'''
""",
        "assert float(result[0]) == 1.5; assert_array_equal(y, 1.5)",
        needs="cuda",
    ),
    "language-models-1": Setting(after="assert piece.finish_reason", needs="full"),
    "linalg-1": Setting(
        "a, b, covariances = array(random((9, 9)) + 9 * numpy.eye(9)), array(random(9)), array([2 * numpy.eye(3)] * 4)",
        "assert_allclose(a @ x, b); assert_allclose(values, 2)",
    ),
    "packages-1": Setting(
        EXPORT_POOL + "x = numpy.ones((1, 2, 5, 5), 'f')",
        "assert_allclose(y.numpy(), numpy.ones((1, 2, 3, 3)), 1e-6)",
        needs="webgpu",
        changes={'"webgpu-kernels/ai.onnx.AveragePool", version=1': '"./pool"'},
    ),
    "packages-2": Setting(
        EXPORT_POOL + "subprocess.run('treadle package init path/to/org.example.Scale'.split(), check=True)\n"
        "import shutil; shutil.copy('encoder.onnx', 'model.onnx'); pool = treadle.get_kernel('./pool')",
        "assert model.run(inputs)['last_hidden_state'].shape == (2, 6)",
        needs="webgpu",
    ),
    "python-1": SESSION,
    "python-2": Setting("ids, mask = ids[:1], mask[:1]", "assert_allclose(hidden.numpy().sum(), 1, 1e-6)"),
    "python-3": Setting(
        "import torch; model = treadle.Model('resnet.onnx', 'cuda')",
        "assert torch.allclose(y.flatten(), torch.from_dlpack(x).mean((2, 3)).flatten(), atol=1e-6)",
        needs="cuda",
    ),
    "python-4": Setting(
        """
device = treadle.Device("cuda")
encoder, inputs = treadle.Model("encoder.onnx", device), {name: array(value) for name, value in feeds.items()}
class decoder:
    run = lambda encoded: encoder.run(inputs)
""",
        "assert_allclose(recording.result['last_hidden_state'].numpy().sum(axis=1), 1, 1e-6)",
    ),
    "random-1": Setting(after="assert abs(float(inside) - numpy.pi / 4) < 2e-4"),
    "random-2": Setting(after="assert points.shape == (1024, 5) and abs(float(points.mean()) - 0.5) < 1e-3"),
    "serving-1": Setting(
        """
import openai
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
server = treadle.Server(treadle.LanguageModel(MODEL, "cuda"), name=MODEL, port=0)
""",
        "assert ''.join(chunk.choices[0].delta.content or '' for chunk in chunks)",
        needs="full",
        changes={
            '"http://127.0.0.1:8000/v1"': 'f"http://127.0.0.1:{server.port}/v1"',
            "client.chat": "chunks = client.chat",
        },
    ),
    "sparse-1": Setting(
        "import scipy; scipy_matrix = scipy.io.mmread('a.mtx'); x = b = array(numpy.ones(40))",
        "assert_allclose(a @ x, 1, 1e-7); assert_allclose(values, numpy.linalg.eigvalsh(scipy_matrix.toarray())[-4:])",
    ),
    "training-1": Setting(
        after="x, labels = array(random((32, 64), 'f')), array(numpy.arange(32) % 10)\n"
        "losses = [float(step(x, labels)) for _ in range(100)]; assert losses[-1] < losses[0] / 2"
    ),
    "training-2": Setting(NETWORK, "import safetensors.numpy; assert safetensors.numpy.load_file('run.safetensors')"),
    "tuning-1": Setting(
        "model = treadle.Model('encoder.onnx', 'cuda')",
        "assert 'reduce' in open('app.tuning.json').read()",
        changes={"seconds=120": "seconds=2"},
    ),
}


def test_every_snippet_has_a_setting():
    assert SETTINGS.keys() == SNIPPETS.keys()


@pytest.mark.parametrize("name", SETTINGS)
def test_snippet(name, run, best, request):
    setting = SETTINGS[name]
    setting.require(request)
    code = "\n".join([START, setting.before, setting.adapt(SNIPPETS[name]), setting.after])
    launcher = ["mpirun", "-n", "2"] if "# mpirun -n 2" in code else []
    run(*launcher, sys.executable, "-c", code.replace('"cuda"', f'"{best}"').replace("'cuda'", f"'{best}'"))
