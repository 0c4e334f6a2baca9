import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

import treadle
from tests.package.support import manifest, package_files

COMMIT = "ab" * 20
TRUSTED = "webgpu-kernels/org.example.Op"


class Server(ThreadingHTTPServer):
    """The Hub, which redirects each file to its `store`; or with none, that store."""

    def __init__(self, files, store=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.store, self.requests, self.cut_short = files, store, [], None
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers["Authorization"]))
        name = self.path.rpartition("/")[2]
        content = self.server.files.get(name)
        is_known = any(f"/resolve/{revision}/build/webgpu/" in self.path for revision in ("v1", COMMIT))
        if content is None or (self.server.store and not (is_known and self.path.startswith("/kernels/"))):
            return self.answer(404, {"Content-Length": 0})
        if self.server.store:
            return self.answer(
                302, {"Location": f"{self.server.store.url}/{name}", "X-Repo-Commit": COMMIT, "Content-Length": 0}
            )
        self.answer(200, {"ETag": f'"{hashlib.sha1(content).hexdigest()}"', "Content-Length": len(content)})
        if self.command == "GET":
            self.wfile.write(content[:5] if name == self.server.cut_short else content)
        return None

    def do_HEAD(self):
        self.do_GET()

    def answer(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path_factory):
    files = package_files(manifest(), others={"test.json": {"cases": []}})
    with Server(files) as store, Server(files, store) as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path_factory.mktemp("cache")))
        monkeypatch.setenv("HF_TOKEN", "made-up")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        yield server
        server.shutdown()
        store.shutdown()


def test_pull_follows_redirects_and_keeps_the_token_from_the_store(hub, package):
    package("pull", TRUSTED, "--version=1", "--output=here")
    assert {path.name: path.read_bytes() for path in Path("here/build/webgpu").iterdir()} == hub.files
    assert hub.requests[0][0] == f"/kernels/{TRUSTED}/resolve/v1/build/webgpu/metadata.json"
    assert {token for _, token in hub.requests} == {"Bearer made-up"}
    assert {token for _, token in hub.store.requests} == {None}
    package("pull", TRUSTED, "here", "--version=1")

    hub.requests.clear()
    cached = json.loads(package("pull", f"hf://kernels/{TRUSTED}@{COMMIT}", "--json"))["folder"]
    assert "3 of 3 files" in package("verify", cached)
    assert hub.requests == []


def test_another_owner_needs_consent(hub, package):
    assert "--trust-remote-code" in package("pull", "stranger/org.example.Op", "--version=1", status=1)
    with pytest.raises(treadle.InvalidArgument, match="trust_remote_code"):
        treadle.get_kernel("stranger/org.example.Op", 1)
    assert hub.requests == []
    package("pull", "stranger/org.example.Op", "--version=1", "--trust-remote-code")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([TRUSTED], "give a version"),
        ([TRUSTED, "--version=2"], "@v2/build/webgpu/metadata.json"),
        (["webgpu-kernels/ai.onnx.RNN", "--version=1"], "holds the operator 'org.example.Op'"),
    ],
)
def test_a_wrong_request(hub, package, words, message):
    assert message in package("pull", *words, status=1)


@pytest.mark.parametrize("fault", ["altered", "missing", "cut short"])
def test_a_failed_pull_leaves_nothing_and_the_next_one_works(hub, package, fault):
    name = "test.json"
    whole = hub.files[name]
    if fault == "cut short":
        hub.store.cut_short = name
    else:
        hub.files[name] = b"altered" if fault == "altered" else None
    assert name in package("pull", TRUSTED, "--version=1", "--output=here", status=1)
    assert list(Path().iterdir()) == []
    hub.files[name], hub.store.cut_short = whole, None
    package("pull", TRUSTED, "--version=1", "--output=here")
    package("verify", "here")


def test_get_kernel_fetches_no_tests_and_then_works_offline(hub, webgpu, monkeypatch):
    treadle.get_kernel(TRUSTED, version=1)
    assert {path for path, _ in hub.store.requests} == {"/metadata.json", "/manifest.json", "/main.wgsl.jinja"}
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    hub.requests.clear()
    assert treadle.get_kernel(TRUSTED, version=1)({"x": np.float32([4])})["y"].numpy().tolist() == [4]
    assert hub.requests == []
