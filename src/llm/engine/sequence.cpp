#include "llm/engine/sequence.h"

#include <algorithm>
#include <utility>

namespace treadle::llm {

void move_piece(Completion& more, Completion& whole) {
  whole.text += std::exchange(more.text, {});
  std::ranges::copy(std::exchange(more.tokens, {}), std::back_inserter(whole.tokens));
  std::ranges::move(std::exchange(more.scores, {}), std::back_inserter(whole.scores));
  whole.finish = more.finish;
  whole.cached_tokens = more.cached_tokens;
}

void Sequence::accept(int32_t token, TokenScore score, const Tokenizer& tokenizer) {
  tokens.push_back(token);
  produced.tokens.push_back(token);
  if (sampling.logprobs) produced.scores.push_back(std::move(score));
  if (std::ranges::count(end_tokens, token) != 0) return finish(Finish::stop);
  if (!tokenizer.is_special(token)) produced.text += text.add(tokenizer.bytes_of(token));
  if (text.has_stopped()) return finish(Finish::stop);
  if (std::ssize(tokens) == longest) finish(Finish::length);
}

void Sequence::finish(Finish reason) {
  produced.text += text.finish();
  produced.finish = reason;
}

}  // namespace treadle::llm
