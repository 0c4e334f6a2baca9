#include "base/log.h"

#include <cstdio>
#include <cstdlib>

#include "base/format.h"
#include "base/system.h"

namespace treadle {

bool debugging(Debug level) {
  static const long chosen = std::strtol(environment("TREADLE_DEBUG").value_or("0").c_str(), nullptr, 10);
  return chosen >= static_cast<long>(level);
}

void log_line(std::string_view line) {
  const std::string whole = std::string(line) + '\n';
  std::fwrite(whole.data(), 1, whole.size(), stderr);
}

void warn(std::string_view message) { log_line(formatted("treadle: warning: {}", message)); }

}  // namespace treadle
