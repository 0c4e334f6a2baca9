#pragma once

#include <cstdint>
#include <vector>

#include "treadle/dtype.h"
#include "treadle/function_ref.h"

/// Plain float64 loops on the host, which share nothing with the kernels. The tests and `treadle selftest` compare
/// devices with them. No operation ever runs on them.
namespace treadle::reference {

/// A shape, or a position in one.
using Sizes = std::vector<int64_t>;

/// Dense and row-major.
struct Array {
  Sizes shape;
  std::vector<double> elements;

  static Array zeros(Sizes shape);
  static Array tabulate(Sizes shape, FunctionRef<double(const Sizes&)> element);
  /// Uniform between -`limit` and `limit`, and exact in `dtype`.
  static Array random(Sizes shape, DType dtype, uint64_t seed, double limit = 1);

  /// Broadcasts: `position` may have more axes, and is ignored along those of size 1.
  double operator[](const Sizes& position) const;
};

void for_each_position(const Sizes& shape, FunctionRef<void(const Sizes&)> visit);

Array map(Array x, FunctionRef<double(double)> function);
/// The operands broadcast.
Array zip(const Array& a, const Array& b, FunctionRef<double(double, double)> function);
Array transpose(const Array& x, const Sizes& axes);
Sizes broadcast_shapes(Sizes a, Sizes b);

/// The largest difference, over the largest expected magnitude. Infinite if the shapes, NaNs or infinities differ.
double relative_error(const Array& actual, const Array& expected);

}  // namespace treadle::reference
