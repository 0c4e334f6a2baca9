#include "onnx/operators/common.h"

namespace treadle::onnx {
namespace {

Results constant_node(Call& call) {
  if (call.has_attribute("value_float")) return {scalar(DType::f32, call.real("value_float"))};
  if (call.has_attribute("value_floats")) return {float_list(call.reals("value_floats"))};
  if (call.has_attribute("value_int")) return {size_value(call.integer("value_int"))};
  if (call.has_attribute("value_ints")) return {size_list(*call.sizes_from("value_ints", 0))};
  if (call.has_attribute("value_string"))
    return {constant_datum({DType::string, {}, {}, {std::string(call.text("value_string"))}})};
  if (call.has_attribute("value_strings")) {
    const std::vector<std::string_view> texts = call.texts("value_strings");
    return {constant_datum({DType::string, {std::ssize(texts)}, {}, {texts.begin(), texts.end()}})};
  }
  return {call.tensor(call.has_attribute("sparse_value") ? "sparse_value" : "value")};
}

Results constant_of_shape(Call& call) {
  Datum result = call.has_attribute("value") ? call.tensor("value") : scalar(DType::f32, 0);
  result.tensors[0] = broadcast_to(as_scalar(result.tensors[0]), call.sizes(call.input(0)));
  return {result};
}

Value eye_like(Call& call) {
  const Value x = call.input(0);
  require_rank(x, 2, 2, "the input");
  const auto on_diagonal = [&](const Coordinates& at) {
    return equal(at[1] - at[0], call.integer("k", 0)).indicator();
  };
  return cast(from_formula(DType::boolean, x.shape(), on_diagonal), call.dtype("dtype", x.dtype()));
}

Expr range_length(Call& call, const Value& distance, const Value& step) {
  if (is_float(step.dtype())) return call.size(cast(maximum(ceil(distance / step), 0), DType::i64));
  const int64_t stride = call.fixed_scalar(step);
  require(stride != 0 && stride != INT64_MIN, "the step cannot be {}", stride);
  const Expr length = ceil_div(call.size(distance) * (stride < 0 ? -1 : 1), std::abs(stride));
  return hints().decide(length > 0) ? length : 0;
}

Value range(Call& call) {
  const Value start = widen(as_scalar(call.input(0)));
  const Value step = widen(as_scalar(call.input(2)));
  const Expr length = range_length(call, widen(as_scalar(call.input(1))) - start, step);
  require(hints().decide(length <= formats::max_elements), "the range has more elements than the limit, 2^48");
  return cast(start + iota(start.dtype(), {length}, 0) * step, call.input(0).dtype());
}

Value one_hot(Call& call) {
  const Value indices = cast(call.input(0), DType::i64);
  const Expr depth = call.size(cast(call.input(1), DType::i64));
  const Value values = conform(call.input(2), {2}, "values");
  const int axis = normalize_axis(call.integer("axis", -1), indices.rank() + 1);
  const Value wanted = expand_dims(where(indices < 0, indices + size_value(depth), indices), {axis});
  const Value classes = along_axis(iota(DType::i64, {depth}, 0), axis, wanted.rank());
  return where(equal(wanted, classes), slice(values, 0, 1, 1), slice(values, 0, 0, 1));
}

}  // namespace

void add_creation(Registry& registry) {
  registry.add("Constant", constant_node);
  registry.add("ConstantOfShape", constant_of_shape);
  registry.add("EyeLike", eye_like);
  registry.add("OneHot", one_hot);
  registry.add("Range", range);
}

}  // namespace treadle::onnx
