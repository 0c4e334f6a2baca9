import ctypes
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.llm.conftest import small  # noqa: F401
from tests.training import ranks

# The ranks talk through shared memory, and to their launcher through the loopback device.
MPIRUN = "mpirun --oversubscribe --allow-run-as-root --mca btl self,vader --mca pml ob1 --mca oob_tcp_if_include lo"


def launch(*command, count=2):
    if not shutil.which("mpirun") and not os.environ.get("CI"):
        pytest.skip("Open MPI is not installed")
    return subprocess.run(
        [*MPIRUN.split(), "-n", str(count), *command],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        timeout=300,
        stdin=subprocess.DEVNULL,
    )


def run_job(*arguments, count=2):
    return launch(sys.executable, "-m", "tests.training.ranks", *arguments, count=count)


def shared_result(*arguments):
    job = run_job(*arguments)
    assert job.returncode == 0, job.stderr
    first, second = map(json.loads, job.stdout.splitlines())
    assert first == second
    return first


@pytest.fixture
def quick_device(device):
    if device.info.is_software and not os.environ.get("TREADLE_TEST_FULL"):
        pytest.skip("on a software driver, ranks need a full run")
    return device


def test_collectives(quick_device):
    assert shared_result("collectives", quick_device.backend) == 96


def test_training_matches_one_process(quick_device):
    np.testing.assert_allclose(shared_result("training", quick_device.backend), ranks.training(quick_device), rtol=2e-5)


@pytest.mark.parametrize("name", ["collectives", "training"])
def test_a_rank_with_its_own_gpu_goes_through_nccl(cuda, monkeypatch, tmp_path, name):
    try:
        ctypes.CDLL("libnccl.so.2")
    except OSError:
        pytest.skip("NCCL is not installed")
    settings = {"DEBUG": "INFO", "DEBUG_SUBSYS": "COLL", "DEBUG_FILE": tmp_path / "log", "SOCKET_IFNAME": "lo"}
    for setting, value in settings.items():
        monkeypatch.setenv(f"NCCL_{setting}", str(value))
    job = run_job(name, "cuda", count=1)
    assert job.returncode == 0, job.stderr
    assert json.loads(job.stdout.splitlines()[-1]) == pytest.approx(getattr(ranks, name)(cuda), rel=2e-5)
    calls = ["AllReduce", "Broadcast", *(["AllGather", "ReduceScatter"] if name == "collectives" else [])]
    assert [call for call in calls if call not in (tmp_path / "log").read_text()] == []


def test_generation_matches_one_process(quick_device, small):  # noqa: F811
    folders = [small(family) for family in ("gpt2", "qwen2", "mixtral")[: 1 if quick_device.info.is_software else 3]]
    assert shared_result("generation", quick_device.backend, *folders) == ranks.generation(quick_device, *folders)


def test_the_command_generates_once(build, small):  # noqa: F811
    command = [
        build / "bin/treadle",
        "generate",
        small("qwen3"),
        "--device",
        "cpu",
        "--prompt",
        "Hi",
        "--max-tokens",
        "12",
    ]
    alone = subprocess.run(command, capture_output=True, text=True, check=True)
    job = launch(*command, "--tensor-parallel")
    assert (job.returncode, job.stdout) == (0, alone.stdout)


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("killed", "signal 9"),
        ("raises", "this rank gives up"),
        ("leaves", "but rank 1 has ended"),
        ("differs", "on 3 elements of float32, but rank 1 calls all_reduce (sum) on 2 elements"),
    ],
)
def test_a_failing_rank_ends_the_job(kind, message):
    job = run_job("failure", "cpu", kind)
    assert job.returncode != 0
    assert message in job.stderr + job.stdout
