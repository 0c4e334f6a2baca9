#include "ops/draws.h"

#include "ops/elementwise.h"
#include "ops/views.h"

namespace treadle::ops {

Value random_words(const Value& state, const kernels::Recurrence* recurrence, const Value& jumps, const Expr& count) {
  if (recurrence == nullptr) return apply_primitive(graph::PhiloxStream(), {state}, {DType::u32, {count}});
  const Value whole_runs =
      apply_primitive(graph::RecurrenceStream(*recurrence), {state, jumps}, {DType::u32, {round_up(count, 8)}});
  return slice(whole_runs, 0, 0, count);
}

Expr words_to_draw(Distribution distribution, DType dtype, const Expr& count) {
  return round_up(count, distribution == Distribution::normal ? 2 : 1) * graph::Draw::words_each(distribution, dtype);
}

Value draw(const Value& words, Distribution distribution, DType dtype, const Shape& shape,
           std::vector<Value> parameters) {
  for (Value& parameter : parameters) parameter = broadcast_to(parameter, shape);
  parameters.insert(parameters.begin(), words);
  return apply_primitive(graph::Draw(distribution), std::move(parameters), {dtype, shape});
}

Value sobol_points(const Value& state, const Value& directions, const Expr& count, bool scrambled, DType dtype) {
  const Value fractions =
      apply_primitive(graph::SobolPoints(scrambled), {state, directions}, {DType::u32, {count, directions.shape()[1]}});
  // Rounding could carry a float32 into the next stratum, or to 1.
  return dtype == DType::f64 ? cast(fractions, dtype) * 0x1p-32 : cast(fractions >> 8, dtype) * 0x1p-24;
}

}  // namespace treadle::ops
