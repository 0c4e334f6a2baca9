import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypedDict, Unpack

import numpy as np

from treadle import _native
from treadle._device import Device
from treadle._errors import InvalidArgument
from treadle._fork import claim_process
from treadle._tensor import Tensor, native_tensor


class CallOptions(TypedDict, total=False):
    attrs: Mapping[str, Any]
    args: Mapping[str, Any]
    tunables: Mapping[str, Any]
    outputs: Mapping[str, Mapping[str, Any]]
    """Optional outputs to make, and the `dtype` or `shape` of any that the manifest cannot tell."""
    variant: str


@dataclass(frozen=True)
class VariantVerdict:
    variant: str
    priority: float
    status: str
    """One of chosen, eligible, demoted and rejected."""
    reason: str


def json_values(values: Mapping[str, Any]) -> dict[str, str]:
    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        raise InvalidArgument(f"expected a number, a string, a boolean or a list, got {type(value).__name__}")

    return {name: json.dumps(value, default=plain) for name, value in values.items() if value is not None}


def native_call(options: CallOptions) -> _native.PackageCall:
    if unknown := options.keys() - CallOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument '{min(unknown)}'")
    attributes, arguments, tunables = options.get("attrs", {}), options.get("args", {}), options.get("tunables", {})
    call = _native.PackageCall(
        json_values(attributes), json_values(arguments), json_values(tunables), options.get("variant", "")
    )
    for name, output in options.get("outputs", {}).items():
        if not isinstance(output, Mapping) or output.keys() - {"dtype", "shape"}:
            raise InvalidArgument(f"outputs['{name}'] must be a mapping with at most 'dtype' and 'shape'")
        dtype, shape = output.get("dtype"), output.get("shape")
        like = None if dtype is None else native_tensor(np.empty(0, dtype), None)
        call.request_output(name, like, None if shape is None else list(shape))
    return call


class PackageKernel:
    """A kernel package on a WebGPU device. `get_kernel` makes one, and any thread may call it."""

    def __init__(self, package: _native.Package, device: Device) -> None:
        self.name = package.name()
        self.inputs = package.inputs()
        self.outputs = package.outputs()
        self.variants = package.variants()
        self.device = device
        self._package = package
        self._handle = _native.PackageKernel(package, device._handle)

    def __call__(self, inputs: Mapping[str, Any], **options: Unpack[CallOptions]) -> dict[str, Tensor]:
        """Inputs are whatever `as_tensor` takes, and never change. The outputs are new tensors on the device."""
        outputs = self._handle.run(self._native_inputs(inputs), native_call(options))
        return {name: Tensor(outputs[name]) for name in self.outputs if name in outputs}

    def explain(self, inputs: Mapping[str, Any], **options: Unpack[CallOptions]) -> list[VariantVerdict]:
        """Why each variant would be chosen or not, from the highest priority down."""
        return [VariantVerdict(*row) for row in self._handle.explain(self._native_inputs(inputs), native_call(options))]

    def _native_inputs(self, inputs: Mapping[str, Any]) -> dict[str, _native.Tensor]:
        claim_process()
        return {name: native_tensor(value, self.device) for name, value in inputs.items() if value is not None}

    def __repr__(self) -> str:
        return f"<treadle.PackageKernel {self.name} on {self.device.name}>"


def get_kernel(
    source: str | os.PathLike[str],
    version: int | None = None,
    *,
    revision: str | None = None,
    device: str | Device = "webgpu",
    trust_remote_code: bool = False,
    unsealed: bool = False,
) -> PackageKernel:
    """Loads a WebGPU kernel package from a folder, or `OWNER/NAME` from Hugging Face's Hub at a version or a revision.

    An owner other than webgpu-kernels needs `trust_remote_code`. `unsealed` takes a working copy without its digests.
    """
    package = _native.Package.open(os.fsencode(source), version, revision or "", trust_remote_code, unsealed)
    return PackageKernel(package, Device(device))


def native_package(source: PackageKernel | str | os.PathLike[str]) -> _native.Package:
    if isinstance(source, PackageKernel):
        return source._package
    return _native.Package.open(os.fsencode(source), None, "", False, False)
