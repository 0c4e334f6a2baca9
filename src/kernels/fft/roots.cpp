#include "kernels/fft/roots.h"

#include <algorithm>
#include <numbers>

#include "kernels/circle.h"
#include "kernels/pointwise/invocations.h"

namespace treadle::kernels::fourier {

/// Quarter turns are taken off in integers, so the error does not grow with the angle, and the axes are hit exactly.
Complex root_at(const Turn& turn, DType dtype) {
  const Value quarters = (turn.numerator * 8 + turn.denominator) / (turn.denominator * 2);
  const Value rest = quarters * turn.denominator - turn.numerator * 4;
  const auto [real, imaginary] =
      on_unit_circle(-quarters, cast(rest, dtype) / cast(turn.denominator, dtype) * (std::numbers::pi / 2));
  return {real, imaginary};
}

Memory tabulate_roots(Recipe& recipe, DType dtype, int64_t count, int64_t greatest,
                      FunctionRef<Turn(const Value&)> turn) {
  const DType integer = integer_for_turns(std::max(count, greatest));
  const DType widest = recipe.capabilities().float64 ? DType::f64 : DType::f32;
  Memory table = recipe.scratch(dtype, Index(count * 2));
  for_each_invocation(recipe, "fft_roots", {count}, [&](const Builder& k, const Coordinates& at) {
    const Turn given = turn(k.value(integer, at[0]));
    store_pair(table.in(k), at[0],
               root_at({k.value(integer, given.numerator), k.value(integer, given.denominator)}, widest));
  });
  return table;
}

Twiddles::Twiddles(Recipe& recipe, DType dtype, const std::vector<Matrix>& matrices) {
  int64_t count = 0;
  int64_t greatest = 0;
  for (const Matrix& matrix : matrices) {
    if (matrix.rows == 1 || matrix.columns == 1) continue;
    matrices_.push_back(matrix);
    offsets_.push_back(count);
    count += matrix.rows * matrix.columns;
    greatest = std::max(greatest, matrix.denominator);
  }
  if (count == 0) return;
  table_ = tabulate_roots(recipe, dtype, count, greatest, [&](const Value& position) {
    Turn turn{position, position};
    for (size_t i = 0; i < matrices_.size(); ++i) {
      const Value inside = position - offsets_[i];
      const int64_t columns = matrices_[i].columns;
      turn = {select(inside >= 0, inside / columns * (inside % columns), turn.numerator),
              select(inside >= 0, matrices_[i].denominator, turn.denominator)};
    }
    return turn;
  });
}

Complex Twiddles::apply(const Builder& k, const Complex& x, const Matrix& matrix, const Index& row,
                        const Index& column) const {
  if (row == 0 || matrix.rows == 1 || matrix.columns == 1) return x;
  const int64_t offset = offsets_.at(std::ranges::find(matrices_, matrix) - matrices_.begin());
  const auto root = [&](const Index& at) { return load_pair(table_.in(k), offset + at * matrix.columns + column); };
  // A tall matrix would crowd the cache, so most of its rows are products of two others.
  constexpr int64_t step = 4;
  const int64_t known = row.constant().value_or(0);
  const bool is_product = matrix.rows > 2 * step && known > step && known % step != 0;
  return x * (is_product ? root(known - known % step) * root(known % step) : root(row));
}

}  // namespace treadle::kernels::fourier
