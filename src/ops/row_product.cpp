#include "ops/row_product.h"

#include "graph/primitives/procedure.h"
#include "kernels/quantized/row_product.h"
#include "ops/quantized_products.h"

namespace treadle::ops {
namespace {

using RowWeights = std::span<const kernels::Input>;

Value apply_row_product(const Value& row, std::vector<Value> weights, const Expr& n, const Value& gains, double epsilon,
                        std::function<void(kernels::Recipe&, const kernels::RowProductProblem&, RowWeights)> build) {
  const auto schedule = [count = weights.size(), epsilon, build = std::move(build)](
                            kernels::Recipe& recipe, RowWeights in, std::span<const kernels::Output> out) {
    const auto given_gains = in.size() > count + 1 ? std::optional(in.back()) : std::nullopt;
    build(recipe, {in[count], given_gains, epsilon, out[0]}, in.first(count));
  };
  weights.push_back(row);
  if (gains) weights.push_back(gains);
  return apply_primitive(graph::Procedure("row_product", schedule), std::move(weights), {DType::f32, {1, n}});
}

}  // namespace

Value row_product(const Value& row, const std::vector<Value>& matrices, const Value& gains, double epsilon) {
  return apply_row_product(
      row, matrices, matrices[0].shape()[1], gains, epsilon,
      [](auto& recipe, const auto& problem, RowWeights in) { kernels::row_product(recipe, problem, in); });
}

Value row_product(const Value& row, const std::vector<Quantized>& matrices, const Value& gains, double epsilon) {
  std::vector<Value> weights;
  PackedOperands form;
  for (const Quantized& matrix : matrices) {
    form = packed_operands(matrix, 1);
    weights.insert(weights.end(), form.values.begin(), form.values.end());
  }
  const auto build = [each = form.values.size(), bits = form.bits, block = form.block](
                         kernels::Recipe& recipe, const kernels::RowProductProblem& problem, RowWeights in) {
    const kernels::Input left{.shape = {1, 1, problem.row.shape[1]}};
    std::vector<kernels::QuantizedProblem> packed;
    for (; !in.empty(); in = in.subspan(each))
      packed.push_back({left, in[0], in[1], each > 2 ? std::optional(in[2]) : std::nullopt, {}, bits, block});
    kernels::row_product(recipe, problem, packed);
  };
  return apply_row_product(row, std::move(weights), matrices[0].codes.shape()[1], gains, epsilon, build);
}

}  // namespace treadle::ops
