#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace treadle::formats {

/// Expands a raw DEFLATE stream to exactly `size` bytes, under 2 GiB.
std::string inflate(std::string_view stream, uint64_t size);

/// Adds the expansion of the DEFLATE stream that starts `bytes` to `content`, which stays under 2 GiB, and gives the
/// stream's length. At least eight bytes must follow the stream.
size_t append_inflated(std::string_view bytes, std::string& content);

/// The checksum that zip and gzip files keep of what they hold.
uint32_t crc32(std::string_view bytes);

}  // namespace treadle::formats
