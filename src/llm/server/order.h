#pragma once

#include "jinja/fields.h"
#include "treadle/language_model.h"

namespace treadle::llm {

/// A request to /v1/completions or /v1/chat/completions.
struct Order {
  /// Throws `InvalidArgument` or `Unsupported`, naming the member.
  static Order from(const jinja::Fields& body, bool is_chat, const Tokenizer& tokenizer);

  int64_t choices() const { return std::ssize(prompts) * copies; }

  bool is_chat = false;
  std::vector<Tokens> prompts;
  int64_t copies = 1;  ///< The answers to each prompt.
  GenerationOptions options;
  bool streams = false;
  bool streams_usage = false;
};

}  // namespace treadle::llm
