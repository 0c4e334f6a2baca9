"""What each rank of test_ranks.py runs: `python -m tests.training.ranks JOB [ARGUMENT...]` prints the job's result."""

import json
import os
import signal
import sys

import numpy as np

import treadle
from tests.llm.cases import PROMPT
from tests.training.networks import Course
from treadle import distributed


def collectives(device):
    count = distributed.size()

    def of_rank(rank, dtype):
        return (np.arange(3 * count).reshape(3, count).T * (rank + 1) - 4 * rank).astype(dtype)

    def exchange(x):
        reductions = [distributed.all_reduce(x, operation) for operation in ("sum", "max", "min")]
        return [
            *reductions,
            distributed.all_gather(x),
            distributed.reduce_scatter(x),
            distributed.broadcast(x, count - 1),
        ]

    checked = 0
    for dtype in np.float32, np.float16, np.int8, np.int64:
        each, compiled = np.stack([of_rank(rank, dtype) for rank in range(count)]), treadle.compile(exchange)
        expected = [each.sum(0), each.max(0), each.min(0), each, each.sum(0)[distributed.rank()], each[-1]]
        for factor, function in enumerate([exchange, compiled, compiled, compiled], 1):
            x = treadle.asarray(factor * each[distributed.rank()], device=device)
            for actual, wanted in zip(function(x), expected, strict=True):
                np.testing.assert_array_equal(actual.numpy(), (factor * wanted).astype(dtype), strict=True)
                checked += 1
    z = treadle.asarray(np.complex64(1 + 2j) * distributed.rank(), device=device)
    assert complex(distributed.all_reduce(z, "mean")) == (0.5 + 1j) * (count - 1)
    distributed.barrier()
    return checked


def training(device):
    losses = Course("transformer", device, data_parallel=True).losses()
    return distributed.all_reduce(treadle.asarray(np.float32(losses), device=device), "mean").tolist()


def generation(device, *folders):
    answers = []
    for folder in folders:
        model = treadle.LanguageModel(folder, device, dtype="float32", tensor_parallel=True)
        for options in {}, {"temperature": 0.9, "seed": 3}:
            answers.append(model.generate(PROMPT, max_tokens=20, ignore_eos=True, **options).tokens)
    return answers


def failure(device, kind):
    x = treadle.ones(3, dtype=np.float32, device=device)
    distributed.all_reduce(x)
    if distributed.rank() == 1:
        if kind == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        if kind == "raises":
            raise RuntimeError("this rank gives up")
        if kind == "leaves":
            sys.exit(0)
        x = x[:2]
    return distributed.all_reduce(x).tolist()


if __name__ == "__main__":
    job, name, *arguments = sys.argv[1:]
    result = globals()[job](distributed.local_device(name), *arguments)
    os.write(1, f"{json.dumps(result)}\n".encode())
