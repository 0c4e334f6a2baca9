"""Serves `treadle.onnxruntime` under ONNX Runtime's module names."""

import sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec

from treadle import _errors, onnxruntime

ERRORS = {
    "EPFail": _errors.DeviceLost,
    "Fail": _errors.Error,
    "InvalidArgument": _errors.InvalidArgument,
    "InvalidGraph": _errors.FileError,
    "InvalidProtobuf": _errors.FileError,
    "NoSuchFile": _errors.FileError,
    "NotImplemented": _errors.Unsupported,
    "RuntimeException": _errors.Error,
}
MODULES = (
    "onnxruntime",
    "onnxruntime.capi",
    "onnxruntime.capi._pybind_state",
    "onnxruntime.capi.onnxruntime_inference_collection",
    "onnxruntime.capi.onnxruntime_pybind11_state",
)


def replace_onnxruntime() -> None:
    """Makes `import onnxruntime` give Treadle's version of it, whether or not the real one is installed.

    Modules that have imported the real one already go on using it, so call this first.
    """
    if getattr(sys.modules.get("onnxruntime"), "InferenceSession", None) is onnxruntime.InferenceSession:
        return
    for name in [name for name in sys.modules if name.partition(".")[0] == "onnxruntime"]:
        del sys.modules[name]
    contents = {name: getattr(onnxruntime, name) for name in (*onnxruntime.__all__, "__version__")}
    for name in MODULES:
        module = sys.modules[name] = module_from_spec(ModuleSpec(name, None, is_package=True))
        vars(module).update(contents)
        parent, _, child = name.rpartition(".")
        if parent:
            vars(module).update(ERRORS)
            setattr(sys.modules[parent], child, module)
