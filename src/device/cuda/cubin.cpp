#include "device/cuda/cubin.h"

#include "formats/byte_reader.h"

namespace treadle::device::cuda {
namespace {

using formats::ByteReader;

/// A record is a format, an attribute and 16 bits, which in one format count the bytes that follow.
bool lists_a_frame(ByteReader records) {
  constexpr uint8_t sized_format = 4;
  constexpr uint8_t frame_size = 0x11;
  while (!records.rest().empty()) {
    const auto format = records.read<uint8_t>();
    const auto attribute = records.read<uint8_t>();
    const auto size = records.read<uint16_t>();
    ByteReader value(records.take(format == sized_format ? size : 0));
    // The function's symbol comes first.
    if (attribute == frame_size && value.skip(4).read<uint32_t>() > 0) return true;
  }
  return false;
}

}  // namespace

bool uses_stack(std::string_view cubin) try {
  constexpr uint32_t attributes_type = 0x70000000;
  constexpr int section_header_bytes = 64;
  const auto at = [&](uint64_t offset) { return ByteReader(cubin).skip(offset); };
  const auto table = at(0x28).read<uint64_t>();
  for (uint64_t section = 0, count = at(0x3C).read<uint16_t>(); section < count; ++section) {
    const uint64_t header = table + section * section_header_bytes;
    if (at(header + 4).read<uint32_t>() != attributes_type) continue;
    const std::string_view records = at(at(header + 0x18).read<uint64_t>()).take(at(header + 0x20).read<uint64_t>());
    if (lists_a_frame(ByteReader(records))) return true;
  }
  return false;
} catch (const FileError&) {
  return true;
}

}  // namespace treadle::device::cuda
