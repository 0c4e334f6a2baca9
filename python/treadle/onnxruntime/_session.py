import os
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from treadle._device import Device
from treadle._errors import Error, InvalidArgument, Unsupported
from treadle._model import Model, ModelSource, Precision, TensorInfo
from treadle._tensor import Tensor
from treadle.onnxruntime._binding import IOBinding
from treadle.onnxruntime._options import RunOptions, SessionOptions
from treadle.onnxruntime._providers import CPU, PROVIDERS, Provider, ProviderOptions, choose_device, with_options
from treadle.onnxruntime._types import onnx_type
from treadle.onnxruntime._value import OrtValue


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
    kind, shape = (f"seq({element})", []) if info.is_sequence else (element, list(info.shape or ()))
    return NodeArg(info.name, f"optional({kind})" if info.is_optional else kind, shape)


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
        # Libraries read these two, private though they are.
        self._model_path = os.fspath(path_or_bytes) if isinstance(path_or_bytes, str | os.PathLike) else None
        self._model_bytes = path_or_bytes if self._model_path is None else None
        self.__load(with_options(providers or [], provider_options), device)

    def __load(self, providers: dict[str, ProviderOptions], device: str | Device | None) -> None:
        device = device or choose_device(providers, self.__options.intra_op_num_threads)
        model = Model(self.__source, device, precision=self.__precision)
        # One set of options may serve several models, so it may name dimensions that this one lacks.
        names = {size for info in model.inputs for size in info.shape or ()}
        if dimensions := {name: size for name, size in self.__options._dimensions.items() if name in names}:
            model = Model(self.__source, device, precision=self.__precision, dimensions=dimensions)
        self.__model = model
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

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], object],
        user_data: object,
        run_options: RunOptions | None = None,
    ) -> None:
        """Calls back from another thread with the outputs, `user_data`, and an error's message, if any."""

        def work() -> None:
            try:
                outputs, message = self.run(output_names, input_feed, run_options), ""
            except Error as error:
                outputs, message = [], str(error)
            callback(outputs, user_data, message)

        threading.Thread(target=work).start()

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        wanted, outputs = self.__outputs_named(output_names), self.__run(input_dict_ort_values, run_options)
        return [OrtValue(as_tensor_output(info, outputs)) for info in wanted]

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: RunOptions | None = None) -> None:
        if not iobinding._outputs:
            raise InvalidArgument("bind at least one output")
        wanted, outputs = self.__outputs_named(list(iobinding._outputs)), self.__run(iobinding._feed(), run_options)
        iobinding._receive([as_tensor_output(info, outputs) for info in wanted])

    def __outputs_named(self, names: Sequence[str] | None) -> list[TensorInfo]:
        try:
            return [self.__outputs[name] for name in names] if names else self.__model.outputs
        except KeyError as error:
            raise InvalidArgument(f"the model has no output {error}; it has {', '.join(self.__outputs)}") from None

    def __run(self, feed: Mapping[str, Any], options: RunOptions | None) -> dict[str, Tensor]:
        inputs = {}
        for name, value in feed.items():
            if name in self.__sequences and value is not None:
                inputs.update({f"{name}[{index}]": item for index, item in enumerate(value)})
            elif value is not None:
                inputs[name] = value.tensor if isinstance(value, OrtValue) else value
        return self.__model.run(inputs, cancelled=(lambda: options.terminate) if options else None)

    def get_inputs(self) -> list[NodeArg]:
        return [node_arg(info) for info in self.__model.inputs if info.required or info.is_optional]

    def get_overridable_initializers(self) -> list[NodeArg]:
        return [node_arg(info) for info in self.__model.inputs if not (info.required or info.is_optional)]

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

    def end_profiling(self) -> str:
        """No file is written; `get_model().profile` times a run."""
        return ""

    def disable_fallback(self) -> None:
        """Has no effect: Treadle never moves a run to another device."""

    def enable_fallback(self) -> None:
        """Has no effect: Treadle never moves a run to another device."""
