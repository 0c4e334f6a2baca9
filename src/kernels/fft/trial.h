#pragma once

#include <cstdlib>

namespace treadle::kernels {

inline int trial_setting(const char* name, int usual) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::atoi(text) : usual;
}

}  // namespace treadle::kernels
