"""Serves `treadle.onnxruntime` under ONNX Runtime's module names."""

import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec

from treadle import _errors, onnxruntime

ERRORS = {
    "EPFail": _errors.DeviceLost,
    "EngineError": _errors.InternalError,
    "Fail": _errors.Error,
    "InvalidArgument": _errors.InvalidArgument,
    "InvalidGraph": _errors.FileError,
    "InvalidProtobuf": _errors.FileError,
    "NoModel": _errors.FileError,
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
        vars(module).update(contents, __file__=onnxruntime.__file__)
        parent, _, child = name.rpartition(".")
        if parent:
            vars(module).update(ERRORS)
            setattr(sys.modules[parent], child, module)

    if installed := PathFinder.find_spec("onnxruntime"):
        # Its tools, such as `onnxruntime.quantization`, are plain Python, and libraries import them.
        sys.modules["onnxruntime"].__path__ = list(installed.submodule_search_locations or ())
    # Imported late, since importlib.metadata takes longer to import than Treadle.
    from treadle.onnxruntime._distribution import Finder

    sys.meta_path.append(Finder())
