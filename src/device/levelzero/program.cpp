#include "device/levelzero/program.h"

#include "base/error.h"
#include "codegen/spirv/kernel.h"
#include "device/addresses.h"

namespace treadle::device::levelzero {
namespace {

std::string take_log(ze_module_build_log_handle_t log) {
  if (log == nullptr) return {};
  const auto owner = owning(log, api().zeModuleBuildLogDestroy);
  size_t size = 0;
  api().zeModuleBuildLogGetString(log, &size, nullptr);
  std::vector<char> text(size + 1);
  api().zeModuleBuildLogGetString(log, &size, text.data());
  return text.data();
}

std::shared_ptr<_ze_module_handle_t> build_module(const SharedContext& context, ze_module_format_t format,
                                                  std::span<const std::byte> code) {
  const bool has_large_buffers = context->adapter.capabilities.max_buffer_bytes > int64_t{1} << 32;
  const ze_module_desc_t description{
      .stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
      .format = format,
      .inputSize = code.size(),
      .pInputModule = reinterpret_cast<const uint8_t*>(code.data()),
      .pBuildFlags = has_large_buffers ? "-ze-opt-greater-than-4GB-buffer-required" : ""};
  ze_module_handle_t module = nullptr;
  ze_module_build_log_handle_t log = nullptr;
  const ze_result_t result =
      api().zeModuleCreate(context->handle.get(), context->adapter.device, &description, &module, &log);
  check(result, formatted("building a module ({})", take_log(log)));
  return owning(module, api().zeModuleDestroy, context);
}

}  // namespace

std::string LevelZeroProgram::compile(const SharedContext& context, const ir::Kernel& traced) {
  const std::vector<uint32_t> words =
      spirv::compile_kernel(traced, context->adapter.capabilities, context->adapter.has_float16);
  const auto module = build_module(context, ZE_MODULE_FORMAT_IL_SPIRV, std::as_bytes(std::span(words)));
  size_t size = 0;
  check(api().zeModuleGetNativeBinary(module.get(), &size, nullptr), "reading machine code");
  std::string code(size, '\0');
  check(api().zeModuleGetNativeBinary(module.get(), &size, reinterpret_cast<uint8_t*>(code.data())),
        "reading machine code");
  return code;
}

LevelZeroProgram::LevelZeroProgram(const SharedContext& context, const ir::Kernel& traced, std::string_view compiled)
    : Program(Signature::of(traced)), max_workgroups_(context->adapter.max_workgroups) {
  const auto module = build_module(context, ZE_MODULE_FORMAT_NATIVE, std::as_bytes(std::span(compiled)));
  const std::string entry = ir::entry_name(traced.name);
  const ze_kernel_desc_t description{.stype = ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = entry.c_str()};
  ze_kernel_handle_t kernel = nullptr;
  check(api().zeKernelCreate(module.get(), &description, &kernel), "finding " + entry);
  kernel_ = owning(kernel, api().zeKernelDestroy, module);
  check(api().zeKernelSetGroupSize(kernel, traced.launch.workgroup_size, 1, 1),
        formatted("giving {} workgroups of {}", entry, traced.launch.workgroup_size));
}

void LevelZeroProgram::append(const Launch& launch, ze_command_list_handle_t list) const {
  require<Unsupported>(launch.workgroups <= max_workgroups_, "kernel {} has {} workgroups, but a launch takes {}",
                       signature().name, launch.workgroups, max_workgroups_);
  const std::vector<uint64_t> words = argument_words(launch);
  const size_t buffers = launch.buffers.size();
  const std::lock_guard lock(arguments_mutex_);
  for (uint32_t i = 0; i < words.size(); ++i) {
    const size_t bytes = i < buffers ? sizeof(void*) : byte_width(signature().scalars[i - buffers].dtype);
    check(api().zeKernelSetArgumentValue(kernel_.get(), i, bytes, &words[i]), "passing an argument");
  }
  const ze_group_count_t grid{static_cast<uint32_t>(launch.workgroups), 1, 1};
  check(api().zeCommandListAppendLaunchKernel(list, kernel_.get(), &grid, nullptr, 0, nullptr), "launching a kernel");
}

}  // namespace treadle::device::levelzero
