#include "device/levelzero/loader.h"

#include "base/error.h"
#include "device/driver_library.h"

namespace treadle::device::levelzero {
namespace {

Loader load_loader() {
  const SharedLibrary library =
      open_driver_library("TREADLE_LEVEL_ZERO_LIBRARY", {"libze_loader.so.1"},
                          "to use an Intel GPU through Level Zero, install its loader (libze1 on Debian)");
  Loader loader{};
#define TREADLE_BIND_ZE_FUNCTION(symbol) library.bind(loader.symbol, #symbol);
  TREADLE_LEVEL_ZERO_FUNCTIONS(TREADLE_BIND_ZE_FUNCTION)
#undef TREADLE_BIND_ZE_FUNCTION
  require<Unsupported>(loader.zeInit(ZE_INIT_FLAG_GPU_ONLY) == ZE_RESULT_SUCCESS,
                       "Level Zero found no driver with a GPU; install Intel's compute runtime, and check that you may "
                       "open /dev/dri");
  return loader;
}

}  // namespace

const Loader& api() {
  static const Loader loader = load_loader();
  return loader;
}

void check(ze_result_t result, std::string_view action) {
  if (result == ZE_RESULT_SUCCESS) return;
  const auto message = [&](std::string_view cause) {
    return formatted("{}: {} (Level Zero error {:#x})", action, cause, static_cast<uint32_t>(result));
  };
  switch (result) {
    case ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY:
    case ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY: throw OutOfMemory(message("out of memory"));
    case ZE_RESULT_ERROR_UNSUPPORTED_SIZE: throw OutOfMemory(message("too large for this GPU"));
    case ZE_RESULT_ERROR_DEVICE_LOST:
    case ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET:
      throw DeviceLost(message("the GPU was lost, and cannot be used again until the process restarts"));
    case ZE_RESULT_ERROR_MODULE_BUILD_FAILURE:
    case ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE:
    case ZE_RESULT_ERROR_UNSUPPORTED_FEATURE:
    case ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION: throw Unsupported(message("the driver cannot do that"));
    case ZE_RESULT_ERROR_INVALID_NATIVE_BINARY: throw InvalidArgument(message("the code is for another driver"));
    default: throw InternalError(message("the driver refused"));
  }
}

}  // namespace treadle::device::levelzero
