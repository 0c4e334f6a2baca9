#pragma once

#include <cstdint>

#include "base/dtype.h"
#include "ir/op.h"

namespace treadle::device::cpu::check {

/// One lane of a register: the bits of a `Scalar`.
using Word = uint64_t;

using LaneLoop = void (*)(Word* result, const Word* a, const Word* b, const Word* c, int lanes);

/// A typed loop for a common operation, or null where `ir::evaluate` has to serve.
LaneLoop find_lane_loop(ir::Op op, DType operand, DType result);

}  // namespace treadle::device::cpu::check
