#include "treadle/stream.h"

#include "api/arguments.h"
#include "base/error.h"
#include "runtime/streams.h"

namespace treadle {

Device new_stream(const Device& device) {
  const runtime::Context& sibling = *device.context();
  return Device(std::make_shared<runtime::Context>(sibling, sibling.device().create_stream()));
}

Device on_cuda_stream(const Device& device, CUstream_st* stream) {
  device::cuda::CudaDevice& gpu = api::cuda_device(*device.context(), "a CUDA stream");
  // Handles on one stream share their tensors and their pool.
  static std::mutex mutex;
  static std::map<std::pair<const void*, CUstream_st*>, std::weak_ptr<runtime::Context>> borrowed;
  const std::lock_guard lock(mutex);
  std::erase_if(borrowed, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<runtime::Context>& known = borrowed[{&gpu, stream}];
  std::shared_ptr<runtime::Context> context = known.lock();
  if (!context) known = context = std::make_shared<runtime::Context>(*device.context(), gpu.borrow_stream(stream));
  return Device(context);
}

CUstream_st* cuda_stream(const Device& device) {
  runtime::Context& context = *device.context();
  api::cuda_device(context, "a CUDA stream");
  const auto held = context.lock();
  return static_cast<device::cuda::CudaStream&>(context.stream()).share();
}

Event::Event(const Device& stream) : stream_(stream) {
  runtime::Context& context = *stream.context();
  const auto held = context.lock();
  require(!context.is_capturing(), "an event cannot be made while work is being recorded");
  completion_ = context.stream().mark(true);
}

bool Event::is_done() const { return completion_->is_done(); }

void Event::wait() const { completion_->wait(); }

void Event::precede(const Device& stream) const { runtime::order_after(*stream.context(), *completion_); }

double Event::seconds_since(const Event& earlier) const {
  require(&stream_.context()->device() == &earlier.stream_.context()->device(),
          "the two events are on different devices, {} and {}", earlier.stream_.info().name, stream_.info().name);
  earlier.wait();
  wait();
  return completion_->seconds_since(*earlier.completion_);
}

}  // namespace treadle
