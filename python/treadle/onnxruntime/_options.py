"""The options of sessions and runs. Those that mean nothing to Treadle are accepted, and can be read back."""

from dataclasses import dataclass, field
from enum import IntEnum

from treadle._errors import InvalidArgument, Unsupported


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


@dataclass(eq=False)
class _Configurable:
    logid: str = ""
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    _entries: dict[str, str] = field(default_factory=dict, repr=False)

    def _entry(self, key: str) -> str:
        if key not in self._entries:
            raise InvalidArgument(f"there is no configuration entry '{key}'")
        return self._entries[key]


@dataclass(eq=False)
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

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        """Has no effect: the dimension goes on taking any size."""

    def register_custom_ops_library(self, path: str) -> None:
        """Has no effect: a model that needs the library is refused, with the names of its operators."""

    def add_initializer(self, name: str, ortvalue: object) -> None:
        raise Unsupported(f"the initializer '{name}' cannot be replaced; put it in the model, or feed it as an input")

    def add_external_initializers(self, names: list[str], ortvalues: list[object]) -> None:
        for name, value in zip(names, ortvalues, strict=True):
            self.add_initializer(name, value)


@dataclass(eq=False)
class RunOptions(_Configurable):
    """Setting `terminate`, from any thread, stops the runs that have these options."""

    terminate: bool = False
    only_execute_path_to_fetches: bool = False

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return self._entry(key)
