#include "device/webgpu/encoder.h"

#include <utility>

namespace treadle::device::webgpu {

Encoder::Encoder(const Context& context) : context_(context) {
  context_.call([&] { encoder_.reset(wgpu().DeviceCreateCommandEncoder(context_.device(), nullptr)); });
}

void Encoder::add(const Dispatch& dispatch) {
  if (!pass_) begin_pass(nullptr);
  context_.call([&] {
    if (std::exchange(pipeline_, dispatch.pipeline) != dispatch.pipeline)
      wgpu().ComputePassEncoderSetPipeline(pass_.get(), dispatch.pipeline);
    wgpu().ComputePassEncoderSetBindGroup(pass_.get(), 0, dispatch.bindings.get(), 0, nullptr);
    wgpu().ComputePassEncoderDispatchWorkgroups(pass_.get(), dispatch.workgroups[0], dispatch.workgroups[1],
                                                dispatch.workgroups[2]);
  });
}

void Encoder::add(const Transfer& transfer) {
  end_pass();
  context_.call([&] {
    if (transfer.from == nullptr)
      return wgpu().CommandEncoderClearBuffer(encoder_.get(), transfer.to, transfer.to_offset, transfer.bytes);
    wgpu().CommandEncoderCopyBufferToBuffer(encoder_.get(), transfer.from, transfer.from_offset, transfer.to,
                                            transfer.to_offset, transfer.bytes);
  });
}

void Encoder::add_timestamp(api::QuerySet queries, api::Buffer to) {
  const api::TimestampWrites at_end{.queries = queries, .at_start = UINT32_MAX, .at_end = 0};
  end_pass();
  begin_pass(&at_end);
  end_pass();
  context_.call([&] { wgpu().CommandEncoderResolveQuerySet(encoder_.get(), queries, 0, 1, to, 0); });
}

Owned<api::CommandBuffer> Encoder::finish() {
  end_pass();
  Owned<api::CommandBuffer> commands;
  context_.call([&] { commands.reset(wgpu().CommandEncoderFinish(encoder_.get(), nullptr)); });
  return commands;
}

void Encoder::begin_pass(const api::TimestampWrites* timestamps) {
  const api::PassDescriptor descriptor{.timestamps = timestamps};
  context_.call([&] { pass_.reset(wgpu().CommandEncoderBeginComputePass(encoder_.get(), &descriptor)); });
}

void Encoder::end_pass() {
  if (pass_) context_.call([&] { wgpu().ComputePassEncoderEnd(pass_.get()); });
  pass_.reset();
  pipeline_ = nullptr;
}

}  // namespace treadle::device::webgpu
