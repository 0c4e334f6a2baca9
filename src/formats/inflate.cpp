#include "formats/inflate.h"

#include <array>
#include <climits>

#include "base/error.h"

// Only stb's decompressor is compiled, and it stays private to this file.
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_ZLIB
#define STBI_SUPPORT_ZLIB
#define STBI_NO_STDIO
#pragma GCC diagnostic ignored "-Wunused-function"
#include <stb_image.h>

namespace treadle::formats {

std::string inflate(std::string_view stream, uint64_t size) {
  constexpr uint64_t best_ratio = 1032;
  // stb reads ahead, since it expects the checksum that follows a stream in a PNG file.
  constexpr size_t lookahead = 8;
  require<FileError>(size <= stream.size() * best_ratio, "{} compressed bytes cannot hold {}", stream.size(), size);
  require<Unsupported>(size <= INT_MAX && stream.size() <= INT_MAX - lookahead,
                       "compressed data is limited to 2 GiB, and this is {}; save it uncompressed",
                       format_bytes(static_cast<double>(size)));
  std::string padded(stream);
  padded.append(lookahead, '\0');
  std::string result(size, '\0');
  const int written = stbi_zlib_decode_noheader_buffer(result.data(), static_cast<int>(size), padded.data(),
                                                       static_cast<int>(padded.size()));
  require<FileError>(written == static_cast<int>(size), "the compressed data is damaged");
  return result;
}

uint32_t crc32(std::string_view bytes) {
  static constexpr auto table = [] {
    std::array<uint32_t, 256> remainders{};
    for (uint32_t byte = 0; byte < 256; ++byte) {
      uint32_t value = byte;
      for (int bit = 0; bit < 8; ++bit) value = value >> 1 ^ ((value & 1) != 0 ? 0xEDB88320 : 0);
      remainders[byte] = value;
    }
    return remainders;
  }();
  uint32_t value = UINT32_MAX;
  for (const char byte : bytes) value = value >> 8 ^ table[(value ^ byte) & 0xFF];
  return ~value;
}

}  // namespace treadle::formats
