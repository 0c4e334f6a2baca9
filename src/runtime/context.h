#pragma once

#include <mutex>
#include <unordered_map>

#include "runtime/kernel_cache.h"
#include "runtime/memory_pool.h"

namespace treadle::runtime {

class Context;

/// Commands that were diverted from the stream, and the memory that they use.
struct Captured {
  std::shared_ptr<Context> context;
  std::vector<device::Command> commands;
  std::vector<Buffer> buffers;
  std::shared_ptr<device::Recording> recording;
};

/// An open device, with its one stream, its memory and its kernels. Many threads may call it.
class Context : public std::enable_shared_from_this<Context> {
 public:
  /// The process's one context for a name that `device::open` accepts.
  static std::shared_ptr<Context> open(std::string_view name);

  explicit Context(std::shared_ptr<device::Device> device);
  /// The same device and kernels, with another stream and memory of its own.
  Context(const Context& sibling, std::unique_ptr<device::Stream> stream);

  device::Device& device() const { return *device_; }
  const ir::Capabilities& capabilities() const { return device_->capabilities(); }
  MemoryPool& memory() const { return *memory_; }
  KernelCache& kernels() const { return *kernels_; }

  /// Holds other threads off the stream.
  std::unique_lock<std::recursive_mutex> lock() { return std::unique_lock(mutex_); }
  /// Hold `lock` while using it.
  device::Stream& stream() const { return *stream_; }

  /// Queues `commands`, or captures them. `buffers` is all the memory that they use.
  void submit(std::span<const device::Command> commands, std::span<const Buffer> buffers);
  Buffer upload(const void* data, int64_t bytes);
  /// These wait, and throw if a kernel has reported a bad index since the last wait.
  void download(const device::BufferView& from, void* to);
  void synchronize();

  std::shared_ptr<Captured> capture(FunctionRef<void()> work);
  bool is_capturing() const { return capturing_ != nullptr; }

  /// Of runs that the executor did not have to put together again.
  void count_replay() { ++replays_; }
  int64_t replays() const { return replays_; }

  /// One u32, to which a kernel writes the `fault_code` of a message when it meets a bad index.
  const Buffer& status_word();
  static uint32_t fault_code(std::string_view message);
  void register_fault(const std::string& message);
  /// Says that queued work may write the status word, so the next wait must read it.
  void watch_status() { status_watched_ = true; }

  /// Buffers that models share by content, such as packed weights. One stays only while something else holds it.
  std::shared_ptr<const Buffer> find_constant(const Digest& key);
  void share_constant(const Digest& key, const std::shared_ptr<const Buffer>& buffer);

 private:
  void wait_and_check(device::Completion& completion);

  std::shared_ptr<device::Device> device_;
  std::shared_ptr<MemoryPool> memory_;
  std::shared_ptr<KernelCache> kernels_;
  std::recursive_mutex mutex_;
  std::unique_ptr<device::Stream> stream_;
  std::shared_ptr<Captured> capturing_;
  Buffer status_word_;
  std::atomic<bool> status_watched_ = false;
  std::atomic<int64_t> replays_ = 0;
  std::unordered_map<uint32_t, std::string> faults_;
  std::unordered_map<Digest, std::weak_ptr<const Buffer>> constants_;
};

}  // namespace treadle::runtime
