#include "formats/utf8.h"
#include "llm/text/codec.h"
#include "target.h"

namespace treadle::fuzz {

/// The first line is a tokenizer.json, and the rest a text for it.
void try_input(std::string_view input) {
  const size_t end = std::min(input.find('\n'), input.size());
  const llm::Codec codec(jinja::Fields::parse(input.substr(0, end)));
  const std::string text = codec.decode(codec.encode(input.substr(end, 1024), true), false);
  internal_check(formats::valid_utf8(text) == text, "decoding gave bytes that are not UTF-8");
}

}  // namespace treadle::fuzz
