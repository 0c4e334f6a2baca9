#include "onnx/operators/common.h"
#include "ops/matmul.h"

namespace treadle::onnx {
namespace {

Value matrix(const Value& x, bool transposed, std::string_view name) {
  require_rank(x, 2, 2, name);
  return transposed ? swap_axes(x, 0, 1) : x;
}

Value scaled(const Value& x, double factor) { return factor == 1 ? x : cast(widen(x) * factor, x.dtype()); }

Value gemm(Call& call) {
  Value product =
      scaled(matmul(matrix(call.input(0), call.flag("transA"), "A"), matrix(call.input(1), call.flag("transB"), "B")),
             call.real("alpha", 1));
  const double beta = call.real("beta", 1);
  if (!call.has(2) || beta == 0) return product;
  return product + broadcast_to(scaled(call.input(2), beta), product.shape());
}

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

void add_products(Registry& registry) {
  registry.add("Det", determinant);
  registry.add("Gemm", gemm);
  registry.add("MatMul", [](Call& call) { return matmul(call.input(0), call.input(1)); });
}

}  // namespace treadle::onnx
