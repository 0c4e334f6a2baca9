#include "graph/primitives/elementwise.h"

#include <algorithm>

#include "base/format.h"
#include "graph/derived_sizes.h"
#include "graph/known.h"
#include "ir/assembler.h"
#include "ir/evaluate.h"

namespace treadle::graph {
namespace {

using ir::Op;

int64_t evaluate_constants(Op op, DType result, std::span<const DType> types, std::span<const int64_t> operands) {
  std::vector<Scalar> scalars;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Scalar scalar = from_known(types[i], operands[i]);
    scalars.push_back(op == Op::bitcast ? scalar : scalar.cast(compute_type(scalar.dtype)));
  }
  return sym::constant_of(
      to_known(ir::evaluate(op, op == Op::bitcast ? result : compute_type(result), scalars).cast(result)));
}

/// Models write "no limit" as an end of int64, on which the algebra would overflow. Sizes never get so far.
bool is_limitless(const Expr& operand) {
  constexpr int64_t beyond_sizes = int64_t{1} << 62;
  const int64_t value = operand.constant().value_or(0);
  return value >= beyond_sizes || value <= -beyond_sizes;
}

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
  if (const auto limit = std::ranges::find_if(operands, is_limitless); limit != operands.end()) {
    if (op != Op::min && op != Op::max) return std::nullopt;
    const bool limit_wins = (op == Op::max) == (*limit->constant() > 0);
    return limit_wins ? *limit : is_limitless(a) ? b : a;
  }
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

std::optional<Expr> apply_to_known(Op op, DType result, std::vector<DType> types, std::vector<Expr> operands) {
  if (std::max(result, std::ranges::max(types)) > DType::f64) return std::nullopt;
  if (std::ranges::all_of(operands, [](const Expr& operand) { return operand.constant().has_value(); }))
    return evaluate_constants(op, result, types, sym::evaluate(operands, {}));
  if (can_hold_sizes(result) && std::ranges::all_of(types, can_hold_sizes)) {
    if (auto exact = evaluate_symbolic(op, result, operands)) return exact;
  }
  if (!can_hold_sizes(result) && !is_float(result)) return std::nullopt;
  return derive(formatted("{}{}", op, types), result, std::move(operands),
                [=](std::span<const int64_t> values) { return evaluate_constants(op, result, types, values); });
}

std::optional<Expr> Elementwise::known_element(const Node& node, const Coordinates& at) const {
  std::vector<Expr> operands;
  std::vector<DType> types;
  for (const Value& input : node.inputs) {
    auto operand = graph::known_element(input.node(), at);
    if (!operand) return std::nullopt;
    operands.push_back(std::move(*operand));
    types.push_back(input.dtype());
  }
  return apply_to_known(op, node.type.dtype, std::move(types), std::move(operands));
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
