#include "device/cuda/event.h"

namespace treadle::device::cuda {

Event::Event(SharedContext context, CUstream_st* stream, bool timed) : context_(std::move(context)) {
  const Context::Scope scope(*context_);
  CUevent_st* event = nullptr;
  check(driver().cuEventCreate(&event, timed ? 0 : event_without_timing), "creating an event");
  handle_.reset(event, [context = context_](CUevent_st* created) {
    context->release([&] { driver().cuEventDestroy_v2(created); });
  });
  check(driver().cuEventRecord(event, stream), "marking a stream");
}

bool Event::is_done() {
  const Context::Scope scope(*context_);
  // Work that has failed is done too, and waiting for it reports the fault.
  return driver().cuEventQuery(handle()) != Result::not_ready;
}

void Event::wait() {
  const Context::Scope scope(*context_);
  check(driver().cuEventSynchronize(handle()), "running on the GPU");
}

double Event::seconds_since(Completion& earlier) {
  const Context::Scope scope(*context_);
  float milliseconds = 0;
  check(driver().cuEventElapsedTime(&milliseconds, dynamic_cast<Event&>(earlier).handle(), handle()),
        "reading the time between two timed marks");
  return milliseconds * 1e-3;
}

}  // namespace treadle::device::cuda
