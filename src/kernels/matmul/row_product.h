#pragma once

#include "kernels/recipe.h"

namespace treadle::kernels {

/// One row times weights, with what a transformer does around that. A decoding step is a chain of these, and each
/// launch that it saves is time in which memory would stand idle.
///
/// There is one matrix, or a gated pair, whose result is silu(first product) * second product. Matrices and gains are
/// read while the launch before may still run, so they must have been made at load.
struct RowProductProblem {
  Input row;  ///< [1, depth]
  /// [depth]. With them, the row is divided by its root mean square and multiplied by them.
  std::optional<Input> gains;
  double epsilon = 0;
  Output result;  ///< [1, n]
};

bool has_row_product(DType dtype, int64_t depth, int64_t n, const Capabilities& capabilities);
/// Each matrix is [depth, n].
void row_product(Recipe& recipe, const RowProductProblem& problem, std::span<const Input> matrices);

/// For loads that must be issued before `await_inputs`. PTX's compiler moves plain ones down to their use.
kernel::MemoryOrder early_order(const Capabilities& capabilities);

/// Adds up what the subgroups of a workgroup found for its columns, and stores the results.
class RowSums {
 public:
  RowSums(const Builder& k, const RowProductProblem& problem, int columns, int matrices);

  /// A subgroup's sum. Lines count the columns of one matrix after the other's.
  void put(const Index& line, const Value& sum, const Condition& guard) const;
  /// `squares` is each invocation's part of the sum of the row's.
  void finish(const Value& squares) const;

 private:
  Value total(const Index& line) const;

  const Builder& k_;
  const RowProductProblem& problem_;
  int columns_;
  int lines_;
  int subgroups_;
  Buffer partials_;  ///< With a last line for the squares.
};

}  // namespace treadle::kernels
