#pragma once

#include "ops/value.h"

// Real functions with NumPy's results at the edges. Operands broadcast, and have one type.
namespace treadle::ops {

/// The quotient rounds down, so the remainder has the divisor's sign. Integers divided by zero give 0.
Value floor_divide(const Value& a, const Value& b);
Value floor_remainder(const Value& a, const Value& b);

/// Any count may be given. One of the type's width or more, or a negative one, shifts every bit out.
Value shift_left(const Value& x, const Value& count);
Value shift_right(const Value& x, const Value& count);

Value atan2(const Value& y, const Value& x);
/// Nothing on the way overflows or underflows.
Value hypot(const Value& a, const Value& b);
Value logaddexp(const Value& a, const Value& b);
/// Exact at the powers of the base.
Value log2(const Value& x);
Value log10(const Value& x);

}  // namespace treadle::ops
