#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

// The part of NVIDIA's driver API that Treadle calls, declared here so that building needs no toolkit.
// tests/device/cuda/driver_test.cpp compares it with cuda.h.
struct CUctx_st;
struct CUevent_st;
struct CUfunc_st;
struct CUgraph_st;
struct CUgraphExec_st;
struct CUlib_st;
struct CUlinkState_st;
struct CUmod_st;
struct CUstream_st;

namespace treadle::device::cuda {

using Pointer = unsigned long long;

enum class Result : uint32_t {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  deinitialized = 4,
  device_unavailable = 46,
  no_device = 100,
  invalid_image = 200,
  no_binary_for_gpu = 209,
  ecc_uncorrectable = 214,
  invalid_ptx = 218,
  nvlink_uncorrectable = 220,
  jit_compiler_not_found = 221,
  unsupported_ptx_version = 222,
  jit_compilation_disabled = 223,
  invalid_handle = 400,
  not_found = 500,
  not_ready = 600,
  illegal_address = 700,
  launch_out_of_resources = 701,
  launch_timeout = 702,
  context_is_destroyed = 709,
  assertion = 710,
  hardware_stack_error = 714,
  illegal_instruction = 715,
  misaligned_address = 716,
  invalid_address_space = 717,
  invalid_pc = 718,
  launch_failed = 719,
  cooperative_launch_too_large = 720,
  not_permitted = 800,
  not_supported = 801,
  invalid_cluster_size = 912,
  unknown = 999,
};

enum class DeviceAttribute : uint32_t {
  multiprocessors = 16,
  pci_bus = 33,
  pci_device = 34,
  pci_domain = 50,
  major = 75,
  minor = 76,
  managed_memory = 83,
  cooperative_launch = 95,
  max_shared_bytes = 97,
};

enum class FunctionAttribute : uint32_t {
  max_threads = 0,
  static_shared_bytes = 1,
  max_dynamic_shared_bytes = 8,
  non_portable_cluster_size = 14,
};

enum class JitOption : uint32_t { error_log = 5, error_log_size = 6 };
enum class LibraryOption : uint32_t {};

constexpr uint32_t jit_input_ptx = 1;
constexpr uint32_t stream_non_blocking = 1;
constexpr uint32_t capture_relaxed = 2;
constexpr uint32_t event_without_timing = 2;
constexpr uint32_t host_memory_portable = 1;
constexpr uint32_t managed_attach_global = 1;
constexpr uint32_t memory_type_unified = 4;
constexpr uint32_t pointer_device_ordinal = 9;
constexpr uint32_t promote_256_bytes = 3;

struct LaunchAttribute {
  enum class Id : uint32_t { ignored = 0, cooperative = 2, cluster_size = 4, overlaps_predecessor = 6 };

  Id id;
  alignas(8) std::array<uint32_t, 16> value;
};

struct LaunchConfig {
  std::array<uint32_t, 3> grid;
  std::array<uint32_t, 3> block;
  uint32_t shared_bytes;
  CUstream_st* stream;
  LaunchAttribute* attributes;
  uint32_t attribute_count;
};

struct Copy2d {
  struct Side {
    size_t x;
    size_t y;
    uint32_t memory_type;
    void* host;
    Pointer device;
    void* array;
    size_t pitch;
  };

