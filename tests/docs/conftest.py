import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy
from PIL import Image

import treadle
from tests.support.models import DIGITS, parse

ENCODER = """
    encoder (int64[batch_size, sequence_length] input_ids, int64[batch_size, sequence_length] attention_mask)
        => (float[batch_size, sequence_length] last_hidden_state) {
        kept = Mul(input_ids, attention_mask)
        real = Cast<to = 1>(kept)
        last_hidden_state = Softmax(real)
    }"""
RESNET = (
    "resnet (float[batch, 3, 224, 224] pixels) => (float[batch, 3, 1, 1] logits) { logits = GlobalAveragePool(pixels) }"
)
SPLITTER = "splitter (string[2] text) => (string[2, 2] words, int64[2] counts) { words, counts = StringSplit(text) }"

# It writes the factor to the first element of the result.
BLUR = """.version 7.0
.target sm_75
.address_size 64
.visible .entry blur(.param .u64 image, .param .u64 result, .param .s32 width, .param .f32 factor) {
  .reg .u64 %to;
  .reg .f32 %factor;
  ld.param.u64 %to, [result];
  ld.param.f32 %factor, [factor];
  st.f32 [%to], %factor;
  ret;
}
"""


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """Those that the snippets name."""
    folder = tmp_path_factory.mktemp("files")
    for name, graph in {"encoder": ENCODER, "resnet": RESNET, "splitter": SPLITTER}.items():
        (folder / f"{name}.onnx").write_bytes(parse(graph))
    shutil.copy(DIGITS / "model.onnx", folder / "digits.onnx")
    ids = np.arange(12).reshape(2, 6)
    np.save(folder / "ids.npy", ids)
    np.save(folder / "mask.npy", np.ones_like(ids))
    np.savez(folder / "inputs.npz", input_ids=ids, attention_mask=np.ones_like(ids))
    Image.new("RGB", (300, 200), "orange").save(folder / "cat.jpg")
    scipy.io.mmwrite(folder / "a.mtx", scipy.sparse.diags_array([-1.0, 3.0, -1.0], offsets=[-1, 0, 1], shape=(40, 40)))
    scipy.io.mmwrite(folder / "b.mtx", np.ones((40, 1)))
    (folder / "blur.ptx").write_text(BLUR)
    return folder


@pytest.fixture(scope="session")
def best():
    """What takes the place of "cuda"."""
    return "cuda" if any(device.name == "cuda:0" for device in treadle.list_devices()) else "cpu"


@pytest.fixture
def run(files, build, tmp_path):
    """Runs a command in a new folder, and expects it to succeed."""
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    (tmp_path / "build").symlink_to(build)
    (tmp_path / "examples").symlink_to(DIGITS.parent)
    environment = os.environ | {
        "PATH": os.pathsep.join([str(build / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]]),
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
    }

    def run_there(*command):
        result = subprocess.run(
            command, cwd=tmp_path, env=environment, input="", capture_output=True, text=True, timeout=900
        )
        assert result.returncode == 0, result.stdout + result.stderr

    return run_there
