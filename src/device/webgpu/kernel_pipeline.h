#pragma once

#include <mutex>

#include "device/webgpu/resources.h"

namespace treadle::device::webgpu {

/// A generated kernel. Its globals are all bound writable, so that any of them may be views of one buffer.
class KernelPipeline : public Pipeline {
 public:
  KernelPipeline(std::shared_ptr<const Context> context, const Signature& signature, std::string_view source);

  /// Drivers cache and reorder the loads from a read-only binding more freely. So a large launch whose inputs share no
  /// buffer with its outputs gets a twin that binds them that way, which is compiled when it is first asked for.
  const Pipeline& fastest_for(const Launch& launch) const;

 private:
  std::unique_ptr<Pipeline> compile_twin() const;

  std::string source_;
  mutable std::once_flag twin_once_;
  mutable std::unique_ptr<Pipeline> twin_;
};

}  // namespace treadle::device::webgpu
