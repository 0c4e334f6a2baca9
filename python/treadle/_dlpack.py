"""Shares memory with PyTorch, CuPy, JAX and NumPy, in the order of their streams."""

from typing import Any

import numpy as np

from treadle import _arrays, _native
from treadle._device import Device
from treadle._errors import InvalidArgument, Unsupported

# DLPack's DLDeviceType.
CPU, CUDA, CUDA_PINNED, CUDA_MANAGED = 1, 2, 3, 13
GPU_TYPES = {"cuda": CUDA, "vulkan": 7, "metal": 8, "hip": 10, "levelzero": 14, "webgpu": 15}
# DLPack's streams: the consumer takes care of the order itself; CUDA's default stream.
UNORDERED, DEFAULT_STREAM = -1, 1


def capsule_of(source: Any, **options: int) -> object:
    try:
        return source.__dlpack__(max_version=(1, 0), **options)
    except TypeError:
        return source.__dlpack__(**options)


def made_dense(source: Any) -> Any:
    """Only the library that owns strided device memory can copy it in its own stream's order."""
    if hasattr(source, "resolve_conj"):  # PyTorch, which also refuses to share what needs a gradient
        return source.detach().resolve_conj().resolve_neg().contiguous()
    if hasattr(source, "flags") and not source.flags.c_contiguous:  # CuPy
        return source.copy(order="C")
    return source


def import_from_host(source: Any) -> _native.Tensor:
    try:
        return _native.import_from_host(capsule_of(source))
    except InvalidArgument:
        return _arrays.from_numpy(np.from_dlpack(source))


def import_tensor(source: Any, preferred: Device | None) -> _native.Tensor:
    device_type, ordinal = source.__dlpack_device__()
    source = made_dense(source)
    if device_type in (CPU, CUDA_PINNED):
        return import_from_host(source)
    if device_type not in (CUDA, CUDA_MANAGED):
        raise Unsupported(f"only host and CUDA memory can cross by DLPack, not that of device type {device_type}")
    name = f"cuda:{ordinal}"
    device = (preferred if preferred and preferred.name == name else Device(name))._handle
    return _native.import_from_cuda(capsule_of(source, stream=_native.cuda_stream(device)), device)


def import_cuda_array(source: Any, preferred: Device | None) -> _native.Tensor:
    """For libraries that have `__cuda_array_interface__` but not DLPack. It does not say which GPU it is on."""
    fields = source.__cuda_array_interface__
    if fields.get("mask") is not None:
        raise Unsupported("a tensor cannot be made of a masked array")
    dtype = np.dtype(fields["typestr"])
    strides = [stride // dtype.itemsize for stride in fields.get("strides") or ()]
    device = (preferred if preferred and preferred.backend == "cuda" else Device("cuda"))._handle
    address, stream = fields["data"][0], fields.get("stream") or 0
    return _native.import_from_cuda_address(source, address, dtype.name, fields["shape"], strides, device, stream)


def location(device: Device | None) -> tuple[int, int]:
    if device is None or device.backend == "cpu":
        return CPU, 0
    return GPU_TYPES[device.backend], device.ordinal


def export_tensor(
    tensor: _native.Tensor, device: Device | None, stream: int | None, max_version: tuple[int, int] | None
) -> object:
    device_type, ordinal = location(device)
    if device_type not in (CPU, CUDA):
        raise BufferError("only host and CUDA memory can cross by DLPack; call to_host() first")
    if device and device_type == CUDA and stream != UNORDERED:
        tensor = _native.lend(tensor, stream or DEFAULT_STREAM)
    elif device and device_type == CPU:
        device.synchronize()
    # A host tensor may be borrowing memory that must not be written.
    view = (_native.writable_view if device else _native.read_only_view)(tensor, device_type, ordinal)
    return view.__dlpack__(max_version=max_version)
