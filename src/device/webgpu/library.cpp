#include "device/webgpu/library.h"

#include "base/abort_trap.h"
#include "base/error.h"
#include "base/system.h"

namespace treadle::device::webgpu {
namespace api {
namespace {

Library bind_functions(const SharedLibrary& file) {
  uint32_t (*get_version)() = nullptr;
  require<Unsupported>(file.find("wgpuGetVersion") != nullptr, "it has no wgpuGetVersion, so it is another library");
  file.bind(get_version, "wgpuGetVersion");
  const uint32_t version = get_version();
  Library library{formatted("{}.{}.{}", version >> 24, version >> 16 & 0xFF, version >> 8 & 0xFF)};
  // Structures change between major versions, so nothing else may be called before this.
  require<Unsupported>(version >> 24 == major_version, "it is version {}", library.version);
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
        "set TREADLE_WGPU_LIBRARY to its library",
        major_version, name, error.what());
  }
}

// Releasing an object of a lost device can panic. It is then only leaked.
#define TREADLE_DEFINE(name)                               \
  void Release::operator()(name object) const {            \
    survives_abort([&] { wgpu().name##Release(object); }); \
  }
TREADLE_WGPU_OBJECTS(TREADLE_DEFINE)
#undef TREADLE_DEFINE

}  // namespace api

const api::Library& wgpu() {
  static const auto* const library =
      new api::Library(api::Library::load(environment("TREADLE_WGPU_LIBRARY").value_or("libwgpu_native.so")));
  return *library;
}

}  // namespace treadle::device::webgpu
