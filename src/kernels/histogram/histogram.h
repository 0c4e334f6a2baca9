#pragma once

#include "kernels/recipe.h"

namespace treadle::kernels {

/// How often each bin is named in each row. Counts have 32 bits.
struct HistogramProblem {
  Index rows;
  Index length;
  Index bins;
  /// The bins that an element counts in, as 32-bit integers. Those that do not exist are passed over, and so are all
  /// where `guard` fails.
  std::function<std::vector<Value>(const Builder& k, const Index& row, const Index& place, const Condition& guard)>
      bins_of;
};

/// The counts, as a uint32 matrix of rows by bins.
Memory count_bins(Recipe& recipe, const HistogramProblem& problem);

/// Counts the integers of a vector that lie from 0 up to the output's length.
void histogram(Recipe& recipe, const Input& integers, const Output& output);

}  // namespace treadle::kernels
