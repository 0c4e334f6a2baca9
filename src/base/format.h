#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <fmt/core.h>

namespace treadle {
namespace detail {

template <class T>
decltype(auto) printable(const T& value);

std::string format_erased(std::string_view pattern, fmt::format_args arguments);

}  // namespace detail

/// `fmt::format`, which also takes vectors and anything with a `to_string`, and is cheap to compile.
template <class... Args>
std::string formatted(std::string_view pattern, const Args&... arguments) {
  return [&](const auto&... plain) {
    return detail::format_erased(pattern, fmt::make_format_args(plain...));
  }(detail::printable(arguments)...);
}

template <class Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text += formatted("{}{}", before, item);
    before = separator;
  }
  return text;
}

/// A size for people, such as "1.5 GiB".
std::string format_bytes(double bytes);

/// `text` with all but letters, digits and underscores replaced, so that it is safe in generated source.
std::string identifier(std::string_view text);

template <class T>
decltype(auto) detail::printable(const T& value) {
  if constexpr (requires { to_string(value); }) {
    return to_string(value);
  } else if constexpr (!std::is_convertible_v<T, std::string_view> && requires { value.begin(); }) {
    return "[" + join(value) + "]";
  } else {
    return (value);
  }
}

}  // namespace treadle
