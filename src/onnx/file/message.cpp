#include "onnx/file/message.h"

#include <cstring>

#include "base/error.h"

namespace treadle::onnx {
namespace {

using protozero::pbf_wire_type;

template <class Read>
auto checked(const Read& read) {
  try {
    return read();
  } catch (const protozero::end_of_buffer_exception&) {
    fail<FileError>("the file is cut short, or is not an ONNX file");
  } catch (const protozero::exception&) {
    fail<FileError>("the file is damaged, or is not an ONNX file");
  }
}

}  // namespace

bool Message::next() {
  return checked([&] {
    if (unread_) reader_.skip();
    unread_ = true;
    return reader_.next();
  });
}

void Message::consume(pbf_wire_type expected) {
  require<FileError>(reader_.wire_type() == expected,
                     "the file is damaged, or is not an ONNX file: field {} has the wrong encoding", field());
  unread_ = false;
}

int64_t Message::integer() {
  consume(pbf_wire_type::varint);
  return checked([&] { return reader_.get_int64(); });
}

float Message::real() {
  consume(pbf_wire_type::fixed32);
  return checked([&] { return reader_.get_float(); });
}

std::string_view Message::bytes() {
  consume(pbf_wire_type::length_delimited);
  const protozero::data_view view = checked([&] { return reader_.get_view(); });
  return {view.data(), view.size()};
}

void Message::append_integers(std::vector<int64_t>& integers) {
  if (reader_.wire_type() != pbf_wire_type::length_delimited) return integers.push_back(integer());
  unread_ = false;
  checked([&] {
    for (const int64_t value : reader_.get_packed_int64()) integers.push_back(value);
  });
}

std::string_view Message::fixed_numbers(size_t width) {
  if (reader_.wire_type() == pbf_wire_type::length_delimited) {
    const std::string_view packed = bytes();
    require<FileError>(packed.size() % width == 0, "the file is damaged: field {} ends within a number", field());
    return packed;
  }
  consume(width == 4 ? pbf_wire_type::fixed32 : pbf_wire_type::fixed64);
  const char* start = reader_.data().data();
  checked([&] { reader_.skip(); });
  return {start, width};
}

std::pair<std::string_view, std::string_view> read_key_and_value(std::string_view bytes) {
  std::pair<std::string_view, std::string_view> entry;
  for (Message message(bytes); message.next();) {
    if (message.field() == 1) entry.first = message.bytes();
    if (message.field() == 2) entry.second = message.bytes();
  }
  return entry;
}

}  // namespace treadle::onnx
