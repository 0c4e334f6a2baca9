import re
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import safetensors.numpy

SCRIPT = Path(__file__).parents[2] / "examples/digits/train.py"


def command(folder):
    return [sys.executable, SCRIPT, "--device", "cpu", "--output", folder]


def test_digits_are_learnt_and_a_killed_run_ends_on_the_same_bits(tmp_path):
    whole = subprocess.run(command(tmp_path / "whole"), capture_output=True, text=True, check=True)
    assert int(re.search(r"(\d+) of 200 held-out", whole.stdout)[1]) >= 194
    assert len(ElementTree.parse(tmp_path / "whole/loss.svg").find("{*}polyline").get("points").split()) > 100

    checkpoint = tmp_path / "killed/checkpoint.safetensors"
    with subprocess.Popen(command(checkpoint.parent)) as process:
        while not checkpoint.exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert 0 < safetensors.numpy.load_file(checkpoint)["optimizer.step"] < 500
    resumed = subprocess.run(command(checkpoint.parent), capture_output=True, text=True, check=True)
    assert "Resuming" in resumed.stdout
    assert checkpoint.read_bytes() == (tmp_path / "whole/checkpoint.safetensors").read_bytes()

    checkpoint.write_bytes(checkpoint.read_bytes()[:-4] + b"oops")
    refused = subprocess.run(command(checkpoint.parent), capture_output=True, text=True)
    assert refused.returncode == 1
    assert re.fullmatch(r".*checkpoint.safetensors: \S+ is damaged.*\n", refused.stderr)
