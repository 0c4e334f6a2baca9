import os
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any, Literal

import numpy as np

from treadle import _arrays, _native
from treadle._device import Device
from treadle._errors import Cancelled, Error, InvalidArgument
from treadle._fork import claim_process
from treadle._package import PackageKernel, native_package
from treadle._tensor import Tensor, native_tensor

ModelSource = str | os.PathLike[str] | bytes | bytearray | memoryview
Precision = Literal["f32", "tf32", "f16"]


@dataclass(frozen=True)
class TensorInfo:
    """An input or output, as the model declares it."""

    name: str
    dtype: np.dtype[Any] | None
    shape: tuple[int | str | None, ...] | None
    """A dimension that varies is its name, or None. The whole is None if even the rank is undeclared."""
    required: bool
    is_sequence: bool = False
    """Its items pass in and out as `NAME[0]`, `NAME[1]` and so on."""
    is_optional: bool = False
    """It may be absent, and not merely left to a default."""

    def names_in(self, tensors: Container[str]) -> list[str]:
        """Those that belong to it: its own, its items', or none if it is optional and absent."""
        if not self.is_sequence:
            return [self.name] if self.name in tensors else []
        return list(takewhile(tensors.__contains__, (f"{self.name}[{index}]" for index in count())))


@dataclass(frozen=True)
class ModelMetadata:
    producer: str
    graph_name: str
    domain: str
    description: str
    version: int
    properties: dict[str, str]


@dataclass(frozen=True)
class KernelChoice:
    family: str
    variant: str
    configuration: str
    configurations: int
    """How many the variant has for this problem. `VARIANT#N` forces the Nth."""
    applicable: list[str]
    """Every variant that could have been forced."""
    source: str
    """What chose it: "heuristic", "shipped", "tuned" or "forced"."""


@dataclass(frozen=True)
class PlanStep:
    """Operations that were fused, and the kernels that compute them."""

    operations: str
    results: str
    nodes: list[str]
    choices: list[KernelChoice]
    launches: int
    seconds: float
    """Measured by `Model.profile` alone."""


@dataclass(frozen=True)
class Fault:
    """Where a run first goes wrong."""

    node: str
    value: str
    description: str


def fault_of(found: _native.Fault | None) -> Fault | None:
    return None if found is None else Fault(found.node, found.value, found.description)


def plan_step(step: _native.PlanStep) -> PlanStep:
    choices = [
        KernelChoice(c.family, c.variant, c.configuration, c.configurations, c.applicable, c.source)
        for c in step.choices
    ]
    return PlanStep(step.operations, step.results, step.nodes, choices, step.launches, step.seconds)


def tensor_infos(rows: "list[_native.TensorRow]") -> list[TensorInfo]:
    return [
        TensorInfo(name, _arrays.numpy_type(dtype) if dtype else None, shape, required, is_sequence, is_optional)
        for name, dtype, shape, required, is_sequence, is_optional in rows
    ]


class Model:
    """An ONNX model, loaded for one device. Any thread may run it.

    `source` is a path, `hf://OWNER/NAME/FILE` or the model's bytes. `dimensions` fixes named dimensions, which are then
    built into the kernels. `variants` forces a kernel variant for a family, wherever it applies. `memory_limit` caps
    the bytes of device memory for the weights, the runs and the outputs that are still held. Each of `packages`, a
    kernel or its folder, serves the nodes that have its domain and name.
    """

    def __init__(
        self,
        source: ModelSource,
        device: str | Device | None = None,
        *,
        precision: Precision = "f32",
        dimensions: Mapping[str, int] | None = None,
        variants: Mapping[str, str] | None = None,
        memory_limit: int | None = None,
        packages: Iterable[PackageKernel | str | os.PathLike[str]] = (),
    ) -> None:
        precisions = _native.Precision.__members__
        if precision not in precisions:
            raise InvalidArgument(f"precision must be one of {', '.join(precisions)}, got {precision!r}")
        self.device = Device(device)
        options = _native.ModelOptions(self.device._handle)
        options.precision = precisions[precision]
        options.dimensions = dict(dimensions or {})
        options.variants = dict(variants or {})
        options.packages = [native_package(package) for package in packages]
        options.memory_limit = int(memory_limit or 0)
        if isinstance(source, bytes | bytearray | memoryview):
            self._handle = _native.Model.from_bytes(bytes(source), options)
        else:
            self._handle = _native.Model.load(os.fsencode(source), options)
        self.inputs = tensor_infos(self._handle.inputs())
        self.outputs = tensor_infos(self._handle.outputs())
        self.metadata = ModelMetadata(*self._handle.metadata())
        self._input_types = {info.name: info.dtype for info in self.inputs}

    def run(self, inputs: Mapping[str, Any], *, cancelled: Callable[[], object] | None = None) -> dict[str, Tensor]:
        """Inputs are whatever `as_tensor` takes. The outputs are new tensors on the device, in the model's order.

        `cancelled`, such as an event's `is_set`, is asked first and then every 50 ms. True raises `Cancelled`.
        """
        if cancelled and cancelled():
            raise Cancelled("the work was cancelled")
        outputs = self._handle.run(self._native_inputs(inputs), cancelled)
        return {name: Tensor(outputs[name]) for info in self.outputs for name in info.names_in(outputs)}

    def prepare(self, ranges: Mapping[str, tuple[int, int]] | None = None) -> None:
        """Compiles all that runs will need while each named dimension stays in its range, both ends included."""
        claim_process()
        self._handle.prepare(dict(ranges or {}))

    def inspect(self, inputs: Mapping[str, Any]) -> str:
        """The plan for these inputs, as text for people."""
        return self._handle.inspect(self._native_inputs(inputs))

    def steps(self, inputs: Mapping[str, Any]) -> list[PlanStep]:
        """The plan for these inputs, in the order that it runs."""
        return [plan_step(step) for step in self._handle.steps(self._native_inputs(inputs))]

    def profile(self, inputs: Mapping[str, Any]) -> list[PlanStep]:
        """`steps`, with the time that each takes on its own."""
        return [plan_step(step) for step in self._handle.profile(self._native_inputs(inputs))]

    def find_nan(self, inputs: Mapping[str, Any]) -> Fault | None:
        """The first node whose result holds a NaN."""
        return fault_of(self._handle.find_nan(self._native_inputs(inputs)))

    def find_difference(
        self, inputs: Mapping[str, Any], reference: str | Device = "cpu", *, tolerance: float | None = None
    ) -> Fault | None:
        """The first node whose result differs on `reference`, by more than `tolerance` of its largest value."""
        return fault_of(self._handle.find_difference(self._native_inputs(inputs), Device(reference)._handle, tolerance))

    def _native_inputs(self, inputs: Mapping[str, Any]) -> dict[str, _native.Tensor]:
        claim_process()
        tensors = {}
        for name, value in inputs.items():
            try:
                tensors[name] = native_tensor(value, self.device, self._input_types.get(name))
            except Error as error:
                raise type(error)(f"input '{name}': {error}") from None
        return tensors
