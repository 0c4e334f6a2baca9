#pragma once

#include "kernels/number.h"

namespace treadle::kernels::dense {

inline Value larger_part(const Number& a) { return a.imaginary ? max(abs(a.real), abs(*a.imaginary)) : abs(a.real); }

/// The power of two that is at most `size`, and by which it is safe to divide.
inline Value scale_below(const Value& size, const NumberType& type) {
  const bool is_double = type.dtype == DType::f64;
  const Value bits = bitcast(size, is_double ? DType::i64 : DType::i32);
  const Value power = bitcast(bits & -(int64_t{1} << (is_double ? 52 : 23)), type.dtype);
  return clamp(power, type.smallest_normal(), 1 / (2 * type.smallest_normal()));
}

}  // namespace treadle::kernels::dense
