#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace treadle {

/// An environment variable, unless it is unset or empty.
std::optional<std::string> environment(const char* name);

/// The processors that this process may run on.
int processor_count();

int64_t physical_memory_bytes();

/// Names this build of Treadle: it changes whenever the code does. Empty if the binary carries no identifier.
const std::string& build_id();

/// The path of a file in the folder of Treadle's own library.
std::string beside_treadle(const std::string& name);

/// Calls `work` when this process ends with status 0, but not when a fork of it does.
void on_successful_exit(std::function<void()> work);

/// A shared library, such as a driver. It stays loaded until the process ends, since drivers leave threads behind.
class SharedLibrary {
 public:
  /// Throws `Unsupported` with the loader's reason.
  explicit SharedLibrary(const std::string& name);

  /// Null if the library has no such symbol.
  void* find(const char* symbol) const;

  /// Points `function` at `symbol`, or throws `Unsupported`.
  template <class Function>
  void bind(Function*& function, const char* symbol) const {
    function = reinterpret_cast<Function*>(address_of(symbol));
  }

 private:
  void* address_of(const char* symbol) const;

  std::string name_;
  void* handle_;
};

}  // namespace treadle
