#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <type_traits>

#include "device/webgpu/api.h"
#include "treadle/function_ref.h"

namespace treadle::device::webgpu {
namespace api {

struct Library {
  /// Throws `Unsupported` if the file is missing, or is not wgpu-native of the right version.
  static Library load(const std::string& name);

  std::string name;  ///< With its version.
  bool is_browser = false;

#define TREADLE_DECLARE(name, ...) std::add_pointer_t<__VA_ARGS__> name;
  TREADLE_WGPU_FUNCTIONS(TREADLE_DECLARE)
#undef TREADLE_DECLARE
#define TREADLE_DECLARE(name) void (*name##Release)(name);
  TREADLE_WGPU_OBJECTS(TREADLE_DECLARE)
#undef TREADLE_DECLARE
};

struct Release {
#define TREADLE_DECLARE(name) void operator()(name object) const;
  TREADLE_WGPU_OBJECTS(TREADLE_DECLARE)
#undef TREADLE_DECLARE
};

}  // namespace api

/// The library that TREADLE_WGPU_LIBRARY names, or else the one on the loader's search path. In a
/// browser, it is the browser's WebGPU.
const api::Library& wgpu();

/// wgpu panics, and so aborts, when it meets a lost device. `calls` must hold nothing to destroy.
bool survives_panic(FunctionRef<void()> calls);

/// For a caller that has `waited` so long for a callback.
void pause_between_polls(std::chrono::nanoseconds waited);

/// wgpu keeps an object alive for as long as queued work uses it.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, api::Release>;

}  // namespace treadle::device::webgpu
