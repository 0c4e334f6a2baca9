#include "device/webgpu/stream.h"

#include <array>
#include <cstring>

#include "base/error.h"
#include "device/webgpu/command_list.h"
#include "device/webgpu/completions.h"
#include "device/webgpu/resources.h"

namespace treadle::device::webgpu {
namespace {

/// wgpu keeps a copy of every upload until it has run. This bounds those, so that a model is not held twice.
constexpr int64_t most_staged_bytes = int64_t{64} << 20;

class QueueStream : public Stream {
 public:
  explicit QueueStream(std::shared_ptr<WebGpuDevice> device)
      : device_(std::move(device)), context_(device_->context()) {}

  void submit(std::span<const Command> commands) override {
    context_->submit(CommandList(*device_, commands).encode());
  }

  void replay(const std::shared_ptr<Recording>& recording) override {
    auto* commands = dynamic_cast<CommandList*>(recording.get());
    require(commands != nullptr, "a recording was made on another device");
    commands->replay();
  }

  void upload(const void* from, const BufferView& to) override {
    const auto* bytes = static_cast<const char*>(from);
    const int64_t head = std::min(to.bytes, -to.offset & (word_bytes - 1));
    const int64_t tail = (to.bytes - head) % word_bytes;
    upload_part_of_word(bytes, to.slice(0, head));
    for (int64_t done = head; done < to.bytes - tail; done += most_staged_bytes)
      upload_words(bytes + done, to.slice(done, std::min(most_staged_bytes, to.bytes - tail - done)));
    upload_part_of_word(bytes + to.bytes - tail, to.slice(to.bytes - tail, tail));
  }

  std::shared_ptr<Completion> download(const BufferView& from, void* to) override {
    return start_download(context_, from, to);
  }

  std::shared_ptr<Completion> mark(bool timed) override { return make_mark(context_, timed); }

 private:
  void upload_words(const char* from, const BufferView& to) {
    const api::Buffer buffer = Memory::buffer_of(to, *context_);
    context_->call([&] { wgpu().QueueWriteBuffer(context_->queue(), buffer, to.offset, from, to.bytes); });
    staged_bytes_ += to.bytes;
    if (staged_bytes_ < most_staged_bytes) return;
    const uint64_t earlier = std::exchange(last_flush_, context_->submit(nullptr));
    context_->poll(earlier != 0 ? &earlier : nullptr);
    staged_bytes_ = 0;
  }

  void upload_part_of_word(const char* from, const BufferView& to) {
    if (to.bytes == 0) return;
    if (!spare_word_.allocation) spare_word_ = {device_->allocate(word_bytes, MemoryKind::device), 0, word_bytes};
    std::array<char, word_bytes> word{};
    std::memcpy(word.data(), from, to.bytes);
    upload_words(word.data(), spare_word_);
    submit(std::vector<Command>{Copy{spare_word_.slice(0, to.bytes), to}});
  }

  std::shared_ptr<WebGpuDevice> device_;
  std::shared_ptr<const Context> context_;
  BufferView spare_word_;
  int64_t staged_bytes_ = 0;
  uint64_t last_flush_ = 0;
};

}  // namespace

std::unique_ptr<Stream> make_stream(std::shared_ptr<WebGpuDevice> device) {
  return std::make_unique<QueueStream>(std::move(device));
}

}  // namespace treadle::device::webgpu
