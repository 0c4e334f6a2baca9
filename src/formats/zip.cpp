#include "formats/zip.h"

#include "formats/byte_reader.h"
#include "formats/inflate.h"

namespace treadle::formats {
namespace {

constexpr std::string_view local_signature = "PK\3\4";
constexpr std::string_view entry_signature = "PK\1\2";
constexpr std::string_view end_signature = "PK\5\6";
constexpr std::string_view end64_signature = "PK\6\6";
constexpr std::string_view locator_signature = "PK\6\7";
constexpr size_t locator_size = 20;
constexpr uint16_t stored = 0;
constexpr uint16_t deflated = 8;

ByteReader record(ByteReader reader, std::string_view signature) {
  require<FileError>(reader.take(signature.size()) == signature, "the archive's directory is damaged");
  return reader;
}

ByteReader record_at(std::string_view archive, uint64_t offset, std::string_view signature) {
  return record(ByteReader(archive).skip(offset), signature);
}

std::string_view find_directory(std::string_view archive) {
  const size_t end = archive.rfind(end_signature);
  require<FileError>(end != std::string_view::npos, "the archive has no directory: it is cut short, or is no archive");
  if (end >= locator_size && archive.substr(end - locator_size).starts_with(locator_signature)) {
    const auto offset = record_at(archive, end - locator_size, locator_signature).skip(4).read<uint64_t>();
    ByteReader fields = record_at(archive, offset, end64_signature).skip(36);
    const auto size = fields.read<uint64_t>();
    return ByteReader(archive).skip(fields.read<uint64_t>()).take(size);
  }
  ByteReader fields = record_at(archive, end, end_signature).skip(8);
  const auto size = fields.read<uint32_t>();
  return ByteReader(archive).skip(fields.read<uint32_t>()).take(size);
}

/// Fields that overflowed 32 bits are repeated, in order, in the ZIP64 extension.
void read_wide_fields(ByteReader extensions, ZipEntry& entry) {
  while (extensions.rest().size() >= 4) {
    const auto kind = extensions.read<uint16_t>();
    ByteReader fields(extensions.take(extensions.read<uint16_t>()));
    if (kind != 1) continue;
    for (uint64_t* field : {&entry.size, &entry.stored_size, &entry.header_offset}) {
      if (*field == UINT32_MAX) *field = fields.read<uint64_t>();
    }
  }
}

ZipEntry read_entry(ByteReader& directory) {
  directory = record(directory, entry_signature);
  ZipEntry entry;
  entry.flags = directory.skip(4).read<uint16_t>();
  entry.method = directory.read<uint16_t>();
  entry.checksum = directory.skip(4).read<uint32_t>();
  entry.stored_size = directory.read<uint32_t>();
  entry.size = directory.read<uint32_t>();
  const auto name_length = directory.read<uint16_t>();
  const auto extensions_length = directory.read<uint16_t>();
  const auto comment_length = directory.read<uint16_t>();
  entry.header_offset = directory.skip(8).read<uint32_t>();
  entry.name = directory.take(name_length);
  read_wide_fields(ByteReader(directory.take(extensions_length)), entry);
  directory.skip(comment_length);
  return entry;
}

}  // namespace

bool is_zip(std::string_view bytes) { return bytes.starts_with(local_signature) || bytes.starts_with(end_signature); }

std::vector<ZipEntry> list_zip(std::string_view archive) {
  std::vector<ZipEntry> entries;
  ByteReader directory(find_directory(archive));
  uint64_t unclaimed = archive.size();
  while (!directory.rest().empty()) {
    entries.push_back(read_entry(directory));
    // Entries that share their data could expand without bound.
    require<FileError>(entries.back().stored_size <= unclaimed, "the archive's entries are larger than the archive");
    unclaimed -= entries.back().stored_size;
  }
  return entries;
}

SharedBytes extract(const SharedBytes& archive, const ZipEntry& entry) {
  require<Unsupported>((entry.flags & 1) == 0, "encrypted archives are not supported");
  require<Unsupported>(entry.method == stored || entry.method == deflated,
                       "compression method {} is not supported; expected deflate or none", entry.method);
  ByteReader reader = record_at(archive.view, entry.header_offset, local_signature).skip(22);
  const auto name_length = reader.read<uint16_t>();
  const auto extensions_length = reader.read<uint16_t>();
  const std::string_view data = reader.skip(name_length + extensions_length).take(entry.stored_size);
  SharedBytes content = entry.method == stored ? archive.slice(data) : SharedBytes::adopt(inflate(data, entry.size));
  require<FileError>(crc32(content.view) == entry.checksum, "the data is damaged: its checksum does not match");
  return content;
}

}  // namespace treadle::formats
