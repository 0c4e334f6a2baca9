"""Has Chromium compile every shader that the C++ tests make on WebGPU, or that the exported packages render."""

import argparse
import json
import os
import queue
import shutil
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent

# A browser that accepts this is not checking uniformity, and its silence about the rest would mean nothing.
CONTROL = {
    "name": "control",
    "source": "@compute @workgroup_size(8) fn main(@builtin(local_invocation_index) i: u32) {"
    " if i == 0u { workgroupBarrier(); } }",
}


def collect_shaders(tests: Path, pattern: str, scratch: Path) -> None:
    """Kernels differ with the device's capabilities, so the tests run both with and without optional features."""
    for folder, name in (("default", "webgpu,limits=default"), ("native", "webgpu")):
        (scratch / folder).mkdir()
        # The tests run in the repository's root, and a device's name cannot hold a space or a comma.
        devices = f"{name},shaders={os.path.relpath(scratch / folder, ROOT)}"
        subprocess.run(
            [tests.resolve(), f"--gtest_filter=*{pattern}*webgpu*", "--gtest_brief=1"],
            env={**os.environ, "TREADLE_TEST_DEVICES": devices, "TREADLE_TEST_REQUIRE": "webgpu"},
            cwd=ROOT,
            stdout=sys.stderr,
            check=True,
        )


def read_shaders(scratch: Path, make_pipelines: bool) -> list[dict[str, Any]]:
    """A file's name holds a digest of its text, so those that both runs made count once."""
    paths = {path.name: path for folder in ("native", "default") for path in (scratch / folder).glob("*.wgsl")}
    return [
        {"name": name, "source": path.read_text(), "makePipeline": make_pipelines and path.parent.name == "default"}
        for name, path in sorted(paths.items())
    ]


def render_exported(treadle: Path, scratch: Path) -> list[dict[str, Any]]:
    """Each test case of each package, on every variant that a large GPU could run it on."""
    gpu = ["--vendor=nvidia", "--subgroups=32", "--feature=shader-f16", "--limit=maxComputeWorkgroupStorageSize=49152"]

    def run(*words: str | Path) -> Any:
        return json.loads(
            subprocess.run([treadle, "package", *words, "--json"], capture_output=True, check=True).stdout
        )

    names: dict[str, str] = {}
    for operator in ("AveragePool", "MatMul", "RNN", "Softmax"):
        folder = scratch / operator
        run("export", operator, "--output", folder)
        for case in json.loads((folder / "build/webgpu/test.json").read_text())["cases"]:
            render = ["render", str(folder), "--case", case["name"], *gpu]
            for verdict in run(*render, "--explain")["cases"][0]["variants"]:
                if verdict["status"] == "rejected":
                    continue
                for shader in run(*render, "--variant", verdict["variant"])["shaders"]:
                    names[shader["source"]] = f"{operator} {case['name']} {verdict['variant']} {shader['file']}"
    return [{"name": name, "source": source} for source, name in names.items()]


def serve(shaders: list[dict[str, Any]], reports: "queue.Queue[dict[str, Any]]") -> HTTPServer:
    files = {
        "/": ("text/html", (HERE / "compile_shaders.html").read_bytes()),
        "/shaders.json": ("application/json", json.dumps(shaders).encode()),
    }

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if self.path not in files:
                self.send_error(404)
                return
            content_type, body = files[self.path]
            self.send_response(200)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            self.wfile.write(body)

        def do_POST(self) -> None:
            report = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(204)
            self.end_headers()
            reports.put(report)

        def log_message(self, *_: Any) -> None:
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def compile_in_browser(browser: str, shaders: list[dict[str, Any]], profile: Path) -> dict[str, Any]:
    reports: queue.Queue[dict[str, Any]] = queue.Queue()
    server = serve(shaders, reports)
    command = [
        browser,
        "--headless=new",
        "--enable-unsafe-webgpu",
        "--disable-background-networking",
        "--disable-component-update",
        "--no-first-run",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        f"--user-data-dir={profile}",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
        f"http://127.0.0.1:{server.server_port}/",
    ]
    # The browser brings its own Vulkan driver.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("VK_")}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            return reports.get(timeout=60 + len(shaders))
        except queue.Empty:
            return {"failure": "it did not answer in time"}
        finally:
            process.terminate()
            server.shutdown()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tests", type=Path, default=ROOT / "build/bin/treadle_tests", help="the C++ tests' program")
    parser.add_argument("--only", default="", metavar="PATTERN", help="run the tests whose names contain PATTERN")
    parser.add_argument("--exported", action="store_true", help="compile the exported packages' shaders instead")
    parser.add_argument("--browser", default="chromium")
    parser.add_argument("--pipelines", action="store_true", help="also make pipelines under default limits; slower")
    options = parser.parse_args()
    if not shutil.which(options.browser):
        sys.exit(f"{options.browser} is not installed; install Debian's chromium, or name another with --browser")

    with tempfile.TemporaryDirectory(dir=ROOT / "build", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder)
        if options.exported:
            shaders = render_exported(options.tests.with_name("treadle"), scratch)
        else:
            collect_shaders(options.tests, options.only, scratch)
            shaders = read_shaders(scratch, options.pipelines)
        if not shaders:
            sys.exit("the tests made no shader")
        report = compile_in_browser(options.browser, [CONTROL, *shaders], scratch / "profile")
    if "failure" in report:
        sys.exit(f"{options.browser} failed: {report['failure']}")
    if "uniform" not in (report["errors"].pop(CONTROL["name"]) or ""):
        sys.exit(f"{options.browser} accepts a barrier in non-uniform control flow, so it cannot be the judge")
    rejected = {name: error for name, error in report["errors"].items() if error}
    for name, error in rejected.items():
        print(f"{name}: {error}")
    print(f"{len(shaders) - len(rejected)} of {len(shaders)} shaders compiled")
    return 1 if rejected else 0


if __name__ == "__main__":
    sys.exit(main())
