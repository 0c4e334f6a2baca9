#include "device/cpu/device.h"

#include <algorithm>

#include "base/error.h"
#include "base/math.h"
#include "base/system.h"
#include "device/cpu/check/device.h"
#include "device/cpu/simd_program.h"
#include "device/cpu/translate.h"

namespace treadle::device::cpu {
namespace {

constexpr int max_threads = 1024;

ir::Capabilities capabilities_of(int threads) {
  return {.compute_units = threads,
          .max_workgroup_size = max_lanes,
          .max_shared_bytes = 1 << 20,
          .max_buffers = 64,
          .max_buffer_bytes = int64_t{1} << 46,
          .max_vector_bytes = 0,
          .float64 = true,
          .multiply_high = true,
          .float_atomics = true,
          .simd_loops = true};
}

Description description_of(InstructionSet instruction_set) {
  Description description = describe_host();
  description.driver = to_string(instruction_set);
  return description;
}

/// Shares large transfers among the threads: one alone would take longer than the kernels that use the data.
class SimdStream : public HostStream {
 public:
  explicit SimdStream(std::shared_ptr<ThreadPool> pool) : pool_(std::move(pool)) {}

  void upload(const void* from, const BufferView& to) override {
    if (to.bytes > 0) copy(static_cast<const std::byte*>(from), address_of(to), to.bytes);
  }

  std::shared_ptr<Completion> download(const BufferView& from, void* to) override {
    if (from.bytes > 0) copy(address_of(from), static_cast<std::byte*>(to), from.bytes);
    return mark(false);
  }

 private:
  void copy(const std::byte* from, std::byte* to, int64_t bytes) const {
    constexpr int64_t block = 1 << 18;
    pool_->run(ceil_div(bytes, block), [&](int64_t begin, int64_t end) {
      std::copy(from + begin * block, from + std::min(end * block, bytes), to + begin * block);
    });
  }

  std::shared_ptr<ThreadPool> pool_;
};

class SimdDevice : public HostDevice {
 public:
  SimdDevice(int threads, InstructionSet instruction_set)
      : HostDevice(description_of(instruction_set), capabilities_of(threads)),
        pool_(std::make_shared<ThreadPool>(threads)),
        instruction_set_(instruction_set) {}

  std::unique_ptr<Stream> create_stream() override { return std::make_unique<SimdStream>(pool_); }

  std::shared_ptr<Program> load(const ir::Kernel& traced, std::string_view /*compiled*/) override {
    require<Unsupported>(!traced.launch.cooperative && traced.launch.cluster_size == 1,
                         "kernel {} needs workgroups that run at once, which the CPU device does not promise",
                         traced.name);
    return std::make_shared<SimdProgram>(Signature::of(traced), translate(traced, capabilities(), instruction_set_),
                                         pool_);
  }

 private:
  std::shared_ptr<ThreadPool> pool_;
  InstructionSet instruction_set_;
};

InstructionSet choose_instruction_set(const std::optional<std::string>& name) {
  const InstructionSet best = best_instruction_set();
  if (!name) return best;
  for (const InstructionSet known : {InstructionSet::baseline, InstructionSet::avx2, InstructionSet::avx512}) {
    if (to_string(known) != *name) continue;
    require<Unsupported>(known <= best, "this processor lacks {}; its best is {}", known, best);
    return known;
  }
  fail("isa must be avx512, avx2 or baseline, got '{}'", *name);
}

}  // namespace

std::vector<Description> enumerate() { return {describe_host()}; }

std::shared_ptr<Device> open(int /*ordinal*/, Settings& settings) {
  if (settings.take("check")) return open_checking_device(settings);
  const int threads = settings.take_integer("threads").value_or(std::min(processor_count(), max_threads));
  require(threads >= 1 && threads <= max_threads, "threads must be from 1 to {}, got {}", max_threads, threads);
  return std::make_shared<SimdDevice>(threads, choose_instruction_set(settings.take("isa")));
}

}  // namespace treadle::device::cpu
