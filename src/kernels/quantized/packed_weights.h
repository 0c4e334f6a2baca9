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
  Value zero(const Builder& k, const Index& n, const Index& depth, const Condition& guard) const;
  /// The word that holds the code for `depth`.
  Value codes(const Builder& k, const Index& n, const Index& depth, const Condition& guard) const;
  /// That code plus 2^bits, as a float.
  Value raised_code(const Value& codes, const Index& depth) const;
  /// Neighbours along the depth share their loads.
  Value unscaled(const Builder& k, const Index& n, const Index& depth, const Condition& guard) const;

 private:
  /// From `row` of the block that holds `depth`.
  Value word(const Builder& k, const Index& n, const Index& depth, const Index& row, const Condition& guard) const;

  ir::QuantizedPanel format_;
  Index padded_depth_;
  Index panels_;  ///< Of one matrix.
  Strided words_;
};

}  // namespace treadle::kernels
