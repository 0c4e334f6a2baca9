#pragma once

#include "device/webgpu/encoder.h"
#include "device/webgpu/webgpu_device.h"

namespace treadle::device::webgpu {

/// Commands whose bind groups and scalars are on the device, so that running them only takes encoding.
class CommandList : public Recording {
 public:
  CommandList(WebGpuDevice& device, std::span<const Command> commands);

  Owned<api::CommandBuffer> encode() const;

  /// A command buffer runs only once. This submits one, and encodes the next while the device is busy.
  void replay();

 private:
  void add(WebGpuDevice& device, const Command& command);
  /// A browser refuses writable bindings that overlap, and inputs are bound writable too. Those that do get copies.
  void separate_views(WebGpuDevice& device, Launch& launch);
  void upload_scalars();
  Dispatch bind(const WebGpuDevice& device, const Launch& launch, size_t position) const;
  Dispatch bind_foreign(const WebGpuDevice& device, const Launch& launch, size_t position) const;

  std::shared_ptr<const Context> context_;
  /// With copies and fills that WebGPU lacks turned into launches. They keep their programs and memory alive.
  std::vector<Command> commands_;
  Owned<api::Buffer> scalars_;
  std::vector<int64_t> scalar_offsets_;  ///< Where each command's scalars start, and where the last one's end.
  std::vector<std::variant<Dispatch, Transfer>> steps_;

  std::mutex mutex_;
  Owned<api::CommandBuffer> encoded_ahead_;
};

}  // namespace treadle::device::webgpu
