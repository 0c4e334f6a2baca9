#pragma once

#include "kernels/fft/complex.h"
#include "kernels/recipe.h"

// Tables of roots of unity. Their kernels read nothing, so they run once, at load.
namespace treadle::kernels::fourier {

/// `numerator / denominator` of a circle, clockwise. They are integers of one type, and the first is the smaller.
struct Turn {
  Value numerator;
  Value denominator;
};

/// The type for turns whose denominators are at most `greatest`.
inline DType integer_for_turns(int64_t greatest) { return greatest < 1 << 27 ? DType::i32 : DType::i64; }

Complex root_at(const Turn& turn, DType dtype);

/// `count` interleaved roots. `turn` gets each position as an integer whose type holds `greatest`, which must bound the
/// denominators and whatever else it computes.
Memory tabulate_roots(Recipe& recipe, DType dtype, int64_t count, int64_t greatest,
                      FunctionRef<Turn(const Value& position)> turn);

/// The twiddle factors of one kernel, in one buffer. Invocations that differ by a column read neighbours.
class Twiddles {
 public:
  /// Each element is the root at `row * column / denominator` of a circle.
  struct Matrix {
    int64_t rows;
    int64_t columns;
    int64_t denominator;

    bool operator==(const Matrix&) const = default;
  };

  Twiddles(Recipe& recipe, DType dtype, const std::vector<Matrix>& matrices);

  /// `x` times an element of one of the matrices.
  Complex apply(const Builder& k, const Complex& x, const Matrix& matrix, const Index& row, const Index& column) const;

 private:
  std::vector<Matrix> matrices_;
  std::vector<int64_t> offsets_;
  Memory table_;
};

}  // namespace treadle::kernels::fourier
