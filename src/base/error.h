#pragma once

#include <source_location>

#include "base/format.h"
#include "treadle/error.h"

namespace treadle {

/// Throws for a user's mistake. Say what was expected and what came.
template <class Kind = InvalidArgument, class... Args>
[[noreturn]] void fail(std::string_view pattern, const Args&... arguments) {
  throw Kind(formatted(pattern, arguments...));
}

template <class Kind = InvalidArgument, class... Args>
void require(bool holds, std::string_view pattern, const Args&... arguments) {
  if (!holds) [[unlikely]]
    fail<Kind>(pattern, arguments...);
}

/// Throws for a bug of ours.
[[noreturn]] void internal_error(std::string_view what, std::source_location where = std::source_location::current());

inline void internal_check(bool holds, std::string_view what,
                           std::source_location where = std::source_location::current()) {
  if (!holds) [[unlikely]]
    internal_error(what, where);
}

/// Runs `body`, and names `where` in any error that leaves it.
template <class Body>
decltype(auto) with_context(std::string_view where, const Body& body) {
  try {
    return body();
  } catch (Error& error) {
    error.add_context(where);
    throw;
  }
}

}  // namespace treadle
