#pragma once

#include "kernels/recurrent/product.h"
#include "treadle/kernel/matrix.h"

namespace treadle::kernels {

/// A workgroup's `slice` of units by `rows` sequences. Each subgroup holds a band of the columns of all the weights.
struct FragmentShape {
  static constexpr int side = 16;  ///< Of a fragment. The slice and the rows are multiples of it.
  static constexpr int subgroup_width = 32;
  static constexpr int padding = 8;  ///< Keeps rows in shared memory on different banks.

  int subgroups = 0;
  int slice = 0;
  int rows = 0;

  static kernel::MatrixShape matrix(DType dtype) { return {side, side, side, dtype}; }
  int fragments_per_band(const RecurrentProblem& problem) const;
  /// Neighbouring units; at least a word of them.
  int units_per_invocation() const;
  int64_t shared_bytes(const RecurrentProblem& problem) const;
};

/// The product on matrix units, for 16-bit types, with the weights held in fragments.
class FragmentProduct final : public RecurrentProduct {
 public:
  /// The rows of `weights` are padded to 16 bytes.
  FragmentProduct(const Builder& k, const RecurrentProblem& problem, const Strided& weights, const FragmentShape& shape,
                  const RecurrentTile& tile);

  std::vector<Share> shares() const override;
  Sums multiply(const Cell::Round& round, const OperandRows& operand) const override;
  std::vector<Packet> pack(const std::vector<Value>& values, bool gather) const override;

 private:
  Index first_column(int fragment) const;
  Index partial_index(const Index& subgroup, const Index& row, const Index& column) const;
  std::vector<Value> load_band(const Strided& weights, const Buffer& staging, const Index& direction, int gate,
                               const Index& first_unit) const;
  void multiply_rows(const Cell::Round& round, const OperandRows& operand, int first_row) const;

  const Builder& k_;
  const RecurrentProblem& problem_;
  FragmentShape shape_;
  kernel::MatrixShape matrix_;
  int partial_stride_;
  Buffer partials_;
  std::vector<std::vector<Value>> bands_;  ///< For each 16 units of each gate.
};

}  // namespace treadle::kernels
