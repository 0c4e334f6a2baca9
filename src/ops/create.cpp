#include "ops/create.h"

#include "base/error.h"
#include "graph/known.h"
#include "graph/primitives/leaves.h"
#include "ops/elementwise.h"
#include "ops/views.h"

namespace treadle::ops {

Value constant(DType dtype, Shape shape, SharedBytes bytes) {
  const int64_t needed = byte_size(dtype, sym::constant_of(sym::product(shape)));
  require(std::ssize(bytes.view) == needed, "a {} tensor of shape {} takes {} bytes, got {}", dtype, shape, needed,
          bytes.view.size());
  return apply_primitive(graph::Constant(std::move(bytes)), {}, {dtype, std::move(shape)});
}

Value scalar(const Scalar& value) { return graph::from_known({value.dtype, {}}, {graph::to_known(value)}); }

Value size_value(const Expr& size, DType dtype) { return cast(graph::from_known({DType::i64, {}}, {size}), dtype); }

Value size_list(const std::vector<Expr>& sizes) { return graph::from_known({DType::i64, {sizes.size()}}, sizes); }

Value full(const Shape& shape, const Scalar& value) { return broadcast_to(scalar(value), shape); }

Value from_formula(DType dtype, const Shape& shape, FunctionRef<Expr(const Coordinates&)> formula) {
  const DType exact = dtype == DType::boolean || dtype == DType::i32 ? dtype : DType::i64;
  return cast(apply_primitive(graph::Formula(formula(graph::position_symbols(shape))), {}, {exact, shape}), dtype);
}

Value iota(DType dtype, const Shape& shape, int64_t axis) {
  return from_formula(dtype, shape,
                      [&](const Coordinates& at) { return at[normalize_axis(axis, static_cast<int>(shape.size()))]; });
}

}  // namespace treadle::ops
