#include "llm/engine/guesses.h"

#include <algorithm>

namespace treadle::llm {

Tokens look_up_ending(std::span<const int32_t> tokens, int64_t count) {
  constexpr int64_t longest_ending = 4;
  // What follows a single token is seldom the same again.
  constexpr int64_t shortest_ending = 2;
  for (int64_t length = std::min(longest_ending, std::ssize(tokens) - 1); length >= shortest_ending; --length) {
    const auto found = std::ranges::find_end(tokens.first(tokens.size() - 1), tokens.last(length));
    if (found.empty()) continue;
    const std::span since(found.end(), tokens.end());
    Tokens guesses(count);
    for (size_t i = 0; i < guesses.size(); ++i) guesses[i] = since[i % since.size()];
    return guesses;
  }
  return {};
}

std::vector<Tokens> draft_guesses(Network& draft, std::vector<Network::Row> rows, const std::vector<int64_t>& counts) {
  std::vector<Tokens> guesses(rows.size());
  for (int64_t turn = 0; turn < std::max<int64_t>(std::ranges::max(counts), 1); ++turn) {
    const Tokens likeliest = draft.run(rows, false).likeliest.to_vector<int32_t>();
    for (size_t i = 0; i < rows.size(); ++i) {
      // A row that has all its guesses repeats its last step.
      if (turn >= counts[i]) continue;
      guesses[i].push_back(likeliest[i]);
      rows[i].first_position += std::ssize(rows[i].tokens);
      rows[i].tokens = {likeliest[i]};
    }
  }
  return guesses;
}

}  // namespace treadle::llm
