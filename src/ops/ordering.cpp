#include "ops/ordering.h"

#include "base/error.h"
#include "graph/primitives/ordering.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/views.h"

namespace treadle::ops {
namespace {

/// The first `kept` keys in order, and their values as `value_type`.
std::vector<Value> first_sorted(const Value& keys, const Value& values, DType value_type, int64_t axis, bool descending,
                                const Expr& kept) {
  for (const DType dtype : {keys.dtype(), values.dtype()})
    require<Unsupported>(dtype <= DType::f64, "cannot sort {}; cast it first", dtype);
  const int along = normalize_axis(axis, keys.rank());
  Shape shape = keys.shape();
  shape[along] = kept;
  return make_results(std::make_shared<const graph::Sort>(descending, along), {keys, values},
                      {{keys.dtype(), shape}, {value_type, shape}});
}

const Expr& size_along(const Value& x, int64_t axis) { return x.shape()[normalize_axis(axis, x.rank())]; }

/// Positions travel in as few bits as will hold them, and widen as they are stored.
std::vector<Value> first_with_positions(const Value& x, int64_t axis, bool descending, const Expr& kept, DType stored) {
  const bool is_short = hints().decide(size_along(x, axis) <= INT32_MAX);
  require<Unsupported>(is_short || stored == DType::i64, "positions in lines of 2^31 elements need int64");
  return first_sorted(x, iota(is_short ? DType::i32 : DType::i64, x.shape(), axis), stored, axis, descending, kept);
}

}  // namespace

Value scan(const Value& x, int64_t axis, kernels::Reducer reducer, const Value& heads) {
  require(x.dtype() != DType::boolean, "cannot accumulate booleans; cast them first");
  std::vector<Value> inputs{widen(x)};
  if (heads) {
    require(heads.dtype() == DType::boolean, "the heads of segments must be boolean, got {}", heads.dtype());
    inputs.push_back(broadcast_to(heads, x.shape()));
  }
  return cast(apply_primitive(graph::Scan(reducer, normalize_axis(axis, x.rank())), inputs, inputs[0].type()),
              x.dtype());
}

Value exclusive_scan(const Value& x, int64_t axis, kernels::Reducer reducer, const Value& heads) {
  using enum kernels::Reducer;
  const Value neutral = scalar(reducer == min   ? Scalar::highest(x.dtype())
                               : reducer == max ? Scalar::lowest(x.dtype())
                                                : Scalar::from_integer(x.dtype(), reducer == sum ? 0 : 1));
  std::vector<Expr> before(x.rank());
  std::vector<Expr> after(x.rank());
  before[normalize_axis(axis, x.rank())] = 1;
  after[normalize_axis(axis, x.rank())] = -1;
  const Value shifted = pad(x, before, after, neutral);
  return scan(heads ? where(heads, neutral, shifted) : shifted, axis, reducer, heads);
}

Value cumulative_sum(const Value& x, int64_t axis) { return scan(x, axis, kernels::Reducer::sum); }
Value cumulative_prod(const Value& x, int64_t axis) { return scan(x, axis, kernels::Reducer::product); }

Value sort(const Value& x, int64_t axis, bool descending) { return sort_pairs(x, x, axis, descending)[0]; }

Value argsort(const Value& x, int64_t axis, bool descending, DType positions) {
  return first_with_positions(x, axis, descending, size_along(x, axis), positions)[1];
}

std::vector<Value> sort_pairs(const Value& keys, const Value& values, int64_t axis, bool descending) {
  return first_sorted(keys, conform(values, keys.shape(), "the values"), values.dtype(), axis, descending,
                      size_along(keys, axis));
}

std::vector<Value> top_k(const Value& x, const Expr& count, int64_t axis, bool largest) {
  require(hints().decide(within(count, size_along(x, axis) + 1)), "k is out of range for axis {} of the shape {}", axis,
          describe(x.shape()));
  return first_with_positions(x, axis, largest, count, DType::i64);
}

Value checked_indices(const Value& indices, const Expr& size) { return take(iota(DType::i64, {size}, 0), indices, 0); }

Value scatter_rows(const Value& base, const Value& targets, const Value& updates, kernels::Combine combine) {
  require(updates.dtype() == base.dtype(), "the updates must be {}, got {}", base.dtype(), updates.dtype());
  if (hints().decide(equal(updates.size(), 0))) return base;
  if (base.dtype() == DType::boolean)
    return cast(scatter_rows(cast(base, DType::i32), targets, cast(updates, DType::i32), combine), DType::boolean);
  const std::vector<Value> sorted = first_with_positions(targets, 0, false, targets.shape()[0], DType::i32);
  const Value rows = conform(updates, {targets.shape()[0], base.shape()[1]}, "the updates");
  return apply_primitive(graph::Scatter(combine), {base, sorted[0], take(rows, sorted[1], 0)}, base.type());
}

}  // namespace treadle::ops
