"""Drives the speech models as their packages do."""

import json
from collections.abc import Iterator
from functools import cache

import numpy as np

import onnx
from tests.models.files import find
from tests.models.sessions import Open, Run, open_in_onnx_runtime
from tests.support.models import Array

# "Hello there." and "The quick brown fox jumps over the lazy dog."
UTTERANCES = ["həlˈoʊ ðˈɛɹ.", "ðə kwˈɪk bɹˈaʊn fˈɑːks dʒˈʌmps ˌoʊvɚ ðə lˈeɪzi dˈɑːɡ."]  # noqa: RUF001
PIPER_RATE, RATE = 22050, 16000
CHUNK, CONTEXT = 512, 64


def piper_inputs(phonemes: str) -> dict[str, Array]:
    ids = json.loads(find("piper.onnx.json").read_text())["phoneme_id_map"]
    tokens = [token for symbol in "^" + phonemes for token in ids[symbol] + ids["_"]] + ids["$"]
    without_noise = np.array([0, 1, 0], np.float32)
    return {"input": np.array([tokens]), "input_lengths": np.array([len(tokens)]), "scales": without_noise}


def piper(open_model: Open) -> Iterator[Array]:
    run = open_model("piper.onnx")
    for phonemes in UTTERANCES:
        yield run(piper_inputs(phonemes))[0]


@cache
def recording() -> Array:
    """The second utterance at 16 kHz, with a second of faint noise on each side, in whole chunks."""
    spoken = open_in_onnx_runtime("piper.onnx")(piper_inputs(UTTERANCES[1]))[0].ravel()
    resampled = np.interp(np.arange(0, len(spoken), PIPER_RATE / RATE), np.arange(len(spoken)), spoken)
    padded = np.pad(resampled, (RATE, RATE + -(len(resampled) + 2 * RATE) % CHUNK))
    return np.array(padded + np.random.default_rng(0).normal(0, 1e-3, len(padded)), np.float32)


def windows(audio: Array, chunk: int = CHUNK, context: int = CONTEXT) -> Array:
    """Each chunk, after the end of the one before."""
    return np.lib.stride_tricks.sliding_window_view(np.pad(audio, (context, 0)), context + chunk)[::chunk].copy()


def silero(open_model: Open) -> Iterator[Array]:
    """A chunk a call. The model branches on the sample rate."""
    run = open_model("silero.onnx")
    for step in (1, 2):
        state, rate, probabilities = np.zeros((2, 1, 128), np.float32), np.array(RATE // step), []
        for window in windows(recording()[::step], CHUNK // step, CONTEXT // step):
            probability, state = run({"input": window[None], "state": state, "sr": rate})
            probabilities.append(probability)
        yield from (np.concatenate(probabilities), state)


def silero_sequence(open_model: Open) -> Iterator[Array]:
    """faster-whisper's version, which takes any number of chunks."""
    run = open_model("silero_sequence.onnx")
    hidden = cell = np.zeros((1, 1, 128), np.float32)
    probabilities = []
    for batch in np.split(windows(recording()), [1, 2, 9, 50]):
        probability, hidden, cell = run({"input": batch, "h": hidden, "c": cell})
        probabilities.append(probability)
    yield from (np.concatenate(probabilities), hidden, cell)


def spectrogram(audio: Array) -> Array:
    """In bels, for 32 bands."""
    frames = np.lib.stride_tricks.sliding_window_view(audio.ravel(), 1024)[::256]
    power = np.abs(np.fft.rfft(frames * np.hanning(1024))[:, :512]) ** 2
    return np.log10(power.reshape(-1, 32, 16).mean(axis=2) + 1e-6)


def kokoro_waveforms(run: Run) -> Iterator[Array]:
    ids = json.loads(find("kokoro.json").read_text())["model"]["vocab"]
    # Most random styles make a noise far beyond full scale. This one is as loud as a real voice.
    style = np.random.default_rng(8).normal(0, 0.35, (1, 256)).astype(np.float32)
    for phonemes in (UTTERANCES[0][:6], UTTERANCES[1][:9]):
        tokens = np.array([[0, *(ids[symbol] for symbol in phonemes), 0]])
        yield run({"input_ids": tokens, "style": style, "speed": np.ones(1, np.float32)})[0]


def kokoro(open_model: Open) -> Iterator[Array]:
    """Its vocoder takes the phases of frequencies that are all but silent, so any rounding changes the waveform."""
    for waveform in kokoro_waveforms(open_model("kokoro.onnx")):
        assert np.abs(waveform).max() < 2
        yield spectrogram(waveform)


@cache
def kokoro_with_zero_phases() -> bytes:
    model = onnx.load(find("kokoro.onnx"))
    nodes = {node.name.removeprefix("/decoder/decoder/generator/"): node for node in model.graph.node}
    magnitudes, phases = nodes["Concat_3"].input
    nodes["Where_1"].CopyFrom(onnx.helper.make_node("Sub", [magnitudes, magnitudes], [phases]))
    return bytes(model.SerializeToString())


def kokoro_without_phases(open_model: Open) -> Iterator[Array]:
    """All the rest of the model, whose waveform can be compared closely."""
    return kokoro_waveforms(open_model(kokoro_with_zero_phases()))
