from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

from treadle import _native
from treadle._fork import claim_process

Result = TypeVar("Result")


@dataclass(frozen=True)
class DeviceInfo:
    name: str
    """Such as "cuda:0"; the back end's name alone if it is unavailable."""
    product: str
    driver: str
    memory_bytes: int
    is_software: bool
    unavailable: str
    """Why the back end has no device, and the remedy. Empty for a device."""


@dataclass(frozen=True)
class DeviceStatistics:
    bytes_in_use: int
    peak_bytes_in_use: int
    bytes_cached: int
    kernels_compiled: int
    kernels_read_from_cache: int
    replays: int
    """Runs of a model or a compiled function that repeated a recording."""


def list_devices() -> list[DeviceInfo]:
    """Every device found, and an entry for each back end that found none."""
    claim_process()
    return [DeviceInfo(**fields) for fields in _native.list_devices()]


class Recording(Generic[Result]):
    """Work that can be run again at little cost. Each replay rewrites the tensors in `result`."""

    def __init__(self, handle: _native.Recording, result: Result) -> None:
        self._handle = handle
        self.result = result

    def replay(self) -> None:
        claim_process()
        self._handle.replay()


class Device:
    """A handle on a device and its one ordered queue of work. Handles with the same name share everything.

    The name is `auto`, `cpu`, `cuda`, `vulkan`, `webgpu`, `hip`, `levelzero` or `metal`, with an optional `:N` and then
    `,setting=value` pairs. With none, it is the environment's TREADLE_DEVICE, or else `auto`.
    """

    _handle: _native.Device

    def __init__(self, name: "str | Device | None" = None) -> None:
        claim_process()
        self._handle = name._handle if isinstance(name, Device) else _native.Device(name or "")

    @classmethod
    def _wrap(cls, handle: _native.Device) -> "Device":
        device = cls.__new__(cls)
        device._handle = handle
        return device

    @cached_property
    def info(self) -> DeviceInfo:
        return DeviceInfo(**self._handle.info())

    @property
    def name(self) -> str:
        """Such as "cuda:0"."""
        return self.info.name

    @property
    def backend(self) -> str:
        """Such as "cuda"."""
        return self.name.partition(":")[0]

    @property
    def ordinal(self) -> int:
        return int(self.name.partition(":")[2])

    def capabilities(self) -> dict[str, str]:
        """Limits and features, for people to read."""
        return dict(self._handle.capabilities())

    def statistics(self) -> DeviceStatistics:
        return DeviceStatistics(**self._handle.statistics())

    def synchronize(self) -> None:
        """Waits for all queued work, and raises what went wrong in it."""
        claim_process()
        self._handle.synchronize()

    def release_memory(self) -> None:
        """Gives cached memory back to the driver."""
        claim_process()
        self._handle.release_memory()

    def record(self, work: Callable[[], Result]) -> Recording[Result]:
        """Records what `work` queues, without running it. Host inputs keep the values that they have now."""
        claim_process()
        results: list[Result] = []
        handle = self._handle.record(lambda: results.append(work()))
        return Recording(handle, results[0])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and self._handle.is_same(other._handle)

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"treadle.Device({self.name!r})"
