#pragma once

#include "ops/parts.h"
#include "treadle/function_ref.h"

// Arithmetic on tensors that may be complex. Real ones stay real, at no extra cost.
namespace treadle::ops {

/// The type of a part, and the complex type that holds two. Other types are their own parts.
DType real_type(DType dtype);
DType complex_type(DType dtype);

inline bool has_imaginary(const Parts& z) { return static_cast<bool>(z.imaginary); }
/// Zeros for a real tensor.
Value imaginary_or_zeros(const Parts& z);
/// Applies a function that only moves, adds or scales elements.
Parts map_parts(const Parts& z, FunctionRef<Value(const Value&)> function);

/// Complex numbers do not become real, except as booleans.
Parts cast(const Parts& z, DType dtype);
Parts where(const Value& condition, const Parts& if_true, const Parts& if_false);
Value equal(const Parts& a, const Parts& b);
Value is_nonzero(const Parts& z);

Parts conj(const Parts& z);
Parts operator-(const Parts& z);
Parts operator+(const Parts& a, const Parts& b);
Parts operator-(const Parts& a, const Parts& b);
Parts operator*(const Parts& a, const Parts& b);
/// Nothing on the way overflows, short of the largest floats.
Parts operator/(const Parts& a, const Parts& b);
Parts matmul(const Parts& a, const Parts& b);

Value abs(const Parts& z);
Value squared_magnitude(const Parts& z);

}  // namespace treadle::ops
