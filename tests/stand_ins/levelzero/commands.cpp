// Stands in for the part of libze_loader that builds kernels and runs commands.
#include <cstring>

#include "stand_ins/common/checks.h"
#include "stand_ins/common/memory.h"
#include "stand_ins/common/work_queue.h"
#include "stand_ins/levelzero/gpu.h"
#include "stand_ins/levelzero/kernels.h"

using stand_in::exclusively;
using stand_in::expect;
using stand_in::is_allocated;

struct _ze_module_handle_t {
  std::vector<uint32_t> words;  ///< They also serve as its machine code.
  int kernels = 0;
};

struct _ze_module_build_log_handle_t {
  std::string text;
};

struct _ze_kernel_handle_t {
  ze_module_handle_t module;
  std::shared_ptr<const stand_in::levelzero::HostKernel> code;
  std::vector<uint64_t> arguments;
  uint32_t workgroup_size = 1;
};

struct _ze_command_list_handle_t {
  /// Barriers stand between these.
  std::vector<std::vector<std::function<void()>>> stages{1};
  bool is_closed = false;
  bool is_running = false;
};

struct _ze_command_queue_handle_t {
  stand_in::WorkQueue work;
  int fences = 0;
};

struct _ze_fence_handle_t {
  ze_command_queue_handle_t queue;
  int64_t position = -1;
};

namespace {

constexpr uint32_t compute_group = 1;
constexpr ze_result_t done = ZE_RESULT_SUCCESS;

ze_result_t append(ze_command_list_handle_t list, std::function<void()> work) {
  expect(!list->is_closed, "a closed list was added to");
  list->stages.back().push_back(std::move(work));
  return done;
}

/// Backwards between barriers, which shows a missing one.
void run(_ze_command_list_handle_t& list) {
  for (const auto& stage : list.stages) {
    for (auto work = stage.rbegin(); work != stage.rend(); ++work) (*work)();
  }
  list.is_running = false;
}

template <class Handle>
ze_result_t destroy(Handle* handle, bool is_in_use) {
  expect(!is_in_use, "something was destroyed while it was in use");
  delete handle;
  return done;
}

}  // namespace

ze_result_t zeModuleCreate(ze_context_handle_t, ze_device_handle_t device, const ze_module_desc_t* description,
                           ze_module_handle_t* module, ze_module_build_log_handle_t* log) {
  std::vector<uint32_t> words(description->inputSize / 4);
  std::memcpy(words.data(), description->pInputModule, words.size() * 4);
  *log = new _ze_module_build_log_handle_t;
  if (description->format == ZE_MODULE_FORMAT_IL_SPIRV)
    (*log)->text = stand_in::levelzero::complaint_about(words, device->intel_name);
  if (!(*log)->text.empty()) return ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
  *module = new _ze_module_handle_t{std::move(words)};
  return done;
}

ze_result_t zeModuleDestroy(ze_module_handle_t module) { return destroy(module, module->kernels > 0); }

ze_result_t zeModuleGetNativeBinary(ze_module_handle_t module, size_t* size, uint8_t* code) {
  *size = module->words.size() * 4;
  if (code != nullptr) std::memcpy(code, module->words.data(), *size);
  return done;
}

ze_result_t zeModuleBuildLogGetString(ze_module_build_log_handle_t log, size_t* size, char* text) {
  *size = log->text.size() + 1;
  if (text != nullptr) std::memcpy(text, log->text.c_str(), *size);
  return done;
}

ze_result_t zeModuleBuildLogDestroy(ze_module_build_log_handle_t log) { return destroy(log, false); }

ze_result_t zeKernelCreate(ze_module_handle_t module, const ze_kernel_desc_t* description, ze_kernel_handle_t* kernel) {
  const auto code = std::make_shared<stand_in::levelzero::HostKernel>(module->words, description->pKernelName);
  *kernel = new _ze_kernel_handle_t{module, code, std::vector<uint64_t>(code->parameters().size())};
  ++module->kernels;
  return done;
}

ze_result_t zeKernelDestroy(ze_kernel_handle_t kernel) {
  --kernel->module->kernels;
  return destroy(kernel, false);
}

ze_result_t zeKernelSetGroupSize(ze_kernel_handle_t kernel, uint32_t x, uint32_t y, uint32_t z) {
  kernel->workgroup_size = x;
  return x <= 1024 && y == 1 && z == 1 ? done : ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION;
}

ze_result_t zeKernelSetArgumentValue(ze_kernel_handle_t kernel, uint32_t index, size_t bytes, const void* value) {
  if (index >= kernel->arguments.size()) return ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX;
  if (bytes != kernel->code->parameters()[index].bytes) return ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE;
  std::memcpy(&kernel->arguments[index], value, bytes);
  return done;
}

