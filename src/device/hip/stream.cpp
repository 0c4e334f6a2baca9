#include "device/hip/stream.h"

#include "device/addresses.h"
#include "device/hip/program.h"
#include "device/staging.h"

namespace treadle::device::hip {
namespace {

std::shared_ptr<ihipStream_t> create_handle(int ordinal) {
  const Selected selected(ordinal);
  ihipStream_t* stream = nullptr;
  check(api().hipStreamCreateWithFlags(&stream, stream_non_blocking), "creating a stream");
  return owning(stream, api().hipStreamDestroy);
}

void copy_bytes(void* to, const BufferView& from, ihipStream_t* stream) {
  if (from.bytes > 0) check(api().hipMemcpyAsync(to, address_of(from), from.bytes, copy_by_address, stream), "copying");
}

void enqueue(std::span<const Command> commands, ihipStream_t* stream) {
  for (const Command& command : commands) {
    if (const auto* launch = std::get_if<Launch>(&command)) {
      static_cast<const HipProgram&>(*launch->program).launch(*launch, stream);
    } else if (const auto* copy = std::get_if<Copy>(&command)) {
      copy_bytes(address_of(copy->to), copy->from, stream);
    } else if (const Fill& fill = std::get<Fill>(command); fill.buffer.bytes > 0) {
      check(api().hipMemsetAsync(address_of(fill.buffer), fill.byte, fill.buffer.bytes, stream), "filling");
    }
  }
}

std::shared_ptr<ihipGraph> capture(int ordinal, std::span<const Command> commands) {
  const auto stream = create_handle(ordinal);
  const std::lock_guard lock(capture_mutex());
  check(api().hipStreamBeginCapture(stream.get(), capture_relaxed), "starting a graph");
  ihipGraph* graph = nullptr;
  try {
    enqueue(commands, stream.get());
  } catch (...) {
    if (api().hipStreamEndCapture(stream.get(), &graph) == Result::success) api().hipGraphDestroy(graph);
    throw;
  }
  check(api().hipStreamEndCapture(stream.get(), &graph), "recording a graph");
  return owning(graph, api().hipGraphDestroy);
}

class Graph : public Recording {
 public:
  Graph(int ordinal, std::vector<Command> commands) : commands_(std::move(commands)) {
    const Selected selected(ordinal);
    hipGraphExec* executable = nullptr;
    check(api().hipGraphInstantiateWithFlags(&executable, capture(ordinal, commands_).get(), 0), "preparing a graph");
    executable_ = owning_until_idle(ordinal, executable, api().hipGraphExecDestroy);
  }

  void launch(ihipStream_t* stream) const {
    const std::lock_guard lock(launch_mutex_);
    check(api().hipGraphLaunch(executable_.get(), stream), "launching a graph");
  }

 private:
  std::vector<Command> commands_;
  std::shared_ptr<hipGraphExec> executable_;
  mutable std::mutex launch_mutex_;
};

class Event : public Completion {
 public:
  Event(ihipStream_t* stream, bool timed) {
    ihipEvent_t* event = nullptr;
    check(api().hipEventCreateWithFlags(&event, timed ? 0 : event_without_timing), "creating an event");
    handle_ = owning(event, api().hipEventDestroy);
    check(api().hipEventRecord(event, stream), "marking a stream");
  }

  ihipEvent_t* handle() const { return handle_.get(); }

  // Work that has failed is done too, and waiting for it reports the fault.
  bool is_done() override { return api().hipEventQuery(handle()) != Result::not_ready; }
  void wait() override { check(api().hipEventSynchronize(handle()), "running on the GPU"); }

  double seconds_since(Completion& earlier) override {
    float milliseconds = 0;
    check(api().hipEventElapsedTime(&milliseconds, dynamic_cast<Event&>(earlier).handle(), handle()),
          "reading the time between two timed marks");
    return milliseconds * 1e-3;
  }

 private:
  std::shared_ptr<ihipEvent_t> handle_;
};

class HipStream : public Stream {
 public:
  explicit HipStream(int ordinal)
      : ordinal_(ordinal),
        handle_(create_handle(ordinal)),
        staging_(*this, [ordinal](int64_t bytes) { return allocate_memory(ordinal, bytes, MemoryKind::pinned); }) {}

  void submit(std::span<const Command> commands) override {
    const Selected selected(ordinal_);
    enqueue(commands, handle_.get());
  }

  void replay(const std::shared_ptr<Recording>& recording) override {
    const Selected selected(ordinal_);
    static_cast<const Graph&>(*recording).launch(handle_.get());
  }

  void upload(const void* from, const BufferView& to) override { staging_.upload(from, to); }

  std::shared_ptr<Completion> download(const BufferView& from, void* to) override {
    const Selected selected(ordinal_);
    copy_bytes(to, from, handle_.get());
    return mark(false);
  }

  std::shared_ptr<Completion> mark(bool timed) override {
    const Selected selected(ordinal_);
    return std::make_shared<Event>(handle_.get(), timed);
  }

  bool follow(const Completion& point) override {
    const auto* event = dynamic_cast<const Event*>(&point);
    if (event != nullptr) check(api().hipStreamWaitEvent(handle_.get(), event->handle(), 0), "making a stream wait");
    return event != nullptr;
  }

 private:
  int ordinal_;
  std::shared_ptr<ihipStream_t> handle_;
  StagingRing staging_;
};

}  // namespace

std::unique_ptr<Stream> make_stream(int ordinal) { return std::make_unique<HipStream>(ordinal); }

std::shared_ptr<Recording> make_recording(int ordinal, std::vector<Command> commands) {
  return std::make_shared<Graph>(ordinal, std::move(commands));
}

}  // namespace treadle::device::hip
