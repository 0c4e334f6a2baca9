#include "array/operands.h"
#include "base/error.h"
#include "ops/complex_arithmetic.h"
#include "ops/einsum.h"
#include "treadle/array.h"

namespace treadle {
namespace {

/// Runs a sum of products on the operands in their common type. That of booleans tells whether any product holds.
Tensor contracted(const std::vector<Tensor>& operands, FunctionRef<Tensor(const std::vector<Tensor>&)> contract) {
  require(!operands.empty(), "expected at least one tensor");
  const array::Promotion promotion(operands);
  const DType dtype = promotion.dtype() == DType::boolean ? DType::f32 : promotion.dtype();
  return lazy::in_routine([&] {
    std::vector<Tensor> factors;
    for (const Tensor& operand : operands) {
      const DType own = is_complex(operand.dtype()) ? dtype : ops::real_type(dtype);
      factors.push_back(array::converted(operand, own, promotion.device()));
    }
    return array::converted(contract(factors), promotion.dtype());
  });
}

Shape sizes_at(const Tensor& x, const std::vector<int64_t>& axes) {
  Shape sizes;
  for (const int64_t axis : axes) sizes.push_back(x.shape()[axis]);
  return sizes;
}

Tensor as_matrix(const Tensor& x, std::vector<int64_t> rows, const std::vector<int64_t>& columns) {
  const Shape shape{lazy::element_count(sizes_at(x, rows)), lazy::element_count(sizes_at(x, columns))};
  rows.insert(rows.end(), columns.begin(), columns.end());
  return reshape(permute_dims(x, rows), shape);
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  ops::Parts (*const product)(const ops::Parts&, const ops::Parts&) = ops::matmul;
  return contracted({a, b},
                    [&](const std::vector<Tensor>& pair) { return lazy::defer("matmul", product, pair[0], pair[1]); });
}

Tensor tensordot(const Tensor& a, const Tensor& b, const std::vector<int64_t>& a_axes,
                 const std::vector<int64_t>& b_axes) {
  const std::vector<int64_t> a_inner = array::listed_axes(a_axes, array::rank_of(a));
  const std::vector<int64_t> b_inner = array::listed_axes(b_axes, array::rank_of(b));
  require(sizes_at(a, a_inner) == sizes_at(b, b_inner), "tensordot: the axes {} of {} do not match the axes {} of {}",
          a_axes, a.shape(), b_axes, b.shape());
  const std::vector<int64_t> a_outer = array::other_axes(a_inner, array::rank_of(a));
  const std::vector<int64_t> b_outer = array::other_axes(b_inner, array::rank_of(b));
  Shape shape = sizes_at(a, a_outer);
  for (const int64_t size : sizes_at(b, b_outer)) shape.push_back(size);
  const std::vector<Tensor> pair = array::together({a, b});
  return lazy::in_routine([&] {
    return copy(reshape(matmul(as_matrix(pair[0], a_outer, a_inner), as_matrix(pair[1], b_inner, b_outer)), shape));
  });
}

Tensor vecdot(const Tensor& a, const Tensor& b, int64_t axis) {
  const Tensor left = moveaxis(array::beside(a, b), axis, -1);
  const Tensor right = moveaxis(array::beside(b, a), axis, -1);
  require(left.shape().back() == right.shape().back(), "vecdot: the shapes {} and {} differ along axis {}", a.shape(),
          b.shape(), axis);
  return contracted({left, right}, [](const std::vector<Tensor>& pair) {
    const Tensor products = conj(pair[0]) * pair[1];
    return sum(products, -1, false, products.dtype());
  });
}

Tensor einsum(const std::string& equation, const std::vector<Tensor>& operands) {
  return contracted(operands, [&](const std::vector<Tensor>& factors) {
    return lazy::defer("einsum", ops::einsum, equation, factors);
  });
}

}  // namespace treadle
