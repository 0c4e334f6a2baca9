#pragma once

#include <functional>

#include "jinja/fields.h"

// The stages around a tokenizer's model, each made from its part of a tokenizer.json, which may be null. All the text
// that they see is valid UTF-8.
namespace treadle::llm {

using Normalizer = std::function<std::string(std::string)>;
Normalizer make_normalizer(const jinja::Value& description);

/// Cuts words into smaller ones, and may respell them. `starts_text` says that nothing comes before the first.
using Splitter = std::function<void(std::vector<std::string>& words, bool starts_text)>;
Splitter make_splitter(const jinja::Value& description);

struct Spelling {
  /// The bytes for a token as the vocabulary writes it.
  std::function<std::string(std::string)> bytes_of;
  /// Whether a space at the start of a text was put there by the tokenizer.
  bool strips_first_space = false;
};
Spelling make_spelling(const jinja::Value& decoder);

/// The stages of a "Sequence", with those of the sequences in it; or the one stage; or none for null.
std::vector<jinja::Fields> stages_of(const jinja::Value& description, std::string_view list_name);

}  // namespace treadle::llm
