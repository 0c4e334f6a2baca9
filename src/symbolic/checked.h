#pragma once

#include <cstdint>

#include "base/error.h"

// Sizes come from users' files, so arithmetic on them must not wrap.
namespace treadle::sym {

inline int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  require(!__builtin_add_overflow(a, b, &sum), "the size {} + {} does not fit in 64 bits", a, b);
  return sum;
}

inline int64_t checked_subtract(int64_t a, int64_t b) {
  int64_t difference = 0;
  require(!__builtin_sub_overflow(a, b, &difference), "the size {} - {} does not fit in 64 bits", a, b);
  return difference;
}

inline int64_t checked_multiply(int64_t a, int64_t b) {
  int64_t product = 0;
  require(!__builtin_mul_overflow(a, b, &product), "the size {} * {} does not fit in 64 bits", a, b);
  return product;
}

}  // namespace treadle::sym
