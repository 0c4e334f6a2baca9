#include "treadle/device.h"

#include "base/error.h"
#include "device/registry.h"
#include "runtime/context.h"

namespace treadle {
namespace {

DeviceInfo info_of(const device::Description& found) {
  return {found.name, found.product, found.driver, found.memory_bytes, found.is_software};
}

}  // namespace

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> all;
  for (const device::Backend& backend : device::backends()) {
    try {
      for (const device::Description& found : backend.enumerate()) all.push_back(info_of(found));
    } catch (const Error& error) {
      all.push_back({.name = std::string(backend.name), .unavailable = error.what()});
    }
  }
  return all;
}

void Recording::replay() const {
  require(captured_ != nullptr, "this recording is empty; make one with Device::record");
  runtime::Context& context = *captured_->context;
  const auto held = context.lock();
  require(!context.is_capturing(), "a recording cannot be replayed into another");
  context.stream().replay(captured_->recording);
  context.watch_status();
}

Device::Device(std::string_view name) : context_(runtime::Context::open(name)) {}

DeviceInfo Device::info() const { return info_of(context_->device().description()); }

std::vector<std::pair<std::string, std::string>> Device::capabilities() const {
  const ir::Capabilities& has = context_->capabilities();
  std::vector<std::string> shapes;
  for (const auto& shape : has.matrix_shapes)
    shapes.push_back(formatted("{}x{}x{} {}", shape.m, shape.n, shape.k, short_name(shape.input)));
  const auto yes_or_no = [](bool present) { return present ? "yes" : "no"; };
  return {{"compute units", std::to_string(has.compute_units)},
          {"workgroup size", std::to_string(has.max_workgroup_size)},
          {"subgroup width", std::to_string(has.subgroup_width)},
          {"cluster size", std::to_string(has.max_cluster_size)},
          {"shared memory", format_bytes(has.max_shared_bytes)},
          {"largest buffer", format_bytes(has.max_buffer_bytes)},
          {"float64", yes_or_no(has.float64)},
          {"matrix shapes", shapes.empty() ? "none" : join(shapes)},
          {"cooperative launches", yes_or_no(has.forward_progress)},
          {"asynchronous copies", yes_or_no(has.async_copy)},
          {"tensor copies", yes_or_no(has.tensor_copy)},
          {"warpgroup products", yes_or_no(has.warpgroup_mma)}};
}

DeviceStatistics Device::statistics() const {
  const auto memory = context_->memory().usage();
  return {memory.in_use,
          memory.peak,
          memory.cached,
          context_->kernels().compiled(),
          context_->kernels().read_from_disk(),
          context_->replays()};
}

void Device::synchronize() const { context_->synchronize(); }
void Device::release_memory() const { context_->memory().release_cached(); }

double Device::time(FunctionRef<void()> work) const {
  const auto held = context_->lock();
  const auto start = context_->stream().mark(true);
  work();
  const auto end = context_->stream().mark(true);
  end->wait();
  return end->seconds_since(*start);
}

Recording Device::record(FunctionRef<void()> work) const {
  Recording recording;
  recording.captured_ = context_->capture(work);
  return recording;
}

}  // namespace treadle
