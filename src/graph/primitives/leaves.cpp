#include "graph/primitives/leaves.h"

#include "graph/known.h"
#include "ir/assembler.h"

namespace treadle::graph {

std::optional<Expr> Constant::known_element(const Node& node, const Coordinates& at) const {
  const auto position = sym::flatten(at, node.shape()).constant();
  if (!position || *position < 0 || *position >= sym::constant_of(sym::product(node.shape()))) return std::nullopt;
  if (bit_width(node.type.dtype) > 64) return std::nullopt;
  return to_known(Scalar::read(node.type.dtype, bytes.view.data(), *position));
}

kernel::Value Constant::element(Evaluator& evaluator, const Node& node, const Coordinates&, const Condition&) const {
  ir::Assembler& out = evaluator.builder().assembler();
  return widen(kernel::Value(out, out.constant(Scalar::read(node.type.dtype, bytes.view.data(), 0))));
}

bool Constant::is_loaded(const Node& node) { return sym::product(node.shape()) != 1 || node.type.dtype > DType::f64; }

std::optional<Expr> Table::known_element(const Node& node, const Coordinates& at) const {
  const auto position = sym::flatten(at, node.shape()).constant();
  return position && *position >= 0 && *position < std::ssize(elements) ? std::optional(elements[*position])
                                                                        : std::nullopt;
}

kernel::Value Table::element(Evaluator& evaluator, const Node& node, const Coordinates& at, const Condition&) const {
  const Expr position = sym::flatten(at, node.shape());
  kernel::Value chosen = evaluator.builder().value(node.type.dtype, elements[0]);
  for (size_t i = 1; i < elements.size(); ++i) chosen = select(equal(position, i), kernel::Value(elements[i]), chosen);
  return widen(chosen);
}

std::optional<Expr> Formula::known_element(const Node&, const Coordinates& at) const {
  return substitute(formula, at_position(at));
}

kernel::Value Formula::element(Evaluator& evaluator, const Node& node, const Coordinates& at, const Condition&) const {
  const Expr value = substitute(formula, at_position(at));
  if (node.type.dtype == DType::boolean) return evaluator.builder().value(DType::boolean, Condition(value));
  return widen(evaluator.builder().value(node.type.dtype, value));
}

}  // namespace treadle::graph
