#include "ops/ordering.h"

#include "base/error.h"
#include "graph/primitives/ordering.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/views.h"

namespace treadle::ops {
namespace {

/// Applies a primitive on the rows of a matrix to the lines of `x` along `axis`.
template <class Primitive>
Value along_lines(const Primitive& primitive, const Value& x, int64_t axis, DType result) {
  const Value lines = swap_axes(x, axis, -1);
  const Shape matrix{sym::product(std::span(lines.shape()).first(x.rank() - 1)), lines.shape().back()};
  return swap_axes(reshape(apply_primitive(primitive, {reshape(lines, matrix)}, {result, matrix}), lines.shape()), axis,
                   -1);
}

Value cumulative(const Value& x, int64_t axis, bool multiplies) {
  require(x.dtype() != DType::boolean, "cannot accumulate booleans; cast them first");
  return cast(along_lines(graph::Scan(multiplies), widen(x), axis, compute_type(x.dtype())), x.dtype());
}

}  // namespace

Value cumulative_sum(const Value& x, int64_t axis) { return cumulative(x, axis, false); }
Value cumulative_prod(const Value& x, int64_t axis) { return cumulative(x, axis, true); }

Value argsort(const Value& x, int64_t axis, bool descending) {
  require<Unsupported>(hints().decide(x.shape()[normalize_axis(axis, x.rank())] <= 1 << 30),
                       "cannot sort lines of more than 2^30 elements");
  return along_lines(graph::Sort(descending), x.dtype() == DType::boolean ? cast(x, DType::i32) : x, axis, DType::i32);
}

Value checked_indices(const Value& indices, const Expr& size) { return take(iota(DType::i64, {size}, 0), indices, 0); }

Value scatter_rows(const Value& base, const Value& targets, const Value& updates, kernels::Combine combine) {
  require(updates.dtype() == base.dtype(), "the updates must be {}, got {}", base.dtype(), updates.dtype());
  if (hints().decide(equal(updates.size(), 0))) return base;
  if (base.dtype() == DType::boolean)
    return cast(scatter_rows(cast(base, DType::i32), targets, cast(updates, DType::i32), combine), DType::boolean);
  const Value order = argsort(targets, 0);
  const Value rows = conform(updates, {targets.shape()[0], base.shape()[1]}, "the updates");
  return apply_primitive(graph::Scatter(combine), {base, take(targets, order, 0), take(rows, order, 0)}, base.type());
}

}  // namespace treadle::ops
