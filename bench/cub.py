"""CUB's algorithms on float32 vectors, called directly. nvcc builds them once, where it is installed."""

import ctypes
import fcntl
import hashlib
import shutil
import subprocess
from functools import cache
from pathlib import Path

import torch

from bench.case import Function

SOURCE = Path(__file__).with_suffix(".cu")
FOLDER = Path.home() / ".cache/treadle-dev/bench"


@cache
def library() -> ctypes.CDLL:
    major, minor = torch.cuda.get_device_capability()
    built = FOLDER / f"cub-sm_{major}{minor}-{hashlib.sha256(SOURCE.read_bytes()).hexdigest()[:16]}.so"
    FOLDER.mkdir(parents=True, exist_ok=True)
    with (FOLDER / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not built.exists():
            partial = built.with_suffix(".partial")
            options = ["-O3", f"-arch=sm_{major}{minor}", "-shared", "-Xcompiler=-fPIC"]
            subprocess.run(["nvcc", *options, SOURCE, "-o", partial], check=True)
            partial.rename(built)
    return ctypes.CDLL(str(built))


def call(name: str, x: torch.Tensor, *others: object) -> None:
    size = ctypes.c_size_t()
    stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
    arguments = [ctypes.c_void_p(each.data_ptr()) if isinstance(each, torch.Tensor) else each for each in (x, *others)]

    def run(scratch: int | None) -> None:
        if status := library()[name](ctypes.c_void_p(scratch), ctypes.byref(size), stream, x.numel(), *arguments):
            raise RuntimeError(f"CUB's {name} gave status {status}")

    run(None)
    scratch = x.new_empty(size.value, dtype=torch.uint8)
    run(scratch.data_ptr())


def total(x: torch.Tensor) -> torch.Tensor:
    call("sum", x, result := x.new_empty(()))
    return result


def scan(x: torch.Tensor) -> torch.Tensor:
    call("scan", x, sums := torch.empty_like(x))
    return sums


def sort_keys(x: torch.Tensor) -> torch.Tensor:
    call("sort_keys", x, keys := torch.empty_like(x))
    return keys


def sort_with_positions(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Positions travel in 32 bits, which is faster even though they must then be widened."""
    positions = torch.arange(x.numel(), dtype=torch.int32, device=x.device)
    call("sort_pairs", x, keys := torch.empty_like(x), positions, moved := torch.empty_like(positions))
    return keys, moved.long()


def select_positive(x: torch.Tensor) -> torch.Tensor:
    call("select_positive", x, chosen := torch.empty_like(x), count := x.new_empty((), dtype=torch.int32))
    return chosen[: int(count)]


def histogram(x: torch.Tensor, bins: int, low: float, high: float) -> torch.Tensor:
    counts = x.new_empty(bins, dtype=torch.int32)
    call("histogram", x, counts, bins, ctypes.c_float(low), ctypes.c_float(high))
    return counts


def cub_peers(device: str, function: Function) -> dict[str, Function]:
    return {"CUB": function} if device == "cuda" and shutil.which("nvcc") else {}
