"""Enough of Hugging Face's Hub, on the loopback interface, for Treadle and for Hugging Face's own client."""

import hashlib
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import unquote, urlsplit

COMMIT = "c0ffee" + "0" * 34


class Hub(ThreadingHTTPServer):
    """Serves `files` as every repository. It also answers as a proxy."""

    def __init__(self, files: dict[str, bytes]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.files = files
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[tuple[str, str, str | None]] = []
        """Method, target and authorization."""
        self.seconds_per_file = 0.0
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def downloads(self) -> list[str]:
        return [target.rpartition("/")[2] for method, target, _ in self.requests if method == "GET"]


class Handler(BaseHTTPRequestHandler):
    server: Hub

    def do_HEAD(self) -> None:
        self.send_headers()

    def do_GET(self) -> None:
        content, pieces = self.send_headers(), 8
        for piece in range(pieces):
            self.wfile.write(content[len(content) * piece // pieces : len(content) * (piece + 1) // pieces])
            time.sleep(self.server.seconds_per_file / pieces)

    def send_headers(self) -> bytes:
        self.server.requests.append((self.command, self.path, self.headers["Authorization"]))
        name = unquote(urlsplit(self.path).path.partition("/resolve/")[2].partition("/")[2])
        content = self.server.files.get(name, b"")
        self.send_response(200 if content else 404)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def log_message(self, format: str, *arguments: Any) -> None:
        pass
