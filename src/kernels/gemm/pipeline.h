#pragma once

#include "kernels/gemm/gemm.h"

namespace treadle::kernels::gemm {

/// A ring of blocks of one operand in shared memory, each `outer` by `depth` elements.
class SharedTiles {
 public:
  struct Layout {
    DType dtype;
    int outer;
    int depth;
    int stages;
    bool along_depth;
    int padding;  ///< After each line, against bank conflicts.

    int stride() const { return (along_depth ? depth : outer) + padding; }
    int stage_length() const { return stride() * (along_depth ? outer : depth); }
    int64_t bytes() const { return byte_size(dtype, int64_t{stages} * stage_length()); }
  };

  /// What lines past the operand's end hold. Repeating the last line saves their guards.
  enum class Overhang : uint8_t { zeros, repeats };

  /// Where the workgroup's blocks lie in the operand.
  struct Window {
    Index batch;
    Index first_outer;
    Index outer_size;
    Index depth_size;
    Overhang overhang = Overhang::zeros;
  };

  SharedTiles(const Builder& k, const Layout& layout, const Source& source, Window window);

  const Buffer& memory() const { return memory_; }
  const Layout& layout() const { return layout_; }
  Index index(const Index& stage, const Index& outer, const Index& depth) const;

  bool can_copy() const;
  void start_copy(const Index& block, const Index& stage) const;

  /// The two halves of a copy through registers, so that other work can hide the wait between them.
  std::vector<Value> fetch(const Index& block, const Condition& wanted) const;
  void put(const Index& stage, const std::vector<Value>& fetched) const;

 private:
  /// Visits the first element of each of this invocation's runs.
  void for_own_runs(FunctionRef<void(const Index& outer, const Index& depth, const Condition& in_tile)> visit) const;
  Condition in_operand(const Index& outer, const Index& depth) const;
  Index nearest_line(const Index& outer) const;
  bool is_plain_copy() const;

  const Builder& k_;
  Layout layout_;
  const Source& source_;
  Window window_;
  Buffer memory_;
  int run_;
};

using BlockWork = FunctionRef<void(const Index& block, const Index& stage)>;

/// Calls `compute` for each block of depth in turn, with the stage that holds it, while later blocks load.
void run_pipeline(const Builder& k, const SharedTiles& a, const SharedTiles& b, const Index& depth, BlockWork compute);

}  // namespace treadle::kernels::gemm