  Side from;
  Side to;
  size_t row_bytes;
  size_t rows;
};

struct alignas(128) EncodedTensorMap {
  std::array<uint64_t, 16> words;
};

/// Copies only move bits, so elements are told apart by size alone.
enum class TensorElement : uint32_t { one_byte = 0, two_bytes = 1, four_bytes = 2, eight_bytes = 4 };
enum class TensorSwizzle : uint32_t { none, bytes_32, bytes_64, bytes_128 };

// Each entry is a symbol of libcuda and its parameters.
#define TREADLE_CUDA_FUNCTIONS(X)                                                                                 \
  X(cuInit, uint32_t)                                                                                             \
  X(cuDriverGetVersion, int*)                                                                                     \
  X(cuGetErrorString, Result, const char**)                                                                       \
  X(cuDeviceGetCount, int*)                                                                                       \
  X(cuDeviceGet, int*, int)                                                                                       \
  X(cuDeviceGetName, char*, int, int)                                                                             \
  X(cuDeviceGetAttribute, int*, DeviceAttribute, int)                                                             \
  X(cuDeviceTotalMem_v2, size_t*, int)                                                                            \
  X(cuDevicePrimaryCtxRetain, CUctx_st**, int)                                                                    \
  X(cuDevicePrimaryCtxRelease_v2, int)                                                                            \
  X(cuCtxPushCurrent_v2, CUctx_st*)                                                                               \
  X(cuCtxPopCurrent_v2, CUctx_st**)                                                                               \
  X(cuCtxSynchronize, void)                                                                                       \
  X(cuMemGetInfo_v2, size_t*, size_t*)                                                                            \
  X(cuMemAlloc_v2, Pointer*, size_t)                                                                              \
  X(cuMemAllocManaged, Pointer*, size_t, uint32_t)                                                                \
  X(cuMemHostAlloc, void**, size_t, uint32_t)                                                                     \
  X(cuMemFree_v2, Pointer)                                                                                        \
  X(cuMemFreeHost, void*)                                                                                         \
  X(cuPointerGetAttribute, void*, uint32_t, Pointer)                                                              \
  X(cuMemcpyAsync, Pointer, Pointer, size_t, CUstream_st*)                                                        \
  X(cuMemcpy2DAsync_v2, const Copy2d*, CUstream_st*)                                                              \
  X(cuMemsetD8Async, Pointer, unsigned char, size_t, CUstream_st*)                                                \
  X(cuStreamCreate, CUstream_st**, uint32_t)                                                                      \
  X(cuStreamDestroy_v2, CUstream_st*)                                                                             \
  X(cuStreamWaitEvent, CUstream_st*, CUevent_st*, uint32_t)                                                       \
  X(cuStreamBeginCapture_v2, CUstream_st*, uint32_t)                                                              \
  X(cuStreamEndCapture, CUstream_st*, CUgraph_st**)                                                               \
  X(cuEventCreate, CUevent_st**, uint32_t)                                                                        \
  X(cuEventDestroy_v2, CUevent_st*)                                                                               \
  X(cuEventRecord, CUevent_st*, CUstream_st*)                                                                     \
  X(cuEventQuery, CUevent_st*)                                                                                    \
  X(cuEventSynchronize, CUevent_st*)                                                                              \
  X(cuEventElapsedTime, float*, CUevent_st*, CUevent_st*)                                                         \
  X(cuGraphInstantiateWithFlags, CUgraphExec_st**, CUgraph_st*, unsigned long long)                               \
  X(cuGraphLaunch, CUgraphExec_st*, CUstream_st*)                                                                 \
  X(cuGraphDestroy, CUgraph_st*)                                                                                  \
  X(cuGraphExecDestroy, CUgraphExec_st*)                                                                          \
  X(cuLinkCreate_v2, uint32_t, JitOption*, void**, CUlinkState_st**)                                              \
  X(cuLinkAddData_v2, CUlinkState_st*, uint32_t, void*, size_t, const char*, uint32_t, JitOption*, void**)        \
  X(cuLinkComplete, CUlinkState_st*, void**, size_t*)                                                             \
  X(cuLinkDestroy, CUlinkState_st*)                                                                               \
  X(cuLibraryLoadData, CUlib_st**, const void*, JitOption*, void**, uint32_t, LibraryOption*, void**, uint32_t)   \
  X(cuLibraryGetModule, CUmod_st**, CUlib_st*)                                                                    \
  X(cuLibraryUnload, CUlib_st*)                                                                                   \
  X(cuModuleLoadData, CUmod_st**, const void*)                                                                    \
  X(cuModuleUnload, CUmod_st*)                                                                                    \
  X(cuModuleGetFunction, CUfunc_st**, CUmod_st*, const char*)                                                     \
  X(cuFuncGetAttribute, int*, FunctionAttribute, CUfunc_st*)                                                      \
  X(cuFuncSetAttribute, CUfunc_st*, FunctionAttribute, int)                                                       \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor, int*, CUfunc_st*, int, size_t)                                   \
  X(cuLaunchKernelEx, const LaunchConfig*, CUfunc_st*, void**, void**)                                            \
  X(cuTensorMapEncodeTiled, EncodedTensorMap*, TensorElement, uint32_t, void*, const uint64_t*, const uint64_t*,  \
    const uint32_t*, const uint32_t*, uint32_t, TensorSwizzle, uint32_t, uint32_t)                                \
  X(cuTensorMapEncodeIm2col, EncodedTensorMap*, TensorElement, uint32_t, void*, const uint64_t*, const uint64_t*, \
    const int*, const int*, uint32_t, uint32_t, const uint32_t*, uint32_t, TensorSwizzle, uint32_t, uint32_t)

struct Driver {
#define TREADLE_DECLARE_FUNCTION(symbol, ...) Result (*symbol)(__VA_ARGS__);
  TREADLE_CUDA_FUNCTIONS(TREADLE_DECLARE_FUNCTION)
#undef TREADLE_DECLARE_FUNCTION

  int version;  ///< Such as 12030 for 12.3.
};

/// Loaded and initialised on first use. Throws `Unsupported`, with the remedy, if that cannot be done.
const Driver& driver();

/// Throws the kind of error that `result` stands for, unless it is success. `action` is such as "launching a kernel".
void check(Result result, std::string_view action);

}  // namespace treadle::device::cuda
