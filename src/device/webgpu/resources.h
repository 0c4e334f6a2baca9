#pragma once

#include "device/device.h"
#include "device/webgpu/context.h"

namespace treadle::device::webgpu {

/// WebGPU copies and clears whole words only.
constexpr int64_t word_bytes = 4;

class Memory : public Allocation {
 public:
  Memory(std::shared_ptr<const Context> context, int64_t bytes);

  /// The buffer of a view that lies in memory of `context`; throws for any other.
  static api::Buffer buffer_of(const BufferView& view, const Context& context);

 private:
  std::shared_ptr<const Context> context_;
  Owned<api::Buffer> buffer_;
};

class Pipeline : public Program {
 public:
  /// Its globals are all bound writable, so that any of them may be views of one buffer.
  Pipeline(std::shared_ptr<const Context> context, const Signature& signature, std::string_view source);
  Pipeline(std::shared_ptr<const Context> context, Signature signature, std::string_view source,
           std::span<const uint32_t> binding_types);

  api::ComputePipeline handle() const { return pipeline_.get(); }
  api::BindGroupLayout layout() const { return layout_.get(); }

 private:
  std::shared_ptr<const Context> context_;
  Owned<api::BindGroupLayout> layout_;
  Owned<api::ComputePipeline> pipeline_;
};

}  // namespace treadle::device::webgpu
