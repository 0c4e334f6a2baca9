#pragma once

#include <atomic>
#include <exception>

#include "llm/engine/page_pool.h"
#include "llm/engine/sampling.h"
#include "llm/text/text_stream.h"

namespace treadle::llm {

/// Moves `more` to the end of `whole`. Its finish and its count of cached tokens stay with it too.
void move_piece(Completion& more, Completion& whole);

/// One generation. But for its last members, only the thread that runs the scheduler touches it.
struct Sequence {
  Sequence(const Tokens& prompt, int64_t longest, Sampling sampling, Tokens end_tokens, std::vector<std::string> stops)
      : tokens(prompt),
        prompt_length(std::ssize(prompt)),
        longest(longest),
        sampling(std::move(sampling)),
        end_tokens(std::move(end_tokens)),
        text(std::move(stops)) {}

  /// The tokens whose keys and values are not in the cache.
  int64_t pending() const { return std::ssize(tokens) - computed; }
  bool has_finished() const { return produced.finish != Finish::not_yet; }

  void accept(int32_t token, TokenScore score, const Tokenizer& tokenizer);
  void finish(Finish reason);

  Tokens tokens;
  int64_t prompt_length;
  int64_t longest;
  Sampling sampling;
  Tokens end_tokens;
  TextStream text;
  PageTable table;
  int64_t computed = 0;
  /// If it is set, it takes the logits of each chunk of the prompt, and there is no answer.
  std::optional<std::vector<Tensor>> logits;
  std::exception_ptr error;
  Completion produced;

  std::atomic<bool> is_cancelled = false;
  Completion unread;  ///< Under the engine's lock.
};

}  // namespace treadle::llm
