#include "device/cuda/driver.h"

#include <gtest/gtest.h>

#if __has_include(<cuda.h>)
#include <cuda.h>
#endif

#include "support/declarations.h"

namespace treadle::device::cuda {
namespace {

#if CUDA_VERSION >= 12000

using testing::expect_equal;
using testing::have_like_parameters;

TEST(CudaDriver, FunctionsMatchTheHeader) {
#define TREADLE_COMPARE(symbol, ...) \
  EXPECT_TRUE(have_like_parameters(static_cast<Result (*)(__VA_ARGS__)>(nullptr), decltype(&::symbol){})) << #symbol;
  TREADLE_CUDA_FUNCTIONS(TREADLE_COMPARE)
#undef TREADLE_COMPARE
}

TEST(CudaDriver, ResultsMatchTheHeader) {
  using enum Result;
  expect_equal({
      {success, CUDA_SUCCESS},
      {invalid_value, CUDA_ERROR_INVALID_VALUE},
      {out_of_memory, CUDA_ERROR_OUT_OF_MEMORY},
      {deinitialized, CUDA_ERROR_DEINITIALIZED},
      {device_unavailable, CUDA_ERROR_DEVICE_UNAVAILABLE},
      {no_device, CUDA_ERROR_NO_DEVICE},
      {invalid_image, CUDA_ERROR_INVALID_IMAGE},
      {no_binary_for_gpu, CUDA_ERROR_NO_BINARY_FOR_GPU},
      {ecc_uncorrectable, CUDA_ERROR_ECC_UNCORRECTABLE},
      {invalid_ptx, CUDA_ERROR_INVALID_PTX},
      {nvlink_uncorrectable, CUDA_ERROR_NVLINK_UNCORRECTABLE},
      {jit_compiler_not_found, CUDA_ERROR_JIT_COMPILER_NOT_FOUND},
      {unsupported_ptx_version, CUDA_ERROR_UNSUPPORTED_PTX_VERSION},
      {jit_compilation_disabled, CUDA_ERROR_JIT_COMPILATION_DISABLED},
      {invalid_handle, CUDA_ERROR_INVALID_HANDLE},
      {not_found, CUDA_ERROR_NOT_FOUND},
      {not_ready, CUDA_ERROR_NOT_READY},
      {illegal_address, CUDA_ERROR_ILLEGAL_ADDRESS},
      {launch_out_of_resources, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES},
      {launch_timeout, CUDA_ERROR_LAUNCH_TIMEOUT},
      {context_is_destroyed, CUDA_ERROR_CONTEXT_IS_DESTROYED},
      {assertion, CUDA_ERROR_ASSERT},
      {hardware_stack_error, CUDA_ERROR_HARDWARE_STACK_ERROR},
      {illegal_instruction, CUDA_ERROR_ILLEGAL_INSTRUCTION},
      {misaligned_address, CUDA_ERROR_MISALIGNED_ADDRESS},
      {invalid_address_space, CUDA_ERROR_INVALID_ADDRESS_SPACE},
      {invalid_pc, CUDA_ERROR_INVALID_PC},
      {launch_failed, CUDA_ERROR_LAUNCH_FAILED},
      {cooperative_launch_too_large, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE},
      {not_permitted, CUDA_ERROR_NOT_PERMITTED},
      {not_supported, CUDA_ERROR_NOT_SUPPORTED},
      {invalid_cluster_size, CUDA_ERROR_INVALID_CLUSTER_SIZE},
      {unknown, CUDA_ERROR_UNKNOWN},
  });
}

TEST(CudaDriver, ConstantsMatchTheHeader) {
  expect_equal({
      {DeviceAttribute::multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
      {DeviceAttribute::pci_bus, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID},
      {DeviceAttribute::pci_device, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID},
      {DeviceAttribute::pci_domain, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID},
      {DeviceAttribute::major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
      {DeviceAttribute::minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
      {DeviceAttribute::managed_memory, CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY},
      {DeviceAttribute::cooperative_launch, CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH},
      {DeviceAttribute::max_shared_bytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN},
      {FunctionAttribute::max_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK},
      {FunctionAttribute::static_shared_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES},
      {FunctionAttribute::max_dynamic_shared_bytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES},
      {FunctionAttribute::non_portable_cluster_size, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED},
      {JitOption::error_log, CU_JIT_ERROR_LOG_BUFFER},
      {JitOption::error_log_size, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES},
      {jit_input_ptx, CU_JIT_INPUT_PTX},
      {stream_non_blocking, CU_STREAM_NON_BLOCKING},
      {capture_relaxed, CU_STREAM_CAPTURE_MODE_RELAXED},
      {event_without_timing, CU_EVENT_DISABLE_TIMING},
      {host_memory_portable, CU_MEMHOSTALLOC_PORTABLE},
      {managed_attach_global, CU_MEM_ATTACH_GLOBAL},
      {memory_type_unified, CU_MEMORYTYPE_UNIFIED},
      {pointer_device_ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL},
      {promote_256_bytes, CU_TENSOR_MAP_L2_PROMOTION_L2_256B},
      {LaunchAttribute::Id::cooperative, CU_LAUNCH_ATTRIBUTE_COOPERATIVE},
      {LaunchAttribute::Id::cluster_size, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION},
      {LaunchAttribute::Id::overlaps_predecessor, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION},
      {TensorElement::one_byte, CU_TENSOR_MAP_DATA_TYPE_UINT8},
      {TensorElement::two_bytes, CU_TENSOR_MAP_DATA_TYPE_UINT16},
      {TensorElement::four_bytes, CU_TENSOR_MAP_DATA_TYPE_UINT32},
      {TensorElement::eight_bytes, CU_TENSOR_MAP_DATA_TYPE_UINT64},
      {TensorSwizzle::none, CU_TENSOR_MAP_SWIZZLE_NONE},
      {TensorSwizzle::bytes_32, CU_TENSOR_MAP_SWIZZLE_32B},
      {TensorSwizzle::bytes_64, CU_TENSOR_MAP_SWIZZLE_64B},
      {TensorSwizzle::bytes_128, CU_TENSOR_MAP_SWIZZLE_128B},
  });
}

TEST(CudaDriver, StructuresMatchTheHeader) {
  expect_equal({
      {sizeof(LaunchAttribute), sizeof(CUlaunchAttribute)},
      {offsetof(LaunchAttribute, value), offsetof(CUlaunchAttribute, value)},
      {offsetof(LaunchConfig, block), offsetof(CUlaunchConfig, blockDimX)},
      {offsetof(LaunchConfig, shared_bytes), offsetof(CUlaunchConfig, sharedMemBytes)},
      {offsetof(LaunchConfig, stream), offsetof(CUlaunchConfig, hStream)},
      {offsetof(LaunchConfig, attributes), offsetof(CUlaunchConfig, attrs)},
      {offsetof(LaunchConfig, attribute_count), offsetof(CUlaunchConfig, numAttrs)},
      {offsetof(Copy2d, from.memory_type), offsetof(CUDA_MEMCPY2D, srcMemoryType)},
      {offsetof(Copy2d, from.device), offsetof(CUDA_MEMCPY2D, srcDevice)},
      {offsetof(Copy2d, from.pitch), offsetof(CUDA_MEMCPY2D, srcPitch)},
      {offsetof(Copy2d, to.memory_type), offsetof(CUDA_MEMCPY2D, dstMemoryType)},
      {offsetof(Copy2d, to.device), offsetof(CUDA_MEMCPY2D, dstDevice)},
      {offsetof(Copy2d, to.pitch), offsetof(CUDA_MEMCPY2D, dstPitch)},
      {offsetof(Copy2d, row_bytes), offsetof(CUDA_MEMCPY2D, WidthInBytes)},
      {offsetof(Copy2d, rows), offsetof(CUDA_MEMCPY2D, Height)},
  });
}

#else

TEST(CudaDriver, MatchesTheHeader) { GTEST_SKIP() << "there is no cuda.h of version 12 or later"; }

#endif

}  // namespace
}  // namespace treadle::device::cuda
