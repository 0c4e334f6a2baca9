#pragma once

#include <mutex>

#include "device/device.h"

namespace treadle::device::webgpu {

/// Copies and fills as launches, for those that WebGPU's own commands cannot do: parts of words, copies within one
/// buffer, and fills with anything but zero.
class ByteKernels {
 public:
  explicit ByteKernels(Device& device) : device_(device) {}

  std::vector<Launch> copy(const Copy& command);
  std::vector<Launch> fill(const Fill& command);

 private:
  struct LazyProgram {
    std::once_flag once;
    std::shared_ptr<Program> program;
  };

  std::shared_ptr<Program> program(LazyProgram& lazy, std::string_view name, void (*body)(const kernel::Builder&));

  Device& device_;
  LazyProgram copy_;
  LazyProgram fill_;
};

}  // namespace treadle::device::webgpu
