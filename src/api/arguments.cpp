#include "api/arguments.h"

#include <utility>

#include "base/error.h"

namespace treadle::api {

device::cuda::CudaDevice& cuda_device(const runtime::Context& context, std::string_view feature) {
  auto* const gpu = dynamic_cast<device::cuda::CudaDevice*>(&context.device());
  require<Unsupported>(gpu != nullptr, "{} needs a CUDA device, got {}", feature, context.device().description().name);
  return *gpu;
}

Scalar to_scalar(const Number& number, DType dtype) {
  const auto convert = [&]<class T>(T value) {
    if (is_float(dtype)) return Scalar::from_double(dtype, static_cast<double>(value));
    if constexpr (std::is_integral_v<T>) {
      const bool fits = std::cmp_greater_equal(value, Scalar::lowest(dtype).to_integer()) &&
                        std::cmp_less_equal(value, Scalar::highest(dtype).bits);
      require(fits, "{} does not fit in {}", value, dtype);
      return Scalar::from_bits(dtype, static_cast<uint64_t>(value));
    }
    fail("expected an integer, got the float {}", value);
  };
  return std::visit(convert, number.value);
}

runtime::Context& common_stream(runtime::Context& home, std::span<const Tensor> tensors) {
  const std::string& name = home.device().description().name;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const auto& context = tensors[i].array().context;
    require(context != nullptr, "tensor {} is on the host; move it to {} with Tensor::to", i, name);
    require(&context->device() == &home.device(), "tensor {} is on another device ({}); move it to {} with Tensor::to",
            i, context->device().description().name, name);
    require(context == tensors[0].array().context,
            "tensors 0 and {} are on different streams; move one with Tensor::to", i);
  }
  return tensors.empty() ? home : *tensors[0].array().context;
}

device::BufferView view_of(const Tensor& tensor) { return tensor.array().buffer.view.slice(0, tensor.bytes()); }

void submit(runtime::Context& stream, std::span<const device::Command> commands, std::span<const Tensor> tensors) {
  std::vector<runtime::Buffer> buffers;
  for (const Tensor& tensor : tensors) buffers.push_back(tensor.array().buffer);
  stream.submit(commands, buffers);
}

}  // namespace treadle::api
