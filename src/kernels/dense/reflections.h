#pragma once

#include "kernels/dense/matrix.h"

namespace treadle::kernels::dense {

/// A product of Householder reflections, which is applied a strip of `width` at a time.
struct Reflections {
  /// Their adjoints in order, or themselves in reverse.
  enum class Direction : uint8_t { forwards, backwards };

  Stack vectors;   ///< By columns. Within a strip's block on the diagonal and below it, each column is a whole v.
  Stack overlaps;  ///< A row for each reflection: v^H times each earlier v of its strip, and then its tau.
  int width;

  /// The scratch memory that `apply_strip` needs for blocks of `target`.
  Stack room_for(Recipe& recipe, const Stack& target) const;
  /// `target` has the rows from `first` on, and lies by columns.
  void apply_strip(Recipe& recipe, const Index& first, const Stack& target, const Stack& room,
                   Direction direction) const;
  /// Multiplies `target` by the whole product, from the left.
  void multiply_into(Recipe& recipe, const Stack& target, bool is_upper_triangular) const;
};

}  // namespace treadle::kernels::dense
