#include "ops/selection.h"

#include "base/error.h"
#include "graph/primitives/selection.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/ordering.h"
#include "ops/reduce.h"
#include "ops/views.h"

namespace treadle::ops {
namespace {

const Expr& length_of(const Value& vector, std::string_view what) {
  require(vector.rank() == 1, "{} must have one axis, got the shape {}", what, describe(vector.shape()));
  return vector.shape()[0];
}

Value mask_for(const Value& x, const Value& mask) {
  require(mask.dtype() == DType::boolean, "the mask must be boolean, got {}", mask.dtype());
  require<Unsupported>(bit_width(x.dtype()) >= 8, "cannot select among {}; cast them first", x.dtype());
  return conform(mask, {length_of(x, "what is selected from")}, "the mask");
}

}  // namespace

Value count_true(const Value& mask) {
  const DType counter = hints().decide(length_of(mask, "the mask") <= INT32_MAX) ? DType::i32 : DType::i64;
  return cast(reshape(sum(cast(mask, counter), {0}), {}), DType::i64);
}

Value compress(const Value& x, const Value& mask, const Expr& count) {
  return apply_primitive(graph::Partition(), {mask_for(x, mask), x}, {x.dtype(), {count}});
}

std::vector<Value> compress_and_count(const Value& x, const Value& mask) {
  return make_results(std::make_shared<const graph::Partition>(), {mask_for(x, mask), x}, {x.type(), {DType::i64, {}}});
}

Value true_positions(const Value& mask, const Expr& count) {
  return compress(iota(DType::i64, {length_of(mask, "the mask")}, 0), mask, count);
}

Value stable_partition(const Value& x, const Value& mask) {
  return apply_primitive(graph::Partition(), {mask_for(x, mask), x, count_true(mask)}, x.type());
}

Value run_starts(const Value& x) {
  const Shape shape{length_of(x, "what is cut into runs")};
  const Value previous = reindex(x, shape, [](const Coordinates& at) { return Coordinates{at[0] - 1}; });
  return not_equal(x, previous) |
         from_formula(DType::boolean, shape, [](const Coordinates& at) { return equal(at[0], 0).indicator(); });
}

Value run_lengths(const Value& starts, const Expr& size) { return pad(starts, {-1}, {1}, size_value(size)) - starts; }

Value searchsorted(const Value& sorted, const Value& values, bool right) {
  length_of(sorted, "what is searched");
  require(sorted.dtype() == values.dtype(), "cannot search for {} among {}", values.dtype(), sorted.dtype());
  if (sorted.dtype() == DType::boolean) return searchsorted(cast(sorted, DType::i32), cast(values, DType::i32), right);
  return apply_primitive(graph::Search(right), {sorted, values}, {DType::i64, values.shape()});
}

Value bincount(const Value& integers, const Expr& bins) {
  require(is_integer(integers.dtype()), "only integers can be counted, got {}", integers.dtype());
  require(hints().decide(within(bins, INT32_MAX)), "the number of bins must be from 0 to 2^31 - 2");
  require<Unsupported>(hints().decide(length_of(integers, "what is counted") <= UINT32_MAX),
                       "cannot count 2^32 elements at once; count them in parts");
  return apply_primitive(graph::Histogram(), {integers}, {DType::i64, {bins}});
}

Value reduce_segments(const Value& x, const Value& offsets, kernels::Reducer reducer) {
  require(hints().decide(length_of(offsets, "the offsets") > 0), "there must be one more offset than segments");
  const Value bounds = checked_indices(offsets, length_of(x, "what is reduced") + 1);
  return cast(
      apply_primitive(graph::ReduceSegments(reducer), {x, bounds}, {compute_type(x.dtype()), {offsets.shape()[0] - 1}}),
      x.dtype());
}

}  // namespace treadle::ops