ze_result_t zeCommandListCreate(ze_context_handle_t, ze_device_handle_t, const ze_command_list_desc_t* description,
                                ze_command_list_handle_t* list) {
  expect(description->commandQueueGroupOrdinal == compute_group, "a list is for queues that cannot compute");
  *list = new _ze_command_list_handle_t;
  return done;
}

ze_result_t zeCommandListDestroy(ze_command_list_handle_t list) { return destroy(list, list->is_running); }

ze_result_t zeCommandListClose(ze_command_list_handle_t list) {
  expect(list->stages.back().empty(), "a list ends without a barrier, so the next may overlap it");
  list->is_closed = true;
  return done;
}

ze_result_t zeCommandListReset(ze_command_list_handle_t list) {
  expect(!list->is_running, "a running list was reset");
  *list = {};
  return done;
}

ze_result_t zeCommandListAppendBarrier(ze_command_list_handle_t list, ze_event_handle_t, uint32_t, ze_event_handle_t*) {
  list->stages.emplace_back();
  return done;
}

ze_result_t zeCommandListAppendMemoryCopy(ze_command_list_handle_t list, void* to, const void* from, size_t bytes,
                                          ze_event_handle_t, uint32_t, ze_event_handle_t*) {
  return append(list, [=] {
    expect(is_allocated(from, bytes), "a copy reads freed memory");
    std::memcpy(to, from, bytes);
  });
}

ze_result_t zeCommandListAppendMemoryFill(ze_command_list_handle_t list, void* to, const void* pattern,
                                          size_t pattern_bytes, size_t bytes, ze_event_handle_t, uint32_t,
                                          ze_event_handle_t*) {
  if (pattern_bytes != 1) return ZE_RESULT_ERROR_INVALID_SIZE;
  return append(list, [=, byte = *static_cast<const uint8_t*>(pattern)] {
    expect(is_allocated(to, bytes), "a fill writes freed memory");
    std::memset(to, byte, bytes);
  });
}

ze_result_t zeCommandListAppendLaunchKernel(ze_command_list_handle_t list, ze_kernel_handle_t kernel,
                                            const ze_group_count_t* grid, ze_event_handle_t, uint32_t,
                                            ze_event_handle_t*) {
  return append(list, [code = std::weak_ptr(kernel->code), arguments = kernel->arguments, groups = grid->groupCountX,
                       size = kernel->workgroup_size] {
    expect(!code.expired(), "a kernel was destroyed before it ran");
    code.lock()->run(arguments, groups, size);
  });
}

ze_result_t zeCommandListAppendWriteGlobalTimestamp(ze_command_list_handle_t list, uint64_t* to, ze_event_handle_t,
                                                    uint32_t, ze_event_handle_t*) {
  return append(list, [to] {
    expect(is_allocated(to, sizeof *to), "a time is written to freed memory");
    *to = stand_in::nanoseconds() % (uint64_t{1} << 36);
  });
}

ze_result_t zeCommandQueueCreate(ze_context_handle_t, ze_device_handle_t, const ze_command_queue_desc_t* description,
                                 ze_command_queue_handle_t* queue) {
  expect(description->ordinal == compute_group, "a queue cannot compute");
  *queue = new _ze_command_queue_handle_t;
  return done;
}

ze_result_t zeCommandQueueDestroy(ze_command_queue_handle_t queue) {
  return destroy(queue, queue->fences > 0 || !queue->work.has_reached(queue->work.end()));
}

ze_result_t zeCommandQueueExecuteCommandLists(ze_command_queue_handle_t queue, uint32_t count,
                                              ze_command_list_handle_t* lists, ze_fence_handle_t fence) {
  const auto held = exclusively();
  for (const ze_command_list_handle_t list : std::span(lists, count)) {
    expect(list->is_closed && !list->is_running, "a list is open, or still running");
    list->is_running = true;
    fence->position = queue->work.push([list] { run(*list); });
  }
  return fence->queue == queue ? done : ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT;
}

ze_result_t zeFenceCreate(ze_command_queue_handle_t queue, const ze_fence_desc_t*, ze_fence_handle_t* fence) {
  const auto held = exclusively();
  *fence = new _ze_fence_handle_t{queue};
  ++queue->fences;
  return done;
}

ze_result_t zeFenceDestroy(ze_fence_handle_t fence) {
  const auto held = exclusively();
  --fence->queue->fences;
  return destroy(fence, !fence->queue->work.has_reached(fence->position));
}

ze_result_t zeFenceQueryStatus(ze_fence_handle_t fence) {
  const auto held = exclusively();
  return fence->queue->work.poll(fence->position) ? done : ZE_RESULT_NOT_READY;
}

ze_result_t zeFenceHostSynchronize(ze_fence_handle_t fence, uint64_t) {
  const auto held = exclusively();
  fence->queue->work.run_until(fence->position);
  return done;
}
