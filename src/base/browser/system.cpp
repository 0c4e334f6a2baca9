#include "base/system.h"

#include "base/error.h"

namespace treadle {

std::optional<std::string> environment(const char* /*name*/) { return std::nullopt; }

int processor_count() { return 1; }

/// Of the 4 GiB that a module can address, no one object can take more.
int64_t physical_memory_bytes() { return INT32_MAX; }

const std::string& build_id() {
  static const std::string none;
  return none;
}

SharedLibrary::SharedLibrary(const std::string& name) { fail<Unsupported>("a browser cannot load {}", name); }

void* SharedLibrary::find(const char* /*symbol*/) const { return handle_; }
void* SharedLibrary::address_of(const char* /*symbol*/) const { return handle_; }

}  // namespace treadle
