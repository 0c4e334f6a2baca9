#include "base/decimal.h"

#include <cctype>
#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <string>

namespace treadle {

std::from_chars_result read_decimal(std::string_view text, double& number) {
  // strtod would also take white space, a plus sign and hexadecimal digits.
  const std::string digits(text.substr(0, text.find_first_of("xX")));
  char* end = nullptr;
  errno = 0;
  const double value = std::strtod(digits.c_str(), &end);
  if (end == digits.c_str() || digits[0] == '+' || std::isspace(digits[0]) != 0)
    return {text.data(), std::errc::invalid_argument};
  const char* const rest = text.data() + (end - digits.c_str());
  if (errno == ERANGE && (value == 0 || std::isinf(value))) return {rest, std::errc::result_out_of_range};
  number = value;
  return {rest, std::errc()};
}

}  // namespace treadle
