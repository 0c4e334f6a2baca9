#include "support/assembling_device.h"

#include <algorithm>

#include "base/system.h"
#include "support/devices.h"
#include "support/ptxas.h"

namespace treadle::testing {
namespace {

using ir::Op;

constexpr int sample_period = 8;

bool is_offered(const ir::Instruction& instruction, int sm) {
  const Op op = instruction.op;
  if (instruction.type.role == ir::FragmentRole::a) return sm >= 80 || instruction.type.dtype == DType::f16;
  if (op >= Op::copy_async && op <= Op::copy_wait) return sm >= 80;
  // Later chips only imitate multicasts, and ptxas says so.
  const bool multicasts = op == Op::tensor_load && instruction.attribute(0) != 0;
  if (multicasts || (op >= Op::warpgroup_fence && op <= Op::set_registers)) return sm == 90;
  return op < Op::mbarrier_init || sm >= 90;
}

bool fits(const ir::Kernel& kernel, int sm) {
  const ir::Capabilities has = ptx::capabilities_of(sm);
  const ir::LaunchShape& launch = kernel.launch;
  const int resident_invocations = sm == 75 ? 1024 : sm == 120 ? 1536 : 2048;
  return shared_bytes(kernel) <= has.max_shared_bytes && launch.cluster_size <= has.max_cluster_size &&
         launch.resident_workgroups * launch.workgroup_size <= resident_invocations &&
         std::ranges::all_of(kernel.instructions, [&](const auto& instruction) { return is_offered(instruction, sm); });
}

class AssemblingDevice : public device::Device {
 public:
  explicit AssemblingDevice(std::shared_ptr<Device> emulator) : emulator_(std::move(emulator)) {}

  const device::Description& description() const override { return emulator_->description(); }
  const ir::Capabilities& capabilities() const override { return emulator_->capabilities(); }
  std::shared_ptr<device::Allocation> allocate(int64_t bytes, device::MemoryKind kind) override {
    return emulator_->allocate(bytes, kind);
  }
  std::unique_ptr<device::Stream> create_stream() override { return emulator_->create_stream(); }
  std::shared_ptr<device::Recording> record(std::vector<device::Command> commands) override {
    return emulator_->record(std::move(commands));
  }
  std::string compiler_identity() const override { return emulator_->compiler_identity(); }
  std::string compile(const ir::Kernel& traced) override { return emulator_->compile(traced); }

  /// The architecture that the emulator stands for comes first, and a sample goes to each other one that could run it.
  std::shared_ptr<device::Program> load(const ir::Kernel& traced, std::string_view compiled) override {
    auto program = emulator_->load(traced, compiled);
    const Digest digest = digest_of(traced);
    if (!takes_all_ && digest.low % sample_period != 0) return program;
    const int own = capabilities().warpgroup_mma ? 90 : capabilities().async_copy ? 80 : 75;
    for (const int sm : {75, 80, 90, 120}) {
      if (sm == own || (digest.high % sample_period == 0 && fits(traced, sm))) assemble(traced, sm);
    }
    return program;
  }

 private:
  std::shared_ptr<Device> emulator_;
  bool takes_all_ = is_full_run() || environment("TREADLE_TEST_KEEP_PTX").has_value();
};

}  // namespace

std::shared_ptr<device::Device> with_ptxas(std::shared_ptr<device::Device> emulator) {
  const int width = emulator->capabilities().subgroup_width;
  if (width != 0 && width != ptx::warp_size) return emulator;
  return std::make_shared<AssemblingDevice>(std::move(emulator));
}

}  // namespace treadle::testing
