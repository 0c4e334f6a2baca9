#pragma once

#include "kernels/attention/online_softmax.h"
#include "kernels/gemm/pipeline.h"

// The two products of attention and of its gradients, on fragments of known layout. Each subgroup owns 16 tokens.
namespace treadle::kernels {

/// A run of tokens, and where their features are in an operand.
struct Tokens {
  Index count;
  std::function<Coordinates(const Index& token, const Index& feature)> place;
};

Tokens query_tokens(const QueryRows& rows, const Index& first);
Tokens key_tokens(const Builder& k, const QueryRows& rows, const Index& first, const Index& count);

/// Blocks of an operand's tokens in shared memory. To the pipeline, tokens are the depth that it steps along.
class TokenTiles {
 public:
  static constexpr int side = 16;  ///< Of a fragment.

  static gemm::SharedTiles::Layout layout_of(const Input& input, int block, int stages);

  /// `strided` is the input's `token_rows`.
  TokenTiles(const Builder& k, const Input& input, const Strided& strided, const Tokens& tokens, int block, int stages);
  TokenTiles(const TokenTiles&) = delete;
  TokenTiles& operator=(const TokenTiles&) = delete;
  ~TokenTiles() = default;

  const gemm::SharedTiles& tiles() const { return tiles_; }
  /// For the one block whose tokens the subgroups own. A barrier must follow.
  void load_once() const { tiles_.put(0, tiles_.fetch(0, true)); }

  /// The products of the subgroup's own tokens with a block of others.
  OnlineSoftmax::Elements times(const TokenTiles& others, const Index& stage) const;

 private:
  friend class WeightedSums;

  kernel::MatrixShape shape() const { return {side, side, side, tiles_.layout().dtype}; }
  Value fragment(kernel::FragmentRole role, const Index& stage, const Index& token, int feature,
                 bool column_major) const;

  const Builder& k_;
  gemm::Source source_;
  gemm::SharedTiles tiles_;
};

/// For each of the subgroup's own tokens, a weighted sum of others' features.
class WeightedSums {
 public:
  explicit WeightedSums(const TokenTiles& others);

  OnlineSoftmax::Elements get() const;
  /// Makes them `earlier` plus the tokens of a block under `weights`.
  void set(const OnlineSoftmax::Elements& earlier, const OnlineSoftmax::Elements& weights, const Index& stage) const;

 private:
  const TokenTiles& others_;
  std::vector<Variable> sums_;
};

}  // namespace treadle::kernels
