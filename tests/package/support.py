import base64
import hashlib
import json
from pathlib import Path

DATA = Path(__file__).parent / "data"


def shader(body):
    """One invocation a workgroup, at `i`."""
    return (
        "{{ env.wgsl.resourceDeclarations }}\n@compute @workgroup_size(1)\n"
        "fn main(@builtin(workgroup_id) at: vec3<u32>) {\n  let i = at.x;\n" + body + "\n}\n"
    )


def step(**changes):
    return {"shader": "main.wgsl.jinja", "bindings": ["x", "y"], "dispatch": {"x": "numel(shapes.y)"}} | changes


def manifest(**changes):
    return {
        "domain": "org.example",
        "name": "Op",
        "inputs": {"x": {"dtype": "T"}},
        "outputs": {"y": {"dtype": "T", "shape": "shapes.x"}},
        "variants": [{"id": "only", "passes": [step()]}],
    } | changes


def package_files(description, main=shader("y[i] = x[i];"), others=None):  # noqa: B008
    """By path in build/webgpu, with a metadata.json that owes nothing to Treadle."""
    contents = {"manifest.json": description, "main.wgsl.jinja": main} | (others or {})
    files = {name: (text if isinstance(text, str) else json.dumps(text)).encode() for name, text in contents.items()}
    digests = {name: base64.b64encode(hashlib.sha256(data).digest()).decode() for name, data in files.items()}
    metadata = {
        "name": "org.example.Op" if isinstance(description, str) else f"{description['domain']}.{description['name']}",
        "version": 1,
        "backend": {"type": "webgpu"},
        "digest": {"algorithm": "sha256", "files": digests},
        "webgpu": {"manifestSpec": "2.0"},
    }
    return files | {"metadata.json": json.dumps(metadata).encode()}


def write_package(folder, *parts, **named_parts):
    for name, data in package_files(*parts, **named_parts).items():
        path = Path(folder) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return Path(folder)


def edit_json(path, change):
    content = json.loads(Path(path).read_text())
    change(content)
    Path(path).write_text(json.dumps(content))


def tensor(values, dtype="float32", **more):
    return {"dtype": dtype, "shape": [len(values)], "data": {"kind": "values", "values": values}} | more
