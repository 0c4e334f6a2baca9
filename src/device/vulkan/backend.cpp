#include "device/vulkan/backend.h"

#include "base/error.h"
#include "device/vulkan/device.h"
#include "ir/trace.h"

namespace treadle::device::vulkan {
namespace {

/// Some versions of lavapipe end every loop after 65,535 rounds, without a word. Running one finds out.
void require_long_loops(Device& device) {
  constexpr uint32_t rounds = 70000;
  const auto step = [](const auto& state) { return state * 3 + 1; };
  const ir::Kernel kernel =
      ir::trace("long_loop", {}, DType::i32, device.capabilities(), [&](const kernel::Builder& k) {
        const kernel::Variable state = k.variable(k.value(DType::u32, 0));
        k.loop(rounds, [&](const kernel::Index&) { state.set(step(state.get())); });
        k.global(0, DType::u32, 1).store(0, state.get());
      });
  const BufferView result{device.allocate(sizeof(uint32_t), MemoryKind::device), 0, sizeof(uint32_t)};
  const std::unique_ptr<Stream> stream = device.create_stream();
  stream->submit(std::vector<Command>{Launch{device.load(kernel, device.compile(kernel)), 1, {result}}});
  uint32_t got = 0;
  stream->download(result, &got)->wait();

  uint32_t expected = 0;
  for (uint32_t i = 0; i < rounds; ++i) expected = step(expected);
  require<Unsupported>(got == expected,
                       "this lavapipe ({}) ends loops after 65,535 iterations, which gives wrong results; use Mesa 26 "
                       "or later, such as conda-forge's mesa-lavapipe",
                       device.description().driver);
}

}  // namespace

std::vector<Description> enumerate() {
  const Instance& instance = Instance::get(false);
  std::vector<Description> devices;
  for (int ordinal = 0; ordinal < std::ssize(instance.physical_devices()); ++ordinal)
    devices.push_back(describe(instance, ordinal));
  return devices;
}

std::shared_ptr<Device> open(int ordinal, Settings& settings) {
  Instance& instance = Instance::get(settings.take("validate").has_value());
  const auto context =
      std::make_shared<Context>(instance, examine(instance, ordinal, settings.take("minimal").has_value()));
  std::shared_ptr<Device> device = create_device(context);
  if (context->adapter.is_lavapipe) require_long_loops(*device);
  return device;
}

}  // namespace treadle::device::vulkan
