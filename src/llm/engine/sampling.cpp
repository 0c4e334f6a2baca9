#include "llm/engine/sampling.h"

#include <random>

namespace treadle::llm {
namespace {

double in_range(std::string_view name, double value, double lowest, double highest) {
  require(value >= lowest && value <= highest, "{} must be from {} to {}, got {}", name, lowest, highest, value);
  return value;
}

uint64_t new_seed() {
  std::random_device entropy;
  return uint64_t{entropy()} << 32 | entropy();
}

}  // namespace

Sampling Sampling::from(const jinja::Fields& config) {
  Sampling sampling{.repetition_penalty = config.get("repetition_penalty", 1.0)};
  if (!config.get("do_sample", false)) return sampling;
  sampling.temperature = config.get("temperature", 1.0);
  sampling.top_k = config.get<int64_t>("top_k", 50);
  sampling.top_p = config.get("top_p", 1.0);
  sampling.min_p = config.get("min_p", 0.0);
  return sampling;
}

Sampling Sampling::with(const GenerationOptions& options, int64_t vocabulary) const {
  const int64_t most = options.top_k.value_or(top_k);
  require(most >= 0, "top_k must not be negative, got {}", most);
  in_range("logprobs", static_cast<double>(options.logprobs.value_or(0)), 0, most_logprobs);
  for (const auto& [token, bias] : options.logit_bias) {
    require(token >= 0 && token < vocabulary, "logit_bias has token {}, but the model has only {}", token, vocabulary);
    in_range("a logit_bias", bias, -100, 100);
  }
  return {in_range("temperature", options.temperature.value_or(temperature), 0, 100),
          std::min(most, vocabulary),
          in_range("top_p", options.top_p.value_or(top_p), 0, 1),
          in_range("min_p", options.min_p.value_or(min_p), 0, 1),
          in_range("repetition_penalty", options.repetition_penalty.value_or(repetition_penalty), 0.01, 100),
          in_range("presence_penalty", options.presence_penalty, -100, 100),
          in_range("frequency_penalty", options.frequency_penalty, -100, 100),
          options.logit_bias,
          options.seed ? *options.seed : new_seed(),
          options.logprobs};
}

}  // namespace treadle::llm
