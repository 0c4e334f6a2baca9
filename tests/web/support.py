import base64
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
SITE = ROOT / "build-web/site"
WITHOUT_WEBGPU = "delete Navigator.prototype.gpu"
WITHOUT_SUSPENSION = "delete WebAssembly.Suspending; delete WebAssembly.promising"


class Tab:
    """On closing, it checks that nothing was left uncaught, and that no other origin was asked for anything."""

    def __init__(self, browser, origin):
        self.page, self.origin, self.faults = browser.new_page(viewport={"width": 1200, "height": 860}), origin, []
        self.page.on("pageerror", self.faults.append)
        self.page.on("request", self.note_request)

    def note_request(self, request):
        if not request.url.removeprefix("blob:").startswith((f"{self.origin}/", "data:")):
            self.faults.append(request.url)

    def visit(self, path="blank.html", before=""):
        self.page.add_init_script(before)
        self.page.goto(f"{self.origin}/{path}")
        return self

    def run(self, body, **given):
        """The body of an asynchronous function, which sees `given` and the exports of helpers.js."""
        names = "treadle, decode, encode, each, runModel, failureOf, digits, answer"
        prelude = f'const {{{names}}} = await import("/tests/web/helpers.js");'
        return self.page.evaluate(f"async ({{{', '.join(given)}}}) => {{ {prelude} {body} }}", given)

    def run_model(self, model, options, feeds):
        feeds = [{name: encode(array) for name, array in feed.items()} for feed in feeds]
        results = self.run("return runModel(model, options, feeds)", model=model, options=options, feeds=feeds)
        return [{name: decode(tensor) for name, tensor in result.items()} for result in results]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.page.close()
        assert self.faults == []


def encode(array):
    if array.dtype.kind in "OU":
        return {"type": "string", "dims": list(array.shape), "strings": array.ravel().tolist()}
    return {"type": array.dtype.name, "dims": list(array.shape), "bytes": base64.b64encode(array.tobytes()).decode()}


def decode(tensor):
    if tensor["type"] == "string":
        return np.array(tensor["strings"], object).reshape(tensor["dims"])
    return np.frombuffer(base64.b64decode(tensor["bytes"]), tensor["type"]).reshape(tensor["dims"])
