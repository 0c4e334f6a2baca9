#pragma once

#include "base/scalar.h"
#include "device/cuda/device.h"
#include "runtime/array.h"
#include "runtime/context.h"
#include "treadle/kernel.h"

// Checks on what users pass to their own kernels and copies.
namespace treadle::api {

/// Throws `Unsupported`, naming `feature`, for any other kind of device.
device::cuda::CudaDevice& cuda_device(const runtime::Context& context, std::string_view feature);

/// Throws unless `dtype` holds the number.
Scalar to_scalar(const Number& number, DType dtype);

/// The stream that all of `tensors` are on, which is one of `home`'s device; `home` if there are none.
runtime::Context& common_stream(runtime::Context& home, std::span<const Tensor> tensors);

/// Exactly the bytes of a device tensor's elements.
device::BufferView view_of(const Tensor& tensor);

/// Queues commands whose memory is that of `tensors`.
void submit(runtime::Context& stream, std::span<const device::Command> commands, std::span<const Tensor> tensors);

}  // namespace treadle::api
