#pragma once

#include <array>

#include "kernels/operand.h"

namespace treadle::kernels {

/// Salmon and others' Philox4x32-10. Everything is uint32, and the first of each is the least significant.
std::array<Value, 4> philox(const Builder& k, std::array<Value, 4> counter, std::array<Value, 2> key);

/// The low and the high half of a 64-bit integer.
inline std::array<Value, 2> halves(const Value& wide) { return {cast(wide, DType::u32), cast(wide >> 32, DType::u32)}; }

}  // namespace treadle::kernels
