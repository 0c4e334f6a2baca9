#pragma once

#include "ops/value.h"

// Functions of floats that go by their representation, and so tell the two zeros apart.
namespace treadle::ops {

Value signbit(const Value& x);
Value copysign(const Value& magnitude, const Value& sign);
Value is_finite(const Value& x);
/// Of float32 or float64: whether the fraction is all zeros, as in the normal powers of two.
Value has_no_fraction(const Value& x);
/// Of float32 or float64: the power of two that is left if the fraction is cleared.
Value without_fraction(const Value& x);
/// The neighbour of `from` on the side of `towards`.
Value nextafter(const Value& from, const Value& towards);

}  // namespace treadle::ops
