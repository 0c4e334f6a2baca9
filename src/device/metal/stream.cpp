#include "device/metal/stream.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "device/addresses.h"
#include "device/staging.h"

namespace treadle::device::metal {
namespace {

constexpr Unsigned status_completed = 4;
constexpr Unsigned status_error = 5;
constexpr long error_out_of_memory = 8;

Unsigned status_of(const Owned& command_buffer) { return send<Unsigned>(command_buffer.get(), "status"); }

struct CommandCopies : Recording {
  explicit CommandCopies(std::vector<Command> recorded) : commands(std::move(recorded)) {}

  std::vector<Command> commands;
};

/// The command buffers that had not yet succeeded at a point. Those that share no memory may end in any order.
class Point : public Completion {
 public:
  explicit Point(std::vector<Owned> command_buffers) : command_buffers_(std::move(command_buffers)) {}

  bool is_done() override {
    return std::ranges::all_of(command_buffers_,
                               [](const Owned& buffer) { return status_of(buffer) >= status_completed; });
  }

  void wait() override {
    const Pool pool;
    for (const Owned& buffer : command_buffers_) send(buffer.get(), "waitUntilCompleted");
    for (const Owned& buffer : command_buffers_) {
      if (status_of(buffer) != status_error) continue;
      Object* const error = send<Object*>(buffer.get(), "error");
      const std::string message = "running on the GPU: " + message_of(error);
      if (error != nullptr && send<long>(error, "code") == error_out_of_memory) throw OutOfMemory(message);
      throw DeviceLost(message);
    }
  }

  double seconds_since(Completion& earlier) override { return end_time() - dynamic_cast<Point&>(earlier).end_time(); }

 private:
  double end_time() const {
    double latest = 0;
    for (const Owned& buffer : command_buffers_) latest = std::max(latest, send<double>(buffer.get(), "GPUEndTime"));
    return latest;
  }

  std::vector<Owned> command_buffers_;
};

class MetalStream : public Stream {
 public:
  MetalStream(Owned gpu, std::shared_ptr<ByteKernels> byte_kernels)
      : gpu_(std::move(gpu)),
        byte_kernels_(std::move(byte_kernels)),
        queue_(adopt(send<Object*>(gpu_.get(), "newCommandQueue"))),
        scratch_word_{std::make_shared<Buffer>(gpu_.get(), 4), 0, 4},
        staging_(*this, [this](int64_t bytes) { return std::make_shared<Buffer>(gpu_.get(), bytes); }) {
    require<OutOfMemory>(queue_ != nullptr, "Metal has no room for another queue");
  }

  void submit(std::span<const Command> commands) override {
    const Pool pool;
    std::erase_if(unconfirmed_, [](const Owned& buffer) { return status_of(buffer) == status_completed; });
    Owned buffer = retain(send<Object*>(queue_.get(), "commandBuffer"));
    require<DeviceLost>(buffer != nullptr, "Metal gives no command buffer");
    encode(commands, buffer.get(), *byte_kernels_);
    send(buffer.get(), "commit");
    unconfirmed_.push_back(std::move(buffer));
  }

  void replay(const std::shared_ptr<Recording>& recording) override {
    submit(static_cast<const CommandCopies&>(*recording).commands);
  }

  void upload(const void* from, const BufferView& to) override { staging_.upload(from, to); }

  /// The host can read the memory itself, once the work is done.
  std::shared_ptr<Completion> download(const BufferView& from, void* to) override {
    std::shared_ptr<Completion> done = mark(false);
    done->wait();
    if (from.bytes > 0) std::memcpy(to, address_of(from), from.bytes);
    return done;
  }

  std::shared_ptr<Completion> mark(bool timed) override {
    // Only a command buffer with work in it has a time.
    if (const Command touch = Fill{scratch_word_}; timed) submit({&touch, 1});
    auto point = std::make_shared<Point>(unconfirmed_);
    // The point reports these, and later work goes on.
    std::erase_if(unconfirmed_, [](const Owned& buffer) { return status_of(buffer) == status_error; });
    return point;
  }

 private:
  Owned gpu_;
  std::shared_ptr<ByteKernels> byte_kernels_;
  Owned queue_;
  BufferView scratch_word_;
  std::vector<Owned> unconfirmed_;
  StagingRing staging_;
};

}  // namespace

std::unique_ptr<Stream> make_stream(Owned gpu, std::shared_ptr<ByteKernels> byte_kernels) {
  const Pool pool;
  return std::make_unique<MetalStream>(std::move(gpu), std::move(byte_kernels));
}

std::shared_ptr<Recording> make_recording(std::vector<Command> commands) {
  return std::make_shared<CommandCopies>(std::move(commands));
}

}  // namespace treadle::device::metal
