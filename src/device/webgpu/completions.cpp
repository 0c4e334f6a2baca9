#include "device/webgpu/completions.h"

#include <chrono>
#include <cstring>

#include "base/error.h"
#include "base/math.h"
#include "device/webgpu/encoder.h"
#include "device/webgpu/resources.h"

namespace treadle::device::webgpu {
namespace {

/// 0 until a callback gives wgpu's status. The callback can come on any thread, and after its completion has gone.
using Status = std::shared_ptr<std::atomic<uint32_t>>;

void set_status(uint32_t status, void* data, void* /*unused*/) {
  const std::unique_ptr<Status> shared(static_cast<Status*>(data));
  **shared = status;
}

/// A submission is done once the callback that it sets off has come.
class Submission : public Completion {
 public:
  Submission(std::shared_ptr<const Context> context, Owned<api::CommandBuffer> commands)
      : context_(std::move(context)) {
    context_->submit(std::move(commands));
  }

  bool is_done() override {
    if (*status_ == 0) context_->poll(nullptr);
    if (*status_ == 0) return false;
    wait();
    return true;
  }

  void wait() override {
    // Polling answers sooner than a blocking wait, which would also hold up other threads' calls.
    const auto start = std::chrono::steady_clock::now();
    for (context_->poll(nullptr); *status_ == 0; context_->poll(nullptr))
      pause_between_polls(std::chrono::steady_clock::now() - start);
    if (*status_ != api::success) context_->fail_as_lost("its work did not finish");
    std::call_once(finished_, [&] { finish(); });
  }

  double seconds_since(Completion& earlier) override {
    wait();
    earlier.wait();
    auto* start = dynamic_cast<Submission*>(&earlier);
    require(start != nullptr && start->nanoseconds() && nanoseconds(), "both marks must be timed ones of this device");
    return static_cast<double>(*nanoseconds() - *start->nanoseconds()) * 1e-9;
  }

 protected:
  virtual void finish() {}
  virtual std::optional<long double> nanoseconds() const { return std::nullopt; }

  const Context& context() const { return *context_; }
  /// For `set_status`, which frees it.
  void* callback_data() const { return new Status(status_); }

 private:
  std::shared_ptr<const Context> context_;
  Status status_ = std::make_shared<std::atomic<uint32_t>>(0);
  std::once_flag finished_;
};

class Mark : public Submission {
 public:
  Mark(const std::shared_ptr<const Context>& context, bool timed) : Submission(context, Encoder(*context).finish()) {
    context->call(
        [&] { wgpu().QueueOnSubmittedWorkDone(context->queue(), {.function = set_status, .data = callback_data()}); });
    if (!timed) return;
    Submission::wait();
    time_ = std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  }

 private:
  std::optional<long double> nanoseconds() const override { return time_; }

  std::optional<long double> time_;
};

/// A buffer that the host can map, and the bytes of it that are wanted.
struct Staged {
  Readable readable;
  int64_t size;
  int64_t skipped;
  int64_t bytes;
};

/// Stages the words that cover `bytes` at `offset`.
Staged stage(const Context& context, Encoder& encoder, api::Buffer from, int64_t offset, int64_t bytes) {
  const int64_t skipped = offset % word_bytes;
  const int64_t size = round_up(skipped + bytes, word_bytes);
  Staged staged{context.take_readable(size), size, skipped, bytes};
  encoder.add(Transfer{from, offset - skipped, staged.readable.buffer.get(), 0, size});
  return staged;
}

class Download : public Submission {
 public:
  Download(const std::shared_ptr<const Context>& context, Encoder& encoder, Staged staged, void* to)
      : Submission(context, encoder.finish()), staged_(std::move(staged)), to_(to) {
    const auto on_mapped = [](uint32_t status, api::String, void* data, void*) { set_status(status, data, nullptr); };
    context->call([&] {
      wgpu().BufferMapAsync(staged_.readable.buffer.get(), api::map_for_reading, 0, staged_.size,
                            {.function = on_mapped, .data = callback_data()});
    });
  }

 private:
  void finish() override {
    const void* mapped = nullptr;
    context().call([&] { mapped = wgpu().BufferGetConstMappedRange(staged_.readable.buffer.get(), 0, staged_.size); });
    std::memcpy(to_, static_cast<const char*>(mapped) + staged_.skipped, staged_.bytes);
    context().call([&] { wgpu().BufferUnmap(staged_.readable.buffer.get()); });
    context().keep_readable(std::move(staged_.readable));
  }

  Staged staged_;
  void* to_;
};

class Timestamp : public Download {
 public:
  Timestamp(const std::shared_ptr<const Context>& context, Encoder& encoder, Staged staged)
      : Download(context, encoder, std::move(staged), &ticks_) {}

 private:
  std::optional<long double> nanoseconds() const override {
    return static_cast<long double>(ticks_) * wgpu().QueueGetTimestampPeriod(context().queue());
  }

  uint64_t ticks_ = 0;
};

}  // namespace

std::shared_ptr<Completion> make_mark(const std::shared_ptr<const Context>& context, bool timed) {
  if (!timed || !context->features().timestamps) return std::make_shared<Mark>(context, timed);
  const auto queries = context->create(wgpu().DeviceCreateQuerySet, {.type = api::timestamp_query_type, .count = 1});
  const auto ticks = context->create_buffer(sizeof(uint64_t), api::usage::query_resolve | api::usage::copy_source);
  Encoder encoder(*context);
  encoder.add_timestamp(queries.get(), ticks.get());
  return std::make_shared<Timestamp>(context, encoder, stage(*context, encoder, ticks.get(), 0, sizeof(uint64_t)));
}

std::shared_ptr<Completion> start_download(const std::shared_ptr<const Context>& context, const BufferView& from,
                                           void* to) {
  if (from.bytes == 0) return make_mark(context, false);
  Encoder encoder(*context);
  Staged staged = stage(*context, encoder, Memory::buffer_of(from, *context), from.offset, from.bytes);
  return std::make_shared<Download>(context, encoder, std::move(staged), to);
}

}  // namespace treadle::device::webgpu
