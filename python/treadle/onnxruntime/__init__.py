"""ONNX Runtime's Python interface, on Treadle. `treadle.replace_onnxruntime()` serves it as `onnxruntime`."""

from treadle.onnxruntime._options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    disable_telemetry_events,
    enable_telemetry_events,
    preload_dlls,
    set_default_logger_severity,
    set_default_logger_verbosity,
)
from treadle.onnxruntime._providers import get_all_providers, get_available_providers, get_device
from treadle.onnxruntime._session import InferenceSession, IOBinding, ModelMetadata, NodeArg
from treadle.onnxruntime._value import OrtValue

# The release whose interface this follows; libraries compare it with the least that they need.
__version__ = "1.22.0"

__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "RunOptions",
    "SessionOptions",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "preload_dlls",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
]
