#include "device/webgpu/webgpu_device.h"

#include "base/error.h"
#include "base/file.h"
#include "base/math.h"
#include "device/webgpu/command_list.h"
#include "device/webgpu/probe.h"
#include "device/webgpu/resources.h"
#include "device/webgpu/stream.h"

namespace treadle::device::webgpu {
namespace {

using codegen::wgsl::Dialect;

ir::Capabilities capabilities_of(const Adapter& adapter) {
  const api::Limits& limits = adapter.limits;
  const auto binding_bytes = static_cast<int64_t>(std::min(limits.storage_binding_bytes, limits.buffer_bytes));
  return {// WebGPU does not tell. Too many costs a small GPU little; too few leaves a large one idle.
          .compute_units = adapter.is_discrete ? 96 : 16,
          .max_workgroup_size = static_cast<int>(std::min(limits.workgroup_invocations, limits.workgroup_size_x)),
          .max_shared_bytes = limits.workgroup_bytes,
          .max_buffers = static_cast<int>(std::min(limits.storage_buffers, 64U)),
          .max_buffer_bytes = std::min<int64_t>(binding_bytes, INT32_MAX) / buffer_alignment * buffer_alignment,
          .subgroup_width = adapter.features.subgroups ? least_subgroup_width(adapter) : 0,
          .float64 = adapter.features.float64};
}

}  // namespace

WebGpuDevice::WebGpuDevice(const Adapter& adapter, Options options)
    : adapter_(adapter), options_(std::move(options)), description_(adapter.description) {
  if (options_.default_limits) {
    context_ = std::make_shared<Context>(adapter, Features{}, default_limits());
  } else {
    context_ = std::make_shared<Context>(adapter, adapter.features, adapter.limits);
    capabilities_ = capabilities_of(adapter);
    capabilities_.slow_compiler = adapter.description.is_software;
    max_allocation_bytes_ = static_cast<int64_t>(std::min<uint64_t>(adapter.limits.buffer_bytes, uint64_t{1} << 48));
    target_.dialect = wgpu().is_browser ? Dialect::browser : Dialect::wgpu;
    target_.native.float16 = adapter.features.float16;
    target_.native.int64 = adapter.features.int64;
    if (adapter.is_vulkan) target_.native.partial_access = ir::PartialAccess::loads_and_stores;
  }
  placeholders_ = std::make_shared<Memory>(context_, capabilities_.max_buffers * buffer_alignment);
}

std::shared_ptr<WebGpuDevice> WebGpuDevice::open(const Adapter& adapter, Options options) {
  std::shared_ptr<WebGpuDevice> device(new WebGpuDevice(adapter, std::move(options)));
  if (adapter.description.is_software) device->probe_software_driver();
  return device;
}

void WebGpuDevice::probe_software_driver() {
  require_long_loops(*this);
  if (capabilities_.subgroup_width > 0) capabilities_.subgroup_width = measure_subgroup_width(*this);
  // With subgroups of 16, lavapipe overruns its stack when it compiles 64-bit arithmetic.
  if (capabilities_.subgroup_width >= 16) capabilities_.float64 = target_.native.int64 = false;
}

std::shared_ptr<Allocation> WebGpuDevice::allocate(int64_t bytes, MemoryKind kind) {
  require<Unsupported>(kind == MemoryKind::device, "WebGPU has no pinned or managed memory; use device memory");
  require<OutOfMemory>(bytes <= max_allocation_bytes_ / buffer_alignment * buffer_alignment,
                       "{} is over the limit of {} for one buffer on {}; use a smaller batch, or another device",
                       format_bytes(bytes), format_bytes(max_allocation_bytes_), description_.name);
  return with_context(formatted("allocating {}", format_bytes(bytes)),
                      [&] { return std::make_shared<Memory>(context_, bytes); });
}

std::unique_ptr<Stream> WebGpuDevice::create_stream() { return make_stream(shared_from_this()); }

std::shared_ptr<Recording> WebGpuDevice::record(std::vector<Command> commands) {
  return std::make_shared<CommandList>(*this, commands);
}

std::string WebGpuDevice::compiler_identity() const {
  if (!options_.shader_folder.empty()) return {};
  return formatted("wgsl {} {} {} {} {}", description_.product, description_.driver, options_.default_limits,
                   capabilities_.subgroup_width, context_->features().list());
}

std::string WebGpuDevice::compile(const ir::Kernel& traced) {
  const auto buffers = std::ssize(traced.declared(ir::Op::global));
  require<Unsupported>(buffers <= capabilities_.max_buffers, "kernel {} has {} buffers, but {} binds at most {}",
                       traced.name, buffers, description_.name, capabilities_.max_buffers);
  require<Unsupported>(shared_bytes(traced) <= capabilities_.max_shared_bytes,
                       "kernel {} needs {} bytes of shared memory, but {} has {}", traced.name, shared_bytes(traced),
                       description_.name, capabilities_.max_shared_bytes);
  require<Unsupported>(!traced.launch.cooperative && traced.launch.cluster_size == 1,
                       "kernel {} has workgroups that wait for each other, which WebGPU cannot promise to run",
                       traced.name);
  std::string source = codegen::wgsl::generate(traced, capabilities_, target_);
  if (!options_.shader_folder.empty()) write_browser_shader(traced);
  return source;
}

void WebGpuDevice::write_browser_shader(const ir::Kernel& traced) const {
  // No browser has float64, so such a kernel has no shader there.
  for (const ir::Instruction& instruction : traced.instructions) {
    if (instruction.type.dtype == DType::f64) return;
  }
  const std::string source = codegen::wgsl::generate(traced, capabilities_, {.bind_all_writable = true});
  write_file(formatted("{}/{}_{}.wgsl", options_.shader_folder, traced.name.substr(0, 64), Digest().add(source)),
             source);
}

std::shared_ptr<Program> WebGpuDevice::load(const ir::Kernel& traced, std::string_view compiled) {
  return with_context(formatted("kernel {}", traced.name),
                      [&] { return std::make_shared<Pipeline>(context_, Signature::of(traced), compiled); });
}

}  // namespace treadle::device::webgpu
