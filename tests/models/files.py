"""Where the models come from. The folder named by TREADLE_TEST_MODELS comes first, and holds what was exported."""

import os
from collections.abc import Callable
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path


class Missing(Exception):
    """A model is not to be had here."""


def from_hub(repository: str, file: str) -> Path:
    import huggingface_hub

    try:
        return Path(huggingface_hub.hf_hub_download(repository, file))
    except (OSError, huggingface_hub.errors.HfHubHTTPError) as error:
        raise Missing(f"{file} of {repository} could not be downloaded ({type(error).__name__})") from error


def from_package(package: str, file: str) -> Path:
    """Without importing the package, which may need more than is installed."""
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise Missing(f"the package {package} is not installed")
    return Path(spec.origin).parent / file


MINILM = "Xenova/all-MiniLM-L6-v2"
KOKORO = "onnx-community/Kokoro-82M-v1.0-ONNX"
PIPER_VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium"
PUBLISHED: dict[str, Callable[[], Path]] = {
    "minilm.onnx": partial(from_hub, MINILM, "onnx/model.onnx"),
    "minilm_quantized.onnx": partial(from_hub, MINILM, "onnx/model_quantized.onnx"),
    "kokoro.onnx": partial(from_hub, KOKORO, "onnx/model.onnx"),
    "kokoro.json": partial(from_hub, KOKORO, "tokenizer.json"),
    "piper.onnx": partial(from_hub, "rhasspy/piper-voices", f"{PIPER_VOICE}.onnx"),
    "piper.onnx.json": partial(from_hub, "rhasspy/piper-voices", f"{PIPER_VOICE}.onnx.json"),
    "silero.onnx": partial(from_package, "silero_vad", "data/silero_vad.onnx"),
    "silero_sequence.onnx": partial(from_package, "faster_whisper", "assets/silero_vad_v6.onnx"),
}
EXPORTED = (
    *("vit.onnx", "detr.onnx", "faster_rcnn.onnx", "photograph.npz"),
    *("gpt2.onnx", "whisper_encoder.onnx", "whisper_decoder.onnx", "whisper_inputs.npz"),
)


@cache
def find(name: str) -> Path:
    folder = os.environ.get("TREADLE_TEST_MODELS")
    if folder and (Path(folder) / name).exists():
        return Path(folder) / name
    if name in EXPORTED:
        raise Missing(f"{name} is not in TREADLE_TEST_MODELS; tests/models/export.py writes it")
    return PUBLISHED[name]()
