"""Users' own kernels, launched on tensors. Expressions that were formed before a launch do not see what it writes."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treadle import _native
from treadle._device import Device
from treadle._errors import InvalidArgument
from treadle._fork import claim_process
from treadle._tensor import Tensor

Extent: TypeAlias = int | Sequence[int]
Argument: TypeAlias = Tensor | float | bytes | np.generic | NDArray[Any]


def three_axes(extent: Extent) -> list[int]:
    sizes = list(extent) if isinstance(extent, Sequence) else [extent]
    if len(sizes) > 3:
        raise InvalidArgument(f"a launch has at most three axes, got {extent}")
    return sizes + [1] * (3 - len(sizes))


def passed(arguments: Sequence[Argument]) -> list[object]:
    """NumPy's values are passed as their bytes, which is how to give a structure, or a number of an exact type."""
    claim_process()
    return [given.tobytes() if isinstance(given, np.generic | np.ndarray) else given for given in arguments]


class PtxKernel:
    """PTX text, for a CUDA device. `entry` may be left out if the text has only one."""

    def __init__(self, ptx: str, entry: str = "", *, device: str | Device = "cuda") -> None:
        self._handle = _native.PtxKernel(Device(device)._handle, ptx, entry)

    def launch(
        self,
        grid: Extent,
        block: Extent,
        arguments: Sequence[Argument],
        *,
        shared_bytes: int = 0,
        cluster: Extent = 1,
        cooperative: bool = False,
    ) -> None:
        """Queues the kernel. A tensor passes its address, and the arguments are checked against the parameters."""
        self._handle.launch(
            three_axes(grid), three_axes(block), three_axes(cluster), shared_bytes, cooperative, passed(arguments)
        )


class WgslKernel:
    """WGSL text, for a WebGPU device. Its entry point is `main`, and its bindings are buffers in group 0."""

    def __init__(self, source: str, *, device: str | Device = "webgpu") -> None:
        self._handle = _native.WgslKernel(Device(device)._handle, source)

    def launch(self, workgroups: Extent, arguments: Sequence[Argument]) -> None:
        """Queues the kernel. In the order of the bindings, a tensor fills a storage buffer, and bytes a uniform one."""
        self._handle.launch(three_axes(workgroups), passed(arguments))
