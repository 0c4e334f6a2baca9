#pragma once

#include "reference/array.h"

// Axes count from the start. Those that are reduced stay, with size 1.
namespace treadle::reference {

Array reduce(const Array& x, const Sizes& axes, double identity, FunctionRef<double(double, double)> combine);
Array sum(const Array& x, const Sizes& axes);
Array max(const Array& x, const Sizes& axes);
Array mean(const Array& x, const Sizes& axes);

Array softmax(const Array& x, const Sizes& axes);
/// Mean 0 and variance 1.
Array normalize(const Array& x, const Sizes& axes, double epsilon);

}  // namespace treadle::reference
