#include "device/webgpu/library.h"

#include <thread>

#include "base/abort_trap.h"
#include "base/error.h"
#include "base/system.h"
#include "device/exiting.h"

namespace treadle::device::webgpu {
namespace api {
namespace {

/// Rust takes a thread whose panic was trapped to be panicking still, and wgpu frees nothing on such a thread.
thread_local bool has_panicked = false;

/// Releasing an object of a lost device can itself panic. The object is then only leaked.
void release(FunctionRef<void()> call) {
  if (is_exiting()) return;
  if (has_panicked) return std::thread([&] { survives_panic(call); }).join();
  survives_panic(call);
}

Library bind_functions(const SharedLibrary& file) {
  uint32_t (*get_version)() = nullptr;
  require<Unsupported>(file.find("wgpuGetVersion") != nullptr, "it has no wgpuGetVersion, so it is another library");
  file.bind(get_version, "wgpuGetVersion");
  const uint32_t version = get_version();
  const std::string numbers = formatted("{}.{}.{}", version >> 24, version >> 16 & 0xFF, version >> 8 & 0xFF);
  // Structures change between major versions, so nothing else may be called before this.
  require<Unsupported>(version >> 24 == major_version, "it is version {}", numbers);
  Library library{"wgpu-native " + numbers};
#define TREADLE_BIND(name, ...) file.bind(library.name, "wgpu" #name);
  TREADLE_WGPU_FUNCTIONS(TREADLE_BIND)
#undef TREADLE_BIND
#define TREADLE_BIND(name) file.bind(library.name##Release, "wgpu" #name "Release");
  TREADLE_WGPU_OBJECTS(TREADLE_BIND)
#undef TREADLE_BIND
  return library;
}

}  // namespace

Library Library::load(const std::string& name) {
  try {
    return bind_functions(SharedLibrary(name));
  } catch (const Unsupported& error) {
    fail<Unsupported>(
        "WebGPU needs wgpu-native {0}, and '{1}' will not do: {2}; install wgpu-native {0} (conda-forge has it), and "
        "set TREADLE_WGPU_LIBRARY to its library, or in Python install treadle[webgpu]",
        major_version, name, error.what());
  }
}

#define TREADLE_DEFINE(name)                        \
  void Release::operator()(name object) const {     \
    release([&] { wgpu().name##Release(object); }); \
  }
TREADLE_WGPU_OBJECTS(TREADLE_DEFINE)
#undef TREADLE_DEFINE

}  // namespace api

bool survives_panic(FunctionRef<void()> calls) {
  const bool survived = survives_abort(calls);
  api::has_panicked |= !survived;
  return survived;
}

void pause_between_polls(std::chrono::nanoseconds waited) {
  using namespace std::chrono_literals;
  waited > 20ms ? std::this_thread::sleep_for(50us) : std::this_thread::yield();
}

const api::Library& wgpu() {
  static const auto* const library =
      new api::Library(api::Library::load(environment("TREADLE_WGPU_LIBRARY").value_or("libwgpu_native.so")));
  return *library;
}

}  // namespace treadle::device::webgpu
