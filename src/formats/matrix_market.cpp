#include "formats/matrix_market.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <complex>
#include <optional>

#include "base/error.h"

namespace treadle::formats {
namespace {

constexpr std::string_view blanks = " \t\r\v\f";

std::string in_lower_case(std::string_view word) {
  std::string lower(word);
  for (char& letter : lower) letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  return lower;
}

template <class Number>
std::errc parse_whole(std::string_view word, Number& number) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  return end == word.data() + word.size() ? error : std::errc::invalid_argument;
}

/// Fortran writes D for a double's E, and drops the letter before an exponent of three digits.
std::optional<double> parse_unusual_real(std::string_view word) {
  std::string plain = in_lower_case(word);
  std::ranges::replace(plain, 'd', 'e');
  const size_t sign = plain.find_last_of("+-");
  if (sign != std::string::npos && sign > 0 && plain[sign - 1] != 'e') plain.insert(sign, "e");
  long double wide = 0;
  if (parse_whole(plain, wide) != std::errc()) return std::nullopt;
  constexpr long double largest = std::numeric_limits<double>::max();
  return std::abs(wide) > largest ? std::copysign(HUGE_VAL, wide > 0 ? 1 : -1) : static_cast<double>(wide);
}

/// The words of a file, a line at a time.
class MarketLines {
 public:
  explicit MarketLines(std::string_view text) : rest_(text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text) {}

  template <class... Arguments>
  void expect(bool holds, std::string_view pattern, const Arguments&... arguments) const {
    if (!holds) [[unlikely]]
      fail<FileError>("line {}: {}", number_, formatted(pattern, arguments...));
  }

  /// Passes over blank lines, and over comments once there has been a first line.
  bool next() {
    if (!is_spent()) expect(false, "unexpected '{}'", shown(line_));
    const bool is_first = number_ == 0;
    while (!rest_.empty()) {
      const size_t end = std::min(rest_.find('\n'), rest_.size());
      line_ = rest_.substr(0, end);
      rest_.remove_prefix(std::min(end + 1, rest_.size()));
      ++number_;
      if (!is_spent() && (is_first || line_[0] != '%')) return true;
    }
    line_ = {};
    return false;
  }

  bool is_spent() {
    line_.remove_prefix(std::min(line_.find_first_not_of(blanks), line_.size()));
    return line_.empty();
  }

  std::string_view word(std::string_view what) {
    expect(!is_spent(), "expected {}, but the line ends", what);
    const std::string_view found = line_.substr(0, line_.find_first_of(blanks));
    line_.remove_prefix(found.size());
    return found;
  }

  /// Its position among `options`.
  size_t keyword(std::initializer_list<std::string_view> options) {
    const std::string what = join(options, " or ");
    const std::string_view found = word(what);
    const size_t position = std::ranges::find(options, in_lower_case(found)) - options.begin();
    expect(position < options.size(), "expected {}, got '{}'", what, shown(found));
    return position;
  }

  int64_t integer(std::string_view what, int64_t lowest, int64_t highest) {
    const std::string_view found = word(what);
    int64_t value = 0;
    expect(parse_whole(found, value) == std::errc() && value >= lowest && value <= highest,
           "expected {} from {} to {}, got '{}'", what, lowest, highest, shown(found));
    return value;
  }

  double real() {
    const std::string_view found = word("a number");
    if (double value = 0; parse_whole(found, value) == std::errc()) return value;
    const std::optional<double> value = parse_unusual_real(found);
    expect(value.has_value(), "expected a number, got '{}'", shown(found));
    return *value;
  }

 private:
  static std::string_view shown(std::string_view text) { return text.substr(0, std::min<size_t>(text.find('\r'), 40)); }

  std::string_view rest_;
  std::string_view line_;
  int64_t number_ = 0;
};

class MarketReader {
 public:
  explicit MarketReader(std::string_view text) : lines_(text), most_numbers_(std::ssize(text)) {}

  MarketMatrix read() && {
    read_banner();
    lines_.expect(lines_.next(), "the file ends before the matrix's size");
    matrix_.rows = lines_.integer("a number of rows", 0, INT32_MAX);
    matrix_.columns = lines_.integer("a number of columns", 0, INT32_MAX);
    lines_.expect(symmetry_ == Symmetry::general || matrix_.rows == matrix_.columns,
                  "a matrix with a symmetry must be square");
    matrix_.is_dense ? read_array() : read_coordinates();
    lines_.expect(!lines_.next(), "there are more entries than the size says");
    return std::move(matrix_);
  }

 private:
  enum class Symmetry : uint8_t { general, symmetric, skew, hermitian };

