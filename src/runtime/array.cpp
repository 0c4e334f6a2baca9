#include "runtime/array.h"

#include <algorithm>

#include "base/error.h"

namespace treadle::runtime {

int64_t checked_bytes(DType dtype, const Shape& shape) {
  require(std::ranges::none_of(shape, [](int64_t size) { return size < 0; }), "the shape {} has a negative size",
          shape);
  if (std::ranges::count(shape, 0) != 0) return 0;
  int64_t bits = bit_width(dtype);
  for (const int64_t size : shape) {
    require<OutOfMemory>(!__builtin_mul_overflow(bits, size, &bits),
                         "a {} tensor of shape {} is larger than any memory", dtype, shape);
  }
  return bits / 8 + (bits % 8 != 0 ? 1 : 0);
}

}  // namespace treadle::runtime
