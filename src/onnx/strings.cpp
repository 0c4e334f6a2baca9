#include "onnx/strings.h"

#include "base/error.h"
#include "onnx/tensors.h"
#include "ops/create.h"
#include "ops/elementwise.h"

namespace treadle::onnx {
namespace {

constexpr int length_bits = 32;

}  // namespace

PackedStrings pack_strings(const formats::Array& strings) {
  std::string spans(byte_size(DType::i64, std::ssize(strings.strings)), '\0');
  std::string text;
  for (int64_t i = 0; const std::string& string : strings.strings) {
    Scalar::from_integer(DType::i64, int64_t{std::ssize(text)} << length_bits | std::ssize(string))
        .write(spans.data(), i++);
    text += string;
    require<Unsupported>(text.size() <= INT32_MAX, "the strings of a tensor may take at most 2 GiB");
  }
  const int64_t bytes = std::ssize(text);
  return {{DType::i64, strings.shape, SharedBytes::adopt(std::move(spans))},
          {DType::u8, {bytes}, SharedBytes::adopt(std::move(text))}};
}

formats::Array unpack_strings(const PackedStrings& packed) {
  const std::string_view text = packed.text.bytes.view;
  formats::Array strings{DType::string, packed.spans.shape};
  for (int64_t i = 0, count = formats::checked_element_count(strings.shape); i < count; ++i) {
    const uint64_t span = Scalar::read(DType::i64, packed.spans.bytes.view.data(), i).bits;
    internal_check(span >> length_bits <= text.size(), "a string lies outside its text");
    strings.strings.emplace_back(text.substr(span >> length_bits, static_cast<uint32_t>(span)));
  }
  return strings;
}

std::vector<Tensor> graph_tensors(const formats::Array& array) {
  if (array.dtype != DType::string) return {to_tensor(array)};
  const auto [spans, text] = pack_strings(array);
  return {to_tensor(spans), to_tensor(text)};
}

Datum string_datum(const Value& spans, const Value& text) {
  Datum datum(Datum::Kind::tensor, {spans, text});
  datum.coded = DType::string;
  return datum;
}

Value moved_spans(const Value& spans, const Expr& bytes) {
  return bytes == 0 ? spans : ops::operator+(spans, ops::operator<<(ops::size_value(bytes), length_bits));
}

}  // namespace treadle::onnx
