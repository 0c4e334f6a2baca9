#include "onnx/operators/products.h"

#include "onnx/operators/common.h"
#include "ops/matmul.h"
#include "ops/quantized_products.h"

namespace treadle::onnx {
namespace {

Value times_factor(const Value& x, double factor) { return factor == 1 ? x : cast(widen(x) * factor, x.dtype()); }

/// Gaussian elimination with partial pivoting. Each step leaves a matrix that is one smaller.
Value determinant(Call& call) {
  const Value x = call.input(0);
  const Shape batch = sizes_of(x, 0, x.rank() - 2);
  const int64_t size = hints().fix(x.shape().back());
  Value rest = reshape(widen(conform(x, joined(batch, {size, size}), "the input")), {sym::product(batch), size, size});
  Value result = broadcast_to(scalar(rest.dtype(), 1), {sym::product(batch), 1, 1});
  for (int64_t left = size; left > 0; --left) {
    const Value height = abs(slice(rest, 2, 0, 1));
    const Value row = iota(DType::i32, {left, 1}, 0);
    const Value best = min(where(height < max(height, {1}), left - 1, row), {1});
    rest = take_along_axis(rest,
                           broadcast_to(where(equal(row, 0), best, where(equal(row, best), 0, row)), rest.shape()), 1);
    const std::vector<Value> top = split(slice(rest, 1, 0, 1), {1, left - 1}, 2);
    const std::vector<Value> below = split(slice(rest, 1, 1, left - 1), {1, left - 1}, 2);
    result = result * where(equal(best, 0), top[0], -top[0]);
    rest = below[1] - where(equal(top[0], 0), 0, below[0] / top[0]) * top[1];
  }
  return cast(reshape(result, batch), x.dtype());
}

}  // namespace

Value multiply_inputs(const Call& call, bool transpose_a, bool transpose_b) {
  const auto order = [&](size_t input, bool transposed) {
    Axes axes = axis_range(0, call.input(input).rank());
    if (transposed && axes.size() > 1) std::swap(axes.end()[-1], axes.end()[-2]);
    return axes;
  };
  const Axes a_order = order(0, transpose_a);
  const Axes b_order = order(1, transpose_b);
  const Quantized* a = call.datum(0).quantized.get();
  const Quantized* b = call.datum(1).quantized.get();
  if (a != nullptr && b != nullptr) return matmul(transpose(*a, a_order), transpose(*b, b_order));
  const Value left = transpose(call.input(0), a_order);
  return b != nullptr ? matmul(left, transpose(*b, b_order)) : matmul(left, transpose(call.input(1), b_order));
}

Value general_product(Call& call) {
  require_rank(call.input(0), 2, 2, "A");
  require_rank(call.input(1), 2, 2, "B");
  Value product = times_factor(multiply_inputs(call, call.flag("transA"), call.flag("transB")), call.real("alpha", 1));
  const double beta = call.real("beta", 1);
  if (!call.has(2) || beta == 0) return product;
  return product + broadcast_to(times_factor(call.input(2), beta), product.shape());
}

void add_products(Registry& registry) {
  registry.add("Det", determinant);
  registry.add("Gemm", general_product);
  registry.add("MatMul", [](Call& call) { return multiply_inputs(call); });
}

}  // namespace treadle::onnx
