"""Times Treadle and its peers in the same way."""

import statistics
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch

import treadle
from bench.case import Function

SAMPLES = 7
# Long enough that the wait at its end, some microseconds, does not show.
SAMPLE_SECONDS = 3e-3


@dataclass
class Replay:
    """One call for each set of inputs, ready to be repeated."""

    run: Callable[[], object]
    wait: Callable[[], object]
    calls: int
    # Both sides keep every call's output, so that neither writes to one place that stays in the cache.
    outputs: object = None

    def seconds(self, repeats: int) -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            self.run()
        self.wait()
        return (time.perf_counter() - start) / repeats

    def microseconds_a_call(self) -> float:
        self.seconds(1)
        repeats = int(SAMPLE_SECONDS / self.seconds(1)) + 1
        return statistics.median(self.seconds(repeats) for _ in range(SAMPLES)) / self.calls * 1e6


class ResidentPeer(ABC):
    """A peer whose tensors PyTorch cannot see. It is called once, to be checked, before `replay`."""

    @abstractmethod
    def __call__(self, *inputs: torch.Tensor) -> torch.Tensor: ...

    @abstractmethod
    def replay(self, input_sets: Sequence[Sequence[torch.Tensor]]) -> Replay: ...


def replay_of_peer(function: Function, input_sets: Sequence[Sequence[torch.Tensor]], waits: bool) -> Replay:
    if isinstance(function, ResidentPeer):
        return function.replay(input_sets)

    def run() -> list[torch.Tensor]:
        return [function(*inputs) for inputs in input_sets]

    if not input_sets[0][0].is_cuda:
        return Replay(run, lambda: None, len(input_sets))
    if waits:
        return Replay(run, torch.cuda.synchronize, len(input_sets))
    function(*input_sets[0])
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        outputs = run()
    return Replay(graph.replay, torch.cuda.synchronize, len(input_sets), outputs)


def replay_of_model(
    model: treadle.Model, feeds: Sequence[dict[str, treadle.Tensor]], submits_each_call: bool
) -> Replay:
    def run() -> list[dict[str, treadle.Tensor]]:
        return [model.run(inputs) for inputs in feeds]

    # Peers on the CPU pay for each call, so Treadle does too.
    if model.device.backend == "cpu":
        return Replay(run, model.device.synchronize, len(feeds))
    if submits_each_call:
        recordings = [model.device.record(partial(model.run, inputs)) for inputs in feeds]

        def replay_each() -> None:
            for recording in recordings:
                recording.replay()

        return Replay(replay_each, model.device.synchronize, len(feeds))
    return Replay(model.device.record(run).replay, model.device.synchronize, len(feeds))


def replay_of_arrays(function: Function, feeds: Sequence[Sequence[treadle.Tensor]], waits: bool) -> Replay:
    """`function` queues its work before it returns."""
    device = treadle.Device(feeds[0][0].device)

    def run() -> list[object]:
        return [function(*inputs) for inputs in feeds]

    is_recorded = not waits and device.backend != "cpu"
    return Replay(device.record(run).replay if is_recorded else run, device.synchronize, len(feeds))
