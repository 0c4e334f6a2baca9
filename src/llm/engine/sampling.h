#pragma once

#include "jinja/fields.h"
#include "treadle/language_model.h"

namespace treadle::llm {

constexpr int64_t most_logprobs = 64;

/// How a generation chooses its tokens. `GenerationOptions` describes the members.
struct Sampling {
  /// What a generation_config.json asks for.
  static Sampling from(const jinja::Fields& config);

  /// With what `options` sets in place of its own. Throws for a value that is out of range.
  Sampling with(const GenerationOptions& options, int64_t vocabulary) const;

  bool is_greedy() const { return temperature == 0 || top_k == 1; }
  bool has_penalties() const { return repetition_penalty != 1 || presence_penalty != 0 || frequency_penalty != 0; }

  double temperature = 0;
  int64_t top_k = 0;
  double top_p = 1;
  double min_p = 0;
  double repetition_penalty = 1;
  double presence_penalty = 0;
  double frequency_penalty = 0;
  std::map<int32_t, double> logit_bias;
  uint64_t seed = 0;
  std::optional<int64_t> logprobs;
};

}  // namespace treadle::llm
