#include "device/webgpu/context.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/math.h"
#include "device/exiting.h"

namespace treadle::device::webgpu {
namespace {

constexpr int64_t smallest_spare = 4096;
constexpr int64_t largest_spare = 16 << 20;
constexpr size_t most_spares = 8;

struct Report {
  uint32_t type;
  std::string message;
};

/// wgpu reports an error during the call that causes it. Its error scopes are shared between threads; this is not.
thread_local std::optional<Report> reported;

void on_error(const api::Device* /*device*/, uint32_t type, api::String message, void* /*data*/, void* /*unused*/) {
  if (!reported) reported = Report{type, std::string(message.view())};
}

struct Request {
  api::Device device = nullptr;
  std::string refusal;
};

void on_device(uint32_t status, api::Device device, api::String message, void* data, void* /*unused*/) {
  *static_cast<Request*>(data) = {status == api::success ? device : nullptr, std::string(message.view())};
}

}  // namespace

void Context::Loss::record(std::string_view first_cause) {
  const std::scoped_lock lock(mutex);
  if (!happened) cause = first_cause;
  happened = true;
}

Context::Context(const Adapter& adapter, const Features& features, const api::Limits& limits)
    : name_(adapter.description.name), features_(features) {
  const std::vector<uint32_t> feature_list = features.list();
  const auto on_lost = [](const api::Device*, uint32_t, api::String message, void* data, void*) {
    static_cast<Loss*>(data)->record(message.view());
  };
  const api::DeviceDescriptor descriptor{.feature_count = feature_list.size(),
                                         .features = feature_list.data(),
                                         .limits = &limits,
                                         .on_lost = {.function = on_lost, .data = &loss_},
                                         .on_error = {.function = on_error}};
  Request request;
  call([&] { wgpu().AdapterRequestDevice(adapter.handle, &descriptor, {.function = on_device, .data = &request}); });
  require<Unsupported>(request.device != nullptr, "{} could not be opened: {}; update its driver",
                       adapter.description.product, request.refusal);
  device_.reset(request.device);
  watch_for_exit();
  call([&] { queue_.reset(wgpu().DeviceGetQueue(device())); });
}

void Context::call(FunctionRef<void()> calls) const {
  if (!loss_.happened && !survives_panic(calls)) loss_.record("wgpu-native panicked, and printed why");
  const std::optional<Report> report = std::exchange(reported, std::nullopt);
  if (loss_.happened) fail_as_lost({});
  if (!report) return;
  require<OutOfMemory>(report->type != api::out_of_memory_error,
                       "{} is out of memory; free some, or use a smaller model or batch", name_);
  throw Refusal(report->message);
}

void Context::fail_as_lost(std::string_view cause) const {
  loss_.record(cause);
  fail<DeviceLost>("{} was lost ({}); open the device again. If a long kernel reset the driver, use smaller inputs",
                   name_, loss_.cause);
}

Owned<api::Buffer> Context::create_buffer(int64_t bytes, uint64_t usage) const {
  return create(wgpu().DeviceCreateBuffer, {.usage = usage, .size = static_cast<uint64_t>(bytes)});
}

Readable Context::take_readable(int64_t bytes) const {
  const int64_t capacity = bytes <= largest_spare ? ceil_power_of_two(std::max(bytes, smallest_spare)) : bytes;
  std::unique_lock lock(spares_mutex_);
  if (const auto spare = std::ranges::find(spares_, capacity, &Readable::capacity); spare != spares_.end()) {
    Readable taken = std::move(*spare);
    spares_.erase(spare);
    return taken;
  }
  lock.unlock();
  return {create_buffer(capacity, api::usage::map_read | api::usage::copy_destination), capacity};
}

void Context::keep_readable(Readable readable) const {
  if (readable.capacity > largest_spare) return;
  const std::scoped_lock lock(spares_mutex_);
  if (spares_.size() == most_spares) spares_.erase(spares_.begin());
  spares_.push_back(std::move(readable));
}

uint64_t Context::submit(Owned<api::CommandBuffer> commands) const {
  const api::CommandBuffer handle = commands.get();
  uint64_t submission = 0;
  call([&] { submission = wgpu().QueueSubmitForIndex(queue(), commands ? 1 : 0, &handle); });
  return submission;
}

void Context::poll(const uint64_t* submission) const {
  call([&] { wgpu().DevicePoll(device(), submission != nullptr ? 1 : 0, submission); });
}

}  // namespace treadle::device::webgpu
