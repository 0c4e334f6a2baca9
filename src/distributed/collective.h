#pragma once

#include <string>

#include "base/dtype.h"
#include "treadle/distributed.h"

namespace treadle::distributed {

/// What all ranks do together.
struct Collective {
  enum class Kind : uint8_t { all_reduce, all_gather, reduce_scatter, broadcast, barrier, exit };

  Kind kind;
  DType dtype = DType::u8;               ///< Of 32 or 64 bits, in a reduction.
  Operation operation = Operation::sum;  ///< Not the mean.
  int root = 0;
  int64_t count = 0;  ///< The elements that each rank gives.

  bool operator==(const Collective&) const = default;
};

}  // namespace treadle::distributed
