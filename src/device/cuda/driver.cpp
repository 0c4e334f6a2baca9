#include "device/cuda/driver.h"

#include "base/error.h"
#include "base/system.h"

namespace treadle::device::cuda {
namespace {

constexpr int oldest_version = 12000;

std::string describe(const Driver& api, Result result) {
  const char* text = nullptr;
  const bool is_known = api.cuGetErrorString(result, &text) == Result::success;
  return formatted("{} (CUDA error {})", is_known ? text : "unknown error", static_cast<uint32_t>(result));
}

SharedLibrary open_library() {
  try {
    return SharedLibrary("libcuda.so.1");
  } catch (const Unsupported& error) {
    fail<Unsupported>("{}; to use an NVIDIA GPU, install its driver", error.what());
  }
}

Driver load_driver() {
  const SharedLibrary library = open_library();
  Driver api{};
  library.bind(api.cuDriverGetVersion, "cuDriverGetVersion");
  api.cuDriverGetVersion(&api.version);
  require<Unsupported>(api.version >= oldest_version,
                       "the NVIDIA driver offers CUDA {}.{}, but 12.0 is needed; install driver 525 or later",
                       api.version / 1000, api.version % 1000 / 10);
#define TREADLE_BIND_FUNCTION(symbol, ...) library.bind(api.symbol, #symbol);
  TREADLE_CUDA_FUNCTIONS(TREADLE_BIND_FUNCTION)
#undef TREADLE_BIND_FUNCTION
  if (const Result result = api.cuInit(0); result != Result::success)
    fail<Unsupported>("the NVIDIA driver did not start: {}; check that nvidia-smi lists a GPU", describe(api, result));
  return api;
}

}  // namespace

const Driver& driver() {
  static const Driver api = load_driver();
  return api;
}

void check(Result result, std::string_view action) {
  if (result == Result::success) return;
  const std::string message = formatted("{}: {}", action, describe(driver(), result));
  switch (result) {
    case Result::out_of_memory: throw OutOfMemory(message);
    case Result::invalid_value:
    case Result::invalid_image:
    case Result::invalid_ptx:
    case Result::invalid_handle:
    case Result::not_found:
    case Result::launch_out_of_resources:
    case Result::cooperative_launch_too_large:
    case Result::invalid_cluster_size: throw InvalidArgument(message);
    case Result::device_unavailable:
    case Result::no_device:
    case Result::no_binary_for_gpu:
    case Result::jit_compiler_not_found:
    case Result::unsupported_ptx_version:
    case Result::jit_compilation_disabled:
    case Result::not_permitted:
    case Result::not_supported: throw Unsupported(message);
    case Result::deinitialized:
    case Result::ecc_uncorrectable:
    case Result::nvlink_uncorrectable:
    case Result::illegal_address:
    case Result::launch_timeout:
    case Result::context_is_destroyed:
    case Result::assertion:
    case Result::hardware_stack_error:
    case Result::illegal_instruction:
    case Result::misaligned_address:
    case Result::invalid_address_space:
    case Result::invalid_pc:
    case Result::launch_failed:
    case Result::unknown: throw DeviceLost(message + "; the GPU cannot be used again until the process restarts");
    default: throw InternalError(message);
  }
}

}  // namespace treadle::device::cuda
