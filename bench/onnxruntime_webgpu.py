"""ONNX Runtime's WebGPU provider as a peer, with its inputs and outputs on the device."""

import os
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch

import onnx
from bench.case import Problem
from bench.timing import Replay, ResidentPeer


@cache
def webgpu_provider() -> Any:
    import onnxruntime
    import onnxruntime_ep_webgpu as plugin

    # In a container ONNX Runtime may not see the GPU. The provider still picks the best adapter, on its own.
    os.environ.setdefault("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1")
    onnxruntime.set_default_logger_severity(4)
    onnxruntime.register_execution_provider_library("webgpu", plugin.get_library_path())
    for device in onnxruntime.get_ep_devices():
        if device.ep_name == plugin.get_ep_name():
            return device
    raise RuntimeError("its WebGPU provider found no device")


class OnnxRuntimeWebGpu(ResidentPeer):
    """Creating one fails if the provider does not start, or lacks the model's one operator."""

    def __init__(self, problem: Problem, *, captured: bool) -> None:
        import onnxruntime

        self.runtime, self.captured = onnxruntime, captured
        assert isinstance(problem.model, bytes)
        options = onnxruntime.SessionOptions()
        options.add_provider_for_devices(
            [webgpu_provider()], {"enableGraphCapture": str(int(captured)), "enableInt64": "1"}
        )
        # A whole model may keep its shape arithmetic on the host.
        if len(onnx.load_from_string(problem.model).graph.node) == 1:
            options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        for dimension, size in problem.dimensions.items():
            options.add_free_dimension_override_by_name(dimension, size)
        self.session = onnxruntime.InferenceSession(problem.model, options, enable_fallback=False)
        self.reference = problem.reference

    def to_device(self, array: "np.ndarray[Any, Any]") -> Any:
        memory = webgpu_provider().memory_info(self.runtime.OrtDeviceMemoryType.DEFAULT)
        value = self.runtime.OrtValue.ortvalue_from_shape_and_type(array.shape, array.dtype, memory_info=memory)
        self.runtime.copy_tensors([self.runtime.OrtValue.ortvalue_from_numpy(array)], [value])
        return value

    def to_host(self, value: Any) -> torch.Tensor:
        host = self.runtime.OrtValue.ortvalue_from_numpy(np.empty(value.shape(), np.float32))
        self.runtime.copy_tensors([value], [host])
        return torch.from_numpy(host.numpy().copy())

    def bind(self, inputs: Sequence[torch.Tensor]) -> tuple[Any, list[Any]]:
        """Also gives the bound tensors, the output last."""
        binding = self.session.io_binding()
        values = [self.to_device(tensor.cpu().numpy()) for tensor in inputs]
        for info, value in zip(self.session.get_inputs(), values, strict=True):
            binding.bind_ortvalue_input(info.name, value)
        values.append(self.to_device(np.zeros(self.output_shape, np.float32)))
        binding.bind_ortvalue_output(self.session.get_outputs()[0].name, values[-1])
        return binding, values

    def __call__(self, *inputs: torch.Tensor) -> torch.Tensor:
        self.output_shape = tuple(self.reference(*inputs).shape)
        self.checked = binding, values = self.bind(inputs)
        # The third run is a replay, which is what is timed.
        for _ in range(3):
            self.session.run_with_iobinding(binding)
        return self.to_host(values[-1])

    def replay(self, input_sets: Sequence[Sequence[torch.Tensor]]) -> Replay:
        # A captured graph is tied to the buffers that it first ran with, so its inputs may stay in the cache.
        bound = [self.checked] if self.captured else [self.bind(inputs) for inputs in input_sets]
        # The provider has no call that waits, but reading one number back does.
        marker = self.to_device(np.zeros(1, np.float32))

        def run() -> None:
            for binding, _ in bound:
                self.session.run_with_iobinding(binding)

        return Replay(run, lambda: self.to_host(marker), len(bound), bound)
