#pragma once

#include <atomic>
#include <mutex>

#include "device/webgpu/adapter.h"
#include "device/webgpu/library.h"
#include "treadle/error.h"
#include "treadle/function_ref.h"

namespace treadle::device::webgpu {

struct Readable {
  Owned<api::Buffer> buffer;
  int64_t capacity = 0;
};

/// wgpu found a call invalid. Unless the call had a stranger's shader in it, that is a bug of ours.
class Refusal : public InternalError {
 public:
  explicit Refusal(const std::string& report)
      : InternalError("WebGPU refused a call of Treadle's, which is a bug to report: " + report), report(report) {}

  std::string report;
};

/// A wgpu device and its queue, with errors turned into exceptions. Any thread may use it.
class Context {
 public:
  Context(const Adapter& adapter, const Features& features, const api::Limits& limits);

  api::Device device() const { return device_.get(); }
  api::Queue queue() const { return queue_.get(); }
  const Features& features() const { return features_; }

  /// Every call into wgpu goes through here. `calls` must hold nothing to destroy, since a panic does not unwind it.
  void call(FunctionRef<void()> calls) const;

  template <class Handle, class Descriptor>
  Owned<Handle> create(Handle (*function)(api::Device, const Descriptor*), const Descriptor& descriptor) const {
    Owned<Handle> object;
    call([&] { object.reset(function(device(), &descriptor)); });
    return object;
  }

  Owned<api::Buffer> create_buffer(int64_t bytes, uint64_t usage) const;

  /// A buffer that the host can map, of at least `bytes`. Making one takes a driver milliseconds, so hand it back to
  /// `keep_readable` when it has been read and unmapped.
  Readable take_readable(int64_t bytes) const;
  void keep_readable(Readable readable) const;

  /// Gives the number of the submission. With no commands, it still sends the writes that are queued.
  uint64_t submit(Owned<api::CommandBuffer> commands) const;
  /// Runs the callbacks of finished work, after waiting for `submission` if there is one.
  void poll(const uint64_t* submission) const;

  bool is_lost() const { return loss_.happened; }
  [[noreturn]] void fail_as_lost(std::string_view cause) const;

 private:
  /// Why the device was lost. It is declared first, since the device's callback can use it until the end.
  struct Loss {
    std::atomic<bool> happened = false;
    std::mutex mutex;
    std::string cause;

    void record(std::string_view first_cause);
  };

  mutable Loss loss_;
  std::string name_;
  Features features_;
  Owned<api::Device> device_;
  Owned<api::Queue> queue_;
  mutable std::mutex spares_mutex_;
  mutable std::vector<Readable> spares_;  ///< The most recent last.
};

}  // namespace treadle::device::webgpu
