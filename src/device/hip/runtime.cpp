#include "device/hip/runtime.h"

#include "base/error.h"
#include "device/driver_library.h"

namespace treadle::device::hip {
namespace {

Runtime load_runtime() {
  constexpr std::string_view remedy = "to use an AMD GPU through HIP, install ROCm 6 or later";
  const SharedLibrary hip = open_driver_library(
      "TREADLE_HIP_LIBRARY", {"libamdhip64.so.7", "libamdhip64.so.6", "/opt/rocm/lib/libamdhip64.so"}, remedy);
  const SharedLibrary compiler = open_driver_library(
      "TREADLE_HIPRTC_LIBRARY", {"libhiprtc.so.7", "libhiprtc.so.6", "/opt/rocm/lib/libhiprtc.so"}, remedy);
  Runtime runtime{};
#define TREADLE_BIND_HIP(symbol, ...) hip.bind(runtime.symbol, #symbol);
#define TREADLE_BIND_HIPRTC(symbol, ...) compiler.bind(runtime.symbol, #symbol);
  TREADLE_HIP_FUNCTIONS(TREADLE_BIND_HIP)
  TREADLE_BIND_HIP(hipGetErrorString)
  TREADLE_HIPRTC_FUNCTIONS(TREADLE_BIND_HIPRTC)
#undef TREADLE_BIND_HIP
#undef TREADLE_BIND_HIPRTC
  runtime.hipRuntimeGetVersion(&runtime.version);
  return runtime;
}

}  // namespace

const Runtime& api() {
  static const Runtime runtime = load_runtime();
  return runtime;
}

void check(Result result, std::string_view action) {
  if (result == Result::success) return;
  const std::string message =
      formatted("{}: {} (HIP error {})", action, api().hipGetErrorString(result), static_cast<uint32_t>(result));
  switch (result) {
    case Result::out_of_memory: throw OutOfMemory(message);
    case Result::invalid_value:
    case Result::invalid_configuration:
    case Result::invalid_image:
    case Result::not_found:
    case Result::launch_out_of_resources: throw InvalidArgument(message);
    case Result::no_device:
    case Result::no_binary_for_gpu:
    case Result::not_supported: throw Unsupported(message);
    case Result::deinitialized:
    case Result::ecc_uncorrectable:
    case Result::illegal_address:
    case Result::launch_timeout:
    case Result::launch_failed:
    case Result::unknown: throw DeviceLost(message + "; the GPU cannot be used again until the process restarts");
    default: throw InternalError(message);
  }
}

}  // namespace treadle::device::hip
