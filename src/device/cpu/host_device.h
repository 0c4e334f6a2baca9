#pragma once

#include "device/addresses.h"

namespace treadle::device::cpu {

class HostProgram : public Program {
 public:
  using Program::Program;

  /// Runs every workgroup before it returns. It may be called from many threads at once.
  virtual void run(const Launch& launch) const = 0;
};

/// What the devices that work in host memory share. Their streams do the work, and throw its errors, as it is given.
/// A subclass's `load` makes a `HostProgram`; nothing is compiled ahead of that, so nothing is cached.
class HostDevice : public Device {
 public:
  HostDevice(Description description, ir::Capabilities capabilities)
      : description_(std::move(description)), capabilities_(std::move(capabilities)) {}

  const Description& description() const override { return description_; }
  const ir::Capabilities& capabilities() const override { return capabilities_; }

  std::shared_ptr<Allocation> allocate(int64_t bytes, MemoryKind kind) override;
  std::unique_ptr<Stream> create_stream() override;
  std::shared_ptr<Recording> record(std::vector<Command> commands) override;

  std::string compiler_identity() const override { return {}; }
  std::string compile(const ir::Kernel& /*traced*/) override { return {}; }

 private:
  Description description_;
  ir::Capabilities capabilities_;
};

/// A view of it may be read up to the next multiple of `buffer_alignment`.
class HostAllocation : public Allocation {
 public:
  /// Throws `OutOfMemory`.
  explicit HostAllocation(int64_t bytes);
  ~HostAllocation() override;

  void* address() const override { return address_; }

 private:
  void* address_ = nullptr;
};

class HostStream : public Stream {
 public:
  void submit(std::span<const Command> commands) override;
  void replay(const std::shared_ptr<Recording>& recording) override;
  void upload(const void* from, const BufferView& to) override;
  std::shared_ptr<Completion> download(const BufferView& from, void* to) override;
  std::shared_ptr<Completion> mark(bool timed) override;

 protected:
  /// `submit` and `replay` pass each command through this.
  virtual void execute(const Command& command);
};

/// The processor, as device "cpu:0".
Description describe_host();

}  // namespace treadle::device::cpu
