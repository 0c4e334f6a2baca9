#include "llm/text/stages.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "formats/regex.h"
#include "formats/unicode.h"
#include "formats/utf8.h"
#include "jinja/strings.h"

namespace treadle::llm {
namespace {

using jinja::Fields;
using Words = std::vector<std::string>;
using Finder = std::function<std::vector<std::string_view>(std::string_view)>;

[[noreturn]] void refuse_stage(const std::string& type) {
  fail<Unsupported>("the stage '{}' is not supported", jinja::excerpt(type));
}

/// Stages multiply, so each may make a text only a little longer.
std::string short_text(const Fields& stage, std::string_view key) {
  constexpr size_t longest = 16;
  auto text = stage.get<std::string>(key);
  require(text.size() <= longest, "{} may have at most {} bytes", key, longest);
  return text;
}

Finder literal_finder(std::string wanted) {
  require(!wanted.empty(), "a pattern may not be empty");
  return [wanted = std::move(wanted)](std::string_view text) {
    std::vector<std::string_view> found;
    for (size_t at = 0; (at = text.find(wanted, at)) != std::string_view::npos; at += wanted.size())
      found.push_back(text.substr(at, wanted.size()));
    return found;
  };
}

/// PCRE2's white space has U+180E too, which Unicode's has not.
std::string with_unicode_spaces(std::string_view pattern) {
  const std::string spaces = R"(\t-\r\x{85}\p{Z})";
  std::string result;
  bool in_class = false;
  while (!pattern.empty()) {
    const std::string_view part = pattern.substr(0, pattern[0] == '\\' ? 2 : 1);
    pattern.remove_prefix(part.size());
    if (part == "[" || part == "]") in_class = part == "[";
    if (part == "\\s") {
      result += in_class ? spaces : "[" + spaces + "]";
    } else {
      result += part == "\\S" && !in_class ? "[^" + spaces + "]" : std::string(part);
    }
  }
  return result;
}

Finder regex_finder(std::string_view pattern) {
  return [regex = formats::Regex(with_unicode_spaces(pattern), formats::Regex::Use::search)](std::string_view text) {
    return regex.find_all(text);
  };
}

Finder finder_of(const Fields& stage) {
  const auto pattern = stage.get<Fields>("pattern");
  return pattern.has("Regex") ? regex_finder(pattern.get<std::string>("Regex"))
                              : literal_finder(pattern.get<std::string>("String"));
}

/// The matches and what lies between them, in order, each with whether it is a match.
std::vector<std::pair<std::string_view, bool>> parts_of(std::string_view text, const Finder& find) {
  std::vector<std::pair<std::string_view, bool>> parts;
  for (const std::string_view match : find(text)) {
    const auto before = static_cast<size_t>(match.begin() - text.begin());
    if (before > 0) parts.emplace_back(text.substr(0, before), false);
    parts.emplace_back(match, true);
    text.remove_prefix(before + match.size());
  }
  if (!text.empty()) parts.emplace_back(text, false);
  return parts;
}

Normalizer replacer(Finder find, std::string replacement) {
  return [find = std::move(find), replacement = std::move(replacement)](const std::string& text) {
    std::string result;
    for (const auto& [part, is_match] : parts_of(text, find)) result += is_match ? replacement : part;
    return result;
  };
}

Normalizer in_turn(std::vector<Normalizer> stages) {
  return [stages = std::move(stages)](std::string text) {
    const size_t longest = 64 * (text.size() + 64);
    for (const Normalizer& stage : stages) {
      text = stage(std::move(text));
      require(text.size() <= longest, "the tokenizer makes a text over 64 times as long");
    }
    return text;
  };
}

Normalizer normalizer_of(const Fields& stage) {
  const auto type = stage.get<std::string>("type");
  if (type == "Replace") return replacer(finder_of(stage), short_text(stage, "content"));
  if (type == "Prepend") {
    return
        [first = short_text(stage, "prepend")](const std::string& text) { return text.empty() ? text : first + text; };
  }
  if (type != "NFC" && type != "NFD" && type != "NFKC" && type != "NFKD") refuse_stage(type);
  return [type](const std::string& text) { return formats::normal_form(text, type.ends_with('C'), type[2] == 'K'); };
}

/// What becomes of the matches that words are cut at.
enum class Cut : uint8_t { removed, isolated, joins_previous, joins_next, contiguous };

Cut cut_of(const Fields& stage) {
  constexpr std::array names{"Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"};
  const auto* const name = std::ranges::find(names, stage.get<std::string>("behavior"));
  require(name != names.end(), "there is no behavior {}", stage["behavior"].describe());
  return static_cast<Cut>(name - names.begin());
}

void cut_word(std::string_view word, const Finder& find, Cut cut, bool inverts, Words& words) {
  std::optional<bool> was_match;
  for (const auto& [text, was_found] : parts_of(word, find)) {
    const bool is_match = was_found != inverts;
    if (cut == Cut::removed && is_match) continue;
    const bool joins = (cut == Cut::joins_previous && is_match && was_match == false) ||
                       (cut == Cut::joins_next && !is_match && was_match == true) ||
                       (cut == Cut::contiguous && was_match == is_match);
    (joins ? words.back() : words.emplace_back()) += text;
    was_match = is_match;
  }
}

Splitter cutter(Finder find, Cut cut, bool inverts = false) {
  return [=, find = std::move(find)](Words& words, bool /*starts_text*/) {
    Words smaller;
    for (const std::string& word : words) cut_word(word, find, cut, inverts, smaller);
    words = std::move(smaller);
  };
}

/// Byte-level vocabularies write printable Latin-1 as itself, and the other bytes, in order, from U+0100 on.
const std::u32string& byte_letters() {
  static const std::u32string letters = [] {
    std::u32string all;
    char32_t spare = 0x100;
    for (char32_t byte = 0; byte < 0x100; ++byte)
      all += (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD) ? byte : spare++;
    return all;
  }();
  return letters;
}

Splitter byte_level_splitter(const Fields& stage) {
  constexpr std::string_view english_words =
      R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";
  const Splitter cut = stage.get("use_regex", true) ? cutter(regex_finder(english_words), Cut::isolated) : nullptr;
  return [cut, adds_space = stage.get("add_prefix_space", true)](Words& words, bool starts_text) {
    for (std::string& word : words) {
      if (adds_space && !word.starts_with(' ')) word.insert(0, 1, ' ');
    }
    if (cut) cut(words, starts_text);
    for (std::string& word : words) {
      std::u32string letters;
      for (const char byte : word) letters += byte_letters()[static_cast<uint8_t>(byte)];
      word = formats::to_utf8(letters);
    }
  };
}

std::string prepend_scheme_of(const Fields& stage) {
  return stage.get("add_prefix_space", true) ? stage.get<std::string>("prepend_scheme", "always") : "never";
}

Splitter metaspace_splitter(const Fields& stage) {
  const std::string mark = short_text(stage, "replacement");
  const Splitter cut = stage.get("split", true) ? cutter(literal_finder(mark), Cut::joins_next) : nullptr;
  const Normalizer replace = replacer(literal_finder(" "), mark);
  return [=, scheme = prepend_scheme_of(stage)](Words& words, bool starts_text) {
    for (std::string& word : words) {
      word = replace(word);
      const bool is_first = starts_text && &word == words.data();
      if ((scheme == "always" || (scheme == "first" && is_first)) && !word.starts_with(mark)) word.insert(0, mark);
    }
    if (cut) cut(words, starts_text);
  };
}

Splitter splitter_of(const Fields& stage) {
  const auto type = stage.get<std::string>("type");
  if (type == "ByteLevel") return byte_level_splitter(stage);
  if (type == "Metaspace") return metaspace_splitter(stage);
  if (type == "Split") return cutter(finder_of(stage), cut_of(stage), stage.get("invert", false));
  if (type != "Digits") refuse_stage(type);
  return cutter(regex_finder(stage.get("individual_digits", false) ? R"(\p{N})" : R"(\p{N}+)"), Cut::isolated);
}

/// A token with any other letter, as an added one may have, stands for itself.
std::string from_byte_letters(const std::string& token) {
  std::string bytes;
  for (const char32_t letter : formats::from_utf8(token)) {
    const size_t byte = byte_letters().find(letter);
    if (byte == std::u32string::npos) return token;
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

/// Such as "<0x0A>".
std::string from_byte_name(const std::string& token) {
  uint8_t byte = 0;
  const bool is_name = token.size() == 6 && token.starts_with("<0x") && token.ends_with('>') &&
                       std::from_chars(&token[3], &token[5], byte, 16).ptr == &token[5];
  return is_name ? std::string(1, static_cast<char>(byte)) : token;
}

}  // namespace

std::vector<Fields> stages_of(const jinja::Value& description, std::string_view list_name) {
  constexpr size_t most_stages = 16;
  if (description.is_nothing()) return {};
  const Fields stage(description);
  if (stage.get<std::string>("type") != "Sequence") return {stage};
  std::vector<Fields> stages;
  for (const jinja::Value& part : stage.get<jinja::List>(list_name))
    std::ranges::copy(stages_of(part, list_name), std::back_inserter(stages));
  require(stages.size() <= most_stages, "a sequence may have at most {} stages", most_stages);
  return stages;
}

Normalizer make_normalizer(const jinja::Value& description) {
  std::vector<Normalizer> stages;
  for (const Fields& stage : stages_of(description, "normalizers")) stages.push_back(normalizer_of(stage));
  return in_turn(std::move(stages));
}

Splitter make_splitter(const jinja::Value& description) {
  std::vector<Splitter> stages;
  int respellings = 0;
  for (const Fields& stage : stages_of(description, "pretokenizers")) {
    stages.push_back(splitter_of(stage));
    const std::string& type = stage["type"].string();
    if (type == "ByteLevel" || type == "Metaspace") require(++respellings <= 2, "too many stages respell the text");
  }
  return [stages = std::move(stages)](Words& words, bool starts_text) {
    for (const Splitter& stage : stages) stage(words, starts_text);
  };
}

Spelling make_spelling(const jinja::Value& decoder) {
  Spelling spelling;
  std::vector<Normalizer> stages;
  bool is_fused = false;
  for (const Fields& stage : stages_of(decoder, "decoders")) {
    const auto type = stage.get<std::string>("type");
    if (type == "ByteLevel" || type == "ByteFallback") {
      stages.emplace_back(type == "ByteLevel" ? from_byte_letters : from_byte_name);
    } else if (type == "Replace" && stage.get<Fields>("pattern").has("String")) {
      stages.push_back(normalizer_of(stage));
    } else if (type == "Metaspace") {
      stages.push_back(replacer(literal_finder(short_text(stage, "replacement")), " "));
      spelling.strips_first_space = prepend_scheme_of(stage) != "never";
    } else if (type == "Fuse") {
      is_fused = true;
    } else if (type == "Strip" && is_fused && stage.get<std::string>("content") == " " &&
               stage.get<int64_t>("start") <= 1 && stage.get<int64_t>("stop") == 0) {
      spelling.strips_first_space = stage.get<int64_t>("start") == 1;
    } else {
      refuse_stage(type);
    }
  }
  spelling.bytes_of = in_turn(std::move(stages));
  return spelling;
}

}  // namespace treadle::llm
