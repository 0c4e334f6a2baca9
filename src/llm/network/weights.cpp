#include "llm/network/weights.h"

#include "kernels/quantized/row_product.h"
#include "llm/network/rounding.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/matmul.h"
#include "ops/quantized_products.h"
#include "ops/row_product.h"
#include "ops/views.h"

namespace treadle::llm {

using namespace ops;

Value Weights::stored(const std::string& name, const std::vector<int64_t>& shape) const {
  const formats::Array& array = checkpoint_.at(name, shape);
  return constant(array.dtype, {shape.begin(), shape.end()}, array.bytes);
}

Value Weights::exact(const std::string& name, const std::vector<int64_t>& shape) const {
  return cast(stored(name, shape), DType::f32);
}

Value Weights::matrix(const std::string& name, int64_t rows, int64_t columns) const {
  return cast(stored(name, {rows, columns}), dtype_);
}

Value Weights::project_row(const Features& x, const std::vector<Value>& matrices, Quantization quantization) const {
  if (x.rows.shape()[0] != 1) return {};
  const int64_t outputs = sym::constant_of(matrices[0].shape()[0]);
  const int64_t inputs = sym::constant_of(matrices[0].shape()[1]);
  const auto multiply = [&](const auto& transposed) {
    std::vector operands{transposed(matrices[0])};
    if (matrices.size() > 1) operands.push_back(transposed(matrices[1]));
    return row_product(x.gains ? x.before_norm : cast(x.rows, dtype_), operands, x.gains, x.epsilon);
  };
  if (quantization == Quantization::none) {
    if (!kernels::has_row_product(dtype_, inputs, outputs, capabilities_)) return {};
    return multiply([](const Value& matrix) { return swap_axes(matrix, 0, 1); });
  }
  const int bits = quantization == Quantization::int8 ? 8 : 4;
  if (!kernels::has_quantized_row_product(bits, inputs, outputs, static_cast<int>(matrices.size()), capabilities_))
    return {};
  return multiply([&](const Value& matrix) { return rounded_transpose(matrix, quantization); });
}

Value Weights::project(const Features& x, const Value& matrix, Quantization quantization) const {
  if (Value row = project_row(x, {matrix}, quantization)) return row;
  const Value rows = cast(x.rows, dtype_);
  return quantization == Quantization::none ? widening_matmul(rows, swap_axes(matrix, 0, 1))
                                            : widen(matmul(rows, rounded_transpose(matrix, quantization)));
}

Value Weights::gated(const Features& x, const Projection& gate, const Projection& up) const {
  if (contains(gate.name + ".bias") || contains(up.name + ".bias")) return {};
  return project_row(x, {taken(gate, x.rows, false), taken(up, x.rows, false)}, quantization_);
}

Value Weights::picked(const Value& tiles, const std::vector<Value>& matrices, const Value& picks) const {
  const Value x = cast(tiles, dtype_);
  const Value joined = concat(matrices, 0);
  if (quantization_ != Quantization::none)
    return widen(picked_matmul(x, rounded_transpose(joined, quantization_), std::ssize(matrices), picks));
  const Value stack = reshape(joined, {std::ssize(matrices), matrices[0].shape()[0], joined.shape()[1]});
  return widen(picked_matmul(x, swap_axes(stack, 1, 2), picks));
}

Value Weights::logits(const Features& x, const Value& matrix) const { return project(x, matrix, at_least_bytes()); }

Value Weights::oriented(const std::string& name, int64_t outputs, int64_t inputs, bool is_transposed) const {
  return is_transposed ? swap_axes(matrix(name + ".weight", inputs, outputs), 0, 1)
                       : matrix(name + ".weight", outputs, inputs);
}

Value Weights::taken(const Projection& projection, const Value& x, bool is_transposed) const {
  const Value whole = oriented(projection.name, projection.outputs, sym::constant_of(x.shape().back()), is_transposed);
  return slice(whole, 0, projection.taken.first, projection.taken.count);
}

Value Weights::linear(const Features& x, const Projection& projection, bool is_transposed) const {
  return side_by_side(x, {projection}, is_transposed, quantization_);
}

Value Weights::heads(const Features& x, const std::vector<Projection>& projections, bool is_transposed) const {
  return side_by_side(x, projections, is_transposed, at_least_bytes());
}

Value Weights::side_by_side(const Features& x, const std::vector<Projection>& projections, bool is_transposed,
                            Quantization quantization) const {
  std::vector<Value> matrices;
  std::vector<Value> biases;
  for (const Projection& projection : projections) {
    const auto& [name, outputs, range] = projection;
    matrices.push_back(taken(projection, x.rows, is_transposed));
    if (contains(projections[0].name + ".bias"))
      biases.push_back(slice(exact(name + ".bias", {outputs}), 0, range.first, range.count));
  }
  const Value product = project(x, concat(matrices, 0), quantization);
  return biases.empty() ? product : product + concat(biases, 0);
}

Value Weights::partial(const Value& x, const std::string& name, int64_t outputs, int64_t inputs, Share::Range range,
                       bool is_transposed) const {
  return project({x}, slice(oriented(name, outputs, inputs, is_transposed), 1, range.first, range.count),
                 quantization_);
}

Value Weights::biased(const Value& x, const std::string& name) const {
  return contains(name + ".bias") ? x + exact(name + ".bias", {sym::constant_of(x.shape().back())}) : x;
}

}  // namespace treadle::llm
