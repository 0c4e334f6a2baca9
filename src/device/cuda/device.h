#pragma once

#include "codegen/ptx/target.h"
#include "device/cuda/stream.h"

namespace treadle::device::cuda {

class CudaDevice : public Device {
 public:
  CudaDevice(Description description, int ordinal, const ptx::Target& target);

  const Description& description() const override { return description_; }
  const ir::Capabilities& capabilities() const override { return capabilities_; }

  std::shared_ptr<Allocation> allocate(int64_t bytes, MemoryKind kind) override;
  std::unique_ptr<Stream> create_stream() override;
  std::shared_ptr<Recording> record(std::vector<Command> commands) override;

  std::string compiler_identity() const override;
  std::string compile(const ir::Kernel& traced) override;
  std::shared_ptr<Program> load(const ir::Kernel& traced, std::string_view compiled) override;

  const SharedContext& context() const { return context_; }
  /// Work goes on a stream that the caller owns.
  std::unique_ptr<Stream> borrow_stream(CUstream_st* stream);

 private:
  Description description_;
  ptx::Target target_;
  ir::Capabilities capabilities_;
  SharedContext context_;
};

/// Such as 90 for Hopper.
int compute_capability(int ordinal);

}  // namespace treadle::device::cuda
