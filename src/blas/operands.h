#pragma once

#include "array/stacks.h"
#include "lazy/defer.h"
#include "treadle/blas.h"

// What the routines share.
namespace treadle::blas {

/// One call of a routine. Its work fuses, even on shared memory, and its errors name it.
class Routine {
 public:
  /// Throws unless the arrays are on one device and have one float type, and each has at least its rank.
  Routine(std::string_view name, std::initializer_list<std::pair<const Tensor&, int>> arrays);

  /// Throws unless the last axes of `x` have these sizes.
  void require_shape(std::string_view what, const Tensor& x, const Shape& sizes) const;
  void require_real(std::string_view what, const TensorLike& x) const;

  /// A scalar, in the routine's type or in that of its parts.
  Tensor scalar(const TensorLike& x) const;
  /// alpha `x`. If alpha is 0, `x` is not referenced.
  Tensor scaled(const TensorLike& alpha, const Tensor& x) const;
  /// target = `value` + beta target, where `mask` holds.
  void update(const Tensor& target, const Tensor& value, const TensorLike& beta = 0,
              const std::optional<Tensor>& mask = std::nullopt) const;

  Tensor finish(Tensor result) const { return scope_.finish(std::move(result)); }

 private:
  std::string_view name_;
  DType dtype_;
  Device device_;
  lazy::Routine scope_;
};

using array::as_column;
using array::as_row;
using array::column_count;
using array::conjugated;
using array::row_count;

Tensor apply(Op op, const Tensor& matrix);
/// The triangle of op(a) that is the given one of `a`.
Triangle apply(Op op, Triangle triangle);

/// A boolean matrix as large as the square `a`, that holds in the triangle.
Tensor triangle_mask(const Tensor& a, Triangle triangle, bool with_diagonal = true);
Tensor diagonal_mask(const Tensor& a);

/// The whole matrix that one triangle of `a` stands for. `mirror` is `transpose` if that is symmetric, and `adjoint` if
/// it is Hermitian.
Tensor triangular(const Tensor& a, Triangle triangle, Diagonal diagonal);
Tensor mirrored(const Tensor& a, Triangle triangle, Op mirror);

/// In one triangle, c = `value` + beta c. The diagonal of a Hermitian matrix becomes real.
void update_triangle(const Routine& routine, const Tensor& c, Triangle triangle, Op mirror, const Tensor& value,
                     const TensorLike& beta);

/// The x of a x = b, as a new array.
Tensor solve_triangular(const Tensor& a, Triangle triangle, Diagonal diagonal, const Tensor& b);

}  // namespace treadle::blas
