#include "ops/row_product.h"

#include "graph/primitives/procedure.h"
#include "kernels/matmul/row_product.h"

namespace treadle::ops {

Value row_product(const Value& row, const std::vector<Value>& matrices, const Value& gains, double epsilon) {
  std::vector<Value> inputs{row};
  inputs.insert(inputs.end(), matrices.begin(), matrices.end());
  if (gains) inputs.push_back(gains);
  const auto schedule = [count = matrices.size(), epsilon](kernels::Recipe& recipe, std::span<const kernels::Input> in,
                                                           std::span<const kernels::Output> out) {
    const auto weights = in.subspan(1, count);
    kernels::row_product(recipe, {in[0],
                                  {weights.begin(), weights.end()},
                                  in.size() > count + 1 ? std::optional(in.back()) : std::nullopt,
                                  epsilon,
                                  out[0]});
  };
  return apply_primitive(graph::Procedure("row_product", schedule), std::move(inputs),
                         {DType::f32, {1, matrices[0].shape()[1]}});
}

}  // namespace treadle::ops
