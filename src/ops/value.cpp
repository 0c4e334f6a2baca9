#include "ops/value.h"

#include "base/error.h"

namespace treadle::ops {

int normalize_axis(int64_t axis, int rank) {
  require(axis >= -rank && axis < rank, "axis {} is out of range for a tensor of rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::string describe(const Shape& shape) { return formatted("{}", sym::evaluate(shape, hints().values())); }

}  // namespace treadle::ops
