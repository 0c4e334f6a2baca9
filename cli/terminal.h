#pragma once

#include <cstdio>

#include <unistd.h>

namespace treadle::cli {

inline bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

}  // namespace treadle::cli
