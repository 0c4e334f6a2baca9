#pragma once

#include "graph/primitive.h"
#include "ir/op.h"

namespace treadle::graph {

/// An arithmetic operation of the kernel IR, `cast` or `bitcast`, on inputs of one shape. Narrow floats are computed in
/// float32, and are rounded only by a cast or when they are stored.
struct Elementwise final : Pointwise {
  explicit Elementwise(ir::Op op) : op(op) {}
  std::string_view name() const override { return to_string(op); }
  std::optional<Expr> known_element(const Node& node, const Coordinates& at) const override;
  kernel::Value element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                        const Condition& guard) const override;

  ir::Op op;
};

/// `op` on known elements of these types, as a known element of type `result`.
std::optional<Expr> apply_to_known(ir::Op op, DType result, std::vector<DType> types, std::vector<Expr> operands);

}  // namespace treadle::graph
