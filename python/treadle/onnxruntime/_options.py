"""Options and switches. Those that mean nothing to Treadle are accepted, and can be read back."""

from dataclasses import dataclass, field
from enum import IntEnum

from treadle._errors import InvalidArgument


class GraphOptimizationLevel(IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


@dataclass
class _Configurable:
    logid: str = ""
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    _entries: dict[str, str] = field(default_factory=dict, repr=False)

    def _entry(self, key: str) -> str:
        if key not in self._entries:
            raise InvalidArgument(f"there is no configuration entry '{key}'")
        return self._entries[key]


@dataclass
class SessionOptions(_Configurable):
    """Treadle acts on `intra_op_num_threads`, for the CPU device, and on dimensions overridden by name."""

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    enable_profiling: bool = False
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    optimized_model_filepath: str = ""
    profile_file_prefix: str = "onnxruntime_profile_"
    _dimensions: dict[str, int] = field(default_factory=dict, repr=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return self._entry(key)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self._dimensions[name] = size


@dataclass
class RunOptions(_Configurable):
    """While `terminate` is set, runs with these options are refused."""

    terminate: bool = False
    only_execute_path_to_fetches: bool = False

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return self._entry(key)


def set_default_logger_severity(level: int) -> None:
    """Has no effect: TREADLE_DEBUG sets what Treadle prints."""


def set_default_logger_verbosity(level: int) -> None:
    """Has no effect: TREADLE_DEBUG sets what Treadle prints."""


def enable_telemetry_events() -> None:
    """Has no effect: Treadle has no telemetry."""


def disable_telemetry_events() -> None:
    """Has no effect: Treadle has no telemetry."""


def preload_dlls(cuda: bool = True, cudnn: bool = True, msvc: bool = True, directory: str | None = None) -> None:
    """Has no effect: Treadle needs none of those libraries."""
