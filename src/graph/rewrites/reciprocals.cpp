#include <cmath>

#include "graph/known.h"
#include "graph/primitives/elementwise.h"
#include "graph/primitives/views.h"
#include "graph/rewrites/match.h"
#include "graph/rewrites/rewrites.h"

namespace treadle::graph {
namespace {

Value elementwise(ir::Op op, DType dtype, std::vector<Value> inputs) {
  TensorType type{dtype, inputs[0].shape()};
  return apply_primitive(Elementwise(op), std::move(inputs), std::move(type));
}

}  // namespace

std::vector<Value> multiply_by_reciprocals(const std::vector<Value>& outputs) {
  return transform(outputs, [](const Value& value, const Node&) {
    if (!is_op(value, ir::Op::divide) || !is_float(value.dtype()) || bit_width(value.dtype()) != 16) return value;
    const Value& divisor = operand(value, 1);
    const auto known = uniform_value(divisor);
    if (!known || !std::isnormal(static_cast<float>(1 / *known))) return value;
    const Value reciprocal = from_known({DType::f32, {}}, {to_known(Scalar::from_double(DType::f32, 1 / *known))});
    const Value spread = apply_primitive(Broadcast(), {reciprocal}, {DType::f32, value.shape()});
    const Value product =
        elementwise(ir::Op::multiply, DType::f32, {elementwise(ir::Op::cast, DType::f32, {operand(value, 0)}), spread});
    return elementwise(ir::Op::cast, value.dtype(), {product});
  });
}

}  // namespace treadle::graph
