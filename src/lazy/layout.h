#pragma once

#include <optional>

#include "treadle/tensor.h"

namespace treadle::lazy {

int64_t element_count(const Shape& shape);

/// Where the elements of a view are in a row-major array, counted in elements.
struct Layout {
  Shape shape;
  Shape strides;
  int64_t offset = 0;

  static Layout dense(const Shape& shape);

  /// Whether the elements follow one another, in row-major order.
  bool is_contiguous() const;
  /// Whether each axis steps over all those with shorter strides. If so, no element appears twice.
  bool is_nested() const;
  /// The axes from the longest stride to the shortest. Those that do not move keep their places.
  std::vector<int> order() const;
  /// The same elements in a shape of the same size, if strides can describe them.
  std::optional<Layout> reshaped(const Shape& wanted) const;

  bool operator==(const Layout&) const = default;
};

}  // namespace treadle::lazy
