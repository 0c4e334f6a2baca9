#include "ops/matmul.h"

#include "base/error.h"
#include "graph/primitives/procedure.h"
#include "graph/primitives/products.h"
#include "kernels/matmul/matmul.h"
#include "ops/codes.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/views.h"

namespace treadle::ops {
namespace {

Shape extended(Shape shape, const Expr& rows, const Expr& columns) {
  shape.insert(shape.end(), {rows, columns});
  return shape;
}

/// `multiply` takes operands of the same leading axes, and the shape of their product.
Value with_equal_batches(const Value& a, const Value& b, FunctionRef<Value(std::vector<Value>, Shape)> multiply) {
  const Expr& m = a.shape().end()[-2];
  const Expr& n = b.shape().back();
  if (!hints().decide(equal(a.shape().back(), b.shape().end()[-2])))
    fail("cannot multiply the shapes {} and {}", describe(a.shape()), describe(b.shape()));
  const Expr& k = a.shape().back().constant() ? a.shape().back() : b.shape().end()[-2];
  const Shape a_batch(a.shape().begin(), a.shape().end() - 2);
  const Shape b_batch(b.shape().begin(), b.shape().end() - 2);
  const Shape batch = broadcast_shapes(a_batch, b_batch);

  if (sym::product(b_batch) == 1) {
    // One tall product fills its tiles better than many short ones.
    const Expr rows = sym::product(a_batch) * m;
    return reshape(multiply({reshape(a, {rows, k}), reshape(b, {k, n})}, {rows, n}), extended(batch, m, n));
  }
  return multiply({broadcast_to(a, extended(batch, m, k)), broadcast_to(b, extended(batch, k, n))},
                  extended(batch, m, n));
}

Value multiply_matrices(const Value& a, const Value& b, DType dtype) {
  return with_equal_batches(a, b, [&](std::vector<Value> operands, Shape shape) {
    return apply_primitive(graph::Matmul(), std::move(operands), {dtype, std::move(shape)});
  });
}

}  // namespace

Value matmul(const Value& a, const Value& b) {
  const DType dtype = a.dtype();
  require(b.dtype() == dtype, "matmul needs operands of one type, got {} and {}", dtype, b.dtype());
  require<Unsupported>(dtype != DType::boolean && dtype <= DType::f64, "matmul does not take {}; cast it first", dtype);
  require(a.rank() > 0 && b.rank() > 0, "matmul takes no scalars");
  if (a.rank() == 1) return squeeze(matmul(expand_dims(a, {0}), b), {b.rank() == 1 ? -1 : -2});
  if (b.rank() == 1) return squeeze(matmul(a, expand_dims(b, {1})), {-1});
  if (is_integer(dtype) && dtype != compute_type(dtype)) return cast(matmul(widen(a), widen(b)), dtype);
  return multiply_matrices(a, b, dtype);
}

Value widening_matmul(const Value& a, const Value& b) {
  internal_check(
      a.dtype() == b.dtype() && (a.dtype() == DType::i8 || is_float(a.dtype())) && a.rank() > 1 && b.rank() > 1,
      "expected matrices of int8 or of one float type");
  return multiply_matrices(a, b, compute_type(a.dtype()));
}

Value float8_matmul(const Value& a, DType a_format, const Value& b, DType b_format, bool may_round) {
  const auto schedule = [=](kernels::Recipe& recipe, std::span<const kernels::Input> in,
                            std::span<const kernels::Output> out) {
    const std::array codes{kernels::Float8Input{in[0], a_format}, kernels::Float8Input{in[1], b_format}};
    kernels::matmul(recipe, {.a = codes[0].decoded(in[2]),
                             .b = codes[1].decoded(in[3]),
                             .c = out[0],
                             .tf32 = may_round || recipe.options().tf32,
                             .codes = codes});
  };
  return with_equal_batches(a, b, [&](std::vector<Value> operands, Shape shape) {
    for (const DType format : {a_format, b_format}) operands.push_back(decode(iota(DType::u8, {256}, 0), format));
    return apply_primitive(graph::Procedure("float8_matmul", schedule), std::move(operands),
                           {DType::f32, std::move(shape)});
  });
}

Value picked_matmul(const Value& a, const Value& b, const Value& picks) {
  require(a.rank() == 3 && b.rank() == 3 && is_float(a.dtype()) && b.dtype() == a.dtype(),
          "expected two stacks of matrices of one float type, got {} and {}", a.type(), b.type());
  const auto schedule = [](kernels::Recipe& recipe, std::span<const kernels::Input> in,
                           std::span<const kernels::Output> out) {
    kernels::matmul(recipe, {in[0], in[1], out[0], recipe.options().tf32, in[2]});
  };
  return apply_primitive(graph::Procedure("picked_matmul", schedule),
                         {a, conform(b, {b.shape()[0], a.shape()[2], b.shape()[2]}, "the matrices to pick from"),
                          conform(picks, {a.shape()[0]}, "the picks")},
                         {a.dtype(), {a.shape()[0], a.shape()[1], b.shape()[2]}});
}

}  // namespace treadle::ops
