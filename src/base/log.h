#pragma once

#include <cstdint>
#include <string_view>

namespace treadle {

/// The levels of TREADLE_DEBUG. Each prints what those before it print.
enum class Debug : uint8_t { compiles = 1, plans, ir, source };

bool debugging(Debug level);

/// Writes a line to standard error, whole even when threads race.
void log_line(std::string_view line);
void warn(std::string_view message);

}  // namespace treadle
