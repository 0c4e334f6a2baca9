// Stands in for libamdhip64, with one GPU of each kind.
#include "device/hip/runtime.h"

#include <algorithm>
#include <cstring>
#include <list>
#include <memory>

#include "stand_ins/common/checks.h"
#include "stand_ins/common/host_kernel.h"
#include "stand_ins/common/memory.h"
#include "stand_ins/common/work_queue.h"
#include "stand_ins/hip/code_object.h"

struct ihipGraph {
  std::vector<std::function<void()>> work;
};

struct hipGraphExec : ihipGraph {};

struct ihipStream_t {
  int device;
  std::shared_ptr<stand_in::WorkQueue> queue = std::make_shared<stand_in::WorkQueue>();
  std::unique_ptr<ihipGraph> captured;
};

struct ihipEvent_t {
  bool is_timed;
  std::shared_ptr<stand_in::WorkQueue> queue;
  int64_t position = 0;
  std::shared_ptr<uint64_t> time = std::make_shared<uint64_t>();
};

struct ihipModuleSymbol_t {
  int device;
  stand_in::hip::CodeObject header;
  stand_in::Entry* entry;
};

struct ihipModule_t {
  std::shared_ptr<ihipModuleSymbol_t> function;
};

namespace stand_in::hip {
namespace {

using treadle::device::hip::DeviceProperties;
using treadle::device::hip::Result;
using enum Result;

struct Gpu {
  std::string_view architecture;
  unsigned wave_width;
};

constexpr std::array<Gpu, 5> gpus{{{"gfx90a:sramecc+:xnack-", 64},
                                   {"gfx942:sramecc+:xnack-", 64},
                                   {"gfx1100", 32},
                                   {"gfx1201", 32},
                                   {"gfx1030", 32}}};

thread_local int current_device = 0;
int captures = 0;
auto& queues = *new std::list<std::shared_ptr<WorkQueue>>;

Result enqueue(ihipStream_t* stream, std::function<void()> work) {
  const auto held = exclusively();
  if (stream->captured) {
    stream->captured->work.push_back(std::move(work));
  } else {
    stream->queue->push(std::move(work));
  }
  return success;
}

Result allocate_into(void** address, size_t bytes) {
  const auto held = exclusively();
  return (*address = allocate(bytes)) != nullptr ? success : out_of_memory;
}

template <class Handle>
Result destroy(Handle* handle) {
  const auto held = exclusively();
  delete handle;
  return success;
}

}  // namespace

STAND_IN_API const char* hipGetErrorString(Result result) {
  return result == out_of_memory ? "out of memory" : "refused";
}

STAND_IN_API Result hipRuntimeGetVersion(int* version) { return *version = 60342134, success; }
STAND_IN_API Result hipGetDeviceCount(int* count) { return *count = gpus.size(), success; }
STAND_IN_API Result hipGetDevice(int* device) { return *device = current_device, success; }
STAND_IN_API Result hipSetDevice(int device) { return current_device = device, success; }

STAND_IN_API Result hipGetDevicePropertiesR0600(DeviceProperties* properties, int device) {
  *properties = {.name = {"Stand-in"},
                 .memory_bytes = memory_bytes,
                 .shared_bytes = 64 << 10,
                 .wave_width = static_cast<int>(gpus.at(device).wave_width),
                 .max_workgroup_size = 1024,
                 .compute_units = 4};
  std::ranges::copy(gpus.at(device).architecture, properties->architecture.begin());
  return success;
}

STAND_IN_API Result hipDeviceSynchronize() {
  const auto held = exclusively();
  expect(captures == 0, "the GPU was waited for while a graph was captured");
  for (const auto& queue : queues) queue->run_until(queue->end());
  queues.remove_if([](const auto& queue) { return queue.use_count() == 1; });
  return success;
}

STAND_IN_API Result hipMalloc(void** address, size_t bytes) { return allocate_into(address, bytes); }
STAND_IN_API Result hipMallocManaged(void** address, size_t bytes, uint32_t) { return allocate_into(address, bytes); }
STAND_IN_API Result hipHostMalloc(void** address, size_t bytes, uint32_t) { return allocate_into(address, bytes); }

STAND_IN_API Result hipFree(void* address) {
  const auto held = exclusively();
  release(address);
  return success;
}
STAND_IN_API Result hipHostFree(void* address) { return hipFree(address); }

STAND_IN_API Result hipMemcpyAsync(void* to, const void* from, size_t bytes, uint32_t, ihipStream_t* stream) {
  return enqueue(stream, [=] {
    expect(is_allocated(from, bytes), "a copy reads freed memory");
    std::memcpy(to, from, bytes);
  });
}

STAND_IN_API Result hipMemsetAsync(void* to, int byte, size_t bytes, ihipStream_t* stream) {
  return enqueue(stream, [=] {
    expect(is_allocated(to, bytes), "a fill writes freed memory");
    std::memset(to, byte, bytes);
  });
}

STAND_IN_API Result hipStreamCreateWithFlags(ihipStream_t** stream, uint32_t) {
  const auto held = exclusively();
  *stream = new ihipStream_t{current_device};
  queues.push_back((*stream)->queue);
  return success;
}
STAND_IN_API Result hipStreamDestroy(ihipStream_t* stream) { return destroy(stream); }

STAND_IN_API Result hipStreamWaitEvent(ihipStream_t* stream, ihipEvent_t* event, uint32_t) {
  return enqueue(stream, [point = *event] { point.queue->run_until(point.position); });
}

STAND_IN_API Result hipStreamBeginCapture(ihipStream_t* stream, uint32_t) {
  const auto held = exclusively();
  stream->captured = std::make_unique<ihipGraph>();
  ++captures;
  return success;
}

STAND_IN_API Result hipStreamEndCapture(ihipStream_t* stream, ihipGraph** graph) {
  const auto held = exclusively();
  *graph = stream->captured.release();
  --captures;
  return success;
}

STAND_IN_API Result hipEventCreateWithFlags(ihipEvent_t** event, uint32_t flags) {
  *event = new ihipEvent_t{(flags & treadle::device::hip::event_without_timing) == 0};
  return success;
}
STAND_IN_API Result hipEventDestroy(ihipEvent_t* event) { return destroy(event); }

STAND_IN_API Result hipEventRecord(ihipEvent_t* event, ihipStream_t* stream) {
  const auto held = exclusively();
  event->queue = stream->queue;
  event->position = stream->queue->push([time = event->time] { *time = nanoseconds(); });
  return success;
}

STAND_IN_API Result hipEventQuery(ihipEvent_t* event) {
  const auto held = exclusively();
  return event->queue->poll(event->position) ? success : not_ready;
}

STAND_IN_API Result hipEventSynchronize(ihipEvent_t* event) {
  const auto held = exclusively();
  event->queue->run_until(event->position);
  return success;
}

STAND_IN_API Result hipEventElapsedTime(float* milliseconds, ihipEvent_t* start, ihipEvent_t* end) {
  if (!start->is_timed || !end->is_timed) return invalid_value;
  *milliseconds = static_cast<float>(*end->time - *start->time) * 1e-6F;
  return *start->time != 0 && *end->time != 0 ? success : not_ready;
}

STAND_IN_API Result hipGraphInstantiateWithFlags(hipGraphExec** executable, ihipGraph* graph, unsigned long long) {
  *executable = new hipGraphExec{*graph};
  return success;
}

STAND_IN_API Result hipGraphLaunch(hipGraphExec* executable, ihipStream_t* stream) {
  for (const auto& work : executable->work) enqueue(stream, work);
  return success;
}
STAND_IN_API Result hipGraphDestroy(ihipGraph* graph) { return destroy(graph); }
STAND_IN_API Result hipGraphExecDestroy(hipGraphExec* executable) { return destroy(executable); }

STAND_IN_API Result hipModuleLoadData(ihipModule_t** module, const void* image) {
  CodeObject header;
  std::memcpy(&header, image, sizeof header);
  if (header.architecture.data() != gpus.at(current_device).architecture) return no_binary_for_gpu;
  Entry* const entry = load_entry({static_cast<const char*>(image) + sizeof header, header.library_bytes});
  *module = new ihipModule_t{std::make_shared<ihipModuleSymbol_t>(ihipModuleSymbol_t{current_device, header, entry})};
  return success;
}
STAND_IN_API Result hipModuleUnload(ihipModule_t* module) { return destroy(module); }

STAND_IN_API Result hipModuleGetFunction(ihipModuleSymbol_t** function, ihipModule_t* module, const char* name) {
  *function = module->function.get();
  return std::string_view(name) == (*function)->header.function.data() ? success : not_found;
}

STAND_IN_API Result hipModuleLaunchKernel(ihipModuleSymbol_t* function, uint32_t groups, uint32_t rows, uint32_t layers,
                                          uint32_t size, uint32_t height, uint32_t depth, uint32_t,
                                          ihipStream_t* stream, void** arguments, void**) {
  expect(function->device == current_device && stream->device == current_device, "another GPU is current");
  if (groups == 0 || rows * layers * height * depth != 1 || size > function->header.workgroup_size)
    return invalid_configuration;
  const std::string kinds = function->header.parameters.data();
  std::vector<void*> words(kinds.size());
  for (size_t i = 0; i < kinds.size(); ++i)
    std::memcpy(static_cast<void*>(&words[i]), arguments[i], kinds[i] == '4' ? 4 : 8);
  const Grid grid{groups, size, gpus.at(current_device).wave_width};
  return enqueue(stream, [words, kinds, grid, entry = function->entry]() mutable {
    std::vector<void*> addresses;
    for (size_t i = 0; i < kinds.size(); ++i) {
      expect(kinds[i] != '*' || words[i] == nullptr || is_allocated(words[i], 0), "a kernel uses freed memory");
      addresses.push_back(static_cast<void*>(&words[i]));
    }
    run_grid(entry, addresses.data(), grid);
  });
}

}  // namespace stand_in::hip
