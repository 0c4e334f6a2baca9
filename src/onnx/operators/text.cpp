#include "onnx/operators/text.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

#include "base/decimal.h"
#include "formats/regex.h"
#include "formats/utf8.h"
#include "onnx/host_work.h"
#include "onnx/operators/common.h"

namespace treadle::onnx {
namespace {

using Arrays = std::vector<formats::Array>;
using HostInputs = std::span<const formats::Array>;

constexpr std::string_view white_space = " \t\n\v\f\r";

const Datum& string_input(const Call& call, size_t input) {
  require(type_of(call, input) == DType::string, "input {} must hold strings, got {}", input, type_of(call, input));
  return call.datum(input);
}

std::vector<Datum> broadcast_strings(const Call& call) {
  std::vector<Datum> both{string_input(call, 0), string_input(call, 1)};
  const Shape shape = broadcast_shapes(call.input(0).shape(), call.input(1).shape());
  for (Datum& strings : both) strings.tensors[0] = broadcast_to(strings.tensors[0], shape);
  return both;
}

/// The host's results have sizes of their own, which later nodes would not know to be the input's.
Datum shaped_like(Datum result, const Value& input) {
  result.tensors[0] = conform(result.tensors[0], input.shape(), "the result");
  return result;
}

formats::Array tabulated(DType dtype, const Integers& shape, FunctionRef<Scalar(int64_t)> element) {
  const int64_t count = formats::checked_element_count(shape);
  std::string bytes(byte_size(dtype, count), '\0');
  for (int64_t i = 0; i < count; ++i) element(i).write(bytes.data(), i);
  return {dtype, shape, SharedBytes::adopt(std::move(bytes))};
}

Scalar parse_number(std::string_view text, DType dtype) {
  std::string_view digits = text.substr(std::min(text.find_first_not_of(white_space), text.size()));
  digits = digits.substr(0, digits.find_last_not_of(white_space) + 1);
  if (digits.starts_with('+')) digits.remove_prefix(1);
  const char* const start = digits.data();
  const char* const end = start + digits.size();
  const auto is_whole = [&](std::from_chars_result read) { return read.ec == std::errc() && read.ptr == end; };
  const auto reads_as = [&](auto& integer) { return is_whole(std::from_chars(start, end, integer)); };
  // Integers may have more digits than a double keeps.
  if (int64_t number = 0; is_integer(dtype) && reads_as(number)) return Scalar::from_integer(dtype, number);
  if (uint64_t number = 0; dtype == DType::u64 && reads_as(number)) return Scalar::from_bits(dtype, number);
  double number = 0;
  require(is_whole(read_decimal(digits, number)), "cannot read '{}' as {}", text, dtype);
  return Scalar::from_double(dtype, number);
}

std::string number_text(const Scalar& number) {
  if (number.dtype == DType::u64) return std::to_string(number.bits);
  if (!is_float(number.dtype)) return std::to_string(number.to_integer());
  const double value = number.to_double();
  if (!std::isfinite(value)) return std::isnan(value) ? "NaN" : value > 0 ? "INF" : "-INF";
  return formatted("{:.8g}", value);
}

Results concat_strings(Call& call) {
  const std::vector<Datum> both = broadcast_strings(call);
  const Results results = run_on_host(call, both, {DType::string}, [](HostInputs inputs) {
    formats::Array joined = inputs[0];
    for (size_t i = 0; i < joined.strings.size(); ++i) joined.strings[i] += inputs[1].strings[i];
    return Arrays{std::move(joined)};
  });
  return {shaped_like(results[0], both[0].tensors[0])};
}

/// As Python's `split`: without a delimiter, runs of white space divide the pieces, and no piece is empty.
std::vector<std::string> split_text(std::string_view text, std::string_view delimiter, int64_t most_splits) {
  std::vector<std::string> pieces;
  while (true) {
    if (delimiter.empty()) text.remove_prefix(std::min(text.find_first_not_of(white_space), text.size()));
    if (delimiter.empty() && text.empty()) return pieces;
    const size_t end = std::ssize(pieces) == most_splits ? std::string_view::npos
                       : delimiter.empty()               ? text.find_first_of(white_space)
                                                         : text.find(delimiter);
    pieces.emplace_back(text.substr(0, end));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + delimiter.size());
  }
}

Results split_strings(Call& call) {
  const auto split_all = [delimiter = call.text("delimiter", ""),
                          most = call.integer("maxsplit", -1)](HostInputs inputs) {
    std::vector<std::vector<std::string>> rows;
    size_t widest = 0;
    for (const std::string& text : inputs[0].strings)
      widest = std::max(widest, rows.emplace_back(split_text(text, delimiter, most)).size());
    const formats::Array counts = tabulated(
        DType::i64, inputs[0].shape, [&](int64_t i) { return Scalar::from_integer(DType::i64, std::ssize(rows[i])); });
    formats::Array pieces{DType::string, inputs[0].shape};
    pieces.shape.push_back(static_cast<int64_t>(widest));
    for (std::vector<std::string>& row : rows) {
      row.resize(widest);
      std::ranges::move(row, std::back_inserter(pieces.strings));
    }
    return Arrays{std::move(pieces), counts};
  };
  return run_on_host(call, {string_input(call, 0)}, {DType::string, DType::i64}, split_all);
}

Results normalize_strings(Call& call) {
  require_rank(call.input(0), 1, 2, "the input");
  if (call.input(0).rank() == 2) conform(call.input(0), {1, call.input(0).shape()[1]}, "an input of rank 2");
  const auto key_of = [is_exact = call.flag("is_case_sensitive")](std::string_view text) {
    return is_exact ? std::string(text) : formats::to_lower(text);
  };
  std::set<std::string> stop_words;
  for (const std::string_view word : call.texts("stopwords")) stop_words.insert(key_of(word));
  const size_t action = call.choice("case_change_action", {"NONE", "LOWER", "UPPER"});
  return run_on_host(call, {string_input(call, 0)}, {DType::string}, [=](HostInputs inputs) {
    formats::Array kept{DType::string, inputs[0].shape};
    for (const std::string& text : inputs[0].strings) {
      if (stop_words.contains(key_of(text))) continue;
      kept.strings.push_back(action == 0 ? text : action == 1 ? formats::to_lower(text) : formats::to_upper(text));
    }
    if (kept.strings.empty()) kept.strings.emplace_back();
    kept.shape.back() = std::ssize(kept.strings);
    return Arrays{std::move(kept)};
  });
}

Value match_strings(Call& call) {
  return map_strings(call, DType::boolean, [regex = formats::Regex(call.text("pattern"))](const std::string& text) {
    return Scalar::from_integer(DType::boolean, regex.matches_whole(text) ? 1 : 0);
  });
}

}  // namespace

