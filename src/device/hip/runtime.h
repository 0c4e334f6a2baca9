#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

// The part of HIP that Treadle calls, as in ROCm 6 and 7, declared here so that building needs neither.
// tests/device/hip/runtime_test.cpp compares it with AMD's headers.
struct ihipEvent_t;
struct ihipGraph;
struct ihipModule_t;
struct ihipModuleSymbol_t;
struct ihipStream_t;
struct hipGraphExec;
struct _hiprtcProgram;

namespace treadle::device::hip {

enum class Result : uint32_t {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  deinitialized = 4,
  invalid_configuration = 9,
  no_device = 100,
  invalid_image = 200,
  no_binary_for_gpu = 209,
  ecc_uncorrectable = 214,
  not_found = 500,
  not_ready = 600,
  illegal_address = 700,
  launch_out_of_resources = 701,
  launch_timeout = 702,
  launch_failed = 719,
  not_supported = 801,
  unknown = 999,
};

constexpr uint32_t stream_non_blocking = 1;
constexpr uint32_t event_without_timing = 2;
constexpr uint32_t host_memory_portable = 1;
constexpr uint32_t managed_attach_global = 1;
constexpr uint32_t capture_relaxed = 2;
constexpr uint32_t copy_by_address = 4;

struct DeviceProperties {
  std::array<char, 256> name;
  std::array<char, 32> identifiers;
  size_t memory_bytes;
  size_t shared_bytes;
  int registers;
  int wave_width;
  size_t pitch;
  int max_workgroup_size;
  std::array<char, 64> limits;
  int compute_units;
  std::array<char, 768> features;
  std::array<char, 256> architecture;  ///< Such as "gfx90a:sramecc+:xnack-".
  std::array<char, 56> extras;
};

// Each entry is a symbol of libamdhip64 and its parameters.
#define TREADLE_HIP_FUNCTIONS(X)                                                                                      \
  X(hipRuntimeGetVersion, int*)                                                                                       \
  X(hipGetDeviceCount, int*)                                                                                          \
  X(hipGetDevicePropertiesR0600, DeviceProperties*, int)                                                              \
  X(hipGetDevice, int*)                                                                                               \
  X(hipSetDevice, int)                                                                                                \
  X(hipDeviceSynchronize, void)                                                                                       \
  X(hipMalloc, void**, size_t)                                                                                        \
  X(hipMallocManaged, void**, size_t, uint32_t)                                                                       \
  X(hipHostMalloc, void**, size_t, uint32_t)                                                                          \
  X(hipFree, void*)                                                                                                   \
  X(hipHostFree, void*)                                                                                               \
  X(hipMemcpyAsync, void*, const void*, size_t, uint32_t, ihipStream_t*)                                              \
  X(hipMemsetAsync, void*, int, size_t, ihipStream_t*)                                                                \
  X(hipStreamCreateWithFlags, ihipStream_t**, uint32_t)                                                               \
  X(hipStreamDestroy, ihipStream_t*)                                                                                  \
  X(hipStreamWaitEvent, ihipStream_t*, ihipEvent_t*, uint32_t)                                                        \
  X(hipStreamBeginCapture, ihipStream_t*, uint32_t)                                                                   \
  X(hipStreamEndCapture, ihipStream_t*, ihipGraph**)                                                                  \
  X(hipEventCreateWithFlags, ihipEvent_t**, uint32_t)                                                                 \
  X(hipEventDestroy, ihipEvent_t*)                                                                                    \
  X(hipEventRecord, ihipEvent_t*, ihipStream_t*)                                                                      \
  X(hipEventQuery, ihipEvent_t*)                                                                                      \
  X(hipEventSynchronize, ihipEvent_t*)                                                                                \
  X(hipEventElapsedTime, float*, ihipEvent_t*, ihipEvent_t*)                                                          \
  X(hipGraphInstantiateWithFlags, hipGraphExec**, ihipGraph*, unsigned long long)                                     \
  X(hipGraphLaunch, hipGraphExec*, ihipStream_t*)                                                                     \
  X(hipGraphDestroy, ihipGraph*)                                                                                      \
  X(hipGraphExecDestroy, hipGraphExec*)                                                                               \
  X(hipModuleLoadData, ihipModule_t**, const void*)                                                                   \
  X(hipModuleUnload, ihipModule_t*)                                                                                   \
  X(hipModuleGetFunction, ihipModuleSymbol_t**, ihipModule_t*, const char*)                                           \
  X(hipModuleLaunchKernel, ihipModuleSymbol_t*, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, \
    ihipStream_t*, void**, void**)

// The same for libhiprtc, whose only result that matters here is success.
#define TREADLE_HIPRTC_FUNCTIONS(X)                                                                   \
  X(hiprtcCreateProgram, _hiprtcProgram**, const char*, const char*, int, const char**, const char**) \
  X(hiprtcCompileProgram, _hiprtcProgram*, int, const char**)                                         \
  X(hiprtcGetProgramLogSize, _hiprtcProgram*, size_t*)                                                \
  X(hiprtcGetProgramLog, _hiprtcProgram*, char*)                                                      \
  X(hiprtcGetCodeSize, _hiprtcProgram*, size_t*)                                                      \
  X(hiprtcGetCode, _hiprtcProgram*, char*)                                                            \
  X(hiprtcDestroyProgram, _hiprtcProgram**)

struct Runtime {
#define TREADLE_DECLARE_HIP_FUNCTION(symbol, ...) Result (*symbol)(__VA_ARGS__);
  TREADLE_HIP_FUNCTIONS(TREADLE_DECLARE_HIP_FUNCTION)
  TREADLE_HIPRTC_FUNCTIONS(TREADLE_DECLARE_HIP_FUNCTION)
#undef TREADLE_DECLARE_HIP_FUNCTION
  const char* (*hipGetErrorString)(Result);

  int version;  ///< Such as 60342134 for 6.3.42134.

  int major() const { return version / 10'000'000; }
  int minor() const { return version / 100'000 % 100; }
};

/// Loaded on first use. Throws `Unsupported`, with the remedy, if that cannot be done.
const Runtime& api();

/// Throws the kind of error that `result` stands for, unless it is success. `action` is such as "launching a kernel".
void check(Result result, std::string_view action);

}  // namespace treadle::device::hip
