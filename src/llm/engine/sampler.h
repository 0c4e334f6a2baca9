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
  Sampler(const Device& device, int64_t vocabulary);

  std::vector<Choice> choose(const Network::Result& result, const std::vector<Draw>& draws);

 private:
  Tensor adjusted(const Tensor& logits, const std::vector<Draw>& draws);
  Tensor drawn(const Tensor& logits, const std::vector<Draw>& draws);
  void add_scores(const Tensor& logits, const Tensor& tokens, const std::vector<Draw>& draws,
                  std::vector<Choice>& choices);

  Device device_;
  int64_t vocabulary_;
  graph::Function adjust_;
  graph::Function draw_;
  std::map<int64_t, graph::Function> scorers_;  ///< By how many of the likeliest they give.
};

}  // namespace treadle::llm
