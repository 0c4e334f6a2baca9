#pragma once

#include "codegen/wgsl/wgsl.h"
#include "device/webgpu/byte_kernels.h"
#include "device/webgpu/context.h"

namespace treadle::device::webgpu {

class WebGpuDevice : public Device, public std::enable_shared_from_this<WebGpuDevice> {
 public:
  struct Options {
    bool default_limits = false;  ///< Only what every browser has: default limits, and no optional feature.
    std::string shader_folder;    ///< If not empty, each kernel is also written there in the browser's dialect.
  };

  /// Throws `Unsupported` for a driver that is known to give wrong results.
  static std::shared_ptr<WebGpuDevice> open(const Adapter& adapter, Options options);

  const Description& description() const override { return description_; }
  const ir::Capabilities& capabilities() const override { return capabilities_; }
  bool needs_reopening() const override { return context_->is_lost(); }

  std::shared_ptr<Allocation> allocate(int64_t bytes, MemoryKind kind) override;
  std::unique_ptr<Stream> create_stream() override;
  std::shared_ptr<Recording> record(std::vector<Command> commands) override;

  std::string compiler_identity() const override;
  std::string compile(const ir::Kernel& traced) override;
  std::shared_ptr<Program> load(const ir::Kernel& traced, std::string_view compiled) override;

  const Adapter& adapter() const { return adapter_; }
  const api::Limits& limits() const { return options_.default_limits ? default_limits() : adapter_.limits; }
  const std::shared_ptr<const Context>& context() const { return context_; }
  ByteKernels& byte_kernels() { return byte_kernels_; }
  /// What is bound in place of an empty view, which WebGPU does not allow. Each position has its own.
  BufferView placeholder(size_t position) const {
    return {placeholders_, static_cast<int64_t>(position) * buffer_alignment, buffer_alignment};
  }

 private:
  WebGpuDevice(const Adapter& adapter, Options options);

  void probe_software_driver();
  void write_browser_shader(const ir::Kernel& traced) const;

  Adapter adapter_;
  Options options_;
  Description description_;
  std::shared_ptr<const Context> context_;
  ir::Capabilities capabilities_;
  codegen::wgsl::Target target_{.bind_all_writable = true};
  int64_t max_allocation_bytes_ = int64_t{256} << 20;
  ByteKernels byte_kernels_{*this};
  std::shared_ptr<Allocation> placeholders_;
};

}  // namespace treadle::device::webgpu
