#include "graph/rewrites/match.h"

#include <algorithm>

#include "graph/known.h"
#include "graph/primitives/elementwise.h"
#include "graph/primitives/views.h"

namespace treadle::graph {

bool is_op(const Value& value, ir::Op op) {
  const auto* elementwise = value.node().as<Elementwise>();
  return elementwise != nullptr && elementwise->op == op;
}

Value without_float_casts(Value value, DType narrowest) {
  while (is_op(value, ir::Op::cast) && is_float(value.dtype()) && is_float(operand(value, 0).dtype()) &&
         (value.dtype() == narrowest || bit_width(value.dtype()) > bit_width(narrowest)))
    value = Value(operand(value, 0));
  return value;
}

Value without_spreading(Value value) {
  while (value.node().as<Broadcast>() != nullptr || value.node().as<Reshape>() != nullptr)
    value = Value(operand(value, 0));
  return value;
}

std::optional<double> uniform_value(const Value& value) {
  const Value source = without_spreading(value);
  if (source.dtype() > DType::f64 || !(source.size() <= 64).always()) return std::nullopt;
  const auto elements = known_elements(source);
  if (!elements || elements->empty() || !elements->front().constant() ||
      std::ranges::count(*elements, elements->front()) != std::ssize(*elements)) {
    return std::nullopt;
  }
  return from_known(source.dtype(), *elements->front().constant()).to_double();
}

}  // namespace treadle::graph
