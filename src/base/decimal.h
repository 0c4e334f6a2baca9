#pragma once

#include <charconv>
#include <string_view>

namespace treadle {

/// `std::from_chars` of a double, which the browser's C++ library lacks.
std::from_chars_result read_decimal(std::string_view text, double& number);

}  // namespace treadle
