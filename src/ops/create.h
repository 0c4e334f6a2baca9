#pragma once

#include "base/file.h"
#include "base/scalar.h"
#include "ops/value.h"
#include "treadle/function_ref.h"

namespace treadle::ops {

/// Row-major elements that never change. They are not copied.
Value constant(DType dtype, Shape shape, SharedBytes bytes);

Value scalar(const Scalar& value);
inline Value scalar(DType dtype, double value) { return scalar(Scalar::from_double(dtype, value)); }
/// A size, as a tensor of rank 0.
Value size_value(const Expr& size, DType dtype = DType::i64);
/// Sizes, as an int64 tensor of rank 1.
Value size_list(const std::vector<Expr>& sizes);

Value full(const Shape& shape, const Scalar& value);

/// Integers or booleans that are a formula in their position.
Value from_formula(DType dtype, const Shape& shape, FunctionRef<Expr(const Coordinates&)> formula);
/// 0, 1, 2... along `axis`.
Value iota(DType dtype, const Shape& shape, int64_t axis);

}  // namespace treadle::ops
