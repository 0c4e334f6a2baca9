"""ONNX Runtime's settings for the whole process. They are accepted, and none has an effect."""

from enum import IntEnum

from treadle import _native

# The release whose interface this follows; libraries compare it with the least that they need.
VERSION = "1.22.0"


class OrtAllocatorType(IntEnum):
    INVALID = -1
    ORT_DEVICE_ALLOCATOR = 0
    ORT_ARENA_ALLOCATOR = 1


class OrtMemType(IntEnum):
    CPU_INPUT = -2
    CPU_OUTPUT = -1
    CPU = -1
    DEFAULT = 0


class OrtMemoryInfo:
    def __init__(self, name: str, allocator_type: OrtAllocatorType, device_id: int, mem_type: OrtMemType) -> None:
        self.name, self.allocator_type, self.device_id, self.mem_type = name, allocator_type, device_id, mem_type


class OrtArenaCfg:
    def __init__(self, *settings: object) -> None:
        self.settings = settings


def get_version_string() -> str:
    return VERSION


def get_build_info() -> str:
    return f"Treadle {_native.version}, in place of ONNX Runtime {VERSION}"


def create_and_register_allocator(mem_info: OrtMemoryInfo, arena_cfg: OrtArenaCfg | None = None) -> None:
    """All the sessions on a device share its memory already."""


def set_global_thread_pool_sizes(intra_op_num_threads: int = 0, inter_op_num_threads: int = 0) -> None:
    """The device's name sets its threads, as in `cpu,threads=4`."""


def set_seed(seed: int) -> None:
    """A random operator's own `seed` attribute makes it repeatable."""


def set_default_logger_severity(level: int) -> None:
    """TREADLE_DEBUG sets what Treadle prints."""


def set_default_logger_verbosity(level: int) -> None:
    """TREADLE_DEBUG sets what Treadle prints."""


def enable_telemetry_events() -> None:
    """Treadle has no telemetry."""


def disable_telemetry_events() -> None:
    """Treadle has no telemetry."""


def preload_dlls(cuda: bool = True, cudnn: bool = True, msvc: bool = True, directory: str | None = None) -> None:
    """Treadle needs none of those libraries."""
