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

}  // namespace

void add_products(Registry& registry) {
  registry.add("Gemm", gemm);
  registry.add("MatMul", [](Call& call) { return matmul(call.input(0), call.input(1)); });
}

}  // namespace treadle::onnx
