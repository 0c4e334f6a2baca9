#pragma once

#include <array>

#include "device/webgpu/context.h"

namespace treadle::device::webgpu {

struct Dispatch {
  api::ComputePipeline pipeline;
  Owned<api::BindGroup> bindings;
  std::array<uint32_t, 3> workgroups;
};

/// Of whole words, between two buffers. With no source, it writes zeros.
struct Transfer {
  api::Buffer from;
  int64_t from_offset;
  api::Buffer to;
  int64_t to_offset;
  int64_t bytes;
};

/// Makes one command buffer. Dispatches that follow each other share a pass.
class Encoder {
 public:
  explicit Encoder(const Context& context);

  void add(const Dispatch& dispatch);
  void add(const Transfer& transfer);
  /// Writes the device's clock, as a u64, to the start of `to`, by way of the first query in `queries`.
  void add_timestamp(api::QuerySet queries, api::Buffer to);

  Owned<api::CommandBuffer> finish();

 private:
  void begin_pass(const api::TimestampWrites* timestamps);
  void end_pass();

  const Context& context_;
  Owned<api::CommandEncoder> encoder_;
  Owned<api::ComputePassEncoder> pass_;
  api::ComputePipeline pipeline_ = nullptr;  ///< The one that the pass has set.
};

}  // namespace treadle::device::webgpu
