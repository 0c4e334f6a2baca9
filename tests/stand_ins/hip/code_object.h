#pragma once

#include <array>
#include <cstddef>

namespace stand_in::hip {

/// What the stand-in's compiler gives its runtime. A shared library for the host follows it.
struct CodeObject {
  std::array<char, 64> architecture;
  std::array<char, 128> function;
  unsigned workgroup_size;
  std::array<char, 512> parameters;  ///< For each, '*' for a pointer or else the digit of its bytes.
  size_t library_bytes;
};

}  // namespace stand_in::hip
