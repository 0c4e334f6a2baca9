"""Opens a model, by its name or its bytes, in either runtime, through the same interface."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import onnxruntime

import treadle
from tests.models.files import find
from tests.support.models import Array

Run = Callable[[Mapping[str, Array]], list[Array]]
Open = Callable[[str | bytes], Run]


def source_of(model: str | bytes) -> Path | bytes:
    return find(model) if isinstance(model, str) else model


def open_in_onnx_runtime(model: str | bytes, threads: int = 0) -> Run:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return partial(onnxruntime.InferenceSession(source_of(model), options, ["CPUExecutionProvider"]).run, None)


def open_in_treadle(model: str | bytes, device: treadle.Device) -> Run:
    return partial(treadle.InferenceSession(source_of(model), device=device).run, None)
