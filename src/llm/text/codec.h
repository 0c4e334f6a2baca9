#pragma once

#include "llm/text/added_tokens.h"
#include "llm/text/bpe.h"
#include "llm/text/stages.h"

namespace treadle::llm {

/// All of a tokenizer.json. `Tokenizer` describes its methods.
class Codec {
 public:
  explicit Codec(const jinja::Fields& description);
  /// Adds the tokens of tokenizer_config.json's `added_tokens_decoder` that come after those that it has.
  void add_later_tokens(const jinja::Fields& by_number);

  int64_t size() const { return std::ssize(entries_); }
  Tokens encode(std::string_view given, bool add_special_tokens) const;
  std::string decode(std::span<const int32_t> tokens, bool skip_special_tokens) const;
  std::string_view bytes_of(int32_t token) const { return exists(token) ? entries_[token].bytes : std::string_view(); }
  bool is_special(int32_t token) const { return exists(token) && entries_[token].is_special; }

 private:
  struct Entry {
    std::string bytes;
    bool is_special = false;
  };

  bool exists(int32_t token) const { return token >= 0 && token < size(); }
  void define(int32_t token, const std::string& text, bool is_special);
  void add_token(int64_t number, const jinja::Fields& added);
  void add_frame(const jinja::Fields& processor);

  Normalizer normalize_;
  Splitter split_;
  BytePairs pairs_;
  Spelling spelling_;
  AddedTokens before_normalizing_;
  AddedTokens after_normalizing_;
  std::vector<Entry> entries_;
  /// The special tokens around a text.
  Tokens opening_;
  Tokens closing_;
};

}  // namespace treadle::llm
