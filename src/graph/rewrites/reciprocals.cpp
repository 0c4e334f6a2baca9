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

Value broadcast(const Value& value, const Shape& shape) {
  return apply_primitive(Broadcast(), {value}, {value.dtype(), shape});
}

}  // namespace

std::vector<Value> multiply_by_reciprocals(const std::vector<Value>& outputs) {
  return transform(outputs, [](const Value& value, const Node&) {
    if (!is_op(value, ir::Op::divide) || value.dtype() != DType::f16) return value;
    const Value& divisor = operand(value, 1);
    if (divisor.node().as<Broadcast>() == nullptr) return value;
    const Value widened = elementwise(ir::Op::cast, DType::f32, {operand(divisor, 0)});
    const Value one = from_known({DType::f32, {}}, {to_known(Scalar::from_double(DType::f32, 1))});
    const Value spread =
        broadcast(elementwise(ir::Op::divide, DType::f32, {broadcast(one, widened.shape()), widened}), value.shape());
    const Value product =
        elementwise(ir::Op::multiply, DType::f32, {elementwise(ir::Op::cast, DType::f32, {operand(value, 0)}), spread});
    return elementwise(ir::Op::cast, value.dtype(), {product});
  });
}

}  // namespace treadle::graph