  void read_banner() {
    require<FileError>(lines_.next(), "the file is empty");
    const std::string banner = in_lower_case(lines_.word("%%MatrixMarket"));
    lines_.expect(banner == "%%matrixmarket" || banner == "%matrixmarket", "expected %%MatrixMarket");
    lines_.keyword({"matrix"});
    matrix_.is_dense = lines_.keyword({"coordinate", "array"}) == 1;
    const size_t field = lines_.keyword({"pattern", "complex", "real", "double", "integer", "unsigned-integer"});
    is_pattern_ = field == 0;
    matrix_.is_complex = field == 1;
    lines_.expect(!is_pattern_ || !matrix_.is_dense, "an array cannot be a pattern");
    if (!lines_.is_spent())
      symmetry_ = static_cast<Symmetry>(lines_.keyword({"general", "symmetric", "skew-symmetric", "hermitian"}));
  }

  std::complex<double> read_value() {
    const double real = is_pattern_ ? 1 : lines_.real();
    return {real, matrix_.is_complex ? lines_.real() : 0};
  }

  std::complex<double> mirrored(std::complex<double> value) const {
    return symmetry_ == Symmetry::skew ? -value : symmetry_ == Symmetry::hermitian ? std::conj(value) : value;
  }

  void read_coordinates() {
    const auto add = [&](int64_t row, int64_t column, std::complex<double> value) {
      matrix_.entry_rows.push_back(static_cast<int32_t>(row - 1));
      matrix_.entry_columns.push_back(static_cast<int32_t>(column - 1));
      matrix_.numbers.push_back(value.real());
      if (matrix_.is_complex) matrix_.numbers.push_back(value.imag());
    };
    const int64_t count = lines_.integer("a number of entries", 0, INT32_MAX);
    for (int64_t entry = 0; entry < count; ++entry) {
      lines_.expect(lines_.next(), "the file ends after {} of its {} entries", entry, count);
      const int64_t row = lines_.integer("a row", 1, matrix_.rows);
      const int64_t column = lines_.integer("a column", 1, matrix_.columns);
      const std::complex<double> value = read_value();
      add(row, column, value);
      if (symmetry_ != Symmetry::general && row != column) add(column, row, mirrored(value));
    }
  }

  void read_array() {
    const int64_t rows = matrix_.rows;
    const int64_t parts = matrix_.is_complex ? 2 : 1;
    lines_.expect(rows * matrix_.columns / 2 <= most_numbers_, "the file is too short for a matrix of this size");
    matrix_.numbers.resize(rows * matrix_.columns * parts);
    const auto set = [&](int64_t place, std::complex<double> value) {
      matrix_.numbers[place * parts] = value.real();
      if (matrix_.is_complex) matrix_.numbers[place * parts + 1] = value.imag();
    };
    for (int64_t column = 0; rows > 0 && column < matrix_.columns; ++column) {
      const int64_t first = symmetry_ == Symmetry::general ? 0 : column + (symmetry_ == Symmetry::skew ? 1 : 0);
      for (int64_t row = first; row < rows; ++row) {
        lines_.expect(lines_.next(), "the file ends before row {} of column {}", row + 1, column + 1);
        const std::complex<double> value = read_value();
        if (symmetry_ != Symmetry::general) set(row * rows + column, mirrored(value));
        set(column * rows + row, value);
      }
    }
  }

  MarketLines lines_;
  int64_t most_numbers_;
  bool is_pattern_ = false;
  Symmetry symmetry_ = Symmetry::general;
  MarketMatrix matrix_;
};

template <class Number>
void append_word(std::string& text, Number number) {
  std::array<char, 32> digits{};
  text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr).push_back(' ');
}

}  // namespace

MarketMatrix read_matrix_market(std::string_view text) { return MarketReader(text).read(); }

std::string write_matrix_market(const MarketMatrix& matrix, std::string_view comment, DType precision) {
  const size_t parts = matrix.is_complex ? 2 : 1;
  const size_t count = matrix.numbers.size() / parts;
  std::string text = formatted("%%MatrixMarket matrix {} {} general\n%", matrix.is_dense ? "array" : "coordinate",
                               matrix.is_complex ? "complex" : "real");
  for (const char letter : comment) text += letter == '\n' || letter == '\r' ? "\n%" : std::string(1, letter);
  text += formatted("\n{} {}{}\n", matrix.rows, matrix.columns, matrix.is_dense ? "" : formatted(" {}", count));
  for (size_t entry = 0; entry < count; ++entry) {
    if (!matrix.is_dense) {
      append_word(text, matrix.entry_rows[entry] + 1);
      append_word(text, matrix.entry_columns[entry] + 1);
    }
    for (size_t part = 0; part < parts; ++part) {
      const double number = matrix.numbers[entry * parts + part];
      precision == DType::f64 ? append_word(text, number) : append_word(text, static_cast<float>(number));
    }
    text.back() = '\n';
  }
  return text;
}

}  // namespace treadle::formats
