// The one file that compiles fmt's implementation, so that no shared libfmt is needed.
#define FMT_HEADER_ONLY
#include "base/format.h"

#include <array>
#include <cctype>

#include <fmt/format.h>

namespace treadle {

std::string detail::format_erased(std::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string format_bytes(double bytes) {
  constexpr std::array units{"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  return formatted(unit == 0 ? "{:.0f} {}" : "{:.1f} {}", bytes, units[unit]);
}

std::string identifier(std::string_view text) {
  std::string name;
  for (const unsigned char c : text) name += c < 128 && std::isalnum(c) != 0 ? static_cast<char>(c) : '_';
  return name.empty() || std::isalpha(name[0]) == 0 ? "x" + name : name;
}

}  // namespace treadle
