#include "graph/primitives/elementwise.h"

#include <algorithm>

#include "graph/known.h"
#include "ir/assembler.h"
#include "ir/evaluate.h"

namespace treadle::graph {
namespace {

using ir::Op;

Expr evaluate_constants(Op op, const Node& node, const std::vector<Expr>& operands) {
  const DType dtype = node.type.dtype;
  std::vector<Scalar> scalars;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Scalar scalar = from_known(node.input(i).type.dtype, *operands[i].constant());
    scalars.push_back(op == Op::bitcast ? scalar : scalar.cast(compute_type(scalar.dtype)));
  }
  return to_known(ir::evaluate(op, op == Op::bitcast ? dtype : compute_type(dtype), scalars).cast(dtype));
}

bool can_hold_sizes(DType dtype) { return dtype == DType::i64 || dtype == DType::i32 || dtype == DType::boolean; }

std::optional<Expr> evaluate_logic(Op op, const Condition& a, const Condition& b) {
  switch (op) {
    case Op::bit_not: return (!a).indicator();
    case Op::bit_and: return (a && b).indicator();
    case Op::bit_or: return (a || b).indicator();
    default: return std::nullopt;
  }
}

std::optional<Expr> evaluate_symbolic(Op op, DType result, const std::vector<Expr>& operands) {
  const Expr& a = operands[0];
  const Expr& b = operands[operands.size() > 1 ? 1 : 0];
  const bool divides_down = (a >= 0 && b > 0).always();
  switch (op) {
    case Op::cast: return result == DType::boolean ? (!equal(a, 0)).indicator() : a;
    case Op::negate: return -a;
    case Op::abs: return max(a, -a);
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide:
      if (divides_down) return a / b;
      return (b > 0).always() ? std::optional(select(a < 0, -(-a / b), a / b)) : std::nullopt;
    case Op::remainder: return divides_down ? std::optional(a % b) : std::nullopt;
    case Op::min: return min(a, b);
    case Op::max: return max(a, b);
    case Op::equal: return equal(a, b).indicator();
    case Op::not_equal: return (!equal(a, b)).indicator();
    case Op::less: return (a < b).indicator();
    case Op::less_equal: return (a <= b).indicator();
    case Op::select: return select(Condition(a), b, operands[2]);
    default: return result == DType::boolean ? evaluate_logic(op, Condition(a), Condition(b)) : std::nullopt;
  }
}

}  // namespace

std::optional<Expr> Elementwise::known_element(const Node& node, const Coordinates& at) const {
  std::vector<Expr> operands;
  DType widest = node.type.dtype;
  bool holds_sizes = can_hold_sizes(node.type.dtype);
  for (const Value& input : node.inputs) {
    const auto operand = graph::known_element(input.node(), at);
    if (!operand) return std::nullopt;
    operands.push_back(*operand);
    widest = std::max(widest, input.dtype());
    holds_sizes &= can_hold_sizes(input.dtype());
  }
  if (widest > DType::f64) return std::nullopt;
  if (std::ranges::all_of(operands, [](const Expr& operand) { return operand.constant().has_value(); }))
    return evaluate_constants(op, node, operands);
  return holds_sizes ? evaluate_symbolic(op, node.type.dtype, operands) : std::nullopt;
}

kernel::Value Elementwise::element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                                   const Condition& guard) const {
  const DType dtype = node.type.dtype;
  if (op == Op::cast) return widen(cast(evaluator.element(node.input(0), at, guard), dtype));
  if (op == Op::bitcast)
    return widen(bitcast(cast(evaluator.element(node.input(0), at, guard), node.input(0).type.dtype), dtype));

  ir::Assembler& out = evaluator.builder().assembler();
  ir::Instruction instruction{op, {compute_type(dtype)}};
  for (const Value& input : node.inputs)
    instruction.operands.push_back(evaluator.element(input.node(), at, guard).id());
  const kernel::Value result(out, out.add(std::move(instruction)));
  return is_integer(dtype) ? widen(cast(result, dtype)) : result;
}

}  // namespace treadle::graph
