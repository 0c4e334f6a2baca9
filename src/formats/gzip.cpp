#include "formats/gzip.h"

#include "formats/byte_reader.h"
#include "formats/inflate.h"

namespace treadle::formats {

std::string gunzip(std::string_view bytes) {
  enum Flag : uint8_t { has_checksum = 2, has_extra = 4, has_name = 8, has_comment = 16 };
  constexpr uint8_t deflate = 8;
  constexpr size_t trailer_bytes = 8;

  ByteReader reader(bytes);
  require<FileError>(reader.skip(2).read<uint8_t>() == deflate, "the gzip file has an unknown kind of compression");
  const auto flags = reader.read<uint8_t>();
  reader.skip(6);
  if ((flags & has_extra) != 0) reader.skip(reader.read<uint16_t>());
  for (const Flag text : {has_name, has_comment}) {
    if ((flags & text) != 0) reader.skip(std::min(reader.rest().find('\0'), reader.rest().size()) + 1);
  }
  if ((flags & has_checksum) != 0) reader.skip(2);

  const std::string_view stream = reader.take(std::max(reader.rest().size(), trailer_bytes) - trailer_bytes);
  const auto checksum = reader.read<uint32_t>();
  std::string content = inflate(stream, reader.read<uint32_t>());
  require<FileError>(crc32(content) == checksum, "the gzip file is damaged: its checksum does not match");
  return content;
}

}  // namespace treadle::formats
