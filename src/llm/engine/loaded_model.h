#pragma once

#include "llm/engine/sampling.h"
#include "llm/network/network.h"

namespace treadle::llm {

/// All that is read from a model's files, with its caches allocated and its weights on the device.
struct LoadedModel {
  LoadedModel(ModelFiles& files, const LanguageModelOptions& given);

  int64_t vocabulary() const { return network.architecture().vocabulary; }
  /// For all the layers, of both networks.
  int64_t page_bytes() const;
  /// The most tokens in an answer to `prompt`.
  int64_t longest_answer(const Tokens& prompt, std::optional<int64_t> asked) const;
  /// The least of the numbers that the ranks which share the model propose.
  int64_t agreed(int64_t own) const;

  LanguageModelOptions options;
  Network network;
  Tokenizer tokenizer;
  /// Its cache is addressed by the same pages.
  std::unique_ptr<Network> draft;
  Sampling sampling;
  Tokens end_tokens;
  std::optional<int64_t> max_tokens;  ///< Of an answer, where the caller sets none.
  int64_t max_length = 0;             ///< Likewise with its prompt, where the model has no `max_tokens` either.

 private:
  void read_generation_config(ModelFiles& files);
  void choose_sizes();
};

}  // namespace treadle::llm
