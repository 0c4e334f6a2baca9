#include "llm/network/weights.h"

#include "kernels/matmul/row_product.h"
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

Value Weights::project_row(const Features& x, std::vector<Value> matrices) const {
  const sym::Shape& shape = matrices[0].shape();
  if (x.rows.shape()[0] != 1 ||
      !kernels::has_row_product(dtype_, sym::constant_of(shape[1]), sym::constant_of(shape[0]), capabilities_))
    return {};
  for (Value& matrix : matrices) matrix = swap_axes(matrix, 0, 1);
  return row_product(x.gains ? x.before_norm : cast(x.rows, dtype_), matrices, x.gains, x.epsilon);
}

Value Weights::project(const Features& x, const Value& matrix, Quantization quantization) const {
  if (quantization != Quantization::none)
    return widen(matmul(cast(x.rows, dtype_), rounded_transpose(matrix, quantization)));
  const Value row = project_row(x, {matrix});
  return row ? row : widen(matmul(cast(x.rows, dtype_), swap_axes(matrix, 0, 1)));
}

Value Weights::gated(const Features& x, const Projection& gate, const Projection& up) const {
  if (quantization_ != Quantization::none || contains(gate.name + ".bias") || contains(up.name + ".bias")) return {};
  return project_row(x, {taken(gate, x.rows, false), taken(up, x.rows, false)});
}

Value Weights::picked(const Value& tiles, const std::vector<Value>& matrices, const Value& picks) const {
  const Value x = cast(tiles, dtype_);
  const Value joined = concat(matrices, 0);
  if (quantization_ != Quantization::none)
    return widen(picked_matmul(x, rounded_transpose(joined, quantization_), std::ssize(matrices), picks));
  const Value stack = reshape(joined, {std::ssize(matrices), matrices[0].shape()[0], joined.shape()[1]});
  return widen(picked_matmul(x, swap_axes(stack, 1, 2), picks));
}

Value Weights::logits(const Features& x, const Value& matrix) const {
  return project(x, matrix, quantization_ == Quantization::int4 ? Quantization::int8 : quantization_);
}

Value Weights::oriented(const std::string& name, int64_t outputs, int64_t inputs, bool is_transposed) const {
  return is_transposed ? swap_axes(matrix(name + ".weight", inputs, outputs), 0, 1)
                       : matrix(name + ".weight", outputs, inputs);
}

Value Weights::taken(const Projection& projection, const Value& x, bool is_transposed) const {
  const Value whole = oriented(projection.name, projection.outputs, sym::constant_of(x.shape().back()), is_transposed);
  return slice(whole, 0, projection.taken.first, projection.taken.count);
}

Value Weights::linear(const Features& x, const std::vector<Projection>& projections, bool is_transposed) const {
  std::vector<Value> matrices;
  std::vector<Value> biases;
  for (const Projection& projection : projections) {
    const auto& [name, outputs, range] = projection;
    matrices.push_back(taken(projection, x.rows, is_transposed));
    if (contains(projections[0].name + ".bias"))
      biases.push_back(slice(exact(name + ".bias", {outputs}), 0, range.first, range.count));
  }
  const Value product = project(x, concat(matrices, 0), quantization_);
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
