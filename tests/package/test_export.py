import json
from pathlib import Path


def test_export_writes_a_package_that_verifies(package):
    report = json.loads(package("export", "ai.onnx.Softmax", "--output", "my softmax", "--json"))
    webgpu = json.loads(Path("my softmax/build/webgpu/metadata.json").read_text())["webgpu"]
    assert report == {"package": "ai.onnx.Softmax", "folder": "my softmax", "variants": len(webgpu["variants"])}
    assert webgpu["manifestSpec"] == "2.1"
    package("verify", "my softmax")


def test_export_names_the_operators_that_it_has(package):
    assert "choose from ai.onnx.AveragePool" in package("export", "Conv", status=1)
    assert not Path("Conv").exists()
