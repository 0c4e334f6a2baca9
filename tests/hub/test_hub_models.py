import os
import pty
import subprocess
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

import onnx
import treadle
from tests.support.hub import Hub
from tests.support.models import parse

ADDRESS = "hf://owner/name/onnx/model.onnx"
WEIGHTS = np.arange(5000, dtype=np.float32)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    model = onnx.load_from_string(parse("g (float[1] x) => (float[5000] y) { y = Mul(x, w) }"))
    model.graph.initializer.append(onnx.numpy_helper.from_array(WEIGHTS, "w"))
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=True, location="poids été.data")
    server = Hub({f"onnx/{path.name}": path.read_bytes() for path in tmp_path.iterdir()})
    for name in [name for name in os.environ if name.startswith(("HF_", "HUGGING")) or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hôme"))
    monkeypatch.setenv("HF_ENDPOINT", server.url + "/")
    yield server
    server.shutdown()
    server.server_close()


def check_model(source):
    np.testing.assert_array_equal(treadle.Model(source, "cpu").run({"x": [2]})["y"], 2 * WEIGHTS)


def download_with_their_client(hub, file, **options):
    cache = Path(os.environ["HF_HOME"], "hub")
    return hf_hub_download("owner/name", file, cache_dir=cache, endpoint=hub.url, token=False, **options)


def test_a_model_comes_with_its_external_data_and_then_works_offline(hub, monkeypatch):
    check_model(ADDRESS)
    assert len(hub.downloads()) == 2
    hub.requests.clear()
    monkeypatch.setenv("HF_HUB_OFFLINE", "True")
    check_model(ADDRESS)
    check_model(download_with_their_client(hub, "onnx/model.onnx", local_files_only=True))
    assert not hub.requests


def test_what_their_client_cached_is_not_downloaded_again(hub):
    for file in hub.files:
        download_with_their_client(hub, file)
    hub.requests.clear()
    check_model(ADDRESS)
    assert not hub.downloads()


def test_the_token_comes_from_the_environment_or_else_its_file(hub, monkeypatch):
    def token_sent():
        check_model(ADDRESS)
        return hub.requests[-1][2]

    assert token_sent() is None
    Path(os.environ["HF_HOME"], "token").write_bytes(b"from-file\r\n")
    assert token_sent() == "Bearer from-file"
    monkeypatch.setenv("HF_TOKEN", "from-variable")
    assert token_sent() == "Bearer from-variable"
    monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
    assert token_sent() is None


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY"])
def test_a_proxy_is_used(hub, monkeypatch, variable):
    monkeypatch.setenv(variable, hub.url)
    check_model(ADDRESS)
    # Only a proxy is given a whole URL.
    assert all(target.startswith(hub.url) for _, target, _ in hub.requests)


def test_mistakes_are_named(hub):
    with pytest.raises(treadle.InvalidArgument, match="is a repository; name a file"):
        check_model("hf://owner/name")
    del hub.files["onnx/poids été.data"]
    with pytest.raises(treadle.FileError, match=r"hf://owner/name/onnx/poids été\.data: there is no such"):
        check_model(ADDRESS)


def test_the_command_draws_a_bar_on_a_terminal(hub, build, tmp_path):
    hub.seconds_per_file = 0.4
    screen, terminal = pty.openpty()
    command = [build / "bin/treadle", "run", ADDRESS, "--random", "--device", "cpu"]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, check=True, text=True)
    os.close(terminal)
    shown = b""
    with suppress(OSError):
        while piece := os.read(screen, 4096):
            shown += piece
    os.close(screen)
    assert result.stdout == "y: float32 [5000]\n"
    assert b"downloading onnx/model.onnx" in shown and b"\r[###" in shown
