#include "formats/npy_header.h"

#include <array>
#include <charconv>
#include <optional>
#include <utility>

#include "base/dtype.h"
#include "base/error.h"

namespace treadle::formats {
namespace {

using enum DType;

constexpr std::array<std::pair<std::string_view, DType>, 14> type_codes{{{"b1", boolean},
                                                                         {"i1", i8},
                                                                         {"u1", u8},
                                                                         {"i2", i16},
                                                                         {"u2", u16},
                                                                         {"i4", i32},
                                                                         {"u4", u32},
                                                                         {"i8", i64},
                                                                         {"u8", u64},
                                                                         {"f2", f16},
                                                                         {"f4", f32},
                                                                         {"f8", f64},
                                                                         {"c8", c64},
                                                                         {"c16", c128}}};

class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_(text) {}

  bool accept(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) refuse(token);
  }

  std::string_view quoted() {
    const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    const size_t end = rest_.find(quote);
    if (quote == '\0' || end == std::string_view::npos) refuse("a string");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  int64_t integer() {
    skip_spaces();
    int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc()) refuse("an integer");
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // Python 2 wrote long integers so.
    return value;
  }

 private:
  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n"), rest_.size())); }

  [[noreturn]] static void refuse(std::string_view expected) {
    fail<FileError>("the .npy header is malformed: expected {}", expected);
  }

  std::string_view rest_;
};

void parse_type(Tokens& tokens, NpyHeader& header) {
  require<Unsupported>(!tokens.accept("["), "structured arrays are not supported; save each field by itself");
  std::string_view code = tokens.quoted();
  header.big_endian = code.starts_with('>');
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  if (code.starts_with('U') || code.starts_with('S')) {
    const int64_t length = Tokens(code.substr(1)).integer();
    require<FileError>(length >= 0 && length <= INT32_MAX, "the string length {} is out of range", length);
    header.dtype = string;
    header.word_bytes = code[0] == 'U' ? 4 : 1;
    header.item_bytes = length * header.word_bytes;
    return;
  }
  for (const auto& [known, dtype] : type_codes) {
    if (code != known) continue;
    header.dtype = dtype;
    header.item_bytes = byte_width(dtype);
    header.word_bytes = byte_width(dtype) / (is_complex(dtype) ? 2 : 1);
    return;
  }
  require<Unsupported>(code != "O", "arrays of Python objects are not supported; save numbers or strings");
  fail<Unsupported>("NumPy's type '{}' is not supported; expected booleans, numbers or strings", code);
}

std::vector<int64_t> parse_shape(Tokens& tokens) {
  std::vector<int64_t> shape;
  tokens.expect("(");
  while (!tokens.accept(")")) {
    shape.push_back(tokens.integer());
    tokens.accept(",");
  }
  return shape;
}

std::string type_code(DType dtype, int64_t item_bytes) {
  if (dtype == string) return formatted("<U{}", item_bytes / 4);
  for (const auto& [code, known] : type_codes) {
    if (known == dtype) return formatted("{}{}", item_bytes == 1 ? '|' : '<', code);
  }
  fail<Unsupported>(".npy files cannot hold {}; cast it to a type that NumPy has", dtype);
}

}  // namespace

NpyHeader parse_npy_header(std::string_view text) {
  Tokens tokens(text);
  NpyHeader header;
  bool has_type = false;
  bool has_shape = false;
  tokens.expect("{");
  while (!tokens.accept("}")) {
    const std::string_view key = tokens.quoted();
    tokens.expect(":");
    if (key == "descr") {
      parse_type(tokens, header);
      has_type = true;
    } else if (key == "shape") {
      header.shape = parse_shape(tokens);
      has_shape = true;
    } else {
      require<FileError>(key == "fortran_order", "the .npy header has the unknown key '{}'", key);
      header.fortran_order = tokens.accept("True");
      if (!header.fortran_order) tokens.expect("False");
    }
    tokens.accept(",");
  }
  require<FileError>(has_type && has_shape, "the .npy header lacks '{}'", has_type ? "shape" : "descr");
  return header;
}

std::string print_npy_header(DType dtype, int64_t item_bytes, const std::vector<int64_t>& shape) {
  return formatted("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", type_code(dtype, item_bytes),
                   join(shape), shape.size() == 1 ? "," : "");
}

}  // namespace treadle::formats
