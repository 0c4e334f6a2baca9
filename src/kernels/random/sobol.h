#pragma once

#include "kernels/operand.h"

namespace treadle::kernels {

constexpr int sobol_bits = 32;
/// One for each primitive polynomial of degree 18 or less, and the first.
constexpr int most_sobol_dimensions = 21201;

/// The direction numbers, by bit and then dimension.
std::vector<uint32_t> sobol_directions(int dimensions);

/// One coordinate of the point with a uint32 `number`, in Gray-code order, as a uint32 fraction.
Value sobol_coordinate(const Value& number, FunctionRef<Value(int bit)> direction);

/// Owen's nested scrambling, by hashing: each bit is flipped or not, depending on the bits above it.
Value scramble(const Builder& k, const Value& coordinate, const Value& seed, const Index& dimension);

}  // namespace treadle::kernels
