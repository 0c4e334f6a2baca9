#pragma once

#include "base/error.h"
#include "onnx/registry.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/reduce.h"
#include "ops/views.h"

// What most operators are written with.
namespace treadle::onnx {

using namespace ops;

/// `first` to `end - 1`.
Axes axis_range(int64_t first, int64_t end);

/// Axes `first` to `end - 1` of the shape.
Shape sizes_of(const Value& x, int first, int end);

Shape joined(Shape a, const Shape& b);

/// A vector, shaped to broadcast along `axis` of a tensor of `rank`. Empty stays empty.
Value along_axis(const Value& vector, int axis, int rank);

void require_rank(const Value& x, int least, int most, std::string_view what);

/// The type and the values of an input that may be coded. A coded one comes as float32 or int32.
DType type_of(const Call& call, size_t input);
Value decoded(const Call& call, size_t input);

/// `x` plus an input, unless that is omitted.
Value plus_input(const Value& x, const Call& call, size_t input);

/// For an operator that picks its elements from the inputs from `first` on, which have one type of any kind.
Datum select_elements(const Call& call, size_t first, FunctionRef<Value(const std::vector<Value>&)> select);

/// A float32 tensor of rank 1.
Value float_list(const std::vector<double>& values);

/// A tensor of one element, with rank 0.
Value as_scalar(const Value& x);

}  // namespace treadle::onnx
