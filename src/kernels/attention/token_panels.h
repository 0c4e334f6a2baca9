#pragma once

#include "kernels/gemm/gemm.h"
#include "treadle/kernel/hopper.h"

namespace treadle::kernels {

/// Blocks of an operand's tokens in shared memory, as tensor copies write them and warpgroup products read them.
class TokenPanels {
 public:
  static constexpr int panel = 64;  ///< The features in a row of the swizzle.

  TokenPanels(const Builder& k, const gemm::TensorSource& source, int tokens, int stages);

  /// With the padding to whole panels.
  int features() const { return features_; }
  int block_bytes() const { return tokens_ * features_ * byte_width(memory_.dtype()); }
  const experimental::TensorMap& map() const { return map_; }

  void load(const Index& stage, const Index& batch, const Index& first_token, const experimental::Mbarrier& full) const;
  experimental::SharedMatrix matrix(const Index& stage, const Index& token, int feature, bool tokens_are_depth) const;

 private:
  const gemm::TensorSource& source_;
  int tokens_;
  int features_;
  Buffer memory_;
  experimental::TensorMap map_;
};

}  // namespace treadle::kernels
