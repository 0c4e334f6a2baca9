#include "device/webgpu/probe.h"

#include "base/error.h"
#include "device/webgpu/library.h"
#include "ir/trace.h"

namespace treadle::device::webgpu {
namespace {

using kernel::Builder;

/// The IR has no way to ask, since its kernels are told the width.
constexpr std::string_view subgroup_width_shader = R"(
@group(0) @binding(0) var<storage, read_write> word: u32;

@compute @workgroup_size(128)
fn main(@builtin(local_invocation_index) local_id: u32, @builtin(subgroup_size) width: u32) {
  if local_id == 0u { word = width; }
}
)";

uint32_t run_on_word(Device& device, std::shared_ptr<Program> program, uint32_t word) {
  const BufferView view{device.allocate(sizeof word, MemoryKind::device), 0, sizeof word};
  const std::unique_ptr<Stream> stream = device.create_stream();
  stream->upload(&word, view);
  stream->submit(std::vector<Command>{Launch{std::move(program), 1, {view}}});
  stream->download(view, &word)->wait();
  return word;
}

}  // namespace

void require_long_loops(Device& device) {
  constexpr uint32_t passes = 70000;
  // Each step depends on the last in a way that no compiler sums up, so the loop really runs.
  const auto step = [](const auto& state) { return state * 1664525U + (state >> 7); };
  const ir::Kernel counter = ir::trace("long_loop", {}, DType::i32, device.capabilities(), [&](const Builder& k) {
    const kernel::Buffer word = k.global(0, DType::u32, 1);
    const kernel::Variable state = k.variable(word.load(0));
    k.loop(passes, [&](const kernel::Index&) { state.set(step(state.get())); });
    word.store(0, state.get());
  });
  uint32_t expected = 1;
  for (uint32_t i = 0; i < passes; ++i) expected = step(expected);
  require<Unsupported>(run_on_word(device, device.load(counter, device.compile(counter)), 1) == expected,
                       "this lavapipe ({}) ends loops after 65,535 passes, which gives wrong results; install a newer "
                       "one, such as conda-forge's mesa-lavapipe 26, and choose it with VK_DRIVER_FILES",
                       device.description().driver);
}

int measure_subgroup_width(Device& device) {
  const ir::Kernel signature = ir::trace("subgroup_width", {}, DType::i32, device.capabilities(),
                                         [](const Builder& k) { k.global(0, DType::u32, 1); });
  const std::string source = formatted("{}{}", wgpu().is_browser ? "enable subgroups;" : "", subgroup_width_shader);
  return static_cast<int>(run_on_word(device, device.load(signature, source), 0));
}

}  // namespace treadle::device::webgpu
