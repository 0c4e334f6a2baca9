#include "device/driver_library.h"

#include "base/error.h"

namespace treadle::device {

SharedLibrary open_driver_library(const char* variable, std::initializer_list<const char*> names,
                                  std::string_view remedy) {
  const std::optional<std::string> chosen = environment(variable);
  std::string first_cause;
  for (const std::string& name : chosen ? std::vector{*chosen} : std::vector<std::string>(names.begin(), names.end())) {
    try {
      return SharedLibrary(name);
    } catch (const Unsupported& error) {
      if (first_cause.empty()) first_cause = error.what();
    }
  }
  fail<Unsupported>("{}; {}, or name the library in {}", first_cause, remedy, variable);
}

}  // namespace treadle::device
