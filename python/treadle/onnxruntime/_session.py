from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike, NDArray

from treadle._device import Device
from treadle._errors import Error, InvalidArgument, Unsupported
from treadle._model import Model, ModelSource, Precision, TensorInfo
from treadle._tensor import Tensor
from treadle.onnxruntime._options import RunOptions, SessionOptions
from treadle.onnxruntime._providers import CPU, PROVIDERS, Provider, ProviderOptions, choose_device, with_options
from treadle.onnxruntime._value import OrtValue, device_named, onnx_type


@dataclass
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]


@dataclass
class ModelMetadata:
    producer_name: str
    graph_name: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]
    graph_description: str = ""


def node_arg(info: TensorInfo) -> NodeArg:
    element = "" if info.dtype is None else onnx_type(info.dtype)
    if info.is_sequence:
        return NodeArg(info.name, f"seq({element})", [])
    return NodeArg(info.name, element, list(info.shape or ()))


def as_numpy(info: TensorInfo, outputs: Mapping[str, Tensor]) -> Any:
    if info.is_sequence:
        return [outputs[name].numpy() for name in info.names_in(outputs)]
    return outputs[info.name].numpy() if info.name in outputs else None


def as_tensor_output(info: TensorInfo, outputs: Mapping[str, Tensor]) -> Tensor:
    if info.name not in outputs:
        raise Unsupported(f"the output '{info.name}' is not a tensor; fetch it with run()")
    return outputs[info.name]


class InferenceSession:
    """ONNX Runtime's session. The device is `device`, else TREADLE_DEVICE, else the first provider available."""

    def __init__(
        self,
        path_or_bytes: ModelSource,
        sess_options: SessionOptions | None = None,
        providers: Sequence[Provider] | None = None,
        provider_options: Sequence[ProviderOptions] | None = None,
        *,
        device: str | Device | None = None,
        precision: Precision = "f32",
        **ignored: object,
    ) -> None:
        # Subclasses have attributes of their own, so these have private names.
        self.__source, self.__precision = path_or_bytes, precision
        self.__options = sess_options or SessionOptions()
        self.__load(with_options(providers or [], provider_options), device)

    def __load(self, providers: dict[str, ProviderOptions], device: str | Device | None) -> None:
        device = device or choose_device(providers, self.__options.intra_op_num_threads)
        self.__model = Model(self.__source, device, precision=self.__precision, dimensions=self.__options._dimensions)
        self.__providers = providers
        self.__outputs = {info.name: info for info in self.__model.outputs}
        self.__sequences = {info.name for info in self.__model.inputs if info.is_sequence}

    def get_model(self) -> Model:
        """Treadle's own view of the session, for `prepare`, `inspect` and the device."""
        return self.__model

    def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any], run_options: RunOptions | None = None
    ) -> list[Any]:
        """The outputs named, or else all, as fresh arrays. A sequence is a list, and an absent optional is None."""
        wanted, outputs = self.__outputs_named(output_names), self.__run(input_feed, run_options)
        return [as_numpy(info, outputs) for info in wanted]

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        wanted, outputs = self.__outputs_named(output_names), self.__run(input_dict_ort_values, run_options)
        return [OrtValue(as_tensor_output(info, outputs)) for info in wanted]

    def io_binding(self) -> "IOBinding":
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: "IOBinding", run_options: RunOptions | None = None) -> None:
        if not iobinding._outputs:
            raise InvalidArgument("bind at least one output")
        wanted, outputs = self.__outputs_named(list(iobinding._outputs)), self.__run(iobinding._inputs, run_options)
        iobinding._receive([as_tensor_output(info, outputs) for info in wanted])

    def __outputs_named(self, names: Sequence[str] | None) -> list[TensorInfo]:
        try:
            return [self.__outputs[name] for name in names] if names else self.__model.outputs
        except KeyError as error:
            raise InvalidArgument(f"the model has no output {error}; it has {', '.join(self.__outputs)}") from None

    def __run(self, feed: Mapping[str, Any], options: RunOptions | None) -> dict[str, Tensor]:
        if options and options.terminate:
            raise Error("the run was refused, since its options have `terminate` set")
        inputs = {}
        for name, value in feed.items():
            if name in self.__sequences and value is not None:
                inputs.update({f"{name}[{index}]": item for index, item in enumerate(value)})
            elif value is not None:
                inputs[name] = value.tensor if isinstance(value, OrtValue) else value
        return self.__model.run(inputs)

    def get_inputs(self) -> list[NodeArg]:
        return [node_arg(info) for info in self.__model.inputs if info.required]

    def get_overridable_initializers(self) -> list[NodeArg]:
        return [node_arg(info) for info in self.__model.inputs if not info.required]

    def get_outputs(self) -> list[NodeArg]:
        return [node_arg(info) for info in self.__model.outputs]

    def get_modelmeta(self) -> ModelMetadata:
        data = self.__model.metadata
        return ModelMetadata(
            data.producer, data.graph_name, data.domain, data.description, data.version, dict(data.properties)
        )

    def get_session_options(self) -> SessionOptions:
        return self.__options

    def get_providers(self) -> list[str]:
        """As in ONNX Runtime, the CPU's provider comes last even when nothing runs on it."""
        return list(dict.fromkeys([PROVIDERS[self.__model.device.backend], CPU]))

    def get_provider_options(self) -> dict[str, dict[str, object]]:
        return {provider: dict(self.__providers.get(provider, {})) for provider in self.get_providers()}

    def set_providers(
        self, providers: Sequence[Provider] | None = None, provider_options: Sequence[ProviderOptions] | None = None
    ) -> None:
        self.__load(with_options(providers or [], provider_options), None)

    def disable_fallback(self) -> None:
        """Has no effect: Treadle never moves a run to another device."""

    def enable_fallback(self) -> None:
        """Has no effect: Treadle never moves a run to another device."""


class IOBinding:
    """Inputs and outputs that can stay on a device from one run to the next."""

    def __init__(self, session: InferenceSession) -> None:
        self._device = session.get_model().device
        self._inputs: dict[str, Any] = {}
        # The value to fill, or else where to put a new one; None is the host.
        self._outputs: dict[str, OrtValue | Device | None] = {}
        self._results: list[OrtValue] = []

    def bind_cpu_input(self, name: str, arr_on_cpu: ArrayLike) -> None:
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._inputs[name] = ortvalue

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: object = None,
        shape: object = None,
        buffer_ptr: int | None = None,
    ) -> None:
        if buffer_ptr is not None:
            raise Unsupported("an output cannot be bound to an address; share it by DLPack from get_outputs()")
        self._outputs[name] = device_named(device_type, device_id)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._outputs[name] = ortvalue

    def _receive(self, tensors: list[Tensor]) -> None:
        self._results = []
        for tensor, target in zip(tensors, self._outputs.values(), strict=True):
            if isinstance(target, OrtValue):
                target._assign(tensor)
            else:
                target = OrtValue(tensor.to(target) if target else tensor.to_host())
            self._results.append(target)

    def get_outputs(self) -> list[OrtValue]:
        return list(self._results)

    def copy_outputs_to_cpu(self) -> list[NDArray[Any]]:
        return [value.numpy() for value in self._results]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._outputs.clear()
        self._results = []

    def synchronize_inputs(self) -> None:
        self._device.synchronize()

    def synchronize_outputs(self) -> None:
        self._device.synchronize()
