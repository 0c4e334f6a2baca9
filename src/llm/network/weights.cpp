#include "llm/network/weights.h"

#include "base/math.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/matmul.h"
#include "ops/quantized_products.h"
#include "ops/rearrange.h"
#include "ops/reduce.h"
#include "ops/views.h"

namespace treadle::llm {
namespace {

using namespace ops;

/// One scale for each row.
Quantized as_int8(const Value& matrix) {
  const Value largest = max(abs(matrix), {1});
  const Value scale = where(equal(largest, 0), 1, largest / 127);
  return {cast(round_into_range(matrix / scale, {}, DType::i8), DType::i8), DType::i8, scale, {}, {1, 1}};
}

/// Sixteen even steps from the least to the greatest of each block of a row.
Quantized as_int4(const Value& matrix) {
  constexpr int64_t block = 64;
  const Expr& rows = matrix.shape()[0];
  const int64_t columns = sym::constant_of(matrix.shape()[1]);
  const int64_t blocks = ceil_div(columns, block);
  const Value groups =
      reshape(pad(matrix, {0, 0}, {0, blocks * block - columns}, PadMode::edge), {rows, blocks, block});
  const Value lowest = min(groups, {2});
  const Value span = max(groups - lowest, {2});
  const Value scale = where(equal(span, 0), 1, span / 15);
  const Value codes = cast(round_into_range((groups - lowest) / scale, {}, DType::u4), DType::u8);
  return {slice(reshape(codes, {rows, blocks * block}), 1, 0, columns),
          DType::u4,
          reshape(scale, {rows, blocks}),
          reshape(-lowest / scale, {rows, blocks}),
          {1, block}};
}

}  // namespace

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

Value Weights::project(const Value& x, const Value& matrix, Quantization quantization) const {
  if (quantization == Quantization::none) return widen(matmul(cast(x, dtype_), swap_axes(matrix, 0, 1)));
  Quantized codes = (quantization == Quantization::int8 ? as_int8 : as_int4)(widen(matrix));
  codes.dtype = dtype_;
  return widen(matmul(cast(x, dtype_), transpose(codes, {1, 0})));
}

Value Weights::logits(const Value& x, const Value& matrix) const {
  return project(x, matrix, quantization_ == Quantization::int4 ? Quantization::int8 : quantization_);
}

Value Weights::oriented(const std::string& name, int64_t outputs, int64_t inputs, bool is_transposed) const {
  return is_transposed ? swap_axes(matrix(name + ".weight", inputs, outputs), 0, 1)
                       : matrix(name + ".weight", outputs, inputs);
}

Value Weights::linear(const Value& x, const std::vector<Projection>& projections, bool is_transposed) const {
  const int64_t inputs = sym::constant_of(x.shape().back());
  std::vector<Value> matrices;
  std::vector<Value> biases;
  for (const auto& [name, outputs, taken] : projections) {
    matrices.push_back(slice(oriented(name, outputs, inputs, is_transposed), 0, taken.first, taken.count));
    if (contains(projections[0].name + ".bias"))
      biases.push_back(slice(exact(name + ".bias", {outputs}), 0, taken.first, taken.count));
  }
  const Value product = project(x, concat(matrices, 0), quantization_);
  return biases.empty() ? product : product + concat(biases, 0);
}

Value Weights::partial(const Value& x, const std::string& name, int64_t outputs, int64_t inputs, Share::Range taken,
                       bool is_transposed) const {
  return project(x, slice(oriented(name, outputs, inputs, is_transposed), 1, taken.first, taken.count), quantization_);
}

Value Weights::biased(const Value& x, const std::string& name) const {
  return contains(name + ".bias") ? x + exact(name + ".bias", {sym::constant_of(x.shape().back())}) : x;
}

}  // namespace treadle::llm
