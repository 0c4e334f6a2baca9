#pragma once

#include "treadle/kernel.h"

namespace treadle {

/// A tensor fills a storage binding, and bytes a uniform one.
using WgslArgument = std::variant<Tensor, std::vector<std::byte>>;

/// A kernel of your own from WGSL text, for a WebGPU device. Copies share it, and any thread may launch it.
class TREADLE_API WgslKernel {
 public:
  /// The entry point is `main`, and the bindings are buffers in group 0, numbered from 0 without gaps.
  WgslKernel(const Device& device, std::string_view source);

  /// Queues the kernel. The arguments are in the order of the bindings' numbers.
  void launch(const Extent& workgroups, const std::vector<WgslArgument>& arguments) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace treadle
