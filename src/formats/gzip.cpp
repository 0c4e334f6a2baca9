#include "formats/gzip.h"

#include "formats/byte_reader.h"
#include "formats/inflate.h"

namespace treadle::formats {
namespace {

void skip_header(ByteReader& reader) {
  enum Flag : uint8_t { has_checksum = 2, has_extra = 4, has_name = 8, has_comment = 16 };
  constexpr uint8_t deflate = 8;

  require<FileError>(is_gzip(reader.rest()), "the gzip file is damaged: other data follows its end");
  require<FileError>(reader.skip(2).read<uint8_t>() == deflate, "the gzip file has an unknown kind of compression");
  const auto flags = reader.read<uint8_t>();
  reader.skip(6);
  if ((flags & has_extra) != 0) reader.skip(reader.read<uint16_t>());
  for (const Flag text : {has_name, has_comment}) {
    if ((flags & text) != 0) reader.skip(std::min(reader.rest().find('\0'), reader.rest().size()) + 1);
  }
  if ((flags & has_checksum) != 0) reader.skip(2);
}

}  // namespace

std::string gunzip(std::string_view bytes) {
  std::string content;
  // Zeros may pad the file to a whole block.
  for (ByteReader reader(bytes); reader.rest().find_first_not_of('\0') != std::string_view::npos;) {
    skip_header(reader);
    const size_t start = content.size();
    reader.skip(append_inflated(reader.rest(), content));
    const std::string_view member = std::string_view(content).substr(start);
    require<FileError>(reader.read<uint32_t>() == crc32(member) && reader.read<uint32_t>() == member.size(),
                       "the gzip file is damaged: its checksum or length does not match");
  }
  return content;
}

}  // namespace treadle::formats
