#pragma once

#include "base/math.h"
#include "linalg/arguments.h"

namespace treadle::sparse {

/// Orthonormal vectors, as the rows of a matrix whose other rows are zero.
class Basis {
 public:
  Basis(int64_t most, const Tensor& first)
      : rows_(zeros({round_up(most, rows_at_once), first.size()}, linalg::options_of(first))) {
    set(0, first);
  }

  /// At least as many as were asked for. It is the length of a vector of coefficients.
  int64_t capacity() const { return rows_.shape()[0]; }
  Tensor vector(int64_t which) const { return copy(index(rows_, {which})); }
  Tensor first(int64_t count) const { return index(rows_, {Slice{0, count}}); }

  /// It writes in place if nothing that reads the basis is pending.
  void set(int64_t which, const Tensor& vector) const {
    assign(rows_, {which}, vector);
    eval(rows_);
  }
  /// Each vector becomes the combination that a row of `weights` gives.
  void recombine(const Tensor& weights) {
    rows_ = matmul(weights, rows_);
    eval(rows_);
  }

  struct Split {
    Tensor coefficients;
    Tensor rest;
  };
  /// One pass of Gram and Schmidt's method against the first `count`. Two leave the rest orthogonal.
  Split split(const Tensor& x, int64_t count) const {
    const Tensor used = first(round_up(count, rows_at_once));
    const Tensor coefficients = array::conjugated(matmul(used, array::conjugated(x)));
    return {pad(coefficients, {{0, capacity() - coefficients.size()}}), x - matmul(coefficients, used)};
  }

 private:
  /// Fewer sizes need fewer plans.
  static constexpr int64_t rows_at_once = 8;

  Tensor rows_;
};

}  // namespace treadle::sparse
