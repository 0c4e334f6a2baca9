#include "device/cpu/host_device.h"

#include <chrono>
#include <cstring>

#include "base/error.h"
#include "base/math.h"
#include "base/processor.h"
#include "base/system.h"
#include "treadle/cancel.h"

namespace treadle::device::cpu {
namespace {

class HostRecording : public Recording {
 public:
  explicit HostRecording(std::vector<Command> commands) : commands_(std::move(commands)) {}

  std::span<const Command> commands() const { return commands_; }

 private:
  std::vector<Command> commands_;
};

class HostCompletion : public Completion {
 public:
  bool is_done() override { return true; }
  void wait() override {}
  double seconds_since(Completion& earlier) override {
    return std::chrono::duration<double>(time_ - dynamic_cast<HostCompletion&>(earlier).time_).count();
  }

 private:
  std::chrono::steady_clock::time_point time_ = std::chrono::steady_clock::now();
};

}  // namespace

HostAllocation::HostAllocation(int64_t bytes) : Allocation(bytes) {
  // The system would promise more than it has, and end the process once that was touched.
  static const int64_t limit = physical_memory_bytes();
  if (bytes <= limit) address_ = allocate_aligned(round_up(bytes + 1, buffer_alignment), buffer_alignment);
  require<OutOfMemory>(address_ != nullptr, "cannot allocate {} on the CPU, which has {}", format_bytes(bytes),
                       format_bytes(limit));
}

HostAllocation::~HostAllocation() { free_aligned(address_, bytes()); }

void HostStream::submit(std::span<const Command> commands) {
  for (const Command& command : commands) {
    if (std::holds_alternative<Launch>(command)) CancellationScope::check();
    execute(command);
  }
}

void HostStream::replay(const std::shared_ptr<Recording>& recording) {
  submit(static_cast<const HostRecording&>(*recording).commands());
}

void HostStream::execute(const Command& command) {
  if (const auto* launch = std::get_if<Launch>(&command)) {
    static_cast<const HostProgram&>(*launch->program).run(*launch);
  } else if (const auto* copy = std::get_if<Copy>(&command)) {
    if (copy->from.bytes > 0) std::memmove(address_of(copy->to), address_of(copy->from), copy->from.bytes);
  } else if (const auto& fill = std::get<Fill>(command); fill.buffer.bytes > 0) {
    std::memset(address_of(fill.buffer), fill.byte, fill.buffer.bytes);
  }
}

void HostStream::upload(const void* from, const BufferView& to) {
  if (to.bytes > 0) std::memcpy(address_of(to), from, to.bytes);
}

std::shared_ptr<Completion> HostStream::download(const BufferView& from, void* to) {
  if (from.bytes > 0) std::memcpy(to, address_of(from), from.bytes);
  return mark(false);
}

std::shared_ptr<Completion> HostStream::mark(bool /*timed*/) { return std::make_shared<HostCompletion>(); }

std::shared_ptr<Allocation> HostDevice::allocate(int64_t bytes, MemoryKind /*kind*/) {
  return std::make_shared<HostAllocation>(bytes);
}

std::unique_ptr<Stream> HostDevice::create_stream() { return std::make_unique<HostStream>(); }

std::shared_ptr<Recording> HostDevice::record(std::vector<Command> commands) {
  return std::make_shared<HostRecording>(std::move(commands));
}

Description describe_host() {
  return {.name = "cpu:0",
          .product = processor_name(),
          .driver = std::string(to_string(best_instruction_set())),
          .memory_bytes = physical_memory_bytes()};
}

}  // namespace treadle::device::cpu
