"""Each real model with its inputs, and how far its results may lie from ONNX Runtime's."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from tests.models import speech, text, vision
from tests.models.sessions import Open
from tests.support.models import Array, relative_error


@dataclass(frozen=True)
class Scenario:
    drive: Callable[[Open], Iterable[Array]]
    tolerance: float = 1e-4
    size: Literal["tiny", "small", "large"] = "large"


SCENARIOS = {
    "minilm": Scenario(partial(text.minilm, "minilm.onnx"), size="tiny"),
    # One activation that rounds the other way changes all that follows: ONNX Runtime differs from itself by 2.5e-2
    # when its optimisations are turned off, and from the float model by 1.4e-1.
    "minilm_quantized": Scenario(partial(text.minilm, "minilm_quantized.onnx"), 5e-2, size="small"),
    "silero": Scenario(speech.silero, size="tiny"),
    "silero_sequence": Scenario(speech.silero_sequence, size="tiny"),
    "piper": Scenario(speech.piper, 1e-3, size="small"),
    # ONNX Runtime differs from itself by 4e-2, and from `kokoro_without_phases` by 1.5e-1.
    "kokoro": Scenario(speech.kokoro, 1e-1),
    "kokoro_without_phases": Scenario(speech.kokoro_without_phases, 1e-2),
    "vit": Scenario(vision.vit),
    "detr": Scenario(vision.detr),
    "faster_rcnn": Scenario(vision.faster_rcnn),
    "whisper": Scenario(text.whisper),
    "gpt2": Scenario(text.gpt2),
}


def largest_error(actual: Sequence[Array], expected: Sequence[Array]) -> float:
    """The largest relative error of an array of floats. Integers must be equal."""
    errors = []
    for ours, theirs in zip(actual, expected, strict=True):
        assert ours.dtype == theirs.dtype and theirs.any()
        if theirs.dtype.kind == "f":
            errors.append(relative_error(ours, theirs))
        else:
            np.testing.assert_array_equal(ours, theirs)
    return float(np.max(errors))
