#include "symbolic/shape.h"

#include <numeric>

#include "base/error.h"

namespace treadle::sym {

Expr product(std::span<const Expr> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), Expr(1), std::multiplies());
}

AxisOrder row_major_order(size_t rank) {
  AxisOrder order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

AxisOrder channels_last_order(size_t rank) {
  AxisOrder order = row_major_order(rank);
  if (rank > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

AxisOrder inverse_permutation(std::span<const int> permutation) {
  AxisOrder inverse(permutation.size());
  for (size_t i = 0; i < permutation.size(); ++i) inverse[permutation[i]] = static_cast<int>(i);
  return inverse;
}

std::vector<Expr> permuted(std::span<const Expr> items, std::span<const int> order) {
  std::vector<Expr> result;
  for (const int axis : order) result.push_back(items[axis]);
  return result;
}

std::vector<Expr> dense_strides(std::span<const Expr> shape, std::span<const int> order) {
  std::vector<Expr> strides(shape.size());
  Expr stride = 1;
  for (size_t i = order.size(); i-- > 0;) {
    strides[order[i]] = stride;
    stride *= shape[order[i]];
  }
  return strides;
}

Expr dot(std::span<const Expr> coordinates, std::span<const Expr> strides) {
  internal_check(coordinates.size() == strides.size(), "one coordinate an axis");
  return recombine(std::inner_product(coordinates.begin(), coordinates.end(), strides.begin(), Expr(0)));
}

Expr flatten(std::span<const Expr> coordinates, std::span<const Expr> shape) {
  return dot(coordinates, dense_strides(shape, row_major_order(shape.size())));
}

Coordinates unflatten(const Expr& position, std::span<const Expr> shape) {
  Coordinates coordinates(shape.size());
  if (product(shape) == 0) return coordinates;
  const auto outermost =
      static_cast<size_t>(std::ranges::find_if(shape, [](const Expr& size) { return size != 1; }) - shape.begin());
  Expr above = position;
  for (size_t axis = shape.size(); axis-- > outermost + 1;) {
    coordinates[axis] = above % shape[axis];
    above = above / shape[axis];
  }
  if (outermost < shape.size()) coordinates[outermost] = above;
  return coordinates;
}

Coordinates coordinate_symbols(std::span<const Expr> shape, std::string_view prefix) {
  Coordinates symbols;
  for (const Expr& size : shape) symbols.push_back(index_symbol(formatted("{}{}", prefix, symbols.size()), size));
  return symbols;
}

std::vector<int64_t> evaluate(std::span<const Expr> shape, const Bindings& bindings) {
  std::vector<int64_t> sizes;
  for (const Expr& size : shape) sizes.push_back(evaluate(size, bindings));
  return sizes;
}

}  // namespace treadle::sym
