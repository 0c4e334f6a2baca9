#pragma once

#include <memory>
#include <string_view>

// Installed, the header is in a folder; in its own repository, it is not.
#if __has_include(<level_zero/ze_api.h>)
#include <level_zero/ze_api.h>
#else
#include <ze_api.h>
#endif

#include "device/exiting.h"

namespace treadle::device::levelzero {

#define TREADLE_LEVEL_ZERO_FUNCTIONS(X)      \
  X(zeInit)                                  \
  X(zeDriverGet)                             \
  X(zeDriverGetProperties)                   \
  X(zeDeviceGet)                             \
  X(zeDeviceGetProperties)                   \
  X(zeDeviceGetComputeProperties)            \
  X(zeDeviceGetModuleProperties)             \
  X(zeDeviceGetMemoryProperties)             \
  X(zeDeviceGetCommandQueueGroupProperties)  \
  X(zeContextCreate)                         \
  X(zeContextDestroy)                        \
  X(zeMemAllocDevice)                        \
  X(zeMemAllocHost)                          \
  X(zeMemAllocShared)                        \
  X(zeMemFree)                               \
  X(zeCommandQueueCreate)                    \
  X(zeCommandQueueDestroy)                   \
  X(zeCommandQueueExecuteCommandLists)       \
  X(zeCommandListCreate)                     \
  X(zeCommandListDestroy)                    \
  X(zeCommandListClose)                      \
  X(zeCommandListReset)                      \
  X(zeCommandListAppendBarrier)              \
  X(zeCommandListAppendMemoryCopy)           \
  X(zeCommandListAppendMemoryFill)           \
  X(zeCommandListAppendLaunchKernel)         \
  X(zeCommandListAppendWriteGlobalTimestamp) \
  X(zeFenceCreate)                           \
  X(zeFenceDestroy)                          \
  X(zeFenceQueryStatus)                      \
  X(zeFenceHostSynchronize)                  \
  X(zeModuleCreate)                          \
  X(zeModuleDestroy)                         \
  X(zeModuleGetNativeBinary)                 \
  X(zeModuleBuildLogGetString)               \
  X(zeModuleBuildLogDestroy)                 \
  X(zeKernelCreate)                          \
  X(zeKernelDestroy)                         \
  X(zeKernelSetGroupSize)                    \
  X(zeKernelSetArgumentValue)

struct Loader {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define TREADLE_DECLARE_ZE_FUNCTION(symbol) decltype(&::symbol) symbol;
  TREADLE_LEVEL_ZERO_FUNCTIONS(TREADLE_DECLARE_ZE_FUNCTION)
#undef TREADLE_DECLARE_ZE_FUNCTION
};

/// Loaded and initialised on first use. Throws `Unsupported`, with the remedy, if that cannot be done.
const Loader& api();

/// Throws the kind of error that `result` stands for, unless it is success. `action` is such as "launching a kernel".
void check(ze_result_t result, std::string_view action);

/// Owns a handle, and keeps what it was made from alive as long.
template <class Object>
std::shared_ptr<Object> owning(Object* handle, ze_result_t (*destroy)(Object*),
                               std::shared_ptr<const void> parent = {}) {
  return {handle, [destroy, parent = std::move(parent)](Object* created) {
            if (!is_exiting()) destroy(created);
          }};
}

}  // namespace treadle::device::levelzero
