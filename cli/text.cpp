#include "text.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdio>

#include "treadle/error.h"

namespace treadle::cli {

std::pair<std::string, std::string> split_assignment(const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos || equals == 0) throw InvalidArgument("expected NAME=VALUE, got '" + text + "'");
  return {text.substr(0, equals), text.substr(equals + 1)};
}

int64_t parse_size(const std::string& text) {
  int64_t size = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
  if (error != std::errc() || end != text.data() + text.size() || size < 0) {
    throw InvalidArgument("expected a whole number, got '" + text + "'");
  }
  return size;
}

double parse_real(const std::string& text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) {
    throw InvalidArgument("expected a number, got '" + text + "'");
  }
  return value;
}

int64_t parse_bytes(const std::string& text) {
  const size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  std::string unit;
  for (const unsigned char letter : text.substr(digits)) {
    if (letter != ' ') unit += static_cast<char>(std::tolower(letter));
  }
  const size_t prefix = unit.empty() ? std::string::npos : std::string_view("kmgt").find(unit[0]);
  const bool has_prefix = prefix != std::string::npos;
  if (has_prefix) unit.erase(0, 1);
  if (digits == 0 || !(unit.empty() || unit == "b" || (has_prefix && unit == "ib"))) {
    throw InvalidArgument("expected a size such as 500MB or 1.5GiB, got '" + text + "'");
  }
  const double scale = has_prefix ? std::pow(unit == "b" ? 1000 : 1024, prefix + 1) : 1;
  return std::llround(std::min(parse_real(text.substr(0, digits)) * scale, 0x1p62));
}

std::string extension_of(const std::string& path) {
  std::string ending = path.substr(path.rfind('.') + 1);
  for (char& letter : ending) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return ending;
}

std::string join(const std::vector<std::string>& items) {
  std::string text;
  for (size_t i = 0; i < items.size(); ++i) text += (i == 0 ? "" : ", ") + items[i];
  return text;
}

std::string describe_bytes(int64_t bytes) {
  constexpr std::array units{"bytes", "KiB", "MiB", "GiB", "TiB"};
  auto amount = static_cast<double>(bytes);
  size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < units.size(); ++unit) amount /= 1024;
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.*f %s", unit == 0 ? 0 : 1, amount, units[unit]);
  return text.data();
}

std::string describe(const Tensor& tensor) {
  std::vector<std::string> sizes;
  for (const int64_t size : tensor.shape()) sizes.push_back(std::to_string(size));
  return to_string(tensor.dtype()) + " [" + join(sizes) + "]";
}

}  // namespace treadle::cli
