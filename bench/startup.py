"""The wait for a first answer, and for a new shape: `python -m bench.startup [DEVICE]`."""

import argparse
import os
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

import treadle
from bench import architectures

RANGES = {"batch": (1, 32), "length": (1, 512)}


def exported(name: str, dtype: torch.dtype) -> bytes:
    return architectures.to_onnx(name, architectures.create(name, "cpu").to(dtype))


def first_answers(device: str) -> None:
    """From the start of a process to its end. NVIDIA's driver has a cache too, which is turned off."""
    with tempfile.TemporaryDirectory() as folder:
        model, image = Path(folder, "model.onnx"), Path(folder, "image.npy")
        model.write_bytes(exported("resnet50", torch.float32))
        np.save(image, architectures.draw_input("resnet50", 1, 0, torch.float32, "cpu").numpy())
        program = Path(treadle.__file__).parent / "bin/treadle"
        for cache in ("an empty", "a warm"):
            start = time.perf_counter()
            subprocess.run(
                [program, "run", model, "--input", f"input={image}", "--device", device],
                env=os.environ | {"TREADLE_CACHE_DIR": f"{folder}/cache", "CUDA_CACHE_DISABLE": "1"},
                stdout=subprocess.DEVNULL,
                check=True,
            )
            print(f"ResNet-50's first answer, with {cache} cache: {time.perf_counter() - start:.2f} s")


def new_shapes(device: str) -> None:
    model = treadle.Model(exported("bert-base", torch.float16), device)
    start = time.perf_counter()
    model.prepare(RANGES)
    print(f"BERT-base prepared for {RANGES}: {time.perf_counter() - start:.1f} s")

    def seconds(tokens: treadle.Tensor) -> float:
        start = time.perf_counter()
        model.run({"input": tokens})
        model.device.synchronize()
        return time.perf_counter() - start

    draw, extra = random.Random(0), []
    for shape in {tuple(draw.randint(*bounds) for bounds in RANGES.values()) for _ in range(50)}:
        tokens = treadle.as_tensor(np.ones(shape, np.int64), model.device)
        extra.append(seconds(tokens) - min(seconds(tokens) for _ in range(3)))
    print(f"A new shape costs {statistics.median(extra) * 1e3:.2f} ms more, and at most {max(extra) * 1e3:.2f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", nargs="?", default="cuda")
    device = parser.parse_args().device
    torch.set_grad_enabled(False)
    first_answers(device)
    new_shapes(device)


if __name__ == "__main__":
    main()
