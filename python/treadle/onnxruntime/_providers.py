"""Maps execution providers to Treadle's devices."""

import os
import warnings
from collections.abc import Mapping, Sequence
from functools import cache

from treadle._device import Device, list_devices
from treadle._errors import InvalidArgument

ProviderOptions = Mapping[str, object]
Provider = str | tuple[str, ProviderOptions]

CPU = "CPUExecutionProvider"
# The provider that stands for each back end, best first.
PROVIDERS = {
    "cuda": "CUDAExecutionProvider",
    "vulkan": "VulkanExecutionProvider",
    "webgpu": "WebGpuExecutionProvider",
    "cpu": CPU,
}
BACKENDS = {provider: backend for backend, provider in PROVIDERS.items()} | {
    "TensorrtExecutionProvider": "cuda",
    "ROCMExecutionProvider": "vulkan",
    "MIGraphXExecutionProvider": "vulkan",
    "DmlExecutionProvider": "vulkan",
}


@cache
def hardware(backend: str) -> list[str]:
    if backend == "cpu":
        return ["cpu"]
    return [each.name for each in list_devices() if each.name.startswith(f"{backend}:") and not each.is_software]


def get_all_providers() -> list[str]:
    return list(BACKENDS)


def get_available_providers() -> list[str]:
    return [provider for backend, provider in PROVIDERS.items() if hardware(backend)]


def get_device() -> str:
    return "CPU" if get_available_providers() == [CPU] else "GPU"


def with_options(
    providers: Sequence[Provider], options: Sequence[ProviderOptions] | None
) -> dict[str, ProviderOptions]:
    if isinstance(providers, str):
        providers = [providers]
    if options and len(options) != len(providers):
        raise InvalidArgument(f"there are {len(providers)} providers but {len(options)} provider options")
    pairs = zip(providers, options or [{}] * len(providers), strict=True)
    return dict((provider, extra) if isinstance(provider, str) else provider for provider, extra in pairs)


def first_available(providers: Mapping[str, ProviderOptions]) -> str:
    name, missing = "cpu", []
    for provider, options in providers.items():
        backend = BACKENDS.get(provider)
        if backend and hardware(backend):
            chosen = options.get("device_id") if backend != "cpu" else None
            name = hardware(backend)[0] if chosen is None else f"{backend}:{chosen}"
            break
        # ONNX Runtime's usual build lists this one first, so callers name it without wanting anything of it.
        if provider != "AzureExecutionProvider":
            missing.append(provider)
    if missing:
        warnings.warn(
            f"not available: {', '.join(missing)}; running on {name} (`treadle devices` says why)", stacklevel=4
        )
    return name


def choose_device(providers: Mapping[str, ProviderOptions], threads: int) -> Device:
    name = os.environ.get("TREADLE_DEVICE") or (first_available(providers) if providers else "auto")
    device = Device(name)
    return Device(f"cpu,threads={threads}") if threads > 0 and device.backend == "cpu" and "," not in name else device
