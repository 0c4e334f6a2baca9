#pragma once

#include <initializer_list>

#include "base/system.h"

namespace treadle::device {

/// Loads the file that the environment variable names, or else the first of `names` that there is. Throws
/// `Unsupported`, with `remedy`, if it cannot.
SharedLibrary open_driver_library(const char* variable, std::initializer_list<const char*> names,
                                  std::string_view remedy);

}  // namespace treadle::device
