#include "device/hip/runtime.h"

#include <gtest/gtest.h>

#if __has_include(<hip/hiprtc.h>)
#define __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>
#endif

#include "support/declarations.h"

namespace treadle::device::hip {
namespace {

#if HIP_VERSION_MAJOR >= 6

using testing::expect_equal;

TEST(HipRuntime, FunctionsMatchTheHeaders) {
#define TREADLE_COMPARE_HIP(symbol, ...)                                                                           \
  EXPECT_TRUE(testing::have_like_parameters(static_cast<Result (*)(__VA_ARGS__)>(nullptr), decltype(&::symbol){})) \
      << #symbol;
  TREADLE_HIP_FUNCTIONS(TREADLE_COMPARE_HIP)
  TREADLE_HIPRTC_FUNCTIONS(TREADLE_COMPARE_HIP)
#undef TREADLE_COMPARE_HIP
}

TEST(HipRuntime, ConstantsMatchTheHeaders) {
  using enum Result;
  expect_equal({
      {success, hipSuccess},
      {success, HIPRTC_SUCCESS},
      {invalid_value, hipErrorInvalidValue},
      {out_of_memory, hipErrorOutOfMemory},
      {deinitialized, hipErrorDeinitialized},
      {invalid_configuration, hipErrorInvalidConfiguration},
      {no_device, hipErrorNoDevice},
      {invalid_image, hipErrorInvalidImage},
      {no_binary_for_gpu, hipErrorNoBinaryForGpu},
      {ecc_uncorrectable, hipErrorECCNotCorrectable},
      {not_found, hipErrorNotFound},
      {not_ready, hipErrorNotReady},
      {illegal_address, hipErrorIllegalAddress},
      {launch_out_of_resources, hipErrorLaunchOutOfResources},
      {launch_timeout, hipErrorLaunchTimeOut},
      {launch_failed, hipErrorLaunchFailure},
      {not_supported, hipErrorNotSupported},
      {unknown, hipErrorUnknown},
      {stream_non_blocking, hipStreamNonBlocking},
      {event_without_timing, hipEventDisableTiming},
      {host_memory_portable, hipHostMallocPortable},
      {managed_attach_global, hipMemAttachGlobal},
      {capture_relaxed, hipStreamCaptureModeRelaxed},
      {copy_by_address, hipMemcpyDefault},
  });
}

TEST(HipRuntime, PropertiesMatchTheHeaders) {
  using Ours = DeviceProperties;
  using Theirs = hipDeviceProp_t;
  expect_equal({
      {sizeof(Ours), sizeof(Theirs)},
      {offsetof(Ours, memory_bytes), offsetof(Theirs, totalGlobalMem)},
      {offsetof(Ours, shared_bytes), offsetof(Theirs, sharedMemPerBlock)},
      {offsetof(Ours, wave_width), offsetof(Theirs, warpSize)},
      {offsetof(Ours, max_workgroup_size), offsetof(Theirs, maxThreadsPerBlock)},
      {offsetof(Ours, compute_units), offsetof(Theirs, multiProcessorCount)},
      {offsetof(Ours, architecture), offsetof(Theirs, gcnArchName)},
  });
}

#else

TEST(HipRuntime, MatchesTheHeaders) { GTEST_SKIP() << "the headers of ROCm 6 or later are not installed"; }

#endif

}  // namespace
}  // namespace treadle::device::hip
