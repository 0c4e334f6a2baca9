"""Real models on real inputs, against ONNX Runtime. docs/models.md says which, and how to get the exported ones."""

import time
from collections.abc import Callable, Mapping
from functools import cache, partial

import numpy as np
import pytest

import treadle
from tests.models import speech, text, vision
from tests.models.scenarios import SCENARIOS, largest_error
from tests.models.sessions import Run, open_in_onnx_runtime, open_in_treadle
from tests.support.models import IS_FULL_RUN, Array


@cache
def expected_of(name: str) -> list[Array]:
    return list(SCENARIOS[name].drive(open_in_onnx_runtime))


@pytest.mark.parametrize("name", SCENARIOS)
def test_matches_onnx_runtime(device: treadle.Device, name: str) -> None:
    scenario = SCENARIOS[name]
    if device.info.is_software and scenario.size != "tiny" and not (scenario.size == "small" and IS_FULL_RUN):
        pytest.skip("a software driver takes the tiny models, and with --full the small ones")
    if scenario.size == "large" and not IS_FULL_RUN:
        pytest.skip("the large models need --full")
    actual = list(scenario.drive(partial(open_in_treadle, device=device)))
    assert largest_error(actual, expected_of(name)) <= scenario.tolerance


def test_silero_hears_the_speech_alone(cpu: treadle.Device) -> None:
    probabilities = next(speech.silero(partial(open_in_treadle, device=cpu))).ravel()
    second = speech.RATE // speech.CHUNK
    assert probabilities[: second - 1].max() < 0.2 and np.median(probabilities[second:-second]) > 0.9


def count_new_kernels(device: treadle.Device, name: str, counts: list[int]) -> Run:
    """Opens a model whose every run appends to `counts`."""
    run = open_in_treadle(name, device)

    def loaded() -> int:
        statistics = device.statistics()
        return statistics.kernels_compiled + statistics.kernels_read_from_cache

    def counted(inputs: Mapping[str, Array]) -> list[Array]:
        before, outputs = loaded(), run(inputs)
        counts.append(loaded() - before)
        return outputs

    return counted


def test_a_growing_cache_compiles_only_when_it_doubles(cpu: treadle.Device) -> None:
    counts: list[int] = []
    list(text.gpt2(lambda _: count_new_kernels(cpu, "gpt2.onnx", counts)))
    lengths = [len(text.GPT2_PROMPT) + step for step, count in enumerate(counts) if count]
    assert set(lengths) <= {5, 6, 17}


def test_a_detector_compiles_nothing_for_a_similar_image(cpu: treadle.Device) -> None:
    counts: list[int] = []
    run = count_new_kernels(cpu, "detr.onnx", counts)
    for size in (150, 200), (151, 210), (157, 195):
        run({"pixels": vision.photograph(*size)[None]})
    assert counts[1:] == [0, 0]


def time_ratio(ours: Callable[[], object], theirs: Callable[[], object]) -> float:
    """Of the least processor times, taken in turns."""

    def seconds(work: Callable[[], object]) -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    our_times, their_times = zip(*((seconds(ours), seconds(theirs)) for _ in range(5)), strict=True)
    return float(min(our_times) / min(their_times))


@pytest.mark.parametrize("name", ["silero.onnx", "silero_sequence.onnx"])
def test_a_silero_call_takes_at_most_twice_onnx_runtimes_time(name: str) -> None:
    chunk, zeros = speech.windows(speech.recording())[40:41], np.zeros((2, 1, 128), np.float32)
    state = {"state": zeros, "sr": np.array(speech.RATE)} if name == "silero.onnx" else {"h": zeros[:1], "c": zeros[:1]}
    inputs = {"input": chunk, **state}
    ours, theirs = open_in_treadle(name, treadle.Device("cpu,threads=1")), open_in_onnx_runtime(name, threads=1)
    assert time_ratio(lambda: [ours(inputs) for _ in range(100)], lambda: [theirs(inputs) for _ in range(100)]) <= 2


def test_minilm_opens_and_answers_in_at_most_twice_onnx_runtimes_time(cpu: treadle.Device) -> None:
    """Treadle compiles at the first run, so that counts as opening."""
    inputs = text.encoder_inputs(text.SENTENCES)
    ours, theirs = partial(open_in_treadle, "minilm.onnx", cpu), partial(open_in_onnx_runtime, "minilm.onnx")
    assert time_ratio(lambda: ours()(inputs), lambda: theirs()(inputs)) <= 2
