#include "llm/text/bpe.h"

#include <algorithm>
#include <bit>
#include <queue>

#include "jinja/strings.h"

namespace treadle::llm {

int32_t checked_token(int64_t number) {
  constexpr int64_t most_tokens = 1 << 22;
  require(number >= 0 && number < most_tokens, "expected a token from 0 to {}, got {}", most_tokens - 1, number);
  return static_cast<int32_t>(number);
}

BytePairs::BytePairs(const jinja::Fields& model)
    : fuses_unknown_(model.get("fuse_unk", false)),
      falls_back_to_bytes_(model.get("byte_fallback", false)),
      takes_whole_words_(model.get("ignore_merges", false)) {
  const auto type = model.get<std::string>("type", "BPE");
  require<Unsupported>(type == "BPE", "only BPE is supported, not {}", jinja::excerpt(type));
  for (const char* affix : {"continuing_subword_prefix", "end_of_word_suffix"})
    require<Unsupported>(model.get<std::string>(affix, "").empty(), "{} is not supported", affix);
  const auto vocabulary = model.get<jinja::Fields>("vocab");
  for (const auto& [text, token] : vocabulary.members()) vocabulary_[text.string()] = checked_token(token.integer());
  with_context("merges", [&] {
    for (const jinja::Value& pair : model["merges"].list()) add_merge(pair);
  });
  if (const auto unknown = model.find<std::string>("unk_token"); unknown && vocabulary_.contains(*unknown))
    unknown_ = token_of(*unknown);
}

int32_t BytePairs::token_of(const std::string& text) const {
  const auto found = vocabulary_.find(text);
  if (found == vocabulary_.end()) fail("'{}' is not in the vocabulary", jinja::excerpt(text));
  return found->second;
}

void BytePairs::add_merge(const jinja::Value& pair) {
  const size_t space = pair.is_string() ? pair.string().find(' ') : std::string::npos;
  if (pair.is_string() ? space == std::string::npos : pair.list().size() != 2) pair.refuse("two tokens");
  const std::string left = pair.is_string() ? pair.string().substr(0, space) : pair.list()[0].string();
  const std::string right = pair.is_string() ? pair.string().substr(space + 1) : pair.list()[1].string();
  merges_[pair_key(token_of(left), token_of(right))] = {merge_count_++, token_of(left + right)};
}

Tokens BytePairs::characters_of(const std::string& word) const {
  Tokens tokens;
  bool follows_unknown = false;
  for (size_t start = 0; start < word.size();) {
    const std::string character = word.substr(start, std::max(std::countl_one(static_cast<uint8_t>(word[start])), 1));
    start += character.size();
    std::vector<std::string> parts{character};
    if (falls_back_to_bytes_ && !vocabulary_.contains(character)) {
      parts.clear();
      for (const char byte : character) parts.push_back(formatted("<0x{:02X}>", static_cast<uint8_t>(byte)));
    }
    const bool is_known =
        std::ranges::all_of(parts, [&](const std::string& part) { return vocabulary_.contains(part); });
    if (is_known) {
      for (const std::string& part : parts) tokens.push_back(token_of(part));
    } else if (unknown_ && !(follows_unknown && fuses_unknown_)) {
      tokens.push_back(*unknown_);
    }
    follows_unknown = !is_known;
  }
  return tokens;
}

void BytePairs::encode(const std::string& word, Tokens& tokens) const {
  if (takes_whole_words_ && vocabulary_.contains(word)) return tokens.push_back(token_of(word));
  constexpr int32_t merged_away = -1;
  Tokens symbols = characters_of(word);
  const int64_t count = std::ssize(symbols);
  std::vector<int64_t> before(count);
  std::vector<int64_t> after(count);
  const auto merge_at = [&](int64_t left) -> const Merge* {
    if (left < 0 || symbols[left] == merged_away || after[left] == count) return nullptr;
    const auto found = merges_.find(pair_key(symbols[left], symbols[after[left]]));
    return found == merges_.end() ? nullptr : &found->second;
  };
  // By rank, then from the left. An entry is stale if its place now has another merge.
  using Candidate = std::pair<int32_t, int64_t>;
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> candidates;
  const auto offer = [&](int64_t left) {
    if (const Merge* merge = merge_at(left)) candidates.emplace(merge->rank, left);
  };
  for (int64_t i = 0; i < count; ++i) {
    before[i] = i - 1;
    after[i] = i + 1;
    offer(i);
  }
  while (!candidates.empty()) {
    const auto [rank, left] = candidates.top();
    candidates.pop();
    const Merge* merge = merge_at(left);
    if (merge == nullptr || merge->rank != rank) continue;
    symbols[left] = merge->result;
    symbols[after[left]] = merged_away;
    after[left] = after[after[left]];
    if (after[left] < count) before[after[left]] = left;
    offer(before[left]);
    offer(left);
  }
  for (int64_t i = 0; i < count; i = after[i]) tokens.push_back(symbols[i]);
}

}  // namespace treadle::llm
