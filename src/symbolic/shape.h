#pragma once

#include <span>
#include <vector>

#include "symbolic/analysis.h"

namespace treadle::sym {

using Shape = std::vector<Expr>;
/// A position in a tensor, one index an axis.
using Coordinates = std::vector<Expr>;
/// The axes of a tensor from the outermost in memory to the innermost.
using AxisOrder = std::vector<int>;

Expr product(std::span<const Expr> sizes);

AxisOrder row_major_order(size_t rank);
/// Axis 1 innermost, and the others in their order.
AxisOrder channels_last_order(size_t rank);
AxisOrder inverse_permutation(std::span<const int> permutation);

/// Item `i` of the result is `items[order[i]]`.
std::vector<Expr> permuted(std::span<const Expr> items, std::span<const int> order);

/// The element strides of a tensor without gaps.
std::vector<Expr> dense_strides(std::span<const Expr> shape, std::span<const int> order);

Expr dot(std::span<const Expr> coordinates, std::span<const Expr> strides);

/// Between coordinates and the row-major position. A position past the end overflows into the first coordinate.
Expr flatten(std::span<const Expr> coordinates, std::span<const Expr> shape);
Coordinates unflatten(const Expr& position, std::span<const Expr> shape);

/// One index symbol an axis, named `prefix` and the axis.
Coordinates coordinate_symbols(std::span<const Expr> shape, std::string_view prefix);

std::vector<int64_t> evaluate(std::span<const Expr> shape, const Bindings& bindings);

}  // namespace treadle::sym
