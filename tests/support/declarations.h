#pragma once

#include <type_traits>

#include <gtest/gtest.h>

// For comparing what Treadle declares by hand with a vendor's header.
namespace treadle::testing {

/// Whether two types are passed alike, and so are whatever they point to.
template <class Ours, class Theirs>
constexpr bool is_alike() {
  if constexpr (std::is_same_v<Ours, Theirs>) {
    return true;
  } else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    return is_alike<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
  } else {
    return (std::is_enum_v<Theirs> || std::is_class_v<Theirs>) && sizeof(Ours) == sizeof(Theirs) &&
           alignof(Ours) >= alignof(Theirs);
  }
}

template <class OurResult, class TheirResult, class... Ours, class... Theirs>
constexpr bool have_like_parameters(OurResult (*)(Ours...), TheirResult (*)(Theirs...)) {
  return (is_alike<Ours, Theirs>() && ...);
}

struct Pair {
  template <class Ours, class Theirs>
  Pair(Ours ours, Theirs theirs, int line = __builtin_LINE())
      : ours(static_cast<size_t>(ours)), theirs(static_cast<size_t>(theirs)), line(line) {}

  size_t ours;
  size_t theirs;
  int line;
};

inline void expect_equal(std::initializer_list<Pair> pairs) {
  for (const Pair& pair : pairs) EXPECT_EQ(pair.ours, pair.theirs) << "line " << pair.line;
}

}  // namespace treadle::testing
