#include "base/decimal.h"

namespace treadle {

std::from_chars_result read_decimal(std::string_view text, double& number) {
  return std::from_chars(text.data(), text.data() + text.size(), number);
}

}  // namespace treadle
