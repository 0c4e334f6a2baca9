"""GPU compute that needs only the driver."""

from treadle import _native, _webgpu, blas, distributed, fft, linalg, nn, optim, primitives, random, sparse
from treadle._array import dtypes as _dtypes
from treadle._array import namespace as _namespace
from treadle._array.namespace import *  # noqa: F403
from treadle._autograd import custom_gradient, grad, recompute, stop_gradient, value_and_grad
from treadle._device import Device, DeviceInfo, DeviceStatistics, Recording, list_devices
from treadle._errors import (
    Cancelled,
    DeviceLost,
    Error,
    FileError,
    InternalError,
    InvalidArgument,
    InvalidIndex,
    OutOfMemory,
    Unsupported,
)
from treadle._kernels import PtxKernel, WgslKernel
from treadle._language_model import (
    Beam,
    Completion,
    Generation,
    GenerationOptions,
    LanguageModel,
    LanguageModelStatistics,
    Server,
    TokenScore,
)
from treadle._model import Fault, KernelChoice, Model, ModelMetadata, PlanStep, TensorInfo
from treadle._package import PackageKernel, VariantVerdict, get_kernel
from treadle._replace import replace_onnxruntime
from treadle._tensor import Tensor, as_tensor
from treadle._tokenizer import Tokenizer
from treadle._tuning import (
    RejectedCandidate,
    TunedProblem,
    Tuning,
    TuningProgress,
    TuningReport,
    tune_kernel,
    tune_model,
    tune_routine,
    tuned_configuration,
)
from treadle.onnxruntime import InferenceSession, RunOptions, SessionOptions

__version__ = _native.version
__array_api_version__ = _dtypes.API_VERSIONS[-1]
__array_namespace_info__ = _dtypes.NamespaceInfo
_webgpu.use_installed_library()

__all__ = [
    "Beam",
    "Cancelled",
    "Completion",
    "Device",
    "DeviceInfo",
    "DeviceLost",
    "DeviceStatistics",
    "Error",
    "Fault",
    "FileError",
    "Generation",
    "GenerationOptions",
    "InferenceSession",
    "InternalError",
    "InvalidArgument",
    "InvalidIndex",
    "KernelChoice",
    "LanguageModel",
    "LanguageModelStatistics",
    "Model",
    "ModelMetadata",
    "OutOfMemory",
    "PackageKernel",
    "PlanStep",
    "PtxKernel",
    "Recording",
    "RejectedCandidate",
    "RunOptions",
    "Server",
    "SessionOptions",
    "Tensor",
    "TensorInfo",
    "TokenScore",
    "Tokenizer",
    "TunedProblem",
    "Tuning",
    "TuningProgress",
    "TuningReport",
    "Unsupported",
    "VariantVerdict",
    "WgslKernel",
    "as_tensor",
    "blas",
    "custom_gradient",
    "distributed",
    "fft",
    "get_kernel",
    "grad",
    "linalg",
    "list_devices",
    "nn",
    "optim",
    "primitives",
    "random",
    "recompute",
    "replace_onnxruntime",
    "sparse",
    "stop_gradient",
    "tune_kernel",
    "tune_model",
    "tune_routine",
    "tuned_configuration",
    "value_and_grad",
]
__all__ += [name for name in vars(_namespace) if not name.startswith("_")]
