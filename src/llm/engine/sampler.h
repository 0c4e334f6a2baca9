#pragma once

#include "llm/engine/sampling.h"
#include "llm/network/network.h"

namespace treadle::llm {

/// What one row of logits is for.
struct Draw {
  const Sampling* sampling = nullptr;  ///< Null if its token is not needed.
  /// The tokens before it.
  std::span<const int32_t> prompt;
  std::span<const int32_t> answer;
  std::span<const int32_t> guessed;
};

struct Choice {
  int32_t token = 0;
  TokenScore score;
};

/// Chooses tokens on the device. The randomness of a draw comes from its seed and its position alone, so batching and
/// guessing do not change it.
class Sampler {
 public:
  Sampler(const Device& device, const Architecture& model);

  std::vector<Choice> choose(const Network::Result& result, const std::vector<Draw>& draws);

 private:
  using Rows = std::span<const int32_t>;

  /// Calls `work` for the rows whose sampling passes `test`, a few at a time.
  void in_groups(const std::vector<Draw>& draws, FunctionRef<bool(const Sampling&)> test,
                 FunctionRef<void(Rows)> work) const;
  Tensor drawn(const Tensor& logits, const std::vector<Draw>& draws, Rows rows);
  void add_scores(const Tensor& logits, const std::vector<Draw>& draws, Rows rows, std::vector<Choice>& choices);

  Device device_;
  int64_t vocabulary_;
  /// Sorting a row takes five times its memory. With so many at once, that stays small beside the embeddings.
  size_t group_size_;
  graph::Function draw_;
  std::map<int64_t, graph::Function> scorers_;  ///< By how many of the likeliest they give.
};

}  // namespace treadle::llm
