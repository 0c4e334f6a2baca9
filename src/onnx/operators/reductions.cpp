#include "onnx/operators/common.h"
#include "ops/math.h"
#include "ops/statistics.h"

namespace treadle::onnx {
namespace {

Value drop_unless_kept(const Call& call, const Value& reduced, const Axes& axes) {
  return call.flag("keepdims", true) ? reduced : squeeze(reduced, axes);
}

void add_reduction(Registry& registry, std::string name, Value (*reduce)(const Value&, const Axes&)) {
  registry.add(std::move(name), Operator{[reduce](Call& call) {
                 const Value x = call.input(0);
                 Axes axes = call.fixed_from("axes", 1).value_or(Axes());
                 if (axes.empty() && !call.flag("noop_with_empty_axes")) axes = axis_range(0, x.rank());
                 return Results{drop_unless_kept(call, cast(reduce(x, axes), x.dtype()), axes)};
               }});
}

Value as_float(const Value& x) { return is_float(x.dtype()) ? widen(x) : cast(x, DType::f32); }
Value as_number(const Value& x) { return x.dtype() == DType::boolean ? cast(x, DType::u32) : x; }

Value sum_of_squares(const Value& x, const Axes& axes) {
  const Value wide = widen(x);
  return sum(wide * wide, axes);
}

Value log_sum_exp(const Value& x, const Axes& axes) {
  const Value real = as_float(x);
  const Value largest = max(real, axes);
  const Value shift = where(is_inf(largest), 0, largest);
  return log(sum(exp(real - shift), axes)) + shift;
}

Value extreme_position(const Call& call, Extreme extreme) {
  const int64_t axis = call.integer("axis", 0);
  return drop_unless_kept(call, position_of_extreme(call.input(0), axis, extreme, call.flag("select_last_index")),
                          {axis});
}

}  // namespace

void add_reductions(Registry& registry) {
  add_reduction(registry, "ReduceL1", [](const Value& x, const Axes& axes) { return sum(abs(x), axes); });
  add_reduction(registry, "ReduceL2",
                [](const Value& x, const Axes& axes) { return sqrt(sum_of_squares(as_float(x), axes)); });
  add_reduction(registry, "ReduceLogSum", [](const Value& x, const Axes& axes) { return log(sum(as_float(x), axes)); });
  add_reduction(registry, "ReduceLogSumExp", log_sum_exp);
  add_reduction(registry, "ReduceMax", [](const Value& x, const Axes& axes) { return max(as_number(x), axes); });
  add_reduction(registry, "ReduceMean", mean);
  add_reduction(registry, "ReduceMin", [](const Value& x, const Axes& axes) { return min(as_number(x), axes); });
  add_reduction(registry, "ReduceProd", prod);
  add_reduction(registry, "ReduceSum", sum);
  add_reduction(registry, "ReduceSumSquare", sum_of_squares);
  registry.add("ArgMax", [](Call& call) { return extreme_position(call, Extreme::greatest); });
  registry.add("ArgMin", [](Call& call) { return extreme_position(call, Extreme::least); });
}

}  // namespace treadle::onnx
