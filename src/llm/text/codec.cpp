#include "llm/text/codec.h"

#include <charconv>

#include "formats/utf8.h"

namespace treadle::llm {

Codec::Codec(const jinja::Fields& description)
    : normalize_(with_context("normalizer", [&] { return make_normalizer(description["normalizer"]); })),
      split_(with_context("pre_tokenizer", [&] { return make_splitter(description["pre_tokenizer"]); })),
      pairs_(with_context("model", [&] { return BytePairs(description["model"]); })),
      spelling_(with_context("decoder", [&] { return make_spelling(description["decoder"]); })) {
  for (const auto& [text, token] : pairs_.vocabulary()) define(token, text, false);
  for (const jinja::Fields& added : description.all<jinja::Fields>("added_tokens"))
    with_context("added_tokens", [&] { add_token(added.get<int64_t>("id"), added); });
  with_context("post_processor", [&] {
    for (const jinja::Fields& stage : stages_of(description["post_processor"], "processors")) add_frame(stage);
  });
}

void Codec::define(int32_t token, const std::string& text, bool is_special) {
  if (token >= size()) entries_.resize(token + 1);
  entries_[token] = {spelling_.bytes_of(text), is_special};
}

void Codec::add_later_tokens(const jinja::Fields& by_number) {
  const int64_t known = size();
  for (const auto& [key, added] : by_number.members()) {
    const std::string& digits = key.string();
    int64_t number = -1;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    require(end == digits.data() + digits.size() && number >= 0, "expected a token's number, got {}", key.describe());
    if (number >= known) add_token(number, added);
  }
}

void Codec::add_token(int64_t number, const jinja::Fields& added) {
  const auto text = added.get<std::string>("content");
  const int32_t token = checked_token(number);
  const bool is_special = added.get("special", false);
  const bool is_normalized = added.get("normalized", !is_special);
  const std::string wanted = is_normalized ? normalize_(text) : text;
  define(token, wanted, is_special);
  (is_normalized ? after_normalizing_ : before_normalizing_)
      .add({wanted, token, added.get("single_word", false), added.get("lstrip", false), added.get("rstrip", false)});
}

void Codec::add_frame(const jinja::Fields& processor) {
  using jinja::Fields;
  const auto type = processor.get<std::string>("type");
  // It only moves offsets.
  if (type == "ByteLevel") return;
  require<Unsupported>(type == "TemplateProcessing", "the stage {} is not supported", processor["type"].describe());
  Tokens before;
  Tokens* side = &before;
  for (const Fields& piece : processor.get<std::vector<Fields>>("single")) {
    if (piece.has("Sequence")) {
      side = &closing_;
      continue;
    }
    const auto name = piece.get<Fields>("SpecialToken").get<std::string>("id");
    for (const int64_t token : processor.get<Fields>("special_tokens").get<Fields>(name).all<int64_t>("ids"))
      side->push_back(checked_token(token));
    require(side->size() <= 1024, "too many tokens surround a text");
  }
  opening_.insert(opening_.begin(), before.begin(), before.end());
}

Tokens Codec::encode(std::string_view given, bool add_special_tokens) const {
  const std::string text = formats::valid_utf8(given);
  Tokens tokens = add_special_tokens ? opening_ : Tokens();
  const auto keep = [&](int32_t token) { tokens.push_back(token); };
  const auto encode_raw = [&](std::string_view raw) {
    const std::string normal = normalize_(std::string(raw));
    const auto encode_normal = [&](std::string_view part) {
      std::vector words{std::string(part)};
      split_(words, raw.data() == text.data() && part.data() == normal.data());
      for (const std::string& word : words) pairs_.encode(word, tokens);
    };
    after_normalizing_.split(normal, encode_normal, keep);
  };
  before_normalizing_.split(text, encode_raw, keep);
  if (add_special_tokens) tokens.insert(tokens.end(), closing_.begin(), closing_.end());
  return tokens;
}

std::string Codec::decode(std::span<const int32_t> tokens, bool skip_special_tokens) const {
  std::string bytes;
  for (const int32_t token : tokens) {
    if (!skip_special_tokens || !is_special(token)) bytes += bytes_of(token);
  }
  if (spelling_.strips_first_space && bytes.starts_with(' ')) bytes.erase(0, 1);
  return formats::valid_utf8(bytes);
}

}  // namespace treadle::llm
