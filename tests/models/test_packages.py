"""Other people's packages, unmodified, give the same on Treadle as on ONNX Runtime."""

import pickle
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from tests.models.files import find
from tests.models.speech import RATE, recording
from tests.support.models import relative_error


def on_both(package: str, program: str, argument: Path) -> list[Any]:
    """`program` leaves its answer in `result`, and the session that computed it in `session`."""
    if not find_spec(package):
        pytest.skip(f"{package} is not installed")
    ending = "import pickle; sys.stdout.buffer.write(pickle.dumps((type(session).__module__, result)))"
    results = []
    for runtime, start in ("treadle", "import treadle; treadle.replace_onnxruntime()"), ("onnxruntime", ""):
        output = subprocess.check_output([sys.executable, "-c", f"import sys\n{start}\n{program}\n{ending}", argument])
        module, result = pickle.loads(output)
        assert module.startswith(runtime)
        results.append(result)
    return results


def test_piper_tts() -> None:
    program = """
from piper import PiperVoice, SynthesisConfig
voice = PiperVoice.load(sys.argv[1])
session = voice.session
spoken = voice.synthesize("Hello there. It works!", SynthesisConfig(noise_scale=0, noise_w_scale=0))
result = [sentence.audio_float_array for sentence in spoken]
"""
    find("piper.onnx.json")
    ours, theirs = on_both("piper", program, find("piper.onnx"))
    assert len(ours) == len(theirs) == 2
    assert max(map(relative_error, ours, theirs)) < 1e-3


def test_faster_whispers_voice_detector(tmp_path: Path) -> None:
    program = """
import numpy
from faster_whisper.vad import VadOptions, get_speech_timestamps, get_vad_model
session = get_vad_model().session
result = get_speech_timestamps(numpy.load(sys.argv[1]), VadOptions(min_silence_duration_ms=500))
"""
    np.save(tmp_path / "twice.npy", np.tile(recording(), 2))
    ours, theirs = on_both("faster_whisper", program, tmp_path / "twice.npy")
    assert ours == theirs
    assert len(ours) == 2 and RATE / 2 < ours[0]["start"] < 1.5 * RATE
