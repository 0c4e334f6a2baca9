"""Holds includes to the order of layers in docs/architecture.md."""

from collections.abc import Iterator
from pathlib import Path

from includes import direct_includes

# A folder of src/ may include itself, those beside it and those above it.
LAYERS = (
    ("base",),
    ("formats", "jinja", "hub", "reference"),
    ("symbolic",),
    ("ir",),
    ("codegen",),
    ("device",),
    ("runtime",),
    ("kernels",),
    ("graph",),
    ("ops",),
    ("lazy",),
    ("array",),
    ("blas", "linalg", "fft", "sparse", "random", "autograd", "nn", "optim", "distributed"),
    ("onnx", "package", "llm", "selftest", "tuner"),
    ("api",),
)
LEVEL = {folder: level for level, folders in enumerate(LAYERS) for folder in folders}
PUBLIC_API_ONLY = ("include", "cli", "python", "web", "examples")


def violations(file: Path) -> Iterator[str]:
    top, folder = file.parts[0], file.parts[1]
    if top == "src" and folder not in LEVEL:
        yield f"{file}: src/{folder} has no place among the layers in scripts/layers.py"
        return
    for header in direct_includes(file):
        if header.parts[0] in ("include", top) and top != "src":
            continue
        if top in PUBLIC_API_ONLY:
            yield f"{file}: {top}/ may use only the public headers, but this includes {header}"
        elif top == "src" and header.parts[0] != "include" and LEVEL.get(header.parts[1], len(LAYERS)) > LEVEL[folder]:
            yield f"{file}: src/{folder} may not include {header}, which is in a later layer"
