#pragma once

#include <limits>
#include <span>
#include <vector>

#include "device/device.h"
#include "treadle/function_ref.h"

namespace treadle::testing {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Host memory that a kernel sees as the global in the same position.
struct HostBuffer {
  template <class T>
  HostBuffer(std::vector<T>& elements) : bytes(std::as_writable_bytes(std::span(elements))) {}

  std::span<std::byte> bytes;
};

/// Traces a kernel, runs it once, and copies the buffers that it writes back. `values` gives its scalars by name.
void launch(device::Device& device, const ir::LaunchShape& shape, const std::vector<HostBuffer>& buffers,
            FunctionRef<void(const kernel::Builder&)> body, const sym::Bindings& values = {},
            DType index_type = DType::i32);
/// The same, for a kernel that has been traced.
void launch(device::Device& device, const ir::Kernel& kernel, const std::vector<HostBuffer>& buffers,
            const sym::Bindings& values = {});

}  // namespace treadle::testing
