#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <protozero/pbf_reader.hpp>

namespace treadle::onnx {

/// Walks the fields of a protobuf message. Malformed bytes and wrong wire types throw `FileError`.
class Message {
 public:
  explicit Message(std::string_view bytes) : reader_(bytes.data(), bytes.size()) {}

  /// Moves to the next field, skipping the present one if it was not read.
  bool next();
  uint32_t field() const { return reader_.tag(); }

  int64_t integer();
  float real();
  std::string_view bytes();

  /// These take a repeated field, packed or not.
  void append_integers(std::vector<int64_t>& integers);
  /// The little-endian bytes of 32-bit or 64-bit numbers.
  std::string_view fixed_numbers(size_t width);

 private:
  void consume(protozero::pbf_wire_type expected);

  protozero::pbf_reader reader_;
  bool unread_ = false;
};

/// A `StringStringEntryProto`.
std::pair<std::string_view, std::string_view> read_key_and_value(std::string_view bytes);

}  // namespace treadle::onnx
