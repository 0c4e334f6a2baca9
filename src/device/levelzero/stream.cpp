#include "device/levelzero/stream.h"

#include <deque>
#include <limits>
#include <mutex>

#include "base/error.h"
#include "device/levelzero/command_list.h"
#include "device/staging.h"

namespace treadle::device::levelzero {
namespace {

using Queue = std::shared_ptr<_ze_command_queue_handle_t>;

constexpr uint64_t forever = std::numeric_limits<uint64_t>::max();
constexpr size_t most_in_flight = 256;

Queue create_queue(const SharedContext& context) {
  const ze_command_queue_desc_t description{.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                            .ordinal = context->adapter.queue_group,
                                            .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
  ze_command_queue_handle_t queue = nullptr;
  check(api().zeCommandQueueCreate(context->handle.get(), context->adapter.device, &description, &queue),
        "creating a queue");
  return owning(queue, api().zeCommandQueueDestroy, context);
}

class Fence : public Completion {
 public:
  /// `ticks` receives the GPU's clock, if the mark is timed.
  Fence(SharedContext context, const Queue& queue, std::shared_ptr<Allocation> ticks)
      : context_(std::move(context)), ticks_(std::move(ticks)) {
    const ze_fence_desc_t description{ZE_STRUCTURE_TYPE_FENCE_DESC};
    ze_fence_handle_t fence = nullptr;
    check(api().zeFenceCreate(queue.get(), &description, &fence), "creating a fence");
    handle_ = owning(fence, api().zeFenceDestroy, queue);
  }

  ze_fence_handle_t handle() const { return handle_.get(); }

  bool is_done() override { return api().zeFenceQueryStatus(handle()) != ZE_RESULT_NOT_READY; }
  void wait() override { check(api().zeFenceHostSynchronize(handle(), forever), "running on the GPU"); }

  double seconds_since(Completion& earlier) override {
    const ze_device_properties_t& clock = context_->adapter.properties;
    const uint64_t valid_bits = forever >> (64 - clock.timestampValidBits);
    return static_cast<double>((ticks() - dynamic_cast<Fence&>(earlier).ticks()) & valid_bits) / clock.timerResolution;
  }

 private:
  uint64_t ticks() const {
    require(ticks_ != nullptr, "only timed marks have a time between them");
    return *static_cast<const uint64_t*>(ticks_->address());
  }

  SharedContext context_;
  std::shared_ptr<Allocation> ticks_;
  std::shared_ptr<_ze_fence_handle_t> handle_;
};

struct ClosedList : Recording {
  explicit ClosedList(const SharedContext& context) : list(context) {}

  CommandList list;
  std::mutex mutex;
  std::shared_ptr<Fence> last_run;
};

class LevelZeroStream : public Stream {
 public:
  explicit LevelZeroStream(SharedContext context)
      : context_(std::move(context)),
        queue_(create_queue(context_)),
        staging_(*this, [this](int64_t bytes) { return allocate_memory(context_, bytes, MemoryKind::pinned); }) {}

  ~LevelZeroStream() override {
    if (!is_exiting() && !in_flight_.empty()) api().zeFenceHostSynchronize(in_flight_.back().done->handle(), forever);
  }

  void submit(std::span<const Command> commands) override {
    run([&](CommandList& list) {
      for (const Command& command : commands) list.append(command);
    });
  }

  void replay(const std::shared_ptr<Recording>& recording) override {
    retire();
    auto& closed = static_cast<ClosedList&>(*recording);
    const std::lock_guard lock(closed.mutex);
    // A list may not be given to a queue while it is still running.
    if (closed.last_run) closed.last_run->wait();
    closed.last_run = execute(closed.list, nullptr);
    in_flight_.push_back({closed.last_run, nullptr, recording});
  }

  void upload(const void* from, const BufferView& to) override { staging_.upload(from, to); }

  std::shared_ptr<Completion> download(const BufferView& from, void* to) override {
    return run([&](CommandList& list) { list.append_copy(from, to); });
  }

  std::shared_ptr<Completion> mark(bool timed) override {
    if (!timed) return in_flight_.empty() ? run([](CommandList&) {}) : in_flight_.back().done;
    const BufferView ticks{allocate_memory(context_, sizeof(uint64_t), MemoryKind::pinned), 0, sizeof(uint64_t)};
    return run([&](CommandList& list) { list.append_timestamp(ticks); }, ticks.allocation);
  }

 private:
  struct Submission {
    std::shared_ptr<Fence> done;
    std::unique_ptr<CommandList> list;
    std::shared_ptr<Recording> recording;  ///< In place of a list.
  };

  std::shared_ptr<Fence> run(FunctionRef<void(CommandList&)> fill, std::shared_ptr<Allocation> ticks = nullptr) {
    retire();
    if (spare_lists_.empty()) spare_lists_.push_back(std::make_unique<CommandList>(context_));
    std::unique_ptr<CommandList> list = std::move(spare_lists_.back());
    spare_lists_.pop_back();
    fill(*list);
    list->close();
    std::shared_ptr<Fence> done = execute(*list, std::move(ticks));
    in_flight_.push_back({done, std::move(list)});
    return done;
  }

  std::shared_ptr<Fence> execute(const CommandList& list, std::shared_ptr<Allocation> ticks) {
    auto done = std::make_shared<Fence>(context_, queue_, std::move(ticks));
    ze_command_list_handle_t handle = list.handle();
    check(api().zeCommandQueueExecuteCommandLists(queue_.get(), 1, &handle, done->handle()), "starting work");
    return done;
  }

  /// Lets go of what finished work used, and throws what went wrong in it.
  void retire() {
    while (!in_flight_.empty() && (in_flight_.size() >= most_in_flight || in_flight_.front().done->is_done())) {
      in_flight_.front().done->wait();
      std::unique_ptr<CommandList> list = std::move(in_flight_.front().list);
      in_flight_.pop_front();
      if (!list) continue;
      list->reset();
      spare_lists_.push_back(std::move(list));
    }
  }

  SharedContext context_;
  Queue queue_;
  std::deque<Submission> in_flight_;
  std::vector<std::unique_ptr<CommandList>> spare_lists_;
  StagingRing staging_;
};

}  // namespace

std::unique_ptr<Stream> make_stream(SharedContext context) {
  return std::make_unique<LevelZeroStream>(std::move(context));
}

std::shared_ptr<Recording> make_recording(const SharedContext& context, std::span<const Command> commands) {
  auto closed = std::make_shared<ClosedList>(context);
  for (const Command& command : commands) closed->list.append(command);
  closed->list.close();
  return closed;
}

}  // namespace treadle::device::levelzero
