#include "device/vulkan/stream.h"

#include <cstring>

#include "base/error.h"
#include "base/log.h"

namespace treadle::device::vulkan {
namespace {

/// Uploads gather until they have staged this much. The host fills one such load while the device copies another.
constexpr int64_t staging_bytes = int64_t{8} << 20;

class Mark : public Completion {
 public:
  Mark(std::shared_ptr<Queue> queue, uint64_t ticket, std::shared_ptr<Batch> timed = nullptr)
      : queue_(std::move(queue)), ticket_(ticket), timed_(std::move(timed)) {}

  bool is_done() override { return queue_->is_done(ticket_); }
  void wait() override { queue_->wait(ticket_); }

  double seconds_since(Completion& earlier) override {
    auto* start = dynamic_cast<Mark*>(&earlier);
    require(start != nullptr && start->timed_ && timed_ && start->queue_ == queue_,
            "only timed marks of one device have a time between them");
    start->wait();
    wait();
    const Adapter& adapter = queue_->context().adapter;
    const uint32_t unused_bits = 64 - adapter.timestamp_bits;
    const int64_t ticks =
        static_cast<int64_t>((timed_->timestamp() - start->timed_->timestamp()) << unused_bits) >> unused_bits;
    return static_cast<double>(ticks) * adapter.properties.limits.timestampPeriod * 1e-9;
  }

 private:
  std::shared_ptr<Queue> queue_;
  uint64_t ticket_;
  std::shared_ptr<Batch> timed_;
};

class Download : public Mark {
 public:
  Download(std::shared_ptr<Queue> queue, uint64_t ticket, std::shared_ptr<Allocation> staged, void* to)
      : Mark(std::move(queue), ticket), staged_(std::move(staged)), to_(to) {}

  void wait() override {
    Mark::wait();
    std::call_once(delivered_, [&] {
      std::memcpy(to_, staged_->address(), staged_->bytes());
      staged_.reset();
    });
  }

 private:
  std::shared_ptr<Allocation> staged_;
  void* to_;
  std::once_flag delivered_;
};

class QueueStream : public Stream {
 public:
  explicit QueueStream(std::shared_ptr<Queue> queue) : queue_(std::move(queue)) {}

  ~QueueStream() override {
    try {
      if (!is_exiting()) flush();
    } catch (const Error& error) {
      warn(error.what());
    }
  }

  void submit(std::span<const Command> commands) override {
    for (const Command& command : commands) batch().add(command);
    flush();
  }

  void replay(const std::shared_ptr<Recording>& recording) override {
    const auto recorded = std::dynamic_pointer_cast<Batch>(recording);
    require(recorded && &recorded->context() == &queue_->context(), "the commands were recorded on another device");
    flush(recorded);
  }

  void upload(const void* from, const BufferView& to) override {
    for (int64_t done = 0; done < to.bytes; done += staging_bytes) {
      const int64_t bytes = std::min(staging_bytes, to.bytes - done);
      const BufferView staged{queue_->allocate(bytes, true), 0, bytes};
      std::memcpy(staged.allocation->address(), static_cast<const char*>(from) + done, bytes);
      batch().add(Copy{staged, to.slice(done, bytes)});
      staged_bytes_ += bytes;
      if (staged_bytes_ < staging_bytes) continue;
      flush();
      queue_->wait(std::exchange(last_full_load_, last_ticket_));
    }
  }

  std::shared_ptr<Completion> download(const BufferView& from, void* to) override {
    if (from.bytes == 0) return mark(false);
    const BufferView staged{queue_->allocate(from.bytes, true), 0, from.bytes};
    batch().add(Copy{from, staged});
    flush();
    return std::make_shared<Download>(queue_, last_ticket_, staged.allocation, to);
  }

  std::shared_ptr<Completion> mark(bool timed) override {
    // A batch of its own, so that the mark keeps nothing else alive.
    std::shared_ptr<Batch> timer;
    if (timed) {
      timer = queue_->start_batch(false);
      timer->add_timestamp();
      timer->end();
    }
    flush(timer);
    return std::make_shared<Mark>(queue_, last_ticket_, timer);
  }

 private:
  Batch& batch() {
    if (!open_) open_ = queue_->start_batch(false);
    return *open_;
  }

  /// Queues what has gathered, and `next` after it.
  void flush(std::shared_ptr<Batch> next = nullptr) {
    std::vector<std::shared_ptr<Batch>> batches;
    if (open_) batches.emplace_back(std::move(open_))->end();
    if (next) batches.push_back(std::move(next));
    staged_bytes_ = 0;
    if (!batches.empty()) last_ticket_ = queue_->submit(std::move(batches));
  }

  std::shared_ptr<Queue> queue_;
  std::shared_ptr<Batch> open_;
  int64_t staged_bytes_ = 0;
  uint64_t last_ticket_ = 0;
  uint64_t last_full_load_ = 0;
};

}  // namespace

std::unique_ptr<Stream> create_stream(std::shared_ptr<Queue> queue) {
  return std::make_unique<QueueStream>(std::move(queue));
}

}  // namespace treadle::device::vulkan
