"""Drives the browser's build in Chromium. `./dev test --web` builds it first, and only that runs these tests."""

import os
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import sync_playwright

from tests.web.support import ROOT, SITE, Tab


class Handler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """The folder behind `origin`: the site, the repository's tests, and whatever a test adds."""
    folder = tmp_path_factory.mktemp("site")
    for entry in (*SITE.iterdir(), ROOT / "tests"):
        (folder / entry.name).symlink_to(entry)
    (folder / "blank.html").write_text('<!doctype html><link rel="icon" href="data:,">')
    return folder


@pytest.fixture(scope="session")
def origin(served):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=[
                "--enable-unsafe-webgpu",
                "--no-proxy-server",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            ],
            # The browser brings its own Vulkan driver.
            env={name: value for name, value in os.environ.items() if not name.startswith("VK_")},
        )


@pytest.fixture(scope="module")
def shared_tab(browser, origin):
    with Tab(browser, origin) as tab:
        yield tab.visit()


@pytest.fixture
def tab(browser, origin):
    """It has been nowhere yet."""
    with Tab(browser, origin) as tab:
        yield tab


@pytest.fixture(params=["webgpu", "wasm"])
def provider(request):
    return request.param
