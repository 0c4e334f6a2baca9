#pragma once

#include "kernels/dense/team.h"

// Reflections I - tau v v^H, as in LAPACK. A matrix has at most `width` columns, a power of two, and an equal part of
// the team works on each.
namespace treadle::kernels::dense {

/// The reflection whose adjoint takes a column to `beta` times the first axis. v is the column times `factor`, but for
/// its leading 1.
struct Reflection {
  Value beta;
  Number tau;
  Number factor;

  /// From the column's first element and the sum of the others' squares, scaled so that a tiny sum is negligible.
  static Reflection of(const Builder& k, const NumberType& type, const Number& head, const Value& tail_squares);
};

/// One member is told v_step^H v_earlier for each earlier reflection, and one tau, with `earlier` equal to `step`.
using RecordReflection = FunctionRef<void(const Index& step, const Index& earlier, const Number& value)>;

/// Leaves R in the upper triangle, and under it each v without its leading 1.
void reflect_columns(const Team& team, int width, const Matrix& a, const Index& steps, RecordReflection record);

/// The same with all in shared memory. `q`, if given, becomes the leading columns of the reflections' product.
void factor_small_qr(const Team& team, int width, const Matrix& a, const std::optional<Matrix>& q);

}  // namespace treadle::kernels::dense
