#include "formats/regex.h"

#include <array>
#include <optional>

#include "base/error.h"
#include "base/system.h"

namespace treadle::formats {
namespace {

/// The part of pcre2.h that is used here.
struct Pcre2 {
  static constexpr uint32_t anchored = 0x80000000;
  static constexpr uint32_t end_anchored = 0x20000000;
  static constexpr uint32_t match_invalid_utf = 0x04000000;
  static constexpr uint32_t utf = 0x00080000;
  static constexpr uint32_t dollar_end_only = 0x00000010;
  static constexpr uint32_t unicode_classes = 0x00020000;
  static constexpr uint32_t never_single_bytes = 0x00100000;
  static constexpr uint32_t no_utf_check = 0x40000000;
  static constexpr uint32_t not_empty = 0x00000004;
  static constexpr int no_match = -1;

  Pcre2() {
    const SharedLibrary library = with_context("regular expressions need PCRE2 (Debian's libpcre2-8-0)",
                                               [] { return SharedLibrary("libpcre2-8.so.0"); });
    library.bind(compile, "pcre2_compile_8");
    library.bind(free_code, "pcre2_code_free_8");
    library.bind(create_match_data, "pcre2_match_data_create_8");
    library.bind(free_match_data, "pcre2_match_data_free_8");
    library.bind(match, "pcre2_match_8");
    library.bind(offsets, "pcre2_get_ovector_pointer_8");
    library.bind(error_message, "pcre2_get_error_message_8");
  }

  std::string describe(int error) const {
    std::array<char, 256> message{};
    error_message(error, message.data(), message.size());
    return message.data();
  }

  void* (*compile)(const char* pattern, size_t length, uint32_t options, int* error, size_t* offset, void* context);
  void (*free_code)(void* code);
  void* (*create_match_data)(uint32_t pairs, void* context);
  void (*free_match_data)(void* data);
  int (*match)(const void* code, const char* text, size_t length, size_t start, uint32_t options, void* data,
               void* context);
  size_t* (*offsets)(void* data);
  int (*error_message)(int error, char* buffer, size_t length);
};

const Pcre2& pcre2() {
  static const Pcre2 library;
  return library;
}

/// PCRE2 refuses a null pointer even for no text.
const char* first_byte(std::string_view text) { return text.empty() ? "" : text.data(); }

class Matcher {
 public:
  Matcher(const void* code, std::string_view text)
      : code_(code), text_(text), data_(pcre2().create_match_data(1, nullptr), pcre2().free_match_data) {}

  std::optional<std::string_view> find(size_t start, uint32_t options) const {
    const int result = pcre2().match(code_, first_byte(text_), text_.size(), start, options, data_.get(), nullptr);
    if (result == Pcre2::no_match) return std::nullopt;
    if (result < 0) fail("cannot match a string of {} bytes: {}", text_.size(), pcre2().describe(result));
    const size_t* const ends = pcre2().offsets(data_.get());
    require(start <= ends[0] && ends[0] <= ends[1], "a pattern may not move the start of its match backwards");
    return text_.substr(ends[0], ends[1] - ends[0]);
  }

 private:
  const void* code_;
  std::string_view text_;
  std::unique_ptr<void, void (*)(void*)> data_;
};

}  // namespace

Regex::Regex(std::string_view pattern, Use use) {
  const uint32_t options = use == Use::search ? Pcre2::utf | Pcre2::unicode_classes | Pcre2::never_single_bytes
                                              : Pcre2::anchored | Pcre2::end_anchored | Pcre2::utf |
                                                    Pcre2::match_invalid_utf | Pcre2::dollar_end_only;
  int error = 0;
  size_t offset = 0;
  code_.reset(pcre2().compile(first_byte(pattern), pattern.size(), options, &error, &offset, nullptr),
              pcre2().free_code);
  if (!code_) fail("the pattern '{}' is wrong at byte {}: {}", pattern, offset, pcre2().describe(error));
}

bool Regex::matches_whole(std::string_view text) const { return Matcher(code_.get(), text).find(0, 0).has_value(); }

std::vector<std::string_view> Regex::find_all(std::string_view text) const {
  const Matcher matcher(code_.get(), text);
  std::vector<std::string_view> matches;
  size_t start = 0;
  while (const auto found = matcher.find(start, Pcre2::no_utf_check | Pcre2::not_empty)) {
    matches.push_back(*found);
    start = found->end() - text.begin();
  }
  return matches;
}

}  // namespace treadle::formats
