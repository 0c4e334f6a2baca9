#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace treadle::formats {

struct ZipEntry {
  std::string_view name;
  uint16_t flags = 0;
  uint16_t method = 0;
  uint32_t checksum = 0;
  uint64_t stored_size = 0;
  uint64_t size = 0;
  uint64_t header_offset = 0;
};

bool is_zip(std::string_view bytes);

std::vector<ZipEntry> list_zip(std::string_view archive);

/// Checks the entry's checksum. One that is not compressed is not copied.
SharedBytes extract(const SharedBytes& archive, const ZipEntry& entry);

}  // namespace treadle::formats
