#pragma once

#include <unordered_map>

#include "jinja/fields.h"
#include "treadle/tokenizer.h"

namespace treadle::llm {

/// Throws unless it is from 0 to a few million, so that a table of tokens stays small.
int32_t checked_token(int64_t number);

/// Byte-pair encoding, from the "model" of a tokenizer.json.
class BytePairs {
 public:
  explicit BytePairs(const jinja::Fields& model);

  const std::unordered_map<std::string, int32_t>& vocabulary() const { return vocabulary_; }

  /// Appends the tokens of `word`, which is valid UTF-8.
  void encode(const std::string& word, Tokens& tokens) const;

 private:
  struct Merge {
    int32_t rank;
    int32_t result;
  };

  static uint64_t pair_key(int32_t left, int32_t right) { return uint64_t{1} * left << 32 | right; }
  int32_t token_of(const std::string& text) const;
  void add_merge(const jinja::Value& pair);
  Tokens characters_of(const std::string& word) const;

  std::unordered_map<std::string, int32_t> vocabulary_;
  std::unordered_map<uint64_t, Merge> merges_;
  int32_t merge_count_ = 0;
  std::optional<int32_t> unknown_;
  bool fuses_unknown_;
  bool falls_back_to_bytes_;
  bool takes_whole_words_;
};

}  // namespace treadle::llm
