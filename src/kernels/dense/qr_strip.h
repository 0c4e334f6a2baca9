#pragma once

#include "kernels/dense/matrix.h"

namespace treadle::kernels::dense {

/// Columns to factor in place. Their part of R moves to `corner`, which leaves each whole v in its column, for products
/// to read. `overlaps` is square, and as in `Reflections`.
struct QrStrip {
  Stack a;
  Stack corner;
  Stack overlaps;
};

/// One workgroup goes through memory for each column.
void reflect_in_memory(Recipe& recipe, const QrStrip& strip, int width, int team_size);

constexpr int resident_qr_width = 32;
constexpr int resident_qr_subgroups = 8;

/// A cluster keeps the strip in registers. Each subgroup has `depth` of the rows below the corner, a multiple of 4.
void reflect_in_cluster(Recipe& recipe, const QrStrip& strip, int members, int depth);

}  // namespace treadle::kernels::dense
