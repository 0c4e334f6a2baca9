#include "onnx/operators/common.h"

#include "onnx/strings.h"
#include "ops/codes.h"

namespace treadle::onnx {

Axes axis_range(int64_t first, int64_t end) {
  Axes axes;
  for (int64_t axis = first; axis < end; ++axis) axes.push_back(axis);
  return axes;
}

Shape sizes_of(const Value& x, int first, int end) {
  require(first >= 0 && first <= end && end <= x.rank(), "a tensor of shape {} has too few axes", describe(x.shape()));
  return {x.shape().begin() + first, x.shape().begin() + end};
}

Shape joined(Shape a, const Shape& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Value along_axis(const Value& vector, int axis, int rank) {
  if (!vector) return vector;
  Shape shape(rank - normalize_axis(axis, rank), 1);
  shape[0] = vector.size();
  return reshape(vector, shape);
}

void require_rank(const Value& x, int least, int most, std::string_view what) {
  if (x.rank() >= least && x.rank() <= most) return;
  fail("{} must have rank {}, got the shape {}", what,
       least == most ? formatted("{}", least) : formatted("{} to {}", least, most), describe(x.shape()));
}

DType type_of(const Call& call, size_t input) { return call.datum(input).coded.value_or(call.input(input).dtype()); }

Value decoded(const Call& call, size_t input) {
  require(type_of(call, input) != DType::string, "input {} must hold numbers, got strings", input);
  return call.datum(input).coded ? decode(call.input(input), type_of(call, input)) : call.input(input);
}

Value plus_input(const Value& x, const Call& call, size_t input) { return call.has(input) ? x + call.input(input) : x; }

Datum select_elements(const Call& call, size_t first, FunctionRef<Value(const std::vector<Value>&)> select) {
  const DType dtype = type_of(call, first);
  std::vector<Value> operands;
  std::vector<Value> texts;
  Expr text_before = 0;
  for (size_t input = first; input < call.input_count(); ++input) {
    require(type_of(call, input) == dtype, "its tensors must have one type, got {} and {}", dtype,
            type_of(call, input));
    operands.push_back(call.input(input));
    if (dtype != DType::string) continue;
    operands.back() = moved_spans(operands.back(), text_before);
    text_before += texts.emplace_back(call.datum(input).tensors[1]).size();
  }
  Datum result = select(operands);
  result.coded = call.datum(first).coded;
  if (!texts.empty()) result.tensors.push_back(concat(texts, 0));
  return result;
}

Value float_list(const std::vector<double>& values) {
  std::string bytes(values.size() * sizeof(float), '\0');
  for (size_t i = 0; i < values.size(); ++i) Scalar::from_double(DType::f32, values[i]).write(bytes.data(), i);
  return constant(DType::f32, {values.size()}, SharedBytes::adopt(std::move(bytes)));
}

Value as_scalar(const Value& x) { return reshape(x, {}); }

}  // namespace treadle::onnx
