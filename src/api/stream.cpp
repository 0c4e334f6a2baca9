#include "treadle/stream.h"

#include <bit>

#include "api/arguments.h"
#include "base/error.h"
#include "device/cuda/event.h"
#include "runtime/streams.h"

namespace treadle {
namespace {

/// Its owner may have destroyed it by the time that a point in it is asked for.
class FleetingStream : public device::cuda::CudaStream {
 public:
  FleetingStream(const device::cuda::SharedContext& gpu, CUstream_st* stream)
      : CudaStream(gpu, false, stream), gpu_(gpu) {}

  std::shared_ptr<device::Completion> mark(bool timed) override {
    gpu_->release_when_idle([] {});
    return std::make_shared<device::cuda::Event>(gpu_, nullptr, timed);
  }

 private:
  device::cuda::SharedContext gpu_;
};

}  // namespace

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

Tensor lend_to_cuda_stream(const Tensor& tensor, CUstream_st* stream) {
  const std::optional<Device> device = tensor.device();
  require(device.has_value(), "a tensor on the host cannot be lent to a CUDA stream");
  const Device& home = *device;
  constexpr uintptr_t last_default_stream = 2;
  if (std::bit_cast<uintptr_t>(stream) <= last_default_stream) return tensor.to(on_cuda_stream(home, stream));
  const auto& gpu = api::cuda_device(*home.context(), "a CUDA stream").context();
  return tensor.to(
      Device(std::make_shared<runtime::Context>(*home.context(), std::make_unique<FleetingStream>(gpu, stream))));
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