Value map_strings(const Call& call, DType dtype, std::function<Scalar(const std::string&)> function) {
  const Results results =
      run_on_host(call, {string_input(call, 0)}, {dtype}, [dtype, function = std::move(function)](HostInputs inputs) {
        return Arrays{tabulated(dtype, inputs[0].shape, [&](int64_t i) { return function(inputs[0].strings[i]); })};
      });
  return shaped_like(results[0], call.input(0)).tensors[0];
}

Value equal_strings(const Call& call) {
  const std::vector<Datum> both = broadcast_strings(call);
  const Results results = run_on_host(call, both, {DType::boolean}, [](HostInputs inputs) {
    return Arrays{tabulated(DType::boolean, inputs[0].shape, [&](int64_t i) {
      return Scalar::from_integer(DType::boolean, inputs[0].strings[i] == inputs[1].strings[i] ? 1 : 0);
    })};
  });
  return shaped_like(results[0], both[0].tensors[0]).tensors[0];
}

Value strings_to_numbers(const Call& call, DType dtype) {
  require<Unsupported>(dtype <= DType::f64, "cannot cast strings to {}", dtype);
  return map_strings(call, dtype, [dtype](const std::string& text) { return parse_number(text, dtype); });
}

Datum numbers_to_strings(const Call& call, const Value& numbers) {
  const Results results = run_on_host(call, {numbers}, {DType::string}, [](HostInputs inputs) {
    formats::Array texts{DType::string, inputs[0].shape};
    for (int64_t i = 0, count = formats::checked_element_count(texts.shape); i < count; ++i)
      texts.strings.push_back(number_text(Scalar::read(inputs[0].dtype, inputs[0].bytes.view.data(), i)));
    return Arrays{std::move(texts)};
  });
  return shaped_like(results[0], numbers);
}

void add_text(Registry& registry) {
  registry.add("RegexFullMatch", match_strings, Codes::read);
  registry.add("StringConcat", concat_strings, Codes::read);
  registry.add("StringNormalizer", normalize_strings, Codes::read);
  registry.add("StringSplit", split_strings, Codes::read);
}

}  // namespace treadle::onnx
