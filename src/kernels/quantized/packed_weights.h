#pragma once

#include "ir/quantized_panel.h"
#include "kernels/quantized/quantized.h"

namespace treadle::kernels {

/// A problem's weights as `ir::QuantizedPanel`s. Constants are packed once, at load, and all of a device's variants
/// pack them alike, so that plans for few rows and for many share them. The depth is padded to whole blocks, and the
/// columns of each matrix to whole panels. Columns and panels are counted through all the matrices.
class PackedWeights {
 public:
  PackedWeights(Recipe& recipe, const QuantizedProblem& problem);

  const ir::QuantizedPanel& format() const { return format_; }
  const Memory& memory() const { return words_.memory; }
  const Index& padded_depth() const { return padded_depth_; }
  Index first_panel(const Index& matrix) const { return matrix * panels_; }
  Index start_of(const Index& panel) const { return words_.index({panel, 0, 0}); }

  Value scale(const Builder& k, const Index& n, const Index& depth, const Condition& guard) const;
  /// From `row` of the block that holds `depth`: the words of so many `columns` from `n` on.
  Value words(const Builder& k, const Index& n, int columns, const Index& depth, const Index& row,
              const Condition& guard, kernel::MemoryOrder order) const;
  /// The row of its block that holds the code for `depth`.
  Index row_of_code(const Index& depth) const {
    return format_.header_rows() + depth % format_.block / format_.codes_per_word();
  }
  /// The code for `depth` in the word `codes`, plus 2^bits, as a float.
  Value raised_code(const Value& codes, const Index& depth) const;
  /// Neighbours along the depth share their loads.
  Value unscaled(const Builder& k, const Index& n, const Index& depth, const Condition& guard) const;

 private:
  Index place(const Index& n, const Index& depth, const Index& row) const;
  Value word(const Builder& k, const Index& n, const Index& depth, const Index& row, const Condition& guard) const;

  ir::QuantizedPanel format_;
  Index padded_depth_;
  Index panels_;  ///< Of one matrix.
  Strided words_;
};

}  // namespace treadle::kernels
